#include "cuda/pool.hpp"

namespace infocurves::cuda {
namespace {

thread_local Pool* current_pool = nullptr;

}  // namespace

Pool::Scope::Scope(Pool& pool) : outer_(current_pool), switched_(pool.device_ != outer_device_) {
  if (switched_) select_device(pool.device_);
  current_pool = &pool;
}

Pool::Scope::~Scope() {
  current_pool = outer_;
  if (switched_) restore_device(outer_device_);
}

Pool* Pool::current() { return current_pool; }

Pool::Block Pool::take(Index bytes) {
  if (const auto found = idle_.lower_bound(bytes);
      found != idle_.end() && found->first <= most_for(bytes)) {
    const Block block{found->second, found->first};
    idle_.erase(found);
    idle_bytes_ -= block.bytes;
    return block;
  }
  if (void* memory = allocate(bytes)) return {memory, bytes};
  release_idle();
  return {allocate(bytes), bytes};
}

void Pool::give_back(Block block) {
  idle_.emplace(block.bytes, block.memory);
  idle_bytes_ += block.bytes;
}

void Pool::release_idle() {
  for (const auto& [bytes, memory] : idle_) release(memory);
  idle_.clear();
  idle_bytes_ = 0;
}

Index available_bytes() {
  return free_bytes() + (current_pool != nullptr ? current_pool->idle_bytes() : 0);
}

}  // namespace infocurves::cuda

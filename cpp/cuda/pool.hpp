// Device memory that is kept for reuse, since allocating and freeing make a GPU wait.
#pragma once

#include <map>

#include "cuda/runtime.hpp"

namespace infocurves::cuda {

// It belongs to the device that was current when it was made. One thread uses it at a time, and it
// must outlive what it gave out.
class Pool {
 public:
  struct Block {
    void* memory = nullptr;
    Index bytes = 0;
  };

  // While this lives, the thread works on the pool's device, and its buffers come from the pool.
  class Scope {
   public:
    explicit Scope(Pool& pool);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    Pool* outer_;
    int outer_device_ = current_device();
    bool switched_;
  };

  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { release_idle(); }

  // Null outside a scope.
  static Pool* current();
  // The most that a request of this size may be given.
  static Index most_for(Index bytes) { return bytes + bytes / 8; }

  // The memory is null if there is not enough.
  Block take(Index bytes);
  void give_back(Block block);
  [[nodiscard]] Index idle_bytes() const { return idle_bytes_; }
  void release_idle();

 private:
  int device_ = current_device();
  std::multimap<Index, void*> idle_;
  Index idle_bytes_ = 0;
};

// What this thread's buffers could still take.
Index available_bytes();

}  // namespace infocurves::cuda

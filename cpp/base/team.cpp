#include "base/team.hpp"

#include <utility>

namespace infocurves {
namespace {

// Waking from a sleep costs more than a short round, so it yields for a while first.
void wait_for_change(const std::atomic<int>& value, int old) {
  constexpr int kYields = 2000;
  for (int yields = 0; yields < kYields && value == old; ++yields) std::this_thread::yield();
  value.wait(old);
}

}  // namespace

Team::Team(int size) {
  try {
    for (int member = 1; member < size; ++member) helpers_.emplace_back(&Team::serve, this, member);
  } catch (...) {
    dismiss();
    throw;
  }
}

void Team::run(std::ptrdiff_t count, const Job& job) {
  if (helpers_.empty() || count == 1) {
    for (std::ptrdiff_t index = 0; index < count; ++index) job(index, 0);
    return;
  }
  job_ = &job;
  count_ = count;
  next_ = 0;
  busy_ = size() - 1;
  ++round_;
  round_.notify_all();
  work(0);
  for (int busy = busy_; busy > 0; busy = busy_) wait_for_change(busy_, busy);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Team::serve(int member) {
  for (int seen = 0;; ++seen) {
    wait_for_change(round_, seen);
    if (job_ == nullptr) return;
    work(member);
    --busy_;
    busy_.notify_one();
  }
}

void Team::work(int member) {
  try {
    for (std::ptrdiff_t index = next_++; index < count_; index = next_++) (*job_)(index, member);
  } catch (...) {
    next_ = count_;
    const std::scoped_lock lock(failing_);
    if (!failure_) failure_ = std::current_exception();
  }
}

void Team::dismiss() {
  job_ = nullptr;
  ++round_;
  round_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

}  // namespace infocurves

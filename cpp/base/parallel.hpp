// Independent tasks on plain threads, joined per call, so that nothing is left running across a
// fork.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>

#include "base/stop_token.hpp"

namespace infocurves {

struct Execution {
  int threads = 1;
  // Called on the calling thread, every 50 ms and at the end, with the number of finished tasks. An
  // exception from it stops the workers and reaches the caller.
  std::function<void(double)> poll = [](double) {};

  // One task's share of the threads, when there are more of them than tasks. At least 1.
  [[nodiscard]] int threads_of(std::ptrdiff_t index, std::ptrdiff_t count) const {
    return std::max(1, static_cast<int>((threads + count - 1 - index) / count));
  }
};

using Task = std::function<void(std::ptrdiff_t index, const StopToken& stop)>;

// Hands out tasks 0 to count - 1 in order, each to the next free thread. Put the costly ones first.
// The first exception from a task stops the others and is rethrown.
void parallel_for(std::ptrdiff_t count, const Execution& execution, const Task& task);

}  // namespace infocurves

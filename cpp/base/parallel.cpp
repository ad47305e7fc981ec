#include "base/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <vector>

namespace infocurves {

void parallel_for(std::ptrdiff_t count, const Execution& execution, const Task& task) {
  StopToken stop;
  std::atomic<std::ptrdiff_t> next{0};
  std::atomic<std::ptrdiff_t> finished{0};
  const auto work = [&] {
    try {
      for (std::ptrdiff_t index = next++; index < count; index = next++) {
        stop.check();
        task(index, stop);
        ++finished;
      }
    } catch (const Stopped&) {
      return;
    } catch (...) {
      stop.request();
      throw;
    }
  };

  // Destroying a future of std::async joins its thread, on every way out of this function.
  std::vector<std::future<void>> workers;
  try {
    const auto threads = std::min<std::ptrdiff_t>(execution.threads, count);
    workers.reserve(threads);
    for (std::ptrdiff_t i = 0; i < threads; ++i) {
      workers.push_back(std::async(std::launch::async, work));
    }
    for (auto& worker : workers) {
      while (worker.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
        execution.poll(finished);
      }
      worker.get();
    }
    execution.poll(finished);
  } catch (...) {
    stop.request();
    throw;
  }
}

}  // namespace infocurves

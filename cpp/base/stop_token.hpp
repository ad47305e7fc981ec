// How long loops learn that the caller wants them to end.
#pragma once

#include <atomic>
#include <exception>

namespace infocurves {

// Unwinds a worker. parallel_for swallows it and throws the reason for the stop instead.
struct Stopped : std::exception {};

class StopToken {
 public:
  void request() { requested_.store(true, std::memory_order_relaxed); }

  void check() const {
    if (requested_.load(std::memory_order_relaxed)) throw Stopped{};
  }

 private:
  // On a cache line of its own, since every training step of every thread reads it.
  alignas(64) std::atomic<bool> requested_{false};
};

}  // namespace infocurves

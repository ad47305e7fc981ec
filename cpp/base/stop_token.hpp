// How long loops learn that the caller wants them to end.
#pragma once

#include <atomic>
#include <exception>

namespace infocurves {

// Unwinds a worker. parallel_for swallows it and throws the reason for the stop instead.
struct Stopped : std::exception {};

class StopToken {
 public:
  void request() { __atomic_store_n(&requested_, true, __ATOMIC_RELAXED); }

  void check() const {
    if (__atomic_load_n(&requested_, __ATOMIC_RELAXED)) throw Stopped{};
  }

  // For the kernels, which may use no template of the standard library.
  [[nodiscard]] const bool* flag() const { return &requested_; }

 private:
  // On a cache line of its own, since every training step of every thread reads it.
  alignas(64) bool requested_ = false;
};

}  // namespace infocurves

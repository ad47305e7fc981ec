// One fit on one block, for one slice of time. Where the slices fall changes no result.
#pragma once

#include "cuda/kernels/student.hpp"

namespace infocurves::cuda {

// How much of a fit lies in shared memory.
enum class Placement : std::uint8_t { kAll, kScratch, kNothing };

struct FitJob {
  StudentShape shape;
  FitControl control;
  const Quad* x;
  const float* y;
  Quad* kept;  // the initial parameters, and then the best
  Quad* state;
  Quad* scratch;
  RangeTest* range_test;
  Placement placement = Placement::kNothing;
  Index slice_ticks = 0;
};

// Leads the shared memory.
struct alignas(Quad) FitHeader {
  FitControl control;
  Index start_ticks;
  bool out_of_time;
};

constexpr Index shared_bytes(const StudentShape& shape, Placement placement) {
  const Index quads = (placement != Placement::kNothing ? shape.scratch() : 0) +
                      (placement == Placement::kAll ? shape.state() : 0);
  return Index{sizeof(FitHeader)} + quads * Index{sizeof(Quad)};
}

template <class Block>
INFOCURVES_KERNEL void follow_orders(const Block& block, const FitJob& job, FitHeader& header,
                                     Quad* state, Quad* scratch) {
  const StudentShape shape = job.shape;
  const StudentPasses passes(shape, state, scratch);
  const int count = static_cast<int>(shape.parameters());
  while (true) {
    // Every action has a barrier between these reads and its call of advance().
    const Order order = header.control.order();
    if (order.action == Action::kStop || header.out_of_time) return;
    const auto advance = [&] {
      header.control.advance(passes.squared_error(order.samples), job.range_test);
      // A block that resumes on another multiprocessor may find its clock set back.
      const Index elapsed = block.ticks() - header.start_ticks;
      header.out_of_time = elapsed < 0 || elapsed > job.slice_ticks;
    };
    if (order.action == Action::kRestart) {
      block.for_each(3 * count, [&](int i) { state[i] = i < count ? job.kept[i] : Quad{}; });
    } else if (order.action == Action::kKeep) {
      block.for_each(count, [&](int i) { job.kept[i] = state[i]; });
    } else {
      passes.forward(block, job.x + order.first * shape.rows, job.y + order.first, order.samples);
    }
    if (order.action == Action::kTrain) {
      passes.update(block, order, advance);
    } else {
      once(block, advance);
    }
  }
}

template <class Block>
INFOCURVES_KERNEL void run(const Block& block, FitJob& job) {
  auto* header = reinterpret_cast<FitHeader*>(block.shared());
  auto* shared = reinterpret_cast<Quad*>(header + 1);
  once(block, [&] { new (header) FitHeader{job.control, block.ticks(), false}; });
  // Three inlined copies, so that the compiler knows which memory each pointer is in.
  if (job.placement == Placement::kAll) {
    Quad* state = shared + job.shape.scratch();
    const int count = static_cast<int>(job.shape.state());
    const bool resumed = job.control.order().action != Action::kRestart;
    block.for_each(resumed ? count : 0, [&](int i) { state[i] = job.state[i]; });
    follow_orders(block, job, *header, state, shared);
    block.for_each(count, [&](int i) { job.state[i] = state[i]; });
  } else if (job.placement == Placement::kScratch) {
    follow_orders(block, job, *header, job.state, shared);
  } else {
    follow_orders(block, job, *header, job.state, job.scratch);
  }
  once(block, [&] { job.control = header->control; });
}

}  // namespace infocurves::cuda

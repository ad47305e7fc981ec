// Row-major data, served as batches in the kernels' layout.
#pragma once

#include <algorithm>

#include "core/network/network.hpp"
#include "core/network/rows.hpp"
#include "kernels/dispatch.hpp"

namespace infocurves {

// The first batches are packed once. Those past a fixed budget are packed on each visit, so that
// memory stays the data plus a constant.
class Batches {
 public:
  Batches(Rows rows, Index batch_size)
      : rows_(rows),
        batch_size_(std::min(batch_size, rows.count)),
        count_(ceil_div(rows.count, batch_size_)),
        x_floats_(panel_floats(batch_size_, rows.dim)),
        slot_floats_(x_floats_ + panel_count(batch_size_) * kPanel),
        cached_(std::min(count_, kBudgetFloats / slot_floats_)),
        slots_(std::min(count_, cached_ + 1) * slot_floats_) {
    for (Index index = 0; index < cached_; ++index) pack(index, index);
  }

  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] Index batch_size() const { return batch_size_; }
  [[nodiscard]] const Rows& rows() const { return rows_; }

  // Valid until the next call.
  Batch operator[](Index index) {
    if (index >= cached_) pack(index, cached_);
    const float* slot = &slots_[std::min(index, cached_) * slot_floats_];
    const Index samples = size_of(index);
    return {slot, slot + x_floats_, panel_count(samples), samples};
  }

 private:
  static constexpr Index kBudgetFloats = Index{1} << 23;  // 32 MiB

  [[nodiscard]] Index size_of(Index index) const {
    return std::min(batch_size_, rows_.count - index * batch_size_);
  }

  void pack(Index index, Index slot) {
    const Rows batch = rows_.slice(index * batch_size_, size_of(index));
    float* to = &slots_[slot * slot_floats_];
    kernels().pack(batch.x, batch.count, batch.dim, to);
    std::copy_n(batch.y, batch.count, to + x_floats_);
  }

  Rows rows_;
  Index batch_size_;
  Index count_;
  Index x_floats_;
  Index slot_floats_;
  Index cached_;
  AlignedVector<float> slots_;
};

}  // namespace infocurves

// Row-major data, served as batches in the kernels' layout.
#pragma once

#include <algorithm>

#include "base/random.hpp"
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
        batch_size_(std::clamp<Index>(rows.count, 1, batch_size)),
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

  // From now on, serve the rows in a new random order. With `afresh` it depends on the stream
  // alone.
  void shuffle(Stream& stream, bool afresh) {
    if (afresh) {
      order_.resize(rows_.count);
      std::iota(order_.begin(), order_.end(), 0);
    }
    for (Index left = rows_.count; left > 1; --left) {
      const auto pick =
          static_cast<Index>(static_cast<unsigned __int128>(stream.bits()) * left >> 64);
      std::swap(order_[left - 1], order_[pick]);
    }
    cached_ = 0;
  }

  // Valid until the next call.
  Batch operator[](Index index) {
    if (index >= cached_) pack(index, cached_);
    const float* slot = &slots_[std::min(index, cached_) * slot_floats_];
    const Index samples = size_of(index);
    return {slot, slot + x_floats_, panel_count(samples), samples};
  }

 private:
  static constexpr Index kBudgetFloats = Index{1} << 23;  // 32 MiB
  static constexpr Index kCachedFloats = Index{1} << 17;

  [[nodiscard]] Index size_of(Index index) const {
    return std::min(batch_size_, rows_.count - index * batch_size_);
  }

  void pack(Index index, Index slot) {
    float* to = &slots_[slot * slot_floats_];
    if (!order_.empty()) return gather(index * batch_size_, size_of(index), to);
    const Rows batch = rows_.slice(index * batch_size_, size_of(index));
    kernels().pack(batch.x, batch.count, batch.dim, to);
    std::copy_n(batch.y, batch.count, to + x_floats_);
  }

  void gather(Index first, Index count, float* to) const {
    const Index* order = &order_[first];
    kernels().gather(rows_.x, order, count, rows_.dim, to);
    for (Index i = 0; i < count; ++i) to[x_floats_ + i] = rows_.y[order[i]];
    // The next batch's rows lie anywhere, and can arrive during this one's step.
    const bool is_large = rows_.count * rows_.dim > kCachedFloats;
    for (Index i = count; is_large && i < std::min(2 * count, rows_.count - first); ++i) {
      __builtin_prefetch(rows_.y + order[i]);
      for (Index k = 0; k < rows_.dim; k += kPanel)
        __builtin_prefetch(rows_.x + order[i] * rows_.dim + k);
    }
  }

  Rows rows_;
  Index batch_size_;
  Index count_;
  Index x_floats_;
  Index slot_floats_;
  Index cached_;
  AlignedVector<float> slots_;
  std::vector<Index> order_;  // empty unless it is shuffled
};

}  // namespace infocurves

// A network with its Adam state. A step allocates nothing.
#pragma once

#include <algorithm>

#include "base/flush_subnormals.hpp"
#include "core/model/network.hpp"
#include "core/training/rules.hpp"
#include "kernels/dispatch.hpp"

namespace infocurves {

class Optimizer {
 public:
  Optimizer(const LayerSizes& sizes, Index batch_size)
      : network_(sizes, std::max(batch_size, kChunk)),
        size_(std::ssize(network_.parameters())),
        moments_(2 * size_) {}

  Network& network() { return network_; }

  void restart(std::span<const float> dense) {
    network_.set_dense(dense);
    std::ranges::fill(moments_, 0.F);
    clock_ = {};
  }

  // Both return the batch's sum of squared errors, before any update.
  float step(const Batch& batch, double rate) {
    return kernels_.adam_step(network_.view(), batch,
                              clock_.tick(rate, moments_.data(), moments_.data() + size_));
  }
  [[nodiscard]] float squared_error(const Batch& batch) const {
    return kernels_.squared_error(network_.view(), batch);
  }

 private:
  FlushSubnormals flush_;
  const Kernels& kernels_ = kernels();
  Network network_;
  Index size_;
  AlignedVector<float> moments_;
  AdamClock clock_;
};

}  // namespace infocurves

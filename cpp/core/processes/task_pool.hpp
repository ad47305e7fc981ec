// Linear regression whose weights are one row of a fixed, known pool.
#pragma once

#include "core/processes/linear.hpp"

namespace infocurves {

// Each row has a stream of its own, so a teacher needs no other, and a larger pool keeps the first.
class TaskPoolProcess final : public GaussianNetworkProcess {
 public:
  TaskPoolProcess(Index dim, Index size, double noise_std, std::uint64_t pool_key)
      : GaussianNetworkProcess(normal_inputs(dim), {dim, 1},
                               {"task-pool", Activation::kNone, Likelihood::gaussian(noise_std)},
                               false, {1}),
        size_(size),
        key_{pool_key} {}

  void draw_latent(Stream& stream, std::span<double> latent) const override {
    draw_row(static_cast<Index>(stream.bits() % size_), latent);
  }
  [[nodiscard]] std::unique_ptr<Teacher> teacher(
      std::span<const double> parameters) const override {
    return std::make_unique<LinearTeacher>(parameters.first(dim()));
  }
  [[nodiscard]] Footprint footprint(double samples) const override {
    Footprint bytes = NetworkProcess::footprint(samples);
    bytes.inference += (24.0 * dim() + 192) * size_;
    return bytes;
  }

  // (size, dim).
  [[nodiscard]] RowMatrix pool(const StopToken& stop) const {
    RowMatrix rows(size_, dim());
    for (Index row = 0; row < size_; ++row) {
      stop.check();
      draw_row(row, {&rows(row, 0), static_cast<std::size_t>(dim())});
    }
    return rows * latent_blocks().front().scale;
  }

 private:
  void draw_row(Index row, std::span<double> latent) const {
    Stream stream(key_.child(row));
    IidProcess::draw_latent(stream, latent);
  }

  Index size_;
  Key key_;
};

}  // namespace infocurves

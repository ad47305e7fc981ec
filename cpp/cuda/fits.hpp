// The host's side of fits: their room on the device, and launches that move them all along.
#pragma once

#include <optional>

#include "base/parallel.hpp"
#include "core/network/batches.hpp"
#include "cuda/buffer.hpp"
#include "cuda/kernels/fit.hpp"
#include "cuda/transfers.hpp"

namespace infocurves::cuda {

struct FitSizes {
  Index dim;
  Index samples;
  Index batch_size;
  Index most_width;

  // Validation takes the same room as training, and at least a chunk.
  [[nodiscard]] Index batch_capacity() const {
    return std::min(std::max(batch_size, kChunk), samples);
  }
  [[nodiscard]] Index row_floats() const { return 4 * quads_for(dim + 1); }
  [[nodiscard]] StudentShape shape(Index width) const;
  [[nodiscard]] Index quads() const;
};

// One data set, with room to fit one width to it at a time.
class FitSlot {
 public:
  explicit FitSlot(const FitSizes& sizes) : sizes_(sizes), memory_(sizes.quads()) {}

  // To be filled with (samples, row_floats) and (samples).
  [[nodiscard]] float* x() const { return reinterpret_cast<float*>(memory_.data()); }
  [[nodiscard]] float* y() const { return x() + sizes_.samples * sizes_.row_floats(); }
  void upload_data(Rows data) const;

  void start(Index width, std::span<const float> dense, const FitControl& control,
             Transfers& transfers);
  // Throws before the first start().
  [[nodiscard]] FitJob& job() { return job_.value(); }  // NOLINT(*-unchecked-optional-access)
  [[nodiscard]] bool finished() { return job().control.order().action == Action::kStop; }
  [[nodiscard]] Index width() const { return width_; }
  void fetch(Transfers& transfers);
  // In dense form, once the transfers of fetch() have run.
  [[nodiscard]] std::vector<float> kept_parameters();

 private:
  FitSizes sizes_;
  Buffer<Quad> memory_;
  Index width_ = 0;
  std::optional<FitJob> job_;
  std::vector<Quad> fetched_;
};

// Gives every fit a slice of time, and keeps a launch to about a twentieth of a second.
class FitLauncher {
 public:
  void advance(std::vector<FitJob*> jobs);

 private:
  DeviceInfo device_ = device_info();
  double slice_ticks_ = 0;
  Index last_count_ = 0;
};

// The function of core/training/fit.hpp, for `fits` students with one hidden layer at once. Each
// has its own copy of the data. dense: (fits, dense_count(sizes)).
void adam_steps(const LayerSizes& sizes, Index fits, float* dense, Rows data, Index batch_size,
                double rate, Index steps, const Execution& execution);

}  // namespace infocurves::cuda

// Independent N(0, 1 / fan-in) weights. A bias is a constant input, so only the first layer has
// one.
#pragma once

#include "core/processes/network_process.hpp"

namespace infocurves {

class ReluNetworkProcess final : public NetworkProcess {
 public:
  ReluNetworkProcess(LayerSizes sizes, double noise_std, bool bias)
      : NetworkProcess(std::move(sizes), noise_std), bias_(bias) {}

  [[nodiscard]] Index latent_count() const override {
    Index count = 0;
    for (std::size_t layer = 0; layer + 1 < sizes().size(); ++layer) {
      count += sizes()[layer + 1] * fan_in(layer);
    }
    return count;
  }

  void to_parameters(std::span<const double> latent, std::span<double> parameters) const override {
    const double* next = latent.data();
    for_each_layer(parameters.data(), [&](std::size_t layer, auto& matrix) {
      const Eigen::Map<const RowMatrix> normals(next, matrix.rows(), fan_in(layer));
      matrix.rightCols(1).setZero();
      matrix.leftCols(normals.cols()) = normals / std::sqrt(normals.cols());
      next += normals.size();
    });
  }

 private:
  [[nodiscard]] Index fan_in(std::size_t layer) const {
    return sizes()[layer] + (layer == 0 && bias_ ? 1 : 0);
  }

  bool bias_;
};

}  // namespace infocurves

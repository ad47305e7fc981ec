// Blocks u -> ReLU(B ReLU(A u)). A row of A is on the unit sphere. A row of B is
// sqrt(M) Dirichlet(M/N, ..., M/N) with a random sign on each entry.
#pragma once

#include <numbers>

#include "core/processes/network_process.hpp"

namespace infocurves {

// Gamma(a) is Gamma(a + 1) * U^(1/a). So an entry of B has two latents: a root for the first
// factor, and a normal whose sign is the entry's and whose size gives U. Weights are normalised
// from their logarithms, because for small a every factor U^(1/a) can underflow.
class DirichletNetworkProcess final : public NetworkProcess {
 public:
  DirichletNetworkProcess(LayerSizes sizes, double noise_std, double concentration)
      : NetworkProcess(std::move(sizes), noise_std),
        concentration_(concentration),
        shape_(concentration / static_cast<double>(width())),
        gamma_(shape_ + 1) {}

  [[nodiscard]] Index latent_count() const override {
    Index count = 0;
    for (std::size_t layer = 0; layer + 1 < sizes().size(); layer += 2) {
      count += width() * (dim() + 2 * sizes()[layer + 2]);
    }
    return count;
  }

  void draw_latent(Stream& stream, std::span<double> latent) const override {
    double* next = latent.data();
    for (std::size_t layer = 0; layer + 1 < sizes().size(); layer += 2) {
      for (Index i = 0; i < width() * dim(); ++i) *next++ = stream.normal();
      for (Index i = 0; i < width() * sizes()[layer + 2]; ++i) {
        *next++ = stream.gamma_root(gamma_);
        *next++ = stream.normal();
      }
    }
  }

  void to_parameters(std::span<const double> latent, std::span<double> parameters) const override {
    const double* next = latent.data();
    for_each_layer(parameters.data(), [&](std::size_t layer, auto& matrix) {
      matrix.rightCols(1).setZero();
      for (Index row = 0; row < matrix.rows(); ++row) {
        if (layer % 2 == 0) {
          matrix.row(row).head(dim()) =
              Eigen::Map<const Eigen::RowVectorXd>(next, dim()).normalized();
          next += dim();
        } else {
          signed_weights(next, &matrix(row, 0));
          next += 2 * width();
        }
      }
    });
  }

 private:
  [[nodiscard]] Index width() const { return sizes()[1]; }

  void signed_weights(const double* latent, double* row) const {
    Eigen::Map<Eigen::ArrayXd> weights(row, width());
    for (Index i = 0; i < width(); ++i) {
      const double uniform = std::erf(std::abs(latent[2 * i + 1]) / std::numbers::sqrt2);
      weights[i] = std::log(gamma_.value(latent[2 * i])) + std::log(uniform) / shape_;
    }
    const double largest = weights.maxCoeff();
    for (double& weight : weights) weight = std::exp(weight - largest);
    weights *= std::sqrt(concentration_) / weights.sum();
    for (Index i = 0; i < width(); ++i) weights[i] = std::copysign(weights[i], latent[2 * i + 1]);
  }

  double concentration_;
  double shape_;
  GammaTransform gamma_;
};

}  // namespace infocurves

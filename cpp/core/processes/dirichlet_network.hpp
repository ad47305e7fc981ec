// Blocks u -> ReLU(B ReLU(A u)). A row of A is on the unit sphere. A row of B is
// sqrt(M) Dirichlet(M/N, ..., M/N) with a random sign on each entry.
#pragma once

#include <limits>
#include <numbers>

#include "core/processes/network_process.hpp"
#include "core/processes/sphere.hpp"

namespace infocurves {

// Gamma(a) is Gamma(a + 1) * U^(1/a). So an entry of B has two latents: a root for the first
// factor, and a normal whose sign is the entry's and whose size gives U. Weights are normalised
// from their logarithms, because for small a every factor U^(1/a) can underflow.
class DirichletNetworkProcess final : public NetworkProcess {
 public:
  DirichletNetworkProcess(const LayerSizes& sizes, double noise_std, double concentration)
      : NetworkProcess(normal_inputs(sizes.at(0)), sizes,
                       relu_regression("dirichlet-network", noise_std)),
        total_(std::sqrt(concentration)),
        shape_(concentration / static_cast<double>(width())),
        gamma_(shape_ + 1) {}

  [[nodiscard]] Index latent_count() const override {
    return for_each_row([](Index, Index) {}, [](Index, Index) {});
  }

  [[nodiscard]] std::vector<LatentBlock> latent_blocks() const override {
    std::vector<LatentBlock> blocks(sizes().size() - 1);
    for (std::size_t layer = 0; layer < blocks.size(); layer += 2) {
      // Every block but the last has dim() rows of B.
      const Index first = static_cast<Index>(layer / 2) * 3 * width() * dim();
      blocks[layer] = {first, width(), dim(), dim(), 1 / std::sqrt(dim())};
    }
    return blocks;
  }

  void draw_latent(Stream& stream, std::span<double> latent) const override {
    for_each_row(
        [&](Index from, Index) {
          for (double& value : latent.subspan(from, dim())) value = stream.normal();
        },
        [&](Index from, Index) {
          for (Index i = from; i < from + 2 * width(); i += 2) {
            latent[i] = stream.gamma_root(gamma_);
            latent[i + 1] = stream.normal();
          }
        });
  }

  double log_prior_ratio(const double* latent, double* gradient) const override {
    double total = 0;
    for_each_row([](Index, Index) {},
                 [&](Index from, Index) {
                   for (Index i = from; i < from + 2 * width(); i += 2) {
                     total += gamma_.allows(latent[i]) ? gamma_.log_ratio(latent[i])
                                                       : -std::numeric_limits<double>::infinity();
                     gradient[i] += gamma_.log_ratio_slope(latent[i]);
                   }
                 });
    return total;
  }

  void to_parameters(const double* latent, double* parameters) const override {
    std::fill_n(parameters, parameter_count(), 0.0);
    for_each_row([&](Index from, Index to) { to_sphere(latent + from, dim(), parameters + to); },
                 [&](Index from, Index to) { signed_weights(latent + from, parameters + to); });
  }

  void pull_back(const double* latent, const double* parameters, const double* by_parameter,
                 double* by_latent) const override {
    for_each_row(
        [&](Index from, Index to) {
          pull_back_from_sphere(latent + from, dim(), by_parameter + to, by_latent + from);
        },
        [&](Index from, Index to) {
          pull_back_weights(latent + from, parameters + to, by_parameter + to, by_latent + from);
        });
  }

 private:
  [[nodiscard]] Index width() const { return sizes()[1]; }

  // Calls each visitor with (first latent, first parameter) of its rows. Returns the latents'
  // count.
  template <class RowOfA, class RowOfB>
  Index for_each_row(const RowOfA& row_of_a, const RowOfB& row_of_b) const {
    Index from = 0;
    Index to = 0;
    for (std::size_t layer = 2; layer < sizes().size(); layer += 2) {
      for (Index row = 0; row < width(); ++row, from += dim(), to += dim() + 1) row_of_a(from, to);
      for (Index row = 0; row < sizes()[layer]; ++row, from += 2 * width(), to += width() + 1) {
        row_of_b(from, to);
      }
    }
    return from;
  }

  static double uniform_of(double normal) {
    return std::erf(std::abs(normal) / std::numbers::sqrt2);
  }

  void signed_weights(const double* latent, double* row) const {
    Eigen::Map<Eigen::ArrayXd> weights(row, width());
    for (Index i = 0; i < width(); ++i)
      weights[i] = std::log(uniform_of(latent[2 * i + 1])) / shape_;
    const double largest = weights.maxCoeff();
    for (Index i = 0; i < width(); ++i) {
      weights[i] = gamma_.value(latent[2 * i]) * std::exp(weights[i] - largest);
    }
    weights *= total_ / weights.sum();
    for (Index i = 0; i < width(); ++i) weights[i] = std::copysign(weights[i], latent[2 * i + 1]);
  }

  void pull_back_weights(const double* latent, const double* row, const double* by_weight,
                         double* by_latent) const {
    double by_scale = 0;
    for (Index i = 0; i < width(); ++i) by_scale += by_weight[i] * row[i] / total_;
    for (Index i = 0; i < width(); ++i) {
      const double by_log = by_weight[i] * row[i] - by_scale * std::abs(row[i]);
      const double normal = latent[2 * i + 1];
      const double slope =
          std::numbers::sqrt2 * std::numbers::inv_sqrtpi * std::exp(-normal * normal / 2);
      by_latent[2 * i] = by_log * gamma_.log_value_slope(latent[2 * i]);
      by_latent[2 * i + 1] = by_log * std::copysign(slope, normal) / (shape_ * uniform_of(normal));
    }
  }

  double total_;
  double shape_;
  GammaTransform gamma_;
};

}  // namespace infocurves

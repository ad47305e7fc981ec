// The likelihood of iid data, on the same kernels as training.
#pragma once

#include "core/model/batches.hpp"
#include "core/processes/iid_process.hpp"

namespace infocurves {

class NetworkModel final : public Model {
 public:
  NetworkModel(const IidProcess& process, std::vector<float> x, std::vector<float> y)
      : process_(process),
        x_(std::move(x)),
        y_(std::move(y)),
        batches_({x_.data(), y_.data(), std::ssize(y_), process.dim()}, kBatch),
        network_(process.sizes(), kBatch),
        parameters_(process.parameter_count()),
        by_parameter_(parameters_.size()),
        packed_gradient_(network_.parameters().size()) {}

  [[nodiscard]] Index continuous_count() const override { return process_.latent_count(); }

  Latent draw_prior(Stream& stream) const override {
    Latent latent(continuous_count());
    process_.draw_latent(stream, latent);
    return latent;
  }

  double log_prior_ratio(const Latent& latent, double* gradient) const override {
    return process_.log_prior_ratio(latent.data(), gradient);
  }

  double log_likelihood(const Latent& latent, double* gradient, const StopToken& stop) override {
    process_.to_parameters(latent.data(), parameters_.data());
    network_.set_dense<double>(parameters_);
    std::ranges::fill(packed_gradient_, 0.F);
    const bool binary = !process_.likelihood().is_gaussian();
    const double scale = binary ? -1 : -0.5 / std::pow(process_.likelihood().noise_std, 2);
    const auto add_gradient = binary ? kernels_.add_logistic_gradient : kernels_.add_gradient;
    double loss = 0;
    for (Index index = 0; index < batches_.count(); ++index) {
      stop.check();
      loss += add_gradient(network_.view(), batches_[index], static_cast<float>(scale),
                           packed_gradient_.data());
    }
    if (gradient != nullptr) {
      network_.to_dense<double>(packed_gradient_, by_parameter_);
      process_.pull_back(latent.data(), parameters_.data(), by_parameter_.data(), gradient);
    }
    return scale * loss;
  }

  [[nodiscard]] double cost() const override {
    const auto samples = static_cast<double>(panel_count(std::ssize(y_)) * kPanel);
    return 100 + 10.0 * continuous_count() + samples * (1 + 0.05 * parameters_.size());
  }

 private:
  static constexpr Index kBatch = 256;

  const Kernels& kernels_ = kernels();
  const IidProcess& process_;
  std::vector<float> x_;
  std::vector<float> y_;
  Batches batches_;
  Network network_;
  std::vector<double> parameters_;
  std::vector<double> by_parameter_;
  AlignedVector<float> packed_gradient_;
};

}  // namespace infocurves

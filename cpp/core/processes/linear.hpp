// Linear and logistic regression with Gaussian weights, and the case of the constant input 1.
#pragma once

#include <Eigen/Core>

#include "core/model/network.hpp"
#include "core/processes/relu_network.hpp"

namespace infocurves {

// In double precision, so that very small noise still shows.
class LinearTeacher final : public Teacher {
 public:
  explicit LinearTeacher(std::span<const double> weights)
      : weights_(weights.begin(), weights.end()) {}

  void evaluate(const float* x, double* mean) override {
    for (Index panel = 0; panel < kChunkPanels; ++panel, x += kPanel) {
      Eigen::Map<Eigen::Array<double, kPanel, 1>> sums(mean + panel * kPanel);
      sums.setZero();
      for (const double weight : weights_) {
        sums += weight * Eigen::Map<const Eigen::Array<float, kPanel, 1>>(x).cast<double>();
        x += kPanel;
      }
    }
  }

 private:
  std::vector<double> weights_;
};

class LinearProcess : public ReluNetworkProcess {
 public:
  LinearProcess(Index dim, double noise_std, double variance, InputLaw inputs = InputLaw::kNormal)
      : ReluNetworkProcess({dim, 1},
                           {inputs, "linear", Activation::kNone, Likelihood::gaussian(noise_std)},
                           false, std::sqrt(variance * dim)),
        weight_std_(std::sqrt(variance)) {}

  [[nodiscard]] double weight_std() const { return weight_std_; }
  [[nodiscard]] std::unique_ptr<Teacher> teacher(
      std::span<const double> parameters) const override {
    return std::make_unique<LinearTeacher>(parameters.first(dim()));
  }

 private:
  double weight_std_;
};

class ScalarProcess final : public LinearProcess {
 public:
  explicit ScalarProcess(double noise_std) : LinearProcess(1, noise_std, 1, InputLaw::kConstant) {}
};

class LogisticProcess final : public ReluNetworkProcess {
 public:
  explicit LogisticProcess(Index dim)
      : ReluNetworkProcess(
            {dim, 1}, {InputLaw::kNormal, "linear", Activation::kNone, Likelihood::bernoulli()},
            false, 1) {}
};

}  // namespace infocurves

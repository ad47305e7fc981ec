// The law of an observation, given the teacher's mean for it. scorer.hpp has its errors.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>

#include "kernels/table.hpp"

namespace infocurves {

struct Likelihood {
  enum class Kind : std::uint8_t { kGaussian, kBernoulli, kCategorical };

  Kind kind;
  double noise_std;  // of a Gaussian
  Index classes;     // of the others

  static Likelihood gaussian(double noise_std) { return {Kind::kGaussian, noise_std, 0}; }
  static Likelihood bernoulli() { return {Kind::kBernoulli, 0, 2}; }
  static Likelihood categorical(Index classes) { return {Kind::kCategorical, 0, classes}; }

  [[nodiscard]] bool is_gaussian() const { return kind == Kind::kGaussian; }

  // Turns a network's outputs into means. For a bit, the output is its log-odds.
  void to_means(std::span<double> outputs) const {
    if (is_gaussian()) return;
    for (double& output : outputs) output = 1 / (1 + std::exp(-output));
  }

  // Turns means into real or binary observations, given a standard normal for each.
  void observe(const float* normals, std::span<double> means) const {
    if (is_gaussian()) {
      for (double& mean : means) mean += noise_std * *normals++;
      return;
    }
    for (double& mean : means)
      mean = std::erfc(*normals++ / std::numbers::sqrt2) / 2 < mean ? 1 : 0;
  }
};

}  // namespace infocurves

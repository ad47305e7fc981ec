// The law of an observation, given the teacher's mean for it. scorer.hpp has its errors.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>

#include "kernels/table.hpp"

namespace infocurves {

inline void softmax(std::span<double> logits) {
  const double largest = *std::ranges::max_element(logits);
  double sum = 0;
  for (double& value : logits) sum += value = std::exp(value - largest);
  for (double& value : logits) value /= sum;
}

struct Likelihood {
  enum class Kind : std::uint8_t { kGaussian, kBernoulli, kCategorical };

  Kind kind;
  double noise_std;  // of a Gaussian
  Index classes;     // of the others

  static Likelihood gaussian(double noise_std) { return {Kind::kGaussian, noise_std, 0}; }
  static Likelihood bernoulli() { return {Kind::kBernoulli, 0, 2}; }
  static Likelihood categorical(Index classes) { return {Kind::kCategorical, 0, classes}; }

  [[nodiscard]] bool is_gaussian() const { return kind == Kind::kGaussian; }

  // The numbers in one mean: a real, the chance of a 1, or the law of a class.
  [[nodiscard]] Index width() const { return kind == Kind::kCategorical ? classes : 1; }
  // How many test points score a bracket, in whole chunks of 64. Hundreds of draws are scored on
  // each, and their noise stays below the spread between trials. Many classes get fewer, for
  // memory and time.
  [[nodiscard]] Index bracket_points() const {
    return 64 * std::clamp<Index>(1024 / width(), 1, 32);
  }
  [[nodiscard]] Loss loss() const {
    if (is_gaussian()) return Loss::kSquared;
    return kind == Kind::kBernoulli ? Loss::kLogistic : Loss::kSoftmax;
  }

  // Turns a network's (samples, width) outputs into means. For classes they are log-odds.
  void to_means(std::span<double> outputs) const {
    if (kind == Kind::kBernoulli) {
      for (double& output : outputs) output = 1 / (1 + std::exp(-output));
    }
    for (Index at = 0; kind == Kind::kCategorical && at < std::ssize(outputs); at += classes) {
      softmax(outputs.subspan(at, classes));
    }
  }

  // One observation, from its mean and a standard normal.
  [[nodiscard]] double observe(const double* mean, float normal) const {
    if (is_gaussian()) return *mean + noise_std * normal;
    double left = std::erfc(normal / std::numbers::sqrt2) / 2;
    if (kind == Kind::kBernoulli) return left < *mean ? 1 : 0;
    Index label = 0;
    while (label + 1 < classes && (left -= mean[label]) > 0) ++label;
    return static_cast<double>(label);
  }
};

}  // namespace infocurves

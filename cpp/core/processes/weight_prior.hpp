// The law of one weight of a linear teacher, with mean 0 and variance 1.
#pragma once

#include <algorithm>
#include <numbers>
#include <string_view>

#include "base/random.hpp"

namespace infocurves {

struct WeightPrior {
  enum class Kind : std::uint8_t { kGaussian, kSparse, kRademacher, kLaplace, kUniform };

  Kind kind = Kind::kGaussian;
  double density = 1;  // the chance that a sparse weight is not 0

  [[nodiscard]] std::string_view family() const {
    return std::array{"linear", "sparse-linear", "rademacher-linear", "laplace-linear",
                      "uniform-linear"}[static_cast<int>(kind)];
  }

  double draw(Stream& stream) const {
    if (kind == Kind::kGaussian) return stream.normal();
    const double u = stream.uniform();
    if (kind == Kind::kSparse) return u < density ? stream.normal() / std::sqrt(density) : 0;
    if (kind == Kind::kUniform) return std::numbers::sqrt3 * (2 * u - 1);
    const double size = kind == Kind::kLaplace ? laplace_size(stream) : 1;
    return u < 0.5 ? -size : size;
  }

  // A move from z that is reversible for the prior times exp(field z - precision z^2 / 2).
  double move(double z, double field, double precision, Stream& stream) const {
    if (precision <= 0) return draw(stream);
    if (kind == Kind::kRademacher) return happens(2 * field, stream) ? 1 : -1;
    if (kind == Kind::kGaussian || kind == Kind::kSparse) {
      const double total = precision + density;
      const double log_odds =
          (std::log(density * density * density / (total * std::pow(1 - density, 2))) +
           field * field / total) /
          2;
      return happens(log_odds, stream) ? field / total + stream.normal() / std::sqrt(total) : 0;
    }
    // A slice under each of the two factors, and a uniform draw from where they overlap.
    const double centre = field / precision;
    const double reach =
        std::sqrt(std::pow(z - centre, 2) - 2 * std::log(stream.uniform()) / precision);
    const double most =
        kind == Kind::kUniform ? std::numbers::sqrt3 : std::abs(z) + laplace_size(stream);
    return std::lerp(std::max(-most, centre - reach), std::min(most, centre + reach),
                     stream.uniform());
  }

 private:
  static double laplace_size(Stream& stream) {
    return -std::log(stream.uniform()) / std::numbers::sqrt2;
  }
  static bool happens(double log_odds, Stream& stream) {
    return stream.uniform() * (1 + std::exp(-log_odds)) < 1;
  }
};

}  // namespace infocurves

#include "core/linear/exact.hpp"

#include <algorithm>

namespace infocurves {
namespace {

double chi_square(Index freedom, Stream& stream) {
  if (freedom == 0) return 0;
  if (freedom == 1) return std::pow(stream.normal(), 2);
  const GammaTransform gamma(static_cast<double>(freedom) / 2);
  return 2 * gamma.value(stream.gamma_root(gamma));
}

// Half the log-determinant. Everything is kept less 1, so a weak signal loses no digit.
double information(Index dim, Index samples, double c, Stream& stream) {
  const Index most = std::max(dim, samples);
  const Index least = std::min(dim, samples);
  double carried = 0;
  double product = 0;
  double logs = 0;
  for (Index i = 0; i < least; ++i) {
    const double pivot = carried + c * chi_square(most - i, stream);
    carried = c * chi_square(least - 1 - i, stream) * ((1 + carried) / (1 + pivot));
    product += pivot * (1 + product);
    if (product > 1e100) {
      logs += std::log(product);
      product = 0;
    }
  }
  return (logs + std::log1p(product)) / 2;
}

// With few degrees of freedom, E[1 / (1 + c * chi-square)] comes from draws near 1 / c, which may
// be too rare for any sample to hold. So a quarter of the draws are log-uniform from far below that
// up to 1, and `weight` corrects for that.
double chi_square_near_zero(Index freedom, double c, Stream& stream, double& weight) {
  constexpr double kShare = 0.25;
  const double least = 1e-8 / c;
  const double range = -std::log(least);
  const double value =
      stream.uniform() < kShare ? std::exp(-range * stream.uniform()) : chi_square(freedom, stream);
  double ratio = 0;  // of the log-uniform density to the chi-square density
  if (value >= least && value <= 1) {
    const double half = static_cast<double>(freedom) / 2;
    ratio = std::tgamma(half) * std::exp(value / 2 - half * std::log(value / 2)) / range;
  }
  weight /= 1 - kShare + kShare * ratio;
  return value;
}

}  // namespace

double draw_linear_bayes_error(Index dim, Index samples, double signal_to_noise, Metric metric,
                               Stream& stream) {
  const double c = signal_to_noise;
  if (metric == Metric::kAverage) {
    return information(dim, samples, c, stream) / static_cast<double>(samples);
  }
  const bool heavy_tailed = metric == Metric::kPlugin && samples >= dim && c > 10;
  double weight = 1;
  double precision = 1;  // of the posterior along one direction, in units of the prior's
  for (Index i = std::min(dim, samples) - 1; i >= 0; --i) {
    const double seen = heavy_tailed && samples - i <= 4
                            ? chi_square_near_zero(samples - i, c, stream, weight)
                            : chi_square(samples - i, stream);
    precision = 1 + c * seen / (1 + c * chi_square(dim - 1 - i, stream) / precision);
  }
  if (metric == Metric::kPlugin) return weight * c * static_cast<double>(dim) / 2 / precision;
  return std::log1p(c * chi_square(dim, stream) / precision) / 2;
}

}  // namespace infocurves

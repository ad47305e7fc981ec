#include "core/model/scorer.hpp"

#include <algorithm>

namespace infocurves {
namespace {

std::span<const double> values(const Eigen::Ref<const Eigen::RowVectorXd>& row) {
  return {row.data(), static_cast<std::size_t>(row.size())};
}

// ln p(y | mean) - ln sum_k weight_k p(y | means_k) at y = mean + noise, all in units of the noise.
double log_ratio(double mean, double noise, const Eigen::ArrayXd& means,
                 const Eigen::ArrayXd& weights) {
  return -noise * noise / 2 -
         std::log((weights * (-0.5 * (means - mean - noise).square()).exp()).sum());
}

}  // namespace

double divergence(Normal truth, Normal guess, double noise) {
  const double variance = guess.variance + noise;
  const double change = (truth.variance - guess.variance) / variance;
  const double log_ratio =
      change > -0.5 ? std::log1p(change) : std::log((truth.variance + noise) / variance);
  return (change - log_ratio + std::pow(truth.mean - guess.mean, 2) / variance) / 2;
}

double divergence(std::span<const double> truth, std::span<const double> guess, double total) {
  double sum = 0;
  for (std::size_t i = 0; i < truth.size(); ++i) {
    // Each term is at least 0, so a tiny divergence is not lost in their sum.
    const double excess = guess[i] / (total * truth[i]) - 1;
    if (excess > 1e-9 - 1 && std::isfinite(excess)) {
      sum += truth[i] * (excess - std::log1p(excess));
      continue;
    }
    // The floor keeps a prediction that underflowed to 0 from scoring infinity.
    const double chance = std::max(guess[i] / total, 1e-300);
    sum += chance - truth[i] + (truth[i] > 0 ? truth[i] * std::log(truth[i] / chance) : 0);
  }
  return sum;
}

double ensemble_error(const Likelihood& likelihood, Metric metric, const Eigen::RowVectorXd& truth,
                      const RowMatrix& draws, const Eigen::VectorXd& weights, Stream& stream,
                      const StopToken& stop) {
  const Eigen::RowVectorXd average = weights.transpose() * draws;
  const auto size = static_cast<double>(truth.size());
  if (!likelihood.is_gaussian())
    return divergence(values(truth), values(average)) * likelihood.classes / size;
  const double sigma = likelihood.noise_std;
  if (metric == Metric::kPlugin) return point_error((average - truth).squaredNorm() / size, sigma);

  // Draws that are far apart beside the noise leave holes in their mixture, so there it is blended
  // with the normal law of the same mean and variance.
  constexpr double kEvenBlendVariance = 16;
  double total = 0;
  for (Index point = 0; point < truth.size(); ++point) {
    stop.check();
    const Eigen::ArrayXd means = (draws.col(point).array() - average[point]) / sigma;
    const double spread = (weights.array() * means.square()).sum();
    const double blend = std::max(1e-3, spread / (spread + kEvenBlendVariance));
    const double mean = (truth[point] - average[point]) / sigma;
    const double drawn = stream.normal();
    for (const double noise : {drawn, -drawn}) {
      const double mixture = std::log1p(-blend) - log_ratio(mean, noise, means, weights.array());
      const double normal =
          std::log(blend) +
          (noise * noise - std::log1p(spread) - std::pow(mean + noise, 2) / (1 + spread)) / 2;
      total -= std::max(mixture, normal) + std::log1p(std::exp(-std::abs(mixture - normal)));
    }
  }
  return total / (2 * size);
}

double exchangeable_error(const Likelihood& likelihood, Metric metric, const RowMatrix& draws,
                          Stream& stream, const StopToken& stop) {
  const Eigen::RowVectorXd average = draws.colwise().mean();
  const auto count = static_cast<double>(draws.rows());
  const auto size = static_cast<double>(draws.cols());
  double total = 0;
  if (!likelihood.is_gaussian()) {
    for (const auto& draw : draws.rowwise()) total += divergence(values(draw), values(average));
    return total * likelihood.classes / (size * count);
  }
  const RowMatrix centred = (draws.rowwise() - average) / likelihood.noise_std;
  if (metric == Metric::kPlugin)
    return point_error(centred.squaredNorm() / (size * (count - 1)), 1);

  const Eigen::ArrayXd weights = Eigen::ArrayXd::Constant(draws.rows(), 1 / count);
  for (Index point = 0; point < draws.cols(); ++point) {
    stop.check();
    const Eigen::ArrayXd means = centred.col(point);
    const double mean = means[point % draws.rows()];  // any row may play the truth
    const double noise = stream.normal();
    total += log_ratio(mean, noise, means, weights) + log_ratio(mean, -noise, means, weights);
  }
  return total / (2 * size);
}

}  // namespace infocurves

#include "core/inference/scores.hpp"

#include <algorithm>
#include <limits>

namespace infocurves {
namespace {

// Summed over test points. The floor keeps a prediction that underflowed to 0 from scoring
// infinity.
double discrete_divergence(const Eigen::RowVectorXd& truth, const Eigen::RowVectorXd& guess) {
  double total = 0;
  for (Index i = 0; i < truth.size(); ++i) {
    if (truth[i] > 0) total += truth[i] * std::log(truth[i] / std::max(guess[i], 1e-300));
  }
  return total;
}

// ln p(y | mean) - ln sum_k weight_k p(y | means_k) at y = mean + noise, all in units of the noise.
double log_ratio(double mean, double noise, const Eigen::ArrayXd& means,
                 const Eigen::ArrayXd& weights) {
  return -noise * noise / 2 -
         std::log((weights * (-0.5 * (means - mean - noise).square()).exp()).sum());
}

}  // namespace

double ensemble_error(const Problem& problem, Metric metric, const Eigen::RowVectorXd& truth,
                      const RowMatrix& draws, const Eigen::VectorXd& weights, Stream& stream,
                      const StopToken& stop) {
  const Eigen::RowVectorXd average = weights.transpose() * draws;
  const auto size = static_cast<double>(truth.size());
  if (problem.classes > 0) return discrete_divergence(truth, average) * problem.classes / size;
  const double sigma = problem.noise_std;
  if (metric == Metric::kPlugin) return ((average - truth) / sigma).squaredNorm() / (2 * size);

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

double exchangeable_error(const Problem& problem, Metric metric, const RowMatrix& draws,
                          Stream& stream, const StopToken& stop) {
  const Eigen::RowVectorXd average = draws.colwise().mean();
  const auto count = static_cast<double>(draws.rows());
  const auto size = static_cast<double>(draws.cols());
  double total = 0;
  if (problem.classes > 0) {
    for (const auto& draw : draws.rowwise()) total += discrete_divergence(draw, average);
    return total * problem.classes / (size * count);
  }
  const RowMatrix centred = (draws.rowwise() - average) / problem.noise_std;
  if (metric == Metric::kPlugin) return centred.squaredNorm() / (2 * size * (count - 1));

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

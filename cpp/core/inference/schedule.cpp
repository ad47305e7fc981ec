#include "core/inference/schedule.hpp"

#include <algorithm>

namespace infocurves {
namespace {

constexpr double kTargetAcceptance = 0.65;
constexpr double kPilotShare = 0.1;

// At effort 1: enough evaluations for an easy problem's difficulty, but no more than fit in about
// half a second, unless that is hardly any.
constexpr double kEvaluationsPerDifficulty = 500;
constexpr double kNanoseconds = 5e8;
constexpr double kLeastEvaluations = 4000;

double prior_spread(Model& model, Stream& stream, const StopToken& stop) {
  std::array<double, 32> values{};
  for (double& value : values) {
    value = model.log_likelihood(model.draw_prior(stream), nullptr, stop);
    if (!std::isfinite(value)) value = -1e300;
  }
  std::ranges::sort(values);
  return std::clamp(values[27] - values[4], 1e-3, 1e30) / 2;
}

}  // namespace

Schedule::Schedule(Model& model, double effort, Stream& stream, const StopToken& stop)
    : model_(model), range_(std::log1p(prior_spread(model, stream, stop))) {
  const double difficulty = static_cast<double>(model.continuous_count()) * std::pow(1 + range_, 2);
  evaluations_ =
      effort * std::max(kLeastEvaluations, std::min(kEvaluationsPerDifficulty * difficulty,
                                                    kNanoseconds / model.cost()));
  if (model.has_gradient()) tune_steps(stream, stop);
}

// The log-likelihood's spread falls as 1 / beta once the data outweigh the prior, so equal steps in
// this scale add equal variance to the weights.
double Schedule::beta(double position) const {
  return std::expm1(range_ * position) / std::expm1(range_);
}

Stage Schedule::at(double position) const {
  const double place = std::clamp(position * kKnots - 0.5, 0.0, kKnots - 1.0);
  const Index knot = std::min(static_cast<Index>(place), kKnots - 2);
  const double log_step = std::lerp(log_steps_[knot], log_steps_[knot + 1], place - knot);
  return {beta(position), std::exp(log_step)};
}

Index Schedule::stages(double share) const {
  double leapfrogs = 0;
  for (const double log_step : log_steps_) leapfrogs += leapfrog_count(model_, std::exp(log_step));
  return static_cast<Index>(std::ceil(share * evaluations_ * kKnots / leapfrogs));
}

Index Schedule::posterior_moves(double share) const {
  return static_cast<Index>(std::ceil(share * evaluations_ / leapfrog_count(model_, at(1).step)));
}

void Schedule::tune_steps(Stream& stream, const StopToken& stop) {
  constexpr Index kLeastMoves = 6;
  Chain chain(model_, model_.draw_prior(stream), stream, stop);
  double log_step = std::log(0.3);
  for (Index knot = 0; knot < kKnots; ++knot) {
    const double affordable =
        kPilotShare * evaluations_ / kKnots / leapfrog_count(model_, std::exp(log_step));
    const Index moves = std::max(kLeastMoves, static_cast<Index>(affordable));
    const double gain = std::max(0.1, 2 / std::sqrt(moves));
    for (Index move = 0; move < moves; ++move) {
      const double position = (knot + (move + 0.5) / moves) / kKnots;
      const double accepted = chain.move({beta(position), std::exp(log_step)});
      log_step = std::min(0.0, log_step + gain * (accepted - kTargetAcceptance));
      log_steps_[knot] += log_step / moves;
    }
  }
}

}  // namespace infocurves

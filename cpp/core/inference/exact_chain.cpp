#include "core/inference/exact_chain.hpp"

#include "core/inference/blurred_chain.hpp"

namespace infocurves {
namespace {

// At effort 1 a walk takes as many gradients as fit in this time, within these limits.
constexpr double kNanoseconds = 1e9;
constexpr double kLeastGradients = 3500;
constexpr double kMostGradients = 12000;
constexpr double kLinearGradients = 1000;  // its posterior is nearly the mass's own normal law
// A user's model may be deep, so past this size it gets more.
constexpr double kOpaqueWeights = 400;
constexpr double kMostOpaqueGradients = 16000;
constexpr double kOpaqueNanoseconds = 1.2e10;

// Longer than a quarter swing, for the softer directions. A glide wastes nothing by going on.
constexpr double kTrajectory = 2.5;
constexpr double kGlide = 4;
constexpr double kMostLeapfrogs = 96;

// A sharper copy gives a truer mass, and ties the move more tightly. Each layer adds to its error.
double blur_at(Index depth) { return depth > 1 ? 0.22 : 0.3; }

Schedule::Plan plan(const Model& model, double walks, bool glides) {
  const Outline outline = model.outline();
  double gradients = std::clamp(kNanoseconds / model.cost(), kLeastGradients, kMostGradients);
  if (outline.is_opaque) {
    const double wanted = std::pow(outline.weights / kOpaqueWeights, 2) * kLeastGradients;
    gradients = std::max(
        gradients, std::min({wanted, kMostOpaqueGradients, kOpaqueNanoseconds / model.cost()}));
  }
  if (outline.is_linear) gradients = kLinearGradients;
  return {.range = std::log1p(outline.loudness * outline.precision /
                              std::sqrt(model.continuous_count())),
          .gradients = walks * gradients,
          .length = glides ? kGlide : kTrajectory,
          .most_leapfrogs = kMostLeapfrogs,
          .glides = glides,
          .strength = glides ? outline.strength : 0,
          .blur = blur_at(outline.depth),
          .least_lag = outline.is_opaque && !outline.is_linear ? 0.8 : 0.5};
}

}  // namespace

std::unique_ptr<Chain> exact_chain(Model& model, const Context& run) {
  model.share_with(run.team);
  std::unique_ptr<Chain> own = model.own_chain(run.key.child(1), run.stop);
  return own ? std::move(own) : blurred_chain(model, run.key.child(1), run.stop);
}

Schedule glide_schedule(Model& model, double walks, const Context& run, double& gradients) {
  Schedule schedule(plan(model, run.effort * walks, true));
  const std::unique_ptr<Chain> pilot = exact_chain(model, run);
  pilot->start_from_prior();
  schedule.tune_upward(*pilot, false, run);
  gradients += pilot->diagnostics().gradients;
  return schedule;
}

Schedule walk_schedule(const Problem& other, double walks, const Context& run, double& gradients) {
  Schedule schedule(plan(*other.model, run.effort * walks, false));
  const std::unique_ptr<Chain> pilot = exact_chain(*other.model, run);
  pilot->start(other.truth);
  schedule.tune_downward(*pilot, run);
  gradients += pilot->diagnostics().gradients;
  return schedule;
}

}  // namespace infocurves

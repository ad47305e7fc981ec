#include "core/inference/curved.hpp"

#include "core/inference/blurred_chain.hpp"
#include "core/inference/contrast.hpp"
#include "core/inference/learner.hpp"
#include "core/inference/walks.hpp"

namespace infocurves {
namespace {

// At effort 1 the exact chain takes as many gradients as fit in this time, within these limits.
constexpr double kNanoseconds = 1e9;
constexpr double kLeastGradients = 3500;
constexpr double kMostGradients = 12000;
constexpr double kLinearGradients = 1000;  // its posterior is nearly the mass's own normal law

constexpr double kTrajectory = 2.5;  // longer than a quarter swing, for the softer directions
constexpr double kMostLeapfrogs = 96;

Schedule::Plan plan(const Model& model, Metric metric, double effort) {
  const Outline outline = model.outline();
  const double gradients =
      outline.is_linear ? kLinearGradients
                        : std::clamp(kNanoseconds / model.cost(), kLeastGradients, kMostGradients);
  // One walk serves `plugin`. `final` needs a longer one, and `average` many temperatures.
  const double repeats = metric == Metric::kPlugin ? 1 : metric == Metric::kFinal ? 2.5 : 4;
  const double range = std::log1p(outline.precision / std::sqrt(model.continuous_count()));
  return {range, effort * repeats * gradients, kTrajectory, kMostLeapfrogs};
}

std::unique_ptr<Chain> exact_chain(Model& model, const Context& run) {
  model.share_with(run.team);
  std::unique_ptr<Chain> own = model.own_chain(run.key.child(1), run.stop);
  return own ? std::move(own) : blurred_chain(model, run.key.child(1), run.stop);
}

Schedule tuned_schedule(const Problem& problem, Metric metric, const Context& run,
                        double& gradients) {
  Schedule schedule(plan(*problem.model, metric, run.effort));
  const std::unique_ptr<Chain> pilot = exact_chain(*problem.model, run);
  pilot->start(problem.truth);
  schedule.tune_downward(*pilot, metric == Metric::kAverage, run);
  gradients += pilot->diagnostics().gradients;
  return schedule;
}

RowMatrix guesses(const Problem& problem, const Ensemble& learned, Index columns,
                  const Context& run) {
  if (!problem.predict_draw) return predictions(problem, learned.draws, run.stop);
  RowMatrix rows(learned.draws.size(), columns);
  run.team.run(rows.rows(), [&](Index draw, int) {
    std::ranges::copy(problem.predict_draw(learned.shape, learned.draws[draw], run.stop),
                      &rows(draw, 0));
  });
  return rows;
}

// The learner is shown the model alone.
Estimate learn(const Problem& problem, const RowMatrix& truths, Metric metric, const Context& run) {
  const Ensemble learned = langevin_ensemble(*problem.model, run);
  Estimate result;
  score_learner(result, problem.likelihood, metric, truths,
                guesses(problem, learned, truths.cols(), run), learned, run);
  return result;
}

// The information is the sum of the `final` errors after 0 to T - 1 samples. One size is drawn in
// each doubling, with the weight that makes the sum unbiased.
Estimate summed_errors(const Process& process, Key trial, Index samples, Index latents,
                       const Context& run) {
  const double flat = std::max(1.0, std::min(latents / 16.0, samples / 8.0));
  const auto strata = static_cast<Index>(std::ceil(std::log2(samples / flat)));
  const double ratio = std::pow(samples / flat, 1.0 / std::max<Index>(1, strata));
  Stream stream(run.key.child(Purpose::kNoise));
  Estimate sum{.own_error = 0, .agreement = 0};
  for (Index stratum = 0; stratum <= strata; ++stratum) {
    // The error falls about as 1 / t, so t is uniform on a logarithmic scale, but for the first
    // few.
    const double place =
        flat * (stratum == 0 ? stream.uniform() : std::pow(ratio, stratum - stream.uniform()));
    const double weight = stratum == 0 ? flat : place * std::log(ratio);
    const Index size = std::min(static_cast<Index>(place), samples - 1);
    const Problem first = process.problem(trial, size, run.stop);
    const Estimate one = learn(first, predictions(first, {first.truth}, run.stop), Metric::kFinal,
                               run.part(stratum, 1.0 / (strata + 1)));
    sum.upper += weight * one.upper;
    sum.own_error += weight * one.own_error;
    sum.agreement += one.agreement / (strata + 1);
    sum.gradients += one.gradients * size / samples;
  }
  return sum;
}

Estimate weak_information(const Problem& problem, const Context& run) {
  problem.model->share_with(run.team);
  Estimate result = contrasted_information(*problem.model, problem.truth, run);
  result.own_error = result.lower;
  result.agreement = result.acceptance = 1;
  return result;
}

}  // namespace

Estimate curved_bracket(const Process& process, Key trial, Index samples, Metric metric,
                        const Context& run) {
  // The pilot is another teacher with data of its own, so it starts at an exact posterior draw. It
  // also chooses the estimator: summed_errors() is a bound only on average over the data.
  const Context pilot_run = run.part(0, 0.05);
  Problem pilot = process.problem(pilot_run.key.child(0), samples, run.stop);
  if (metric == Metric::kAverage && is_weak(*pilot.model, pilot_run))
    return weak_information(process.problem(trial, samples, run.stop), run.part(4, 1));
  double gradients = 0;
  const Schedule schedule = tuned_schedule(pilot, metric, pilot_run, gradients);
  pilot = {};
  const Problem problem = process.problem(trial, samples, run.stop);
  const std::unique_ptr<Chain> chain = exact_chain(*problem.model, run);
  const Context lower_run = run.part(2, 0.45);
  const Context upper_run = run.part(3, 0.5);
  const double share = 1 - Schedule::kPilotShare;

  Estimate result;
  if (metric == Metric::kAverage) {
    result = summed_errors(process, trial, samples, problem.model->continuous_count(), upper_run);
    result.lower = posterior_fit(*chain, schedule, problem.truth);
    result.lower += anneal(*chain, schedule, schedule.stages(share), false, lower_run);
  } else {
    const LowerEnd lower = lower_end(problem, *chain, schedule, share, metric, lower_run);
    result = learn(problem, lower.truths, metric, upper_run);
    result.lower = lower.error;
  }
  result.acceptance = chain->diagnostics().acceptance();
  result.gradients += gradients + chain->diagnostics().gradients;
  return result;
}

}  // namespace infocurves

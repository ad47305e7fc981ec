#include "core/inference/curved.hpp"

#include "core/inference/curvature.hpp"
#include "core/inference/curved_chains.hpp"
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

Schedule::Plan plan(const NetworkModel& model, Metric metric, double effort) {
  const double gradients =
      model.process().sizes().size() == 2
          ? kLinearGradients
          : std::clamp(kNanoseconds / model.cost(), kLeastGradients, kMostGradients);
  // One walk serves `plugin`. `final` needs many spokes, and `average` many temperatures.
  const double repeats = metric == Metric::kPlugin ? 1 : metric == Metric::kFinal ? 2.5 : 4;
  const double range = std::log1p(output_precision(model) / std::sqrt(model.continuous_count()));
  return {range, effort * repeats * gradients, kTrajectory, kMostLeapfrogs};
}

// The pilot is another teacher with data of its own, so it starts at an exact posterior draw.
Schedule tuned_schedule(const IidProcess& process, Index samples, Metric metric, const Context& run,
                        double& gradients) {
  const Key teacher = run.key.child(0);
  NetworkModel model(
      process,
      std::make_shared<Dataset>(process.draw_rows(teacher, samples, run.stop).rows(), run.stop),
      &run.team);
  Schedule schedule(plan(model, metric, run.effort));
  const std::unique_ptr<Chain> pilot = curved_chain(model, run.key.child(1), run.stop);
  pilot->start(process.teacher_latent(teacher));
  schedule.tune_downward(*pilot, metric == Metric::kAverage, run);
  gradients += pilot->diagnostics().gradients;
  return schedule;
}

NetworkEnsemble prior_ensemble(const IidProcess& process, Key key) {
  constexpr Index kDraws = 256;
  NetworkEnsemble result{{{}, Eigen::VectorXd::Constant(kDraws, 1.0 / kDraws), 1}, process.sizes()};
  for (Index draw = 0; draw < kDraws; ++draw)
    result.draws.push_back(process.teacher_parameters(key.child(draw)));
  return result;
}

Estimate learn(const IidProcess& process, const std::shared_ptr<const Dataset>& data,
               const TestPoints& test, const RowMatrix& truths, Metric metric, const Context& run) {
  const NetworkEnsemble learned =
      data->count() > 0 ? langevin_ensemble(process, data, run) : prior_ensemble(process, run.key);
  RowMatrix guesses(learned.draws.size(), truths.cols());
  run.team.run(guesses.rows(), [&](Index draw, int) {
    const auto network = network_teacher(learned.sizes, process.activation(), process.likelihood(),
                                         learned.draws[draw]);
    std::ranges::copy(test.predict(*network, run.stop), &guesses(draw, 0));
  });
  Estimate result;
  score_learner(result, process.likelihood(), metric, truths, guesses, learned, run);
  return result;
}

// The information is the sum of the `final` errors after 0 to T - 1 samples. One size is drawn in
// each doubling, with the weight that makes the sum unbiased.
Estimate summed_errors(const IidProcess& process, Rows rows, const TestPoints& test,
                       const RowMatrix& truth, const Context& run) {
  const double flat = std::max(1.0, std::min(process.latent_count() / 16.0, rows.count / 8.0));
  const auto strata = static_cast<Index>(std::ceil(std::log2(rows.count / flat)));
  const double ratio = std::pow(rows.count / flat, 1.0 / std::max<Index>(1, strata));
  Stream stream(run.key.child(Purpose::kNoise));
  Estimate sum{.own_error = 0, .agreement = 0};
  for (Index stratum = 0; stratum <= strata; ++stratum) {
    // The error falls about as 1 / t, so t is uniform on a logarithmic scale, but for the first
    // few.
    const double place =
        flat * (stratum == 0 ? stream.uniform() : std::pow(ratio, stratum - stream.uniform()));
    const double weight = stratum == 0 ? flat : place * std::log(ratio);
    const Index size = std::min(static_cast<Index>(place), rows.count - 1);
    const auto data = std::make_shared<Dataset>(rows.slice(0, size), run.stop);
    const Estimate one =
        learn(process, data, test, truth, Metric::kFinal, run.part(stratum, 1.0 / (strata + 1)));
    sum.upper += weight * one.upper;
    sum.own_error += weight * one.own_error;
    sum.agreement += one.agreement / (strata + 1);
    sum.gradients += one.gradients * size / rows.count;
  }
  return sum;
}

}  // namespace

Estimate curved_bracket(const IidProcess& process, Key trial, Index samples, Metric metric,
                        const Context& run) {
  double gradients = 0;
  const Schedule schedule = tuned_schedule(process, samples, metric, run.part(0, 0.05), gradients);
  const OwnedRows rows = process.draw_rows(trial, samples, run.stop);
  const auto data = std::make_shared<Dataset>(rows.rows(), run.stop);
  const TestPoints test(process, trial, 0, kBracketTestPoints);
  const Problem problem = process.problem(trial, nullptr, test);
  NetworkModel model(process, data, &run.team);
  const std::unique_ptr<Chain> chain = curved_chain(model, run.key.child(1), run.stop);
  const Context lower_run = run.part(2, 0.45);
  const Context upper_run = run.part(3, 0.5);
  const double share = 1 - Schedule::kPilotShare;

  Estimate result;
  if (metric == Metric::kAverage) {
    result = summed_errors(process, rows.rows(), test,
                           predictions(problem, {problem.truth}, run.stop), upper_run);
    chain->start(problem.truth);
    result.lower = chain->state().log_likelihood;
    result.lower += anneal(*chain, schedule, schedule.stages(share), false, lower_run);
  } else {
    const LowerEnd lower = lower_end(problem, *chain, schedule, share, metric, lower_run);
    result = learn(process, data, test, lower.truths, metric, upper_run);
    result.lower = lower.error;
  }
  result.acceptance = chain->diagnostics().acceptance();
  result.gradients += gradients + chain->diagnostics().gradients;
  return result;
}

}  // namespace infocurves

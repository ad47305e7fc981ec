#include "core/inference/trials.hpp"

#include <chrono>

#include "core/inference/annealer.hpp"
#include "core/inference/curvature.hpp"
#include "core/inference/curved.hpp"
#include "core/inference/gibbs.hpp"
#include "core/linear/pool.hpp"
#include "core/model/scorer.hpp"
#include "core/processes/network_model.hpp"

namespace infocurves {
namespace {

// Calls trial(index, context) for each, and times it.
std::vector<Estimate> run_each(Index count, double effort, const Execution& execution,
                               const std::function<Estimate(Index, Context)>& trial) {
  std::vector<Estimate> estimates(count);
  std::atomic<double> finished{0};
  const auto poll = [&](double whole) {
    // Parts are counted roughly, so they must not pass for the end.
    execution.poll(whole == count ? whole
                                  : std::max(whole, std::min<double>(finished, count - 0.01)));
  };
  parallel_for(count, {execution.threads, poll}, [&](Index index, const StopToken& stop) {
    const auto start = std::chrono::steady_clock::now();
    Team team(std::min(execution.threads_of(index, count), NetworkModel::kMostSlabs));
    estimates[index] = trial(index, {effort, Key{}, stop, team, finished});
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    estimates[index].seconds = elapsed.count();
  });
  return estimates;
}

Estimate annealed_trial(const Process& process, Key trial, Index samples, Metric metric,
                        const Context& run) {
  Estimate result = annealed_bracket([&] { return process.problem(trial, samples, run.stop); },
                                     metric, run.part(0, 1));
  if (metric != Metric::kAverage) return result;
  const auto anneal = [&](const ProblemSource& tasks) {
    const Estimate ends = annealed_bracket(tasks, metric, run.part(1, 0));
    return Bracket{ends.lower, ends.upper};
  };
  if (const auto share = process.task_information(trial, samples, anneal, run.stop)) {
    result.task_lower = share->lower;
    result.task_upper = share->upper;
  }
  return result;
}

// Null unless its weights need the Gibbs sampler.
const LinearProcess* with_other_prior(const Process& process) {
  const auto* linear = dynamic_cast<const LinearProcess*>(&process);
  return linear != nullptr && linear->prior().kind != WeightPrior::Kind::kGaussian ? linear
                                                                                   : nullptr;
}

NetworkEnsemble pool_posterior(const TaskPoolProcess& prior, Rows rows, const StopToken& stop) {
  const PoolOptimum optimum(prior, stop);
  const Eigen::VectorXd chances = optimum.posterior(rows, stop);
  NetworkEnsemble result;
  result.sizes = prior.sizes();
  std::vector<Index> kept;
  for (Index row = 0; row < chances.size(); ++row) {
    if (chances[row] <= kNegligibleDraw) continue;
    kept.push_back(row);
    std::ranges::copy(optimum.pool().row(row),
                      result.draws.emplace_back(prior.parameter_count()).begin());
  }
  if (kept.empty()) throw Diverged("x and y are out of reach of the pool: scale them down");
  result.weights = chances(kept);
  return result;
}

NetworkEnsemble learn(const IidProcess& prior, Rows rows, Sampling sampling, const Context& run) {
  if (const auto* pool = dynamic_cast<const TaskPoolProcess*>(&prior))
    return pool_posterior(*pool, rows, run.stop);
  NetworkEnsemble result;
  result.sizes = prior.sizes();
  Ensemble& latents = result;
  if (const LinearProcess* linear = with_other_prior(prior)) {
    latents = gibbs_ensemble(*linear, rows, run);
  } else {
    const auto data = std::make_shared<Dataset>(rows, run.stop);
    if (uses_curvature(prior, rows.count, Metric::kPlugin, sampling))
      return langevin_ensemble(prior, data, run);
    latents = annealed_ensemble(
        [&] { return Problem{.model = std::make_unique<NetworkModel>(prior, data)}; }, run);
  }
  for (auto& draw : result.draws) draw = prior.parameters_of(draw);
  return result;
}

// Summed over the test points.
double total_error(const IidProcess& process, Key trial, const TestPoints& test,
                   const NetworkEnsemble& learned, const IidProcess& prior, Metric metric,
                   const StopToken& stop) {
  const Likelihood& likelihood = process.likelihood();
  const auto predict = [&](Teacher& teacher) -> Eigen::ArrayXd {
    const std::vector<double> values = test.predict(teacher, stop);
    return Eigen::Map<const Eigen::ArrayXd>(values.data(), std::ssize(values));
  };
  const Eigen::ArrayXd truth = predict(*process.teacher(process.teacher_parameters(trial)));
  Eigen::ArrayXd miss = Eigen::ArrayXd::Zero(truth.size());
  Eigen::ArrayXd square = miss;
  for (Index draw = 0; draw < learned.weights.size(); ++draw) {
    if (learned.weights[draw] <= kNegligibleDraw) continue;
    // About the truth, so that a small variance does not cancel.
    const Eigen::ArrayXd distance = predict(*network_teacher(learned.sizes, prior.activation(),
                                                             likelihood, learned.draws[draw])) -
                                    truth;
    miss += learned.weights[draw] * distance;
    square += learned.weights[draw] * distance.square();
  }
  if (!likelihood.is_gaussian()) {
    const Eigen::ArrayXd laws = truth + miss;
    return divergence(std::span(truth.data(), truth.size()), std::span(laws.data(), laws.size()));
  }
  if (metric == Metric::kPlugin) return point_error(miss.square().sum(), likelihood.noise_std);
  const double noise = std::pow(likelihood.noise_std, 2);
  double total = 0;
  for (Index i = 0; i < miss.size(); ++i) {
    const double variance =
        std::max(0.0, square[i] - miss[i] * miss[i]) + std::pow(prior.likelihood().noise_std, 2);
    total += divergence({0, noise}, {miss[i], variance}, 0);
  }
  return total;
}

}  // namespace

bool uses_curvature(const Process& process, Index samples, Metric metric, Sampling sampling) {
  const auto* network = dynamic_cast<const IidProcess*>(&process);
  if (sampling == Sampling::kCurvature && network == nullptr) {
    throw std::invalid_argument("the curvature samplers need a process with independent inputs");
  }
  if (sampling != Sampling::kAuto || network == nullptr) return sampling == Sampling::kCurvature;
  // The annealer has no bias from step sizes or from a stand-in prior, and its information has
  // little noise. It is tight until the latents are many, or the data make them stiff.
  const bool is_gaussian_prior = network->latent_blocks().back().inputs > 0;
  const double leeway = (is_gaussian_prior ? 1 : 4) * (metric == Metric::kAverage ? 10 : 1);
  const auto latents = static_cast<double>(network->latent_count());
  // A few units have distant modes, which its 8 chains weigh better however stiff they are.
  if (network->sizes().size() > 2 && latents <= 16) return false;
  return latents > 200 * std::sqrt(leeway) ||
         latents * output_precision(process.likelihood(), samples) > 3e6 * leeway;
}

std::vector<Estimate> bracket_trials(const Process& process, Key key,
                                     std::span<const TrialSize> fits, Metric metric, Effort effort,
                                     const Execution& execution) {
  return run_each(std::ssize(fits), effort.scale, execution, [&](Index fit, Context run) {
    const Key trial = key.child(fits[fit].trial);
    const Index samples = fits[fit].samples;
    run.key = trial.child(Purpose::kAnnealing).child(samples);
    if (const LinearProcess* linear = with_other_prior(process))
      return gibbs_bracket(*linear, trial, samples, metric, run);
    return uses_curvature(process, samples, metric, effort.sampling)
               ? curved_bracket(dynamic_cast<const IidProcess&>(process), trial, samples, metric,
                                run)
               : annealed_trial(process, trial, samples, metric, run);
  });
}

NetworkEnsemble posterior(const IidProcess& prior, Rows data, Effort effort, Key key,
                          const Execution& execution) {
  NetworkEnsemble result;
  run_each(1, effort.scale, execution, [&](Index, Context run) {
    run.key = key;
    result = learn(prior, data, effort.sampling, run);
    return Estimate{};
  });
  return result;
}

std::vector<Estimate> posterior_trials(const IidProcess& process, const IidProcess& prior, Key key,
                                       std::span<const PosteriorPlan> plans, Metric metric,
                                       Effort effort, const Execution& execution) {
  constexpr Index kPointsAtOnce = 2048;
  return run_each(std::ssize(plans), effort.scale, execution, [&](Index index, Context run) {
    const PosteriorPlan& plan = plans[index];
    const Key trial = key.child(plan.trial);
    run.key = Key{plan.learner_key};
    const NetworkEnsemble learned =
        learn(prior, process.draw_rows(trial, plan.samples, run.stop).rows(), effort.sampling, run);
    std::vector<double> totals(ceil_div(plan.test_points, kPointsAtOnce));
    run.team.run(std::ssize(totals), [&](Index block, int) {
      const Index first = block * kPointsAtOnce;
      const TestPoints test(process, trial, first,
                            std::min(kPointsAtOnce, plan.test_points - first));
      totals[block] = total_error(process, trial, test, learned, prior, metric, run.stop);
    });
    const double total = std::accumulate(totals.begin(), totals.end(), 0.0);
    return Estimate{.upper = total / static_cast<double>(plan.test_points),
                    .gradients = learned.gradients};
  });
}

}  // namespace infocurves

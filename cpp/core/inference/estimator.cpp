#include "core/inference/estimator.hpp"

#include <stdexcept>

#include "core/inference/schedule.hpp"
#include "core/model/scorer.hpp"

namespace infocurves {
namespace {

// Shares of the budget, beside the pilot's.
constexpr double kOneDirection = 0.45;
constexpr double kEnsembleAnnealing = 0.45;
constexpr double kEnsembleDraws = 0.2;
constexpr double kSpokes = 0.35;

constexpr Index kChains = 8;
constexpr Index kDrawsPerChain = 256 / kChains;
constexpr Index kSpokeCount = 32;

// Anneals the chain from the prior to the posterior or back, and returns its log-weight.
double anneal(Chain& chain, const Schedule& schedule, Index stages, bool forward) {
  double log_weight = 0;
  double beta = forward ? 0 : 1;
  for (Index index = 1; index <= stages; ++index) {
    const Stage stage = schedule.at(static_cast<double>(forward ? index : stages - index) / stages);
    // Zero times the log of an impossible point would be NaN.
    if (stage.beta != beta) log_weight += (stage.beta - beta) * chain.log_likelihood();
    beta = stage.beta;
    if (beta > 0) chain.move(stage);
  }
  return log_weight;
}

void mix(Chain& chain, const Schedule& schedule, Index moves) {
  const Stage posterior = schedule.at(1);
  for (Index move = 0; move < moves; ++move) chain.move(posterior);
}

Ensemble ensemble(Model& model, const Schedule& schedule, Stream& stream, const StopToken& stop) {
  Ensemble result{{}, Eigen::VectorXd(kChains * kDrawsPerChain)};
  for (Index index = 0; index < kChains; ++index) {
    Chain chain(model, model.draw_prior(stream), stream, stop);
    const double log_weight =
        anneal(chain, schedule, schedule.stages(kEnsembleAnnealing / kChains), true);
    result.weights.segment(index * kDrawsPerChain, kDrawsPerChain).setConstant(log_weight);
    for (Index draw = 0; draw < kDrawsPerChain; ++draw) {
      mix(chain, schedule, schedule.posterior_moves(kEnsembleDraws / (kChains * kDrawsPerChain)));
      result.draws.push_back(chain.latent());
    }
  }
  if (result.weights.hasNaN() || !std::isfinite(result.weights.maxCoeff())) {
    throw std::invalid_argument(
        "y is out of reach of this process: its likelihood is 0 or overflows");
  }
  result.weights = (result.weights.array() - result.weights.maxCoeff()).exp();
  result.weights /= result.weights.sum();
  return result;
}

// The truth, and draws that are exchangeable with it (Besag and Clifford, 1989): walk from the
// truth to a hub, and from the hub equally far along each spoke. Reversibility makes the truth one
// more spoke.
std::vector<Latent> exchangeable_draws(Problem& problem, const Schedule& schedule, Stream& stream,
                                       const StopToken& stop) {
  const Index moves = schedule.posterior_moves(kSpokes / kSpokeCount);
  Chain hub(*problem.model, problem.truth, stream, stop);
  mix(hub, schedule, moves);
  std::vector<Latent> draws{problem.truth};
  for (Index index = 1; index < kSpokeCount; ++index) {
    Chain spoke = hub;
    mix(spoke, schedule, moves);
    draws.push_back(spoke.latent());
  }
  return draws;
}

RowMatrix predictions(const Problem& problem, const std::vector<Latent>& latents,
                      const StopToken& stop) {
  RowMatrix rows;
  for (Index index = 0; index < std::ssize(latents); ++index) {
    const std::vector<double> row = problem.predict(latents[index], stop);
    if (index == 0) rows.resize(std::ssize(latents), std::ssize(row));
    rows.row(index) = Eigen::Map<const Eigen::RowVectorXd>(row.data(), rows.cols());
  }
  return rows;
}

}  // namespace

Bracket log_evidence(Problem& problem, const Annealing& run) {
  Model& model = *problem.model;
  Stream stream(run.key);
  const Schedule schedule(model, run.effort, stream, run.stop);
  const Index stages = schedule.stages(kOneDirection);
  Chain forward(model, model.draw_prior(stream), stream, run.stop);
  Chain backward(model, problem.truth, stream, run.stop);
  return {anneal(forward, schedule, stages, true), -anneal(backward, schedule, stages, false)};
}

Bracket information(Problem& problem, const Annealing& run) {
  const double truth = problem.model->log_likelihood(problem.truth, nullptr, run.stop);
  const Bracket evidence = log_evidence(problem, run);
  return {truth - evidence.upper, truth - evidence.lower};
}

Bracket prediction_error(Problem& problem, Metric metric, bool with_lower, const Annealing& run) {
  Stream stream(run.key);
  const Schedule schedule(*problem.model, run.effort, stream, run.stop);
  const Ensemble learned = ensemble(*problem.model, schedule, stream, run.stop);
  Bracket error{
      0, ensemble_error(problem.likelihood, metric, predictions(problem, {problem.truth}, run.stop),
                        predictions(problem, learned.draws, run.stop), learned.weights, stream,
                        run.stop)};
  if (with_lower) {
    const std::vector<Latent> draws = exchangeable_draws(problem, schedule, stream, run.stop);
    error.lower = exchangeable_error(problem.likelihood, metric,
                                     predictions(problem, draws, run.stop), stream, run.stop);
  }
  return error;
}

Ensemble posterior_ensemble(Model& model, const Annealing& run) {
  Stream stream(run.key);
  return ensemble(model, Schedule(model, run.effort, stream, run.stop), stream, run.stop);
}

}  // namespace infocurves

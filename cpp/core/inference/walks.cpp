#include "core/inference/walks.hpp"

#include "core/scoring/scorer.hpp"

namespace infocurves {
namespace {

constexpr Index kMostStops = 48;
constexpr Index kRoundsPerSpoke = 16;
constexpr Index kLeastSpokes = 16;
constexpr Index kMostSpokes = 32;

void mix(Chain& chain, const Stage& stage, Index rounds) {
  for (Index round = 0; round < rounds; ++round) chain.round(stage);
}

// States an even number of rounds apart are independent given the one midway.
LowerEnd long_walk(const Problem& problem, Chain& chain, const Stage& stage, Index rounds,
                   const Context& run) {
  const Index gap = (rounds + kMostStops - 1) / kMostStops;
  const Index stops = std::max<Index>(2, rounds / gap);
  std::vector<Latent> visited{problem.truth};
  for (Index stop = 0; stop < stops; ++stop) {
    for (Index round = 0; round < gap; ++round) {
      chain.round(stage);
      run.advance(stop * gap + round, stops * gap);
    }
    visited.push_back(chain.state().latent);
  }
  RowMatrix means = predictions(problem, visited, run.stop);
  double squares = 0;
  double pairs = 0;
  for (Index lag = stops - stops % 2; lag >= std::max<Index>(2, stops / 2); lag -= 2) {
    squares += (means.topRows(stops + 1 - lag) - means.bottomRows(stops + 1 - lag)).squaredNorm();
    pairs += static_cast<double>((stops + 1 - lag) * means.cols());
  }
  return {point_error(squares / pairs / 2, problem.likelihood.noise_std), std::move(means)};
}

// The truth, and draws that are exchangeable with it (Besag and Clifford, 1989): walk from the
// truth to a hub, and from the hub equally far along each spoke. Reversibility makes the truth one
// more spoke.
LowerEnd spokes(const Problem& problem, Chain& chain, const Stage& stage, Index rounds,
                const Context& run) {
  // More spokes lose less to the contrastive bound, and longer ones less to slow mixing.
  const Index count = std::clamp(rounds / kRoundsPerSpoke, kLeastSpokes, kMostSpokes);
  const Index length = (rounds + count - 1) / count;
  std::vector<Latent> draws{problem.truth};
  Latent hub;
  for (Index spoke = 0; spoke < count; ++spoke) {
    if (spoke > 0) chain.start(hub);
    mix(chain, stage, length);
    (spoke == 0 ? hub : draws.emplace_back()) = chain.state().latent;
    run.advance(spoke, count);
  }
  RowMatrix laws = predictions(problem, draws, run.stop);
  Stream stream(run.key.child(Purpose::kNoise));
  return {exchangeable_error(problem.likelihood, laws, stream, run.stop), std::move(laws)};
}

}  // namespace

double anneal(Chain& chain, const Schedule& schedule, Index stages, bool forward,
              const Context& run) {
  double log_weight = 0;
  double beta = forward ? 0 : 1;
  for (Index index = 1; index <= stages; ++index) {
    const Stage stage = schedule.at(static_cast<double>(forward ? index : stages - index) / stages);
    // Zero times the log of an impossible point would be NaN.
    if (stage.beta != beta) log_weight += (stage.beta - beta) * chain.state().log_likelihood;
    beta = stage.beta;
    if (beta > 0) chain.round(stage);
    run.advance(index - 1, stages);
  }
  return log_weight;
}

LowerEnd lower_end(const Problem& problem, Chain& chain, const Schedule& schedule, double share,
                   Metric metric, const Context& run) {
  chain.start(problem.truth);
  return (metric == Metric::kPlugin ? long_walk : spokes)(problem, chain, schedule.at(1),
                                                          schedule.posterior_rounds(share), run);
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

}  // namespace infocurves

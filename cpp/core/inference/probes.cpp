#include "core/inference/probes.hpp"

#include "core/inference/blurred_chain.hpp"
#include "core/inference/gibbs.hpp"
#include "core/inference/walks.hpp"

namespace infocurves {
namespace {

// Deliberately not invariant, for the tests to catch: its mass depends on what it moves.
class BrokenChain final : public Chain {
 public:
  BrokenChain(Model& model, Key key, const StopToken& stop)
      : Chain(model, key, stop), mass_(model.mass()) {}

 private:
  Diagnostics main_move(const Stage& stage) override {
    mass_->observe(state_.latent);
    mass_->refresh(stage.level.beta, 1);
    return travel(*mass_, target_of(stage), stage);
  }

  std::unique_ptr<CurvatureMass> mass_;
};

std::unique_ptr<Chain> make_chain(std::string_view kind, Model& model, Key key,
                                  const StopToken& stop) {
  if (kind == "plain") return std::make_unique<Chain>(model, key, stop);
  if (kind == "broken") return std::make_unique<BrokenChain>(model, key, stop);
  if (kind != "own") return blurred_chain(model, key, stop);
  std::unique_ptr<Chain> own = model.own_chain(key, stop);
  if (!own) throw std::invalid_argument("the model has no chain of its own");
  return own;
}

Walk follow(Chain& chain, const Problem& problem, const Stage& stage, Index rounds, Key key) {
  const StopToken stop;
  Walker walker(problem, chain, key.child(0), stop);
  const double before = chain.state().log_likelihood;
  for (Index round = 0; round < rounds; ++round) walker.round(stage);
  return {problem.truth, walker.latent(), chain.state().log_likelihood - before};
}

}  // namespace

Problem problem_of(const Process& process, Key trial, Index samples, std::string_view view) {
  const StopToken stop;
  if (view == "whole") return process.problem(trial, samples, stop);
  std::optional<Reduction> reduction = process.reduced(trial, samples, Metric::kAverage, stop);
  if (!reduction) throw std::invalid_argument("the process has no reduction");
  return std::move(view == "hinted" ? reduction->hinted : reduction->unhinted);
}

Walk walk(const Process& process, Key trial, Index samples, std::string_view kind, double beta,
          double step, Index leapfrogs, Index rounds, Manner manner) {
  const StopToken stop;
  const bool is_reduced = kind == "reduced" || kind == "uncorrected";
  Problem problem = problem_of(process, trial, samples, is_reduced ? "hinted" : "whole");
  if (kind == "uncorrected") problem.shortfall = nullptr;
  std::vector<double> root(problem.model->continuous_count());
  for (Index i = 0; i < std::ssize(root); ++i) root[i] = 1 / (1.0 + i % 3);
  const Key key = trial.child(Purpose::kAnnealing).child(samples);
  const std::unique_ptr<Chain> chain = make_chain(kind, *problem.model, key.child(4), stop);
  if (manner.tie > 0) {
    Stream stream(key.child(5));
    Latent copy = problem.truth;
    for (double& value : copy) value += stream.normal() / std::sqrt(manner.tie);
    chain->guide_by(copy);
  }
  Stage stage{{beta, manner.pull}, {step, leapfrogs}, root};
  if (manner.glides) stage.until = stage.level;
  return follow(*chain, problem, stage, rounds, key.child(6));
}

Walk gibbs_walk(const LinearProcess& process, Key trial, Index samples, double beta, Index rounds) {
  Walk result{};
  with_gibbs_chain(process, trial, samples, trial.child(Purpose::kAnnealing), [&](Chain& chain) {
    result = follow(chain, {nullptr, process.teacher_latent(trial)}, {{beta}, {}}, rounds, trial);
  });
  return result;
}

}  // namespace infocurves

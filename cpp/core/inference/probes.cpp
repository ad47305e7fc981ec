#include "core/inference/probes.hpp"

#include "core/inference/blurred_chain.hpp"
#include "core/inference/gibbs.hpp"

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
  if (kind == "blurred") return blurred_chain(model, key, stop);
  std::unique_ptr<Chain> own = model.own_chain(key, stop);
  if (!own) throw std::invalid_argument("the model has no chain of its own");
  return own;
}

Walk follow(Chain& chain, const Latent& truth, const Stage& stage, Index rounds) {
  chain.start(truth);
  const double before = chain.state().log_likelihood;
  for (Index round = 0; round < rounds; ++round) chain.round(stage);
  return {truth, chain.state().latent, chain.state().log_likelihood - before};
}

}  // namespace

Walk walk(const Process& process, Key trial, Index samples, std::string_view kind, double beta,
          double step, Index leapfrogs, Index rounds) {
  const StopToken stop;
  const Problem problem = process.problem(trial, samples, stop);
  std::vector<double> root(problem.model->continuous_count());
  for (Index i = 0; i < std::ssize(root); ++i) root[i] = 1 / (1.0 + i % 3);
  return follow(*make_chain(kind, *problem.model, trial.child(Purpose::kAnnealing), stop),
                problem.truth, {{beta}, {step, leapfrogs}, root}, rounds);
}

Walk gibbs_walk(const LinearProcess& process, Key trial, Index samples, double beta, Index rounds) {
  Walk result{};
  with_gibbs_chain(process, trial, samples, trial.child(Purpose::kAnnealing), [&](Chain& chain) {
    result = follow(chain, process.teacher_latent(trial), {{beta}, {}}, rounds);
  });
  return result;
}

}  // namespace infocurves

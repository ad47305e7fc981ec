#include "core/inference/learner.hpp"

#include <optional>

#include "base/knob.hpp"
#include "core/inference/exact_chain.hpp"
#include "core/inference/walks.hpp"

namespace infocurves {
namespace {

#define kChains static_cast<Index>(knob("CHAINS", 2))
constexpr int kMostRestarts = 4;

// At effort 1 a chain takes as many steps as fit in this time, within these limits.
constexpr double kNanoseconds = 1.5e8;
constexpr double kLeastSteps = 1400;
constexpr double kMostSteps = 12000;
constexpr double kManyUnits = 80;  // past it, telling the units apart takes more steps

// Shares of a chain's steps: the annealing, when symmetries come into use, and when draws start.
#define kAnnealed knob("ANNEALED", 0.3)
#define kSymmetries (0.8 * kAnnealed)
#define kSettled (kAnnealed + 0.12)

constexpr double kLongestStep = 0.4;
constexpr double kFriction = 0.25;
// More minibatches would need shorter steps, as their cycle resonates with the stiffest direction.
constexpr Index kMostParts = 4;
constexpr double kStableCurvature = 9;  // whitened; past it, steps shrink

struct Plan {
  Outline outline;
  Index parts;  // minibatches in the data
  Index steps;  // of each chain
  Index draws;  // of each chain
  double step;
};

Plan make_plan(const Model& model, const Outline& outline, double effort) {
  const Index parts = std::clamp<Index>(outline.parts, 1, kMostParts);
  const double affordable = outline.is_linear ? 0 : kNanoseconds / model.part_cost(parts);
  const double least = kLeastSteps * std::clamp(std::pow(outline.units / kManyUnits, 2), 1.0, 4.0);
  const double steps = knob("STEPS", std::max(64.0, effort * std::clamp(affordable, least, kMostSteps)));
  // More work goes in part to shorter steps, which lowers their bias, and in part to a longer run.
  const double surplus = std::sqrt(std::clamp(steps / kLeastSteps, 1.0, 100.0));
  const double draws = std::min({48 * surplus, 128.0, steps / 2});
  return {outline, parts, static_cast<Index>(steps), static_cast<Index>(draws),
          knob("STEP", kLongestStep / surplus)};
}

// The data start out worth about two nats for each weight.
double first_beta(const Model& model, const Outline& outline) {
  return std::min(1.0,
                  2.0 * model.continuous_count() / (outline.output_square * outline.precision));
}

struct Run {
  Shape shape;
  std::vector<std::vector<double>> draws{};
  double log_likelihood = 0;  // the mean over its later steps
};

// Nothing if it diverged.
std::optional<Run> run_chain(Model& model, const Plan& plan, const Context& run) {
  model.share_with(run.team);
  std::unique_ptr<CurvatureMass> mass = model.mass();
  bool is_dense = false;
  Mover mover(model, run.key, run.stop);
  State state{model.draw_prior(mover.stream())};
  mover.evaluate(state);
  const double worse_than_the_prior = 4 * state.log_likelihood - 100;

  const double start = first_beta(model, plan.outline);
  const double annealed = kAnnealed;
  const double power = knob("POWER", 1);
  const double hot = knob("HOT", 0);
  const auto beta = [&](Index step) {
    return std::pow(start, std::pow(std::max(0.0, 1 - step / (annealed * plan.steps)), power));
  };
  const auto settled = static_cast<Index>(kSettled * plan.steps);
  const double step_cost = model.part_cost(plan.parts);
  const Index between = std::min(std::max<Index>(40, 4 * mass->cost() / step_cost),
                                 std::max<Index>(4, plan.steps / 32));
  mass->observe(state.latent);
  if (!mass->refresh(beta(between), 1)) return std::nullopt;

  Run result{model.shape()};
  double length = 0;
  for (Index step = 0; step < plan.steps; ++step) {
    if (step % between == 0) {
      if (step > kSymmetries * plan.steps) model.use_symmetries(state.latent);
      if (!is_dense && step > knob("DENSE", 2) * plan.steps) {
        is_dense = true;
        if (std::unique_ptr<CurvatureMass> dense = model.dense_mass()) {
          mass = std::move(dense);
          mass->observe(state.latent);
          if (!mass->refresh(beta(step), 1)) return std::nullopt;
        }
      }
      const double amount = std::clamp(8.0 * (settled - step) / plan.steps, 0.0, 1.0);
      if (knob("RELAX", 0) > 0) model.relax(relaxation(plan.outline.strength, beta(step), amount));
      // A mass goes stale as the weights move, so the old one says how stiff the new one will get.
      mass->observe(state.latent);
      length = (hot > 0 && step < annealed * plan.steps ? hot : plan.step) *
               std::min(1.0, std::sqrt(kStableCurvature / mass->largest_curvature(mover.stream())));
      if (!mass->refresh(beta(step + between), 1)) return std::nullopt;
      if (knob("DEBUG", 0) == 3 && step / between % 20 == 0) std::fprintf(stderr, "%ld beta %.2g len %.3f ll %.4g\n", step, beta(step), length, state.log_likelihood);
      mover.redraw_speed();
      model.use_part(step % plan.parts, plan.parts);
      mover.evaluate(state);
    }
    model.use_part((step + 1) % plan.parts, plan.parts);
    mover.langevin(state, *mass, beta(step), length, 1 - kFriction * length);
    if (!std::isfinite(state.log_likelihood)) return std::nullopt;
    run.advance(step, plan.steps);
    if (step < settled) continue;
    result.log_likelihood += state.log_likelihood / (plan.steps - settled);
    if ((step + 1 - settled) * plan.draws / (plan.steps - settled) > std::ssize(result.draws)) {
      result.draws.push_back(model.draw_of(state.latent));
    }
  }
  if (result.log_likelihood < worse_than_the_prior) return std::nullopt;
  return result;
}

Ensemble prior_ensemble(const Model& model, Key key) {
  constexpr Index kDraws = 256;
  Ensemble result{{}, Eigen::VectorXd::Constant(kDraws, 1.0 / kDraws), 1, 0, model.shape()};
  for (Index draw = 0; draw < kDraws; ++draw) {
    Stream stream(key.child(draw).child(Purpose::kTeacher));
    result.draws.push_back(model.draw_of(model.draw_prior(stream)));
  }
  return result;
}

// Pooling is worth a few percent of the error, which is about half a nat for each weight. A chain
// that fits worse by more than that has missed something.
void weigh_chains(Ensemble& result, const Eigen::ArrayXd& fits, const Outline& outline) {
  const double tolerance = 4 + knob("TOL", 0.05) * std::min(outline.weights, outline.samples);
  const Eigen::ArrayXd shares = (-((fits.maxCoeff() - fits) / tolerance).square()).exp();
  const Index draws = std::ssize(result.draws) / result.chains;
  result.weights = (shares / (shares.sum() * draws)).transpose().replicate(draws, 1).reshaped();
}

// Exact chains, which need no Gaussian stand-in for the prior.
Ensemble glided_ensemble(Model& model, const Context& run) {
  const Index kGlidedChains = knob("CHAINS", 4);
  constexpr Index kDraws = 32;
  const double kAnnealedShare = knob("ANNEALED", 0.6);
  Ensemble result{{}, {}, kGlidedChains, 0, model.shape()};
  const Schedule schedule = glide_schedule(model, 1, run.part(0, 0.02), result.gradients);
  const Index rounds = schedule.posterior_rounds((1 - kAnnealedShare) / kDraws);
  Eigen::ArrayXd fits = Eigen::ArrayXd::Zero(kGlidedChains);
  for (Index index = 0; index < kGlidedChains; ++index) {
    const Context own = run.part(1 + index, 0.98 / kGlidedChains);
    const std::unique_ptr<Chain> chain = exact_chain(model, own);
    low_evidence(*chain, schedule, kAnnealedShare, nullptr, own.part(0, kAnnealedShare));
    for (Index draw = 0; draw < kDraws; ++draw) {
      for (Index round = 0; round < rounds; ++round) chain->round(schedule.posterior());
      result.draws.push_back(model.draw_of(chain->state().latent));
      fits[index] += chain->state().log_likelihood / kDraws;
      own.part(0, 1 - kAnnealedShare).advance(draw, kDraws);
    }
    result.gradients += chain->diagnostics().gradients;
  }
  weigh_chains(result, fits, model.outline());
  return result;
}

Ensemble langevin_ensemble(Model& model, const Outline& outline, const Context& run) {
  Plan plan = make_plan(model, outline, run.effort);
  Ensemble result;
  result.chains = kChains;
  Eigen::ArrayXd fits(kChains);
  for (Index chain = 0, restarts = 0; chain < kChains;) {
    const std::unique_ptr<Model> student = model.student();
    std::optional<Run> done =
        run_chain(student ? *student : model, plan, run.part(chain + restarts, 1.0 / kChains));
    model.use_part(0, 1);
    result.gradients += static_cast<double>(plan.steps) / plan.parts;
    if (done) {
      std::ranges::move(done->draws, std::back_inserter(result.draws));
      result.shape = done->shape;
      fits[chain++] = done->log_likelihood;
    } else if (++restarts <= kMostRestarts) {
      plan.step /= 2;
    } else {
      throw Diverged(
          "the chains diverged, even with short steps: scale x and y to suit the process");
    }
  }
  weigh_chains(result, fits, outline);
  return result;
}

}  // namespace

Ensemble blind_ensemble(Model& model, const Context& run) {
  const Outline outline = model.outline();
  if (outline.samples == 0) return prior_ensemble(model, run.key);
  const std::unique_ptr<Model> own = knob("GLIDED", 1) > 0 ? model.on_true_prior() : nullptr;
  if (knob("GLIDED", 1) > 1) return glided_ensemble(model, run);
  return own ? glided_ensemble(*own, run) : langevin_ensemble(model, outline, run);
}

}  // namespace infocurves

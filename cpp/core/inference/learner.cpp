#include "core/inference/learner.hpp"

#include "core/inference/curvature.hpp"
#include "core/inference/moves.hpp"
#include "core/inference/student.hpp"
#include "core/processes/gaussian_network.hpp"

namespace infocurves {
namespace {

constexpr Index kChains = 2;
constexpr int kMostRestarts = 4;
// With few units one is easily missed, and a spare one finds it.
constexpr Index kSpareUnits = 2;

// At effort 1 a chain takes as many steps as fit in this time, within these limits.
constexpr double kNanoseconds = 1.5e8;
constexpr double kLeastSteps = 1400;
constexpr double kMostSteps = 12000;
constexpr double kManyUnits = 80;  // past it, telling the units apart takes more steps

// Shares of a chain's steps: the annealing, when units start to turn, and when draws start.
constexpr double kAnnealed = 0.3;
constexpr double kTurning = 0.24;
constexpr double kSettled = 0.42;

constexpr double kLongestStep = 0.4;
constexpr double kFriction = 0.25;
// More minibatches would need shorter steps, as their cycle resonates with the stiffest direction.
constexpr Index kMostParts = 4;
constexpr double kStableCurvature = 9;  // whitened; past it, steps shrink

struct Plan {
  LayerSizes sizes;
  Index parts;  // minibatches in the data
  Index steps;  // of each chain
  Index draws;  // of each chain
  double step;
};

Plan make_plan(const IidProcess& prior, Index samples, double effort) {
  LayerSizes sizes = prior.learner_sizes();
  for (std::size_t layer = 1; layer + 1 < sizes.size(); ++layer) sizes[layer] += kSpareUnits;
  const Index parts =
      std::clamp<Index>(samples / std::max(dense_count(sizes), 4 * kChunk), 1, kMostParts);
  const double affordable =
      sizes.size() > 2 ? kNanoseconds / NetworkModel::cost(prior, samples / parts) : 0;
  const double least = kLeastSteps * std::clamp(std::pow(sizes[1] / kManyUnits, 2), 1.0, 4.0);
  const double steps = std::max(64.0, effort * std::clamp(affordable, least, kMostSteps));
  // More work goes in part to shorter steps, which lowers their bias, and in part to a longer run.
  const double surplus = std::sqrt(std::clamp(steps / kLeastSteps, 1.0, 100.0));
  const double draws = std::min({48 * surplus, 128.0, steps / 2});
  return {sizes, parts, static_cast<Index>(steps), static_cast<Index>(draws),
          kLongestStep / surplus};
}

// The data start out worth about two nats for each weight.
double first_beta(const NetworkModel& model) {
  double square = 1;
  if (model.process().likelihood().is_gaussian()) {
    for (const float y : model.data().y()) square += 1.0 * y * y / model.data().count();
  }
  return std::min(1.0, 2.0 * model.continuous_count() / (square * output_precision(model)));
}

struct Run {
  LayerSizes sizes;
  std::vector<std::vector<double>> draws{};
  double log_likelihood = 0;  // the mean over its later steps
};

// Nothing if it diverged. `shortcut` is the model's process, if that has one.
std::optional<Run> run_chain(NetworkModel& model, ShortcutStudent* shortcut, const Plan& plan,
                             const Context& run) {
  CurvatureMass mass(model);
  Mover mover(model, run.key, run.stop);
  State state{model.draw_prior(mover.stream())};
  mover.evaluate(state);
  const double worse_than_the_prior = 4 * state.log_likelihood - 100;

  const double start = first_beta(model);
  const auto beta = [&](Index step) {
    return std::pow(start, std::max(0.0, 1 - step / (kAnnealed * plan.steps)));
  };
  const auto settled = static_cast<Index>(kSettled * plan.steps);
  const double step_cost = NetworkModel::cost(model.process(), model.data().count() / plan.parts);
  const Index between = std::min(std::max<Index>(40, 4 * mass.cost() / step_cost),
                                 std::max<Index>(4, plan.steps / 32));
  mass.observe(state.latent);
  if (!mass.refresh(beta(between), 1)) return std::nullopt;

  Run result{model.process().sizes()};
  double length = 0;
  for (Index step = 0; step < plan.steps; ++step) {
    if (step % between == 0) {
      if (shortcut != nullptr && step > kTurning * plan.steps)
        shortcut->shrink_shortcut(state.latent);
      // A mass goes stale as the weights move, so the old one says how stiff the new one will get.
      mass.observe(state.latent);
      length = plan.step *
               std::min(1.0, std::sqrt(kStableCurvature / mass.largest_curvature(mover.stream())));
      if (!mass.refresh(beta(step + between), 1)) return std::nullopt;
      mover.redraw_speed();
      model.use_part(step % plan.parts, plan.parts);
      mover.evaluate(state);
    }
    model.use_part((step + 1) % plan.parts, plan.parts);
    mover.langevin(state, mass, beta(step), length, 1 - kFriction * length);
    if (!std::isfinite(state.log_likelihood)) return std::nullopt;
    run.advance(step, plan.steps);
    if (step < settled) continue;
    result.log_likelihood += state.log_likelihood / (plan.steps - settled);
    if ((step + 1 - settled) * plan.draws / (plan.steps - settled) > std::ssize(result.draws)) {
      result.draws.push_back(model.process().parameters_of(state.latent));
    }
  }
  if (result.log_likelihood < worse_than_the_prior) return std::nullopt;
  return result;
}

// A student has Gaussian weights, which stand in for any other prior.
std::optional<Run> run_student(const IidProcess& prior, const std::shared_ptr<const Dataset>& data,
                               const Plan& plan, const Context& run) {
  const auto sample = [&](const IidProcess& student, ShortcutStudent* shortcut) {
    NetworkModel model(student, data, &run.team);
    return run_chain(model, shortcut, plan, run);
  };
  if (plan.sizes.size() == 2) return sample(prior, nullptr);
  if (plan.sizes.size() == 3 && plan.sizes[2] == 1 && prior.activation() == Activation::kRelu) {
    ShortcutStudent student(prior, plan.sizes[1]);
    return sample(student, &student);
  }
  const bool has_bias = prior.latent_blocks().front().inputs > prior.dim();
  return sample(GaussianNetworkProcess(plan.sizes, prior.description(), has_bias, prior.gain()),
                nullptr);
}

}  // namespace

NetworkEnsemble langevin_ensemble(const IidProcess& prior,
                                  const std::shared_ptr<const Dataset>& data, const Context& run) {
  Plan plan = make_plan(prior, data->count(), run.effort);
  NetworkEnsemble result;
  result.chains = kChains;
  Eigen::ArrayXd fits(kChains);
  for (Index chain = 0, restarts = 0; chain < kChains;) {
    std::optional<Run> done =
        run_student(prior, data, plan, run.part(chain + restarts, 1.0 / kChains));
    result.gradients += static_cast<double>(plan.steps) / plan.parts;
    if (done) {
      std::ranges::move(done->draws, std::back_inserter(result.draws));
      result.sizes = done->sizes;
      fits[chain++] = done->log_likelihood;
    } else if (++restarts <= kMostRestarts) {
      plan.step /= 2;
    } else {
      throw Diverged(
          "the chains diverged, even with short steps: scale x and y to suit the process");
    }
  }

  // Pooling is worth a few percent of the error, which is about half a nat for each weight. A chain
  // that fits worse by more than that has missed something.
  const double tolerance = 4 + 0.05 * std::min(dense_count(plan.sizes), data->count());
  const Eigen::ArrayXd shares = (-((fits.maxCoeff() - fits) / tolerance).square()).exp();
  result.weights =
      (shares / (shares.sum() * plan.draws)).transpose().replicate(plan.draws, 1).reshaped();
  return result;
}

}  // namespace infocurves

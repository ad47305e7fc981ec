#include "core/inference/contrast.hpp"

#include "core/processes/process.hpp"

namespace infocurves {
namespace {

constexpr Index kPilotDraws = 32;
constexpr double kWidestGap = 1.0 / 256;  // in nats

constexpr double kLeastDraws = 16;
constexpr double kMostDraws = 1 << 22;

// With tasks, each draw of the shared latents heads a group of draws of the others.
constexpr double kGroups = 64;
constexpr double kGroupNanoseconds = 2e6;

double group_size(const Model& model) {
  return std::clamp(kGroupNanoseconds / model.cost(), 128.0, 1024.0);
}

Index bounded(double draws) {
  return static_cast<Index>(std::clamp(draws, kLeastDraws, kMostDraws));
}

double fit(Model& model, const Latent& latent, const StopToken& stop) {
  stop.check();
  const double value = model.log_likelihood(latent, nullptr, stop);
  return std::isnan(value) ? -std::numeric_limits<double>::infinity() : value;
}

double log_mean_exp(const Eigen::ArrayXd& logs) {
  const double largest = logs.maxCoeff();
  return std::isinf(largest) ? largest : largest + std::log((logs - largest).exp().mean());
}

// From the log-likelihoods of some draws. Each plays the truth, with its posterior chance.
struct Contrast {
  explicit Contrast(const Eigen::ArrayXd& fits)
      : log_mean(log_mean_exp(fits)), chances(Eigen::VectorXd::Zero(fits.size())) {
    if (std::isinf(log_mean)) return;  // they are all impossible, and so have no weight
    const auto count = static_cast<double>(fits.size());
    double width = 0;
    for (Index draw = 0; draw < fits.size(); ++draw) {
      // Nothing here cancels, however even the chances are.
      const double log_ratio = std::max(fits[draw] - log_mean, -1e3);
      const double excess = std::expm1(log_ratio);
      chances[draw] = (1 + excess) / count;
      information.lower += chances[draw] * log_ratio - excess / count;
      width -= chances[draw] *
               (chances[draw] < 0.75 ? std::log1p(-excess / (count - 1)) : others(fits, draw));
    }
    information.upper = information.lower + width;
  }

  // The log of the other draws' mean likelihood, over that of all.
  [[nodiscard]] double others(const Eigen::ArrayXd& fits, Index draw) const {
    Eigen::ArrayXd rest = fits.tail(fits.size() - 1);
    if (draw > 0) rest[draw - 1] = fits[0];
    return log_mean_exp(rest) - log_mean;
  }

  double log_mean;
  Eigen::VectorXd chances;
  Bracket information{0, 0};
};

// `head`, and more draws that keep its first `kept` latents.
Contrast around(Model& model, const Latent& head, Index kept, Index count, const Context& run) {
  Stream stream(run.key);
  Eigen::ArrayXd fits(count);
  for (Index draw = 0; draw < count; ++draw) {
    Latent latent = draw == 0 ? head : model.draw_prior(stream);
    std::copy_n(head.begin(), kept, latent.begin());
    fits[draw] = fit(model, latent, run.stop);
    run.advance(draw, count);
  }
  return Contrast(fits);
}

// The chain rule holds within each trial, so the whole is never below the tasks' share.
Estimate in_groups(Model& model, const Latent& truth, const Context& run) {
  const Index groups = bounded(kGroups * std::sqrt(run.effort));
  const Index members = bounded(group_size(model) * std::sqrt(run.effort));
  Stream stream(run.key.child(Purpose::kTeacher));
  Eigen::ArrayXd fits(groups);
  Eigen::Matrix2Xd within(2, groups);
  for (Index group = 0; group < groups; ++group) {
    const Contrast tasks = around(model, group == 0 ? truth : model.draw_prior(stream),
                                  model.shared_count(), members, run.part(group, 1.0 / groups));
    fits[group] = tasks.log_mean;
    within.col(group) << tasks.information.lower, tasks.information.upper;
  }
  const Contrast shared(fits);
  const Eigen::Vector2d tasks = within * shared.chances;
  return {.lower = tasks[0] + shared.information.lower,
          .upper = tasks[0] + shared.information.upper,
          .task_lower = tasks[0],
          .task_upper = tasks[1],
          .gradients = static_cast<double>(groups * members)};
}

}  // namespace

// The bracket's width is about the relative variance of the likelihood, over the number of draws.
bool is_weak(Model& model, const Context& run, Index draws) {
  const double fewest = model.shared_count() > 0 ? group_size(model) : static_cast<double>(draws);
  const Index pilots = std::min(kPilotDraws, draws);
  const double most = std::log1p(kWidestGap * fewest) * static_cast<double>(pilots - 1);
  Stream stream(run.key.child(Purpose::kAnnealing));
  double mean = 0;
  double squares = 0;
  for (Index seen = 1; seen <= pilots && squares <= most; ++seen) {
    const double change = fit(model, model.draw_prior(stream), run.stop) - mean;
    mean += change / seen;
    squares += change * change * (seen - 1) / seen;
  }
  // Draws that all agree, such as a very sparse prior's zeros, say nothing about the rare others.
  return squares > 0 && squares <= most;
}

Estimate contrasted_information(Model& model, const Latent& truth, const Context& run,
                                Index draws) {
  if (model.shared_count() > 0) return in_groups(model, truth, run);
  const Index count = bounded(run.effort * draws);
  const Bracket ends = around(model, truth, 0, count, run).information;
  return {.lower = ends.lower, .upper = ends.upper, .gradients = static_cast<double>(count)};
}

}  // namespace infocurves

#include "core/inference/chain.hpp"

#include <algorithm>
#include <limits>
#include <numbers>
#include <utility>

namespace infocurves {
namespace {

// Directions that the data leave free keep the prior's unit scale, so a trajectory should be about
// that long. The cap stops stiff posteriors from spending the whole budget on a few temperatures.
constexpr double kTrajectory = 1.0;
constexpr double kMostLeapfrogs = 32;
constexpr Index kSliceCost = 6;

}  // namespace

Index leapfrog_count(const Model& model, double step) {
  if (!model.has_gradient()) return kSliceCost;
  return static_cast<Index>(std::ceil(std::min(kTrajectory / step, kMostLeapfrogs)));
}

Chain::Chain(Model& model, Latent start, Stream& stream, const StopToken& stop)
    : model_(model),
      stream_(stream),
      stop_(stop),
      count_(model.continuous_count()),
      momentum_(count_) {
  now_.latent = std::move(start);
  now_.likelihood_gradient.resize(count_);
  now_.prior_gradient.resize(count_);
  evaluate(now_);
  proposal_ = now_;
}

void Chain::evaluate(Point& point) {
  stop_.check();
  double squares = 0;
  for (Index i = 0; i < count_; ++i) {
    squares += point.latent[i] * point.latent[i];
    point.prior_gradient[i] = -point.latent[i];
  }
  point.log_prior = model_.log_prior_ratio(point.latent, point.prior_gradient.data()) - squares / 2;
  point.log_likelihood = -std::numeric_limits<double>::infinity();
  if (!std::isfinite(point.log_prior)) return;
  point.log_likelihood = model_.log_likelihood(
      point.latent, model_.has_gradient() ? point.likelihood_gradient.data() : nullptr, stop_);
}

double Chain::move(Stage stage) {
  // Two reversible moves in a random order make a reversible move.
  const bool gibbs_first = (stream_.bits() & 1) != 0;
  if (gibbs_first) gibbs(stage.beta);
  const double accepted = model_.has_gradient() ? hamiltonian(stage) : elliptical_slice(stage.beta);
  if (!gibbs_first) gibbs(stage.beta);
  return accepted;
}

void Chain::gibbs(double beta) {
  if (model_.gibbs(now_.latent, beta, stream_, stop_)) evaluate(now_);
}

double Chain::hamiltonian(Stage stage) {
  const auto energy = [&](const Point& point) {
    double kinetic = 0;
    for (const double speed : momentum_) kinetic += speed * speed / 2;
    return kinetic - point.log_prior - stage.beta * point.log_likelihood;
  };
  const auto kick = [&](const Point& point, double time) {
    for (Index i = 0; i < count_; ++i) {
      momentum_[i] += time * (point.prior_gradient[i] + stage.beta * point.likelihood_gradient[i]);
    }
  };
  // A random step size avoids resonance, and now and then frees a chain from a stiff corner.
  const double step = stage.step * (0.2 + 1.6 * stream_.uniform());
  for (double& speed : momentum_) speed = stream_.normal();
  const double before = energy(now_);
  proposal_.latent = now_.latent;
  kick(now_, step / 2);
  for (Index left = leapfrog_count(model_, stage.step); left > 0; --left) {
    for (Index i = 0; i < count_; ++i) proposal_.latent[i] += step * momentum_[i];
    evaluate(proposal_);
    if (!std::isfinite(proposal_.log_likelihood)) return 0;
    kick(proposal_, left > 1 ? step : step / 2);
  }
  const double change = before - energy(proposal_);
  const double chance = std::isnan(change) ? 0 : std::exp(std::min(change, 0.0));
  if (stream_.uniform() < chance) std::swap(now_, proposal_);
  return chance;
}

// Murray, Adams and MacKay (2010).
double Chain::elliptical_slice(double beta) {
  constexpr int kMostShrinks = 200;
  for (double& direction : momentum_) direction = stream_.normal();
  const double level = beta * now_.log_likelihood + std::log(stream_.uniform());
  double angle = 2 * std::numbers::pi * stream_.uniform();
  double low = angle - 2 * std::numbers::pi;
  double high = angle;
  proposal_.latent = now_.latent;
  for (int shrinks = 0; shrinks < kMostShrinks; ++shrinks) {
    const double cosine = std::cos(angle);
    const double sine = std::sin(angle);
    for (Index i = 0; i < count_; ++i) {
      proposal_.latent[i] = cosine * now_.latent[i] + sine * momentum_[i];
    }
    evaluate(proposal_);
    if (beta * proposal_.log_likelihood > level) {
      std::swap(now_, proposal_);
      return 1;
    }
    (angle < 0 ? low : high) = angle;
    angle = low + (high - low) * stream_.uniform();
  }
  return 0;
}

}  // namespace infocurves

#include "core/inference/schedule.hpp"

#include <algorithm>
#include <numeric>

namespace infocurves {
namespace {

constexpr double kTargetAcceptance = 0.65;
constexpr Index kLeastMoves = 6;
constexpr Index kSliceCost = 6;

// A latent's mean squared force is its mean curvature. The softest keeps the prior's unit mass.
std::vector<double> mass_root(std::vector<double> squares) {
  const double softest = std::ranges::min(squares);
  for (double& square : squares) square = std::sqrt(softest / square);
  const auto is_usable = [](double root) { return root > 0; };
  return std::ranges::all_of(squares, is_usable) ? squares : std::vector<double>{};
}

}  // namespace

// The log-likelihood's spread falls as 1 / beta once the data outweigh the prior, so equal steps in
// this scale add equal variance to the weights.
double Schedule::beta(double position) const {
  return std::expm1(plan_.range * position) / std::expm1(plan_.range);
}

Trajectory Schedule::trajectory(double log_step) const {
  const double step = std::exp(log_step);
  const double leapfrogs =
      plan_.length > 0 ? std::min(plan_.length / step, plan_.most_leapfrogs) : kSliceCost;
  return {step, static_cast<Index>(std::ceil(leapfrogs))};
}

Stage Schedule::at(double position) const {
  const double place = std::clamp(position * kKnots - 0.5, 0.0, kKnots - 1.0);
  const Index knot = std::min(static_cast<Index>(place), kKnots - 2);
  const double log_step = std::lerp(log_steps_[knot], log_steps_[knot + 1], place - knot);
  return {beta(position), trajectory(log_step), mass_roots_[std::lround(place)]};
}

Index Schedule::stages(double share) const {
  double leapfrogs = 0;
  for (const double log_step : log_steps_) leapfrogs += trajectory(log_step).leapfrogs;
  return static_cast<Index>(std::ceil(share * plan_.gradients * kKnots / leapfrogs));
}

Index Schedule::posterior_rounds(double share) const {
  return static_cast<Index>(std::ceil(share * plan_.gradients / at(1).trajectory.leapfrogs));
}

double Schedule::tune(Chain& pilot, double from, double to, Index knot, double gradients,
                      double& log_step, std::vector<double>* squares) const {
  const Index moves =
      std::max(kLeastMoves, static_cast<Index>(gradients / trajectory(log_step).leapfrogs));
  const double gain = std::max(0.1, 2 / std::sqrt(moves));
  // Earlier knots fade out over about this many moves.
  const double memory = std::max<double>(32, moves);
  double total = 0;
  for (Index move = 0; move < moves; ++move) {
    const double temperature = beta(std::lerp(from, to, (move + 0.5) / moves));
    const double accepted = pilot.round({temperature, trajectory(log_step), mass_roots_[knot]});
    log_step = std::min(0.0, log_step + gain * (accepted - kTargetAcceptance));
    total += log_step;
    for (std::size_t i = 0; squares != nullptr && i < squares->size(); ++i) {
      const double force = temperature * pilot.state().likelihood_gradient[i];
      (*squares)[i] += (1 + force * force - (*squares)[i]) / memory;
    }
  }
  return total / moves;
}

void Schedule::tune_upward(Chain& pilot, bool adapts_mass, const Context& run) {
  std::vector<double> squares(pilot.state().likelihood_gradient.size(), 1);
  double log_step = std::log(0.3);
  for (Index knot = 0; knot < kKnots; ++knot) {
    if (adapts_mass) mass_roots_[knot] = mass_root(squares);
    log_steps_[knot] =
        tune(pilot, 1.0 * knot / kKnots, (knot + 1.0) / kKnots, knot,
             kPilotShare * plan_.gradients / kKnots, log_step, adapts_mass ? &squares : nullptr);
    run.advance(knot, kKnots);
  }
}

void Schedule::tune_downward(Chain& pilot, bool anneals, const Context& run) {
  // Kinks make a step's error grow as the cube root of the number of latents.
  double log_step = std::log(1.2 / std::cbrt(pilot.state().latent.size() + 8));
  const Index parts = anneals ? kKnots + 1 : 3;
  const double gradients = kPilotShare * plan_.gradients / parts;
  for (Index part = 0; part < parts; ++part) {
    // The first part only finds the scale.
    const Index knot = anneals ? std::min(kKnots - part, kKnots - 1) : kKnots - 1;
    const double from = (knot + 1.0) / kKnots;
    const double mean = tune(pilot, from, anneals && part > 0 ? from - 1.0 / kKnots : from, knot,
                             gradients, log_step, nullptr);
    log_steps_[knot] = !anneals && part == 2 ? (log_steps_[knot] + mean) / 2 : mean;
    run.advance(part, parts);
  }
}

}  // namespace infocurves

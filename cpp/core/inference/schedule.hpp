// The temperatures, step sizes and diagonal masses of a run.
//
// They come from a pilot chain that sees neither the truth nor the measured chains. Given the data
// the truth is then still an exact, independent posterior draw, so the bounds hold.
#pragma once

#include <array>

#include "core/inference/context.hpp"
#include "core/model/chain.hpp"

namespace infocurves {

class Schedule {
 public:
  struct Plan {
    double range;      // ln(1 + how far the likelihood outweighs the prior)
    double gradients;  // the budget
    double length;     // of a trajectory, or 0 for slice moves
    double most_leapfrogs;
  };

  explicit Schedule(const Plan& plan) : plan_(plan) {}

  // From a pilot that starts at the prior. With `adapts_mass` it also learns each latent's scale.
  void tune_upward(Chain& pilot, bool adapts_mass, const Context& run);
  // From one that starts at a posterior draw. Without `anneals` it stays on the posterior.
  void tune_downward(Chain& pilot, bool anneals, const Context& run);

  // From the prior at position 0 to the posterior at 1.
  [[nodiscard]] Stage at(double position) const;
  // How many stages, or rounds on the posterior, cost this share of the budget.
  [[nodiscard]] Index stages(double share) const;
  [[nodiscard]] Index posterior_rounds(double share) const;
  // The share for posterior_fit(). Its gain falls as the data outweigh the prior.
  [[nodiscard]] double fit_share() const { return 0.3 / std::pow(1 + plan_.range, 2); }

  static constexpr double kPilotShare = 0.1;

 private:
  static constexpr Index kKnots = 16;

  [[nodiscard]] double beta(double position) const;
  [[nodiscard]] Trajectory trajectory(double log_step) const;
  // Moves the pilot between two positions, and returns the mean of its later log-steps.
  double tune(Chain& pilot, double from, double to, Index knot, double gradients, double& log_step,
              std::vector<double>* squares) const;

  Plan plan_;
  std::array<double, kKnots> log_steps_{};
  std::array<std::vector<double>, kKnots> mass_roots_;
};

}  // namespace infocurves

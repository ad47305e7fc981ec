// The temperatures and step sizes of an annealing run.
//
// They come from a pilot chain that sees the data, but neither the truth nor the measured chains.
// Given the data the truth is then still an exact, independent posterior draw, so the bounds hold.
#pragma once

#include <array>

#include "core/inference/chain.hpp"

namespace infocurves {

class Schedule {
 public:
  Schedule(Model& model, double effort, Stream& stream, const StopToken& stop);

  // From the prior at position 0 to the posterior at 1.
  [[nodiscard]] Stage at(double position) const;
  // How many stages, or moves on the posterior, cost this share of the budget.
  [[nodiscard]] Index stages(double share) const;
  [[nodiscard]] Index posterior_moves(double share) const;

 private:
  static constexpr Index kKnots = 16;

  [[nodiscard]] double beta(double position) const;
  void tune_steps(Stream& stream, const StopToken& stop);

  Model& model_;
  double range_ = 0;  // ln(1 + the spread of the log-likelihood under the prior)
  double evaluations_ = 0;
  std::array<double, kKnots> log_steps_{};
};

}  // namespace infocurves

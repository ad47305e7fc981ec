// Whole trials of the optimum: draw a teacher and its data, and bracket the Bayes error.
#pragma once

#include "base/parallel.hpp"
#include "core/inference/estimator.hpp"

namespace infocurves {

struct TrialSize {
  Index trial;
  Index samples;
};

// For `average`, in nats of information. The task's share is NaN where the process has none.
struct Estimate {
  double lower;
  double upper;
  double task_lower;
  double task_upper;
  double seconds;
};

struct BracketSettings {
  Metric metric;
  bool with_lower;
  double effort;
};

std::vector<Estimate> bracket_trials(const Process& process, Key key,
                                     std::span<const TrialSize> fits,
                                     const BracketSettings& settings, const Execution& execution);

Bracket bracket(Problem& problem, const BracketSettings& settings, Key key, const StopToken& stop);

}  // namespace infocurves

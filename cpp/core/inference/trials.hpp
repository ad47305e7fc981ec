// Whole trials: draw a teacher and its data, then bracket the optimum or score a posterior mean.
#pragma once

#include "base/parallel.hpp"
#include "core/inference/learner.hpp"
#include "core/model/metric.hpp"

namespace infocurves {

enum class Sampling : std::uint8_t { kAuto, kAnnealer, kCurvature };

struct Effort {
  double scale;
  Sampling sampling;
};

struct TrialSize {
  Index trial;
  Index samples;
};

// kAuto decides from the sizes alone.
bool uses_curvature(const Process& process, Index samples, Metric metric, Sampling sampling);

// With fewer trials than threads, each trial gets several. Progress counts parts of trials.
std::vector<Estimate> bracket_trials(const Process& process, Key key,
                                     std::span<const TrialSize> fits, Metric metric, Effort effort,
                                     const Execution& execution);

NetworkEnsemble posterior(const IidProcess& prior, Rows data, Effort effort, Key key,
                          const Execution& execution);

struct PosteriorPlan {
  Index trial;
  Index samples;
  Index test_points;  // a multiple of kChunk
  std::uint64_t learner_key;
};

// `upper` is the error of the draws' mean, with their variance for `final`. `prior` may be wrong.
std::vector<Estimate> posterior_trials(const IidProcess& process, const IidProcess& prior, Key key,
                                       std::span<const PosteriorPlan> plans, Metric metric,
                                       Effort effort, const Execution& execution);

}  // namespace infocurves

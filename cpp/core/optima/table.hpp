// The table of optima: for each kind of process, how its Bayes error and its posterior are found.
#pragma once

#include "core/inference/estimate.hpp"
#include "core/processes/process.hpp"

namespace infocurves {

enum class Sampling : std::uint8_t { kAuto, kAnnealer, kCurvature };

// The errors of an exact posterior on a trial's data. Threads may share one.
struct ExactErrors {
  // At sizes that do not decrease.
  std::function<void(Key trial, std::span<const Index> samples, Metric, double* out,
                     const StopToken&)>
      at_sizes;
  // On each sample, given those before it.
  std::function<void(Key trial, Metric, std::span<double> out, const StopToken&)> along_prompt;
};

// One row. A function that it lacks is null.
struct Optimum {
  std::string_view name;
  Support support;

  ExactErrors (*exact)(const Process&, const StopToken&) = nullptr;
  // What one thread of those needs.
  double (*exact_bytes)(const Process&, double samples) = nullptr;

  // For `average`, on I(latent; data).
  Estimate (*bracket)(const Process&, Key trial, Index samples, Metric, Sampling,
                      const Context&) = nullptr;
  Ensemble (*posterior)(const Process&, GivenRows, Sampling, const Context&) = nullptr;
  // A lossy copy of the teacher, fitted to so many noiseless labels.
  Estimate (*proxy)(const Process&, Key trial, Index samples, Sampling, const Context&) = nullptr;
  bool has_own_sampler = false;  // then these take no notice of the Sampling
};

// The first row that supports it. The last supports anything.
const Optimum& optimum_of(const Facets& facets);
inline const Optimum& optimum_of(const Process& process) {
  return optimum_of(process.description().facets());
}

}  // namespace infocurves

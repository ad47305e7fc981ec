// Single chains, laid open for the tests of their invariance.
#pragma once

#include "core/processes/linear.hpp"

namespace infocurves {

struct Walk {
  Latent start;  // the trial's teacher
  Latent end;
  double gain;  // in the log-likelihood
};

// `kind` is "plain", "blurred", "own" for the model's own chain, or "broken".
Walk walk(const Process& process, Key trial, Index samples, std::string_view kind, double beta,
          double step, Index leapfrogs, Index rounds);

Walk gibbs_walk(const LinearProcess& process, Key trial, Index samples, double beta, Index rounds);

}  // namespace infocurves

// Linear teachers whose weights are not Gaussian: chains that move one weight at a time.
#pragma once

#include "core/inference/chain.hpp"
#include "core/inference/estimate.hpp"
#include "core/processes/linear.hpp"

namespace infocurves {

// The draws are latents.
Ensemble gibbs_ensemble(const LinearProcess& prior, Rows data, const Context& run);

// For `average`, on I(latent; data).
Estimate gibbs_bracket(const LinearProcess& process, Key trial, Index samples, Metric metric,
                       const Context& run);

// Where the exact chain is after so many rounds, for the tests of its invariance.
State gibbs_walk(const LinearProcess& process, Rows data, Latent start, double beta, Index rounds,
                 Key key);

}  // namespace infocurves

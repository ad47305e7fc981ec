// Linear teachers whose weights are not Gaussian: chains that move one weight at a time.
#pragma once

#include "core/inference/estimate.hpp"
#include "core/model/chain.hpp"
#include "core/processes/linear.hpp"

namespace infocurves {

Ensemble gibbs_ensemble(const LinearProcess& prior, Rows data, const Context& run);

// For `average`, on I(latent; data).
Estimate gibbs_bracket(const LinearProcess& process, Key trial, Index samples, Metric metric,
                       const Context& run);

// Shows visit() a trial's exact chain, for the tests of its invariance.
void with_gibbs_chain(const LinearProcess& process, Key trial, Index samples, Key key,
                      const std::function<void(Chain&)>& visit);

}  // namespace infocurves

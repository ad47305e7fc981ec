// Brackets for large or stiff models, from samplers that are scaled by the posterior's curvature.
#pragma once

#include "core/inference/estimate.hpp"
#include "core/processes/process.hpp"

namespace infocurves {

// For `average`, on I(latent; data). The process's models must offer a mass.
Estimate curved_bracket(const Process& process, Key trial, Index samples, Metric metric,
                        const Context& run);

Estimate curved_proxy(const Noiseless& labelled, const Context& run);

}  // namespace infocurves

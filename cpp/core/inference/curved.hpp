// Brackets for networks of any size, from samplers that are scaled by the posterior's curvature.
#pragma once

#include "core/inference/learner.hpp"
#include "core/model/metric.hpp"

namespace infocurves {

// For `average`, on I(latent; data).
Estimate curved_bracket(const IidProcess& process, Key trial, Index samples, Metric metric,
                        const Context& run);

}  // namespace infocurves

// Brackets by annealed importance sampling, for any model. It is the better tool for small ones.
#pragma once

#include "core/inference/context.hpp"
#include "core/inference/estimate.hpp"
#include "core/model/metric.hpp"

namespace infocurves {

// For `average`, on I(latent; data).
Estimate annealed_bracket(const ProblemSource& source, Metric metric, const Context& run);

// The draws are latents. It reads only the problem's model.
Ensemble annealed_ensemble(const ProblemSource& source, const Context& run);

}  // namespace infocurves

// A learner near the optimum for large models: annealed Langevin dynamics, scaled by the curvature,
// on minibatches. It is given a model, which holds the data and the prior but not the teacher.
#pragma once

#include "core/inference/estimate.hpp"

namespace infocurves {

// The model must offer a mass. The draws are those of its student, if it has one.
Ensemble langevin_ensemble(Model& model, const Context& run);

}  // namespace infocurves

// A learner near the optimum for large networks: annealed Langevin dynamics, scaled by the
// curvature, on minibatches. It is given the data and the prior, and so cannot see the teacher.
#pragma once

#include "core/inference/context.hpp"
#include "core/inference/estimate.hpp"
#include "core/model/dataset.hpp"
#include "core/processes/iid_process.hpp"

namespace infocurves {

// The draws are dense parameters. The networks may be wider than the teacher.
struct NetworkEnsemble : Ensemble {
  LayerSizes sizes;
};

NetworkEnsemble langevin_ensemble(const IidProcess& prior,
                                  const std::shared_ptr<const Dataset>& data, const Context& run);

}  // namespace infocurves

// Exact chains for networks, with moves that are scaled by the posterior's curvature.
//
// The curvature depends on the state, and a mass may depend only on what its move holds fixed.
#pragma once

#include "core/inference/chain.hpp"
#include "core/processes/network_model.hpp"

namespace infocurves {

// The kind that suits the model's sizes.
std::unique_ptr<Chain> curved_chain(NetworkModel& model, Key key, const StopToken& stop);

// One layer of ReLUs, standard normal inputs and real outputs. Its rows move with a mass made from
// the output weights. Given the rows the likelihood is quadratic in the output weights, which makes
// their moves cheap.
std::unique_ptr<Chain> shallow_chain(NetworkModel& model, Key key, const StopToken& stop);

// Any network. A round draws a blurred copy of the latents, makes the mass from the copy, and moves
// given the copy.
std::unique_ptr<Chain> blurred_chain(NetworkModel& model, Key key, const StopToken& stop);

}  // namespace infocurves

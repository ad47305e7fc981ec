// An exact chain for any model that offers a mass.
//
// The curvature depends on the state, and a mass may depend only on what its move holds fixed. So a
// round draws a blurred copy of the latents, makes the mass from the copy, and moves given the
// copy.
#pragma once

#include "core/model/chain.hpp"

namespace infocurves {

std::unique_ptr<Chain> blurred_chain(Model& model, Key key, const StopToken& stop);

}  // namespace infocurves

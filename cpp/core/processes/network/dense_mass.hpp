// A small network's whole Gauss-Newton matrix, as a mass.
#pragma once

#include "core/processes/network/model.hpp"

namespace infocurves {

// Null unless the network has one output and few latents.
std::unique_ptr<CurvatureMass> dense_mass(const NetworkModel& model);

}  // namespace infocurves

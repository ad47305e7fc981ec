// A small network's whole Gauss-Newton matrix, as a mass.
#pragma once

#include "core/processes/network/model.hpp"

namespace infocurves {

std::unique_ptr<CurvatureMass> dense_mass(const NetworkModel& model);

}  // namespace infocurves

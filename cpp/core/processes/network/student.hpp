// The networks that a blind learner samples in place of a teacher with hidden layers. Unless the
// teacher names a prior for them, their Gaussian weights stand in for any other.
#pragma once

#include "core/processes/network/model.hpp"

namespace infocurves {

LayerSizes with_spare_units(const NetworkProcess& teacher);

std::unique_ptr<Model> student_of(const NetworkProcess& teacher,
                                  std::shared_ptr<const Dataset> data);

}  // namespace infocurves

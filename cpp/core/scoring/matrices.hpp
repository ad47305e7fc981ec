// Eigen types that match NumPy's row-major arrays.
#pragma once

#include <Eigen/Core>

#include "kernels/table.hpp"

namespace infocurves {

using RowMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using FloatRows = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using RowsView = Eigen::Ref<const RowMatrix>;
using VectorView = Eigen::Ref<const Eigen::VectorXd>;

}  // namespace infocurves

// A standard normal vector, scaled to unit length, is uniform on the sphere.
#pragma once

#include <Eigen/Core>

#include "kernels/table.hpp"

namespace infocurves {

inline void to_sphere(const double* latent, Index dim, double* unit, double radius = 1) {
  Eigen::Map<Eigen::VectorXd>(unit, dim) =
      Eigen::Map<const Eigen::VectorXd>(latent, dim).normalized();
  if (radius != 1) Eigen::Map<Eigen::VectorXd>(unit, dim) *= radius;
}

inline void pull_back_from_sphere(const double* latent, Index dim, const double* by_unit,
                                  double* by_latent, double radius = 1) {
  const Eigen::Map<const Eigen::VectorXd> z(latent, dim);
  const Eigen::Map<const Eigen::VectorXd> slope(by_unit, dim);
  const double square = z.squaredNorm();
  Eigen::Map<Eigen::VectorXd>(by_latent, dim) =
      (slope - z * (z.dot(slope) / square)) / (std::sqrt(square) / radius);
}

}  // namespace infocurves

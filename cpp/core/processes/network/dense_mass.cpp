#include "core/processes/network/dense_mass.hpp"

#include "core/model/gauss_newton.hpp"
#include "core/processes/network/kronecker_mass.hpp"

namespace infocurves {

std::unique_ptr<CurvatureMass> dense_mass(const NetworkModel& model) {
  const Index latents = model.continuous_count();
  const auto layers =
      std::make_shared<KroneckerMass>(model, Damping{}, std::max<Index>(512, 4 * latents));
  const double cost = layers->cost() + 4.0 * layers->points() * latents;
  return gauss_newton_mass({latents, layers->points(), model.precision(), cost,
                            [layers](const Latent& latent, Jacobian& slopes) {
                              layers->observe(latent);
                              layers->fill(slopes);
                            }});
}

}  // namespace infocurves

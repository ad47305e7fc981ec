// Brackets on the Bayes error by annealed importance sampling. docs/annealing.md gives the
// reasoning.
#pragma once

#include <Eigen/Core>

#include "core/model/metric.hpp"
#include "core/model/process.hpp"

namespace infocurves {

struct Annealing {
  double effort;
  Key key;
  const StopToken& stop;
};

// Annealing in both directions gives log-weights whose expectations bracket ln p(data), up to the
// likelihood's constant (bidirectional Monte Carlo; Grosse, Ghahramani and Adams, 2015).
Bracket log_evidence(Problem& problem, const Annealing& run);

// On I(latent; data), in nats.
Bracket information(Problem& problem, const Annealing& run);

// On the `final` or `plugin` error. Without `with_lower`, the lower end is 0.
Bracket prediction_error(Problem& problem, Metric metric, bool with_lower, const Annealing& run);

// Approximate posterior draws, from the data and the prior alone.
struct Ensemble {
  std::vector<Latent> draws;
  Eigen::VectorXd weights;  // they sum to 1
};
Ensemble posterior_ensemble(Model& model, const Annealing& run);

}  // namespace infocurves

// Scoring the predictions of a set of latents against the truth's.
#pragma once

#include <Eigen/Core>

#include "core/model/matrices.hpp"
#include "core/model/metric.hpp"
#include "core/model/process.hpp"

namespace infocurves {

// Each row of `draws`, and `truth`, is what Problem::predict gave for one latent.

// The error of the weighted draws' joint prediction. No learner beats the Bayes learner, so its
// expectation is an upper bound.
double ensemble_error(const Problem& problem, Metric metric, const Eigen::RowVectorXd& truth,
                      const RowMatrix& draws, const Eigen::VectorXd& weights, Stream& stream,
                      const StopToken& stop);

// For rows that are independent posterior draws given some extra information. Knowing more cannot
// hurt, so their spread bounds the Bayes error from below: their variance for `plugin`, and the
// contrastive (InfoNCE) bound on the information in the next observation for `final`.
double exchangeable_error(const Problem& problem, Metric metric, const RowMatrix& draws,
                          Stream& stream, const StopToken& stop);

}  // namespace infocurves

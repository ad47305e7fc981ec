// Unbiased draws of the Bayes error of linear regression, in O(min(dim, samples)) each, from the
// bidiagonal model of a Wishart matrix (Dumitriu and Edelman, 2002).
#pragma once

#include "base/random.hpp"
#include "core/model/metric.hpp"
#include "kernels/table.hpp"

namespace infocurves {

// signal_to_noise is the prior variance of a weight over the noise variance.
double draw_linear_bayes_error(Index dim, Index samples, double signal_to_noise, Metric metric,
                               Stream& stream);

}  // namespace infocurves

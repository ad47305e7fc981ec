// Forward and backward passes over a stack of networks, on row-major arrays.
#pragma once

#include "base/parallel.hpp"
#include "core/network/network.hpp"

namespace infocurves {

struct NetworkStack {
  LayerSizes sizes;
  Index count;
  const float* dense;  // (count, dense_count(sizes))
  Activation activation = Activation::kRelu;
};

// (networks, samples, columns). A stride of 0 shows the same rows to every network.
struct StackedRows {
  const float* data;
  Index stride;
};

// out: (networks, samples, outputs).
void forward(const NetworkStack& networks, StackedRows x, Index samples, float* out,
             const Execution& execution);

// The mean squared error over samples and outputs. losses: (networks); gradients: like the stack.
void backward(const NetworkStack& networks, StackedRows x, StackedRows y, Index samples,
              double* losses, float* gradients, const Execution& execution);

}  // namespace infocurves

// Losses of a network's outputs, and their derivatives.
#pragma once

#include "kernels/elementary.hpp"
#include "kernels/forward.hpp"

namespace infocurves {
namespace {

struct SquaredLoss {
  Floats value;
  Floats slope;

  INFOCURVES_INLINE SquaredLoss(Floats output, Floats y)
      : value((output - y) * (output - y)), slope(2 * (output - y)) {}
};

// Minus the log-probability of a bit y, given its log-odds.
struct LogisticLoss {
  Floats value;
  Floats slope;

  INFOCURVES_INLINE LogisticLoss(Floats output, Floats y) {
    const Floats odds = exp_minus(output < 0 ? -output : output);
    value = relu(output) - y * output + log(1 + odds);
    slope = (output < 0 ? odds : splat(1)) / (1 + odds) - y;
  }
};

// Turns the outputs in Scratch::residuals into scale times the loss's slope, with 0 for padding,
// and returns the summed loss.
template <class Loss>
INFOCURVES_INLINE float to_residuals(const NetworkView& network, const Batch& batch, float scale) {
  const Index inputs = network.hidden_count > 0 ? network.hidden[0].inputs : network.head.inputs;
  const Index outputs = network.head.outputs;
  float* residuals = network.scratch.residuals;
  Floats total{};
  for (Index panel = 0; panel < batch.panels; ++panel) {
    const float* present = batch.x + (panel * (inputs + 1) + inputs) * kPanel;
    for (Index output = 0; output < outputs; ++output) {
      INFOCURVES_UNROLL for (int lane = 0; lane < kPanel; lane += kLanes) {
        const Index at = (panel * outputs + output) * kPanel + lane;
        const Ints counted = load(present + lane) > 0;
        const Loss loss(load(residuals + at), load(batch.y + at));
        total += counted ? loss.value : Floats{};
        store(residuals + at, counted ? loss.slope * scale : Floats{});
      }
    }
  }
  return lane_sum(total)[0];
}

inline float squared_error(const NetworkView& network, const Batch& batch) {
  predict(network, batch.x, batch.panels, network.scratch.residuals);
  return to_residuals<SquaredLoss>(network, batch, 1);
}

}  // namespace
}  // namespace infocurves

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

// The row of a panel that holds 1 for a sample and 0 for padding.
INFOCURVES_INLINE const float* presence(const NetworkView& network, const Batch& batch,
                                        Index panel) {
  const Index inputs = network.hidden_count > 0 ? network.hidden[0].inputs : network.head.inputs;
  return batch.x + (panel * (inputs + 1) + inputs) * kPanel;
}

template <class OfOutput>
INFOCURVES_INLINE float separate_residuals(const NetworkView& network, const Batch& batch,
                                           float scale) {
  const Index outputs = network.head.outputs;
  float* residuals = network.scratch.residuals;
  Floats total{};
  for (Index panel = 0; panel < batch.panels; ++panel) {
    const float* present = presence(network, batch, panel);
    for (Index output = 0; output < outputs; ++output) {
      INFOCURVES_UNROLL for (int lane = 0; lane < kPanel; lane += kLanes) {
        const Index at = (panel * outputs + output) * kPanel + lane;
        const Ints counted = load(present + lane) > 0;
        const OfOutput one(load(residuals + at), load(batch.y + at));
        total += counted ? one.value : Floats{};
        store(residuals + at, counted ? one.slope * scale : Floats{});
      }
    }
  }
  return lane_sum(total)[0];
}

inline float softmax_residuals(const NetworkView& network, const Batch& batch, float scale) {
  const Index classes = network.head.outputs;
  Floats total{};
  for (Index sample = 0; sample < batch.panels * kPanel; sample += kLanes) {
    float* outputs = network.scratch.residuals + panel_offset(sample, classes);
    const Floats label = load(batch.y + sample);
    const auto chance = [&](Index k) {
      if (batch.has_laws) return load(batch.y + panel_offset(sample, classes) + k * kPanel);
      return label == static_cast<float>(k) ? splat(1) : Floats{};
    };
    Floats largest = load(outputs);
    for (Index k = 1; k < classes; ++k) {
      const Floats output = load(outputs + k * kPanel);
      largest = output > largest ? output : largest;
    }
    Floats sum{};
    Floats shortfall{};  // of the label's output. A product, so that it keeps any NaN.
    for (Index k = 0; k < classes; ++k) {
      const Floats below = largest - load(outputs + k * kPanel);
      shortfall += below * chance(k);
      const Floats odds = exp_minus(below);
      store(outputs + k * kPanel, odds);
      sum += odds;
    }
    const Ints counted = load(presence(network, batch, sample / kPanel) + sample % kPanel) > 0;
    total += counted ? log(sum) + shortfall : Floats{};
    const Floats share = scale / sum;
    for (Index k = 0; k < classes; ++k) {
      const Floats slope = load(outputs + k * kPanel) * share - chance(k) * scale;
      store(outputs + k * kPanel, counted ? slope : Floats{});
    }
  }
  return lane_sum(total)[0];
}

// Of one output's residuals, which are 2 * scale times its errors. Returns the loss taken off.
inline float soften(const NetworkView& network, Index samples, float scale) {
  const auto [patterns, count, share] = network.softening;
  float* residuals = network.scratch.residuals;
  float squares = 0;
  for (const float* pattern = patterns; pattern != patterns + count * samples; pattern += samples) {
    Floats along{};
    for (Index at = 0; at < samples; at += kLanes)
      along = fma(load(pattern + at), load(residuals + at), along);
    along = lane_sum(along);
    for (Index at = 0; at < samples; at += kLanes)
      store(residuals + at, fma(-share * along, load(pattern + at), load(residuals + at)));
    squares += (along[0] / (2 * scale)) * (along[0] / (2 * scale));
  }
  return share * squares;
}

// Turns the outputs in Scratch::residuals into scale times the loss's slope, with 0 for padding,
// and returns the summed loss.
INFOCURVES_INLINE float to_residuals(const NetworkView& network, const Batch& batch, float scale) {
  if (network.loss == Loss::kSquared) {
    const float total = separate_residuals<SquaredLoss>(network, batch, scale);
    if (network.softening.count == 0) return total;
    return total - soften(network, batch.panels * kPanel, scale);
  }
  if (network.loss == Loss::kSoftmax) return softmax_residuals(network, batch, scale);
  return separate_residuals<LogisticLoss>(network, batch, scale);
}

inline float loss(const NetworkView& network, const Batch& batch) {
  predict(network, batch.x, batch.panels, network.scratch.residuals);
  return to_residuals(network, batch, 1);
}

}  // namespace
}  // namespace infocurves

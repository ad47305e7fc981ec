// Passes with samples in the lanes: a weight is broadcast, so no width wastes a lane.
#pragma once

#include "kernels/activations.hpp"
#include "kernels/lanes.hpp"

namespace infocurves {
namespace {

constexpr int kTilePanels = kLanes == 16 ? 4 : 1;
constexpr int kTileUnits = kRegisters * 3 / 4 / (kTilePanels * kPanelVectors);

// Where vector `index` of a tile lies, in panels that are `stride` floats apart.
INFOCURVES_INLINE Index vector_offset(int index, Index stride) {
  return index / kPanelVectors * stride + Index{index % kPanelVectors} * kLanes;
}

// sums[u] += sum over k < depth of weights[k * DepthStride + u * UnitStride] * (row k of x).
template <Index DepthStride, Index UnitStride, int Units, int Vectors>
INFOCURVES_INLINE void multiply_add(Floats (&sums)[Units][Vectors], const float* weights,
                                    const float* x, Index x_stride, Index depth) {
  const float* const end = x + depth * kPanel;
  do {
    Floats row[Vectors];
    INFOCURVES_UNROLL for (int v = 0; v < Vectors; ++v) {
      row[v] = load(x + vector_offset(v, x_stride));
    }
    INFOCURVES_UNROLL for (int u = 0; u < Units; ++u) {
      const Floats weight = splat(weights[u * UnitStride]);
      INFOCURVES_UNROLL for (int v = 0; v < Vectors; ++v) {
        sums[u][v] = fma(weight, row[v], sums[u][v]);
      }
    }
    weights += DepthStride;
    x += kPanel;
  } while (x != end);
}

INFOCURVES_INLINE bool is_set(const bool* stop) {
  return stop != nullptr && __atomic_load_n(stop, __ATOMIC_RELAXED);
}

// Calls body(first panel, Constant<vectors>) over runs of panels that fit a tile.
template <class Body>
INFOCURVES_INLINE void for_sample_tiles(Index panels, const bool* stop, const Body& body) {
  for (Index first = 0; first < panels; first += kTilePanels) {
    if (first > 0 && is_set(stop)) return;
    with_constant<kTilePanels>(panels - first, [&](auto count) INFOCURVES_LAMBDA {
      body(first, Constant<count.value * kPanelVectors>{});
    });
  }
}

// Calls finish(first unit, sums) with each register tile of the layer's pre-activations.
template <int Vectors, class Finish>
INFOCURVES_INLINE void for_preactivations(const HiddenLayer& layer, const float* parameters,
                                          const float* x, const Finish& finish) {
  const Index inputs = layer.inputs;
  const Index units = layer.units;
  const Index stride = (inputs + 1) * kPanel;
  const float* panel = parameters + layer.weights;
  for (Index first = 0; first < units; first += kPanel, panel += stride) {
    const Index present = lesser(kPanel, units - first);
    for (Index lane = 0; lane < present; lane += kTileUnits) {
      with_constant<kTileUnits>(present - lane, [&](auto count) INFOCURVES_LAMBDA {
        Floats sums[count.value][Vectors];
        INFOCURVES_UNROLL for (int u = 0; u < count.value; ++u) {
          const Floats bias = splat(panel[inputs * kPanel + lane + u]);
          INFOCURVES_UNROLL for (int v = 0; v < Vectors; ++v) sums[u][v] = bias;
        }
        multiply_add<kPanel, 1>(sums, panel + lane, x, stride, inputs);
        finish(first + lane, sums);
      });
    }
  }
}

// One hidden layer and one output. The activations never leave the registers: the backward pass
// needs only the bits that say which units fired.
template <bool KeepLive>
void shallow_forward(const NetworkView& network, const float* x, Index panels, float* out) {
  const HiddenLayer layer = network.hidden[0];
  const float* head = network.parameters + network.head.weights;
  const Index padded_units = network.head.padded_inputs;
  const float* const parameters = network.parameters;
  std::uint16_t* const all_live = network.scratch.live;
  for_sample_tiles(panels, network.stop, [&](Index panel, auto vectors) INFOCURVES_LAMBDA {
    constexpr int kVectors = vectors.value;
    std::uint16_t* live = all_live + panel * padded_units;
    Floats outputs[kVectors];
    INFOCURVES_UNROLL for (int v = 0; v < kVectors; ++v) outputs[v] = splat(head[padded_units]);
    for_preactivations<kVectors>(
        layer, parameters, x + panel * (layer.inputs + 1) * kPanel,
        [&]<int Units>(Index unit, Floats(&sums)[Units][kVectors]) INFOCURVES_LAMBDA {
          INFOCURVES_UNROLL for (int u = 0; u < Units; ++u) {
            const Floats weight = splat(head[unit + u]);
            INFOCURVES_UNROLL for (int p = 0; p < kVectors / kPanelVectors; ++p) {
              std::uint16_t* const word = live + p * padded_units + unit + u;
              unsigned bits = 0;
              INFOCURVES_UNROLL for (int part = 0; part < kPanelVectors; ++part) {
                const int v = p * kPanelVectors + part;
                unsigned fired = 0;
                outputs[v] = add_rectified(outputs[v], weight, sums[u][v], fired);
                bits |= fired << (part * kLanes);
                // Volatile, or the compiler joins the bytes with shifts that cost more than stores.
                if constexpr (KeepLive && kLanes == 8)
                  reinterpret_cast<volatile std::uint8_t*>(word)[part] = fired;
              }
              if constexpr (KeepLive && kLanes != 8) *word = bits;
            }
          }
        });
    INFOCURVES_UNROLL for (int v = 0; v < kVectors; ++v) {
      store(out + panel * kPanel + vector_offset(v, kPanel), outputs[v]);
    }
  });
}

inline void hidden_forward(const NetworkView& network, const HiddenLayer& layer, const float* x,
                           Index panels, float* activations) {
  const Index stride = (layer.units + 1) * kPanel;
  const float* parameters = network.parameters;
  float* const slopes = network.scratch.slopes;
  for_sample_tiles(panels, network.stop, [&](Index panel, auto vectors) INFOCURVES_LAMBDA {
    constexpr int kVectors = vectors.value;
    float* out = activations + panel * stride;
    for_preactivations<kVectors>(
        layer, parameters, x + panel * (layer.inputs + 1) * kPanel,
        [&]<int Units>(Index unit, Floats(&sums)[Units][kVectors]) INFOCURVES_LAMBDA {
          INFOCURVES_UNROLL for (int u = 0; u < Units; ++u) {
            INFOCURVES_UNROLL for (int v = 0; v < kVectors; ++v) {
              store(out + (unit + u) * kPanel + vector_offset(v, stride),
                    slopes == nullptr ? relu(sums[u][v]) : sums[u][v]);
            }
          }
        });
    // The tile is still in the first-level cache, and a tanh needs the registers that held it.
    for (Index p = 0; slopes != nullptr && p < kVectors / kPanelVectors; ++p) {
      activate(network.activation, out + p * stride,
               slopes + layer.activations + (panel + p) * stride, layer.units * kPanel,
               layer.rounding);
    }
    INFOCURVES_UNROLL for (int v = 0; v < kVectors; ++v) {
      store(out + stride - kPanel + vector_offset(v, stride), splat(1));
    }
  });
}

INFOCURVES_INLINE const float* head_row(const NetworkView& network, Index output) {
  const Head& head = network.head;
  return network.parameters + head.weights + output * (head.padded_inputs + kPanel);
}

// What hidden layer `index` reads; for index = hidden_count, what the head reads.
INFOCURVES_INLINE const float* layer_input(const NetworkView& network, const float* x,
                                           Index index) {
  return index == 0 ? x : network.scratch.activations + network.hidden[index - 1].activations;
}

// Any depth and any number of outputs. Leaves the activations in the scratch space.
inline void deep_forward(const NetworkView& network, const float* x, Index panels, float* out) {
  for (Index index = 0; index < network.hidden_count; ++index) {
    const HiddenLayer& layer = network.hidden[index];
    hidden_forward(network, layer, layer_input(network, x, index), panels,
                   network.scratch.activations + layer.activations);
  }
  const Head& head = network.head;
  const float* features = layer_input(network, x, network.hidden_count);
  const Index stride = (head.inputs + 1) * kPanel;
  for_sample_tiles(panels, network.stop, [&](Index panel, auto vectors) INFOCURVES_LAMBDA {
    for (Index output = 0; output < head.outputs; ++output) {
      const float* weights = head_row(network, output);
      Floats sums[1][vectors.value];
      INFOCURVES_UNROLL for (Floats& sum : sums[0]) sum = splat(weights[head.padded_inputs]);
      multiply_add<1, 0>(sums, weights, features + panel * stride, stride, head.inputs);
      float* to = out + (panel * head.outputs + output) * kPanel;
      INFOCURVES_UNROLL for (int v = 0; v < vectors.value; ++v) {
        store(to + vector_offset(v, head.outputs * kPanel), sums[0][v]);
      }
    }
  });
}

inline void predict(const NetworkView& network, const float* x, Index panels, float* out) {
  if (network.shallow) {
    shallow_forward<false>(network, x, panels, out);
  } else {
    deep_forward(network, x, panels, out);
  }
}

}  // namespace
}  // namespace infocurves

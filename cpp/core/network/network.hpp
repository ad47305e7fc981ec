// A network with a linear last layer: its parameters in the kernels' layout, and their scratch.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/aligned.hpp"
#include "kernels/table.hpp"

namespace infocurves {

// Samples per kernel call where the caller is free to choose: the scratch stays in cache.
constexpr Index kChunk = 64;
constexpr Index kChunkPanels = kChunk / kPanel;

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index panel_count(Index samples) { return ceil_div(samples, kPanel); }
constexpr Index panel_floats(Index samples, Index columns) {
  return panel_count(samples) * (columns + 1) * kPanel;
}

// Where (sample, output) lies in (panels, outputs, 16).
constexpr Index output_offset(Index sample, Index output, Index outputs) {
  return (sample / kPanel * outputs + output) * kPanel + sample % kPanel;
}

// Inputs, the units of each hidden layer, outputs.
using LayerSizes = std::vector<Index>;

// The dense form of the parameters is, layer after layer, a row-major (out, in + 1) matrix whose
// last column is the bias. It is the form that leaves the core.
Index dense_count(const LayerSizes& sizes);

struct Form {
  Activation activation = Activation::kRelu;
  Loss loss = Loss::kSquared;
};

class Network {
 public:
  Network(LayerSizes sizes, Form form, Index most_samples = kChunk, const bool* stop = nullptr);
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;

  [[nodiscard]] const NetworkView& view() const { return view_; }
  AlignedVector<float>& parameters() { return parameters_; }

  void set_rounding(Index layer, double reach) {
    hidden_[layer].rounding = static_cast<float>(reach);
  }

  template <class Scalar>
  void set_dense(std::span<const Scalar> dense) {
    for_each_parameter(
        [&](Index at, Index index) { parameters_[at] = static_cast<float>(dense[index]); });
  }

  // `packed` is laid out like the parameters: a copy of them, or a gradient.
  template <class Scalar>
  void to_dense(std::span<const float> packed, std::span<Scalar> dense) const {
    for_each_parameter([&](Index at, Index index) { dense[index] = packed[at]; });
  }

 private:
  // Calls visit(offset in the kernels' layout, index in the dense form).
  template <class Visit>
  void for_each_parameter(const Visit& visit) const {
    Index index = 0;
    for (const HiddenLayer& layer : hidden_) {
      for (Index unit = 0; unit < layer.units; ++unit) {
        const Index first =
            layer.weights + unit / kPanel * (layer.inputs + 1) * kPanel + unit % kPanel;
        for (Index row = 0; row <= layer.inputs; ++row) visit(first + row * kPanel, index++);
      }
    }
    const Head& head = view_.head;
    for (Index output = 0; output < head.outputs; ++output) {
      const Index first = head.weights + output * (head.padded_inputs + kPanel);
      for (Index input = 0; input < head.inputs; ++input) visit(first + input, index++);
      visit(first + head.padded_inputs, index++);
    }
  }

  std::vector<HiddenLayer> hidden_;
  AlignedVector<float> parameters_;
  AlignedVector<float> scratch_;
  AlignedVector<std::uint16_t> live_;
  NetworkView view_{};
};

}  // namespace infocurves

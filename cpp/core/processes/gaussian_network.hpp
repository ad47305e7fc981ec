// Independent N(0, 1 / fan-in) weights, times each layer's gain. A bias is a constant input,
// so only the first layer has one. With no hidden layer this is linear or logistic regression.
#pragma once

#include "core/processes/network_process.hpp"

namespace infocurves {

class GaussianNetworkProcess : public NetworkProcess {
 public:
  GaussianNetworkProcess(const Inputs& inputs, LayerSizes sizes, const Family& family, bool bias,
                         std::vector<double> gains)
      : NetworkProcess(inputs, std::move(sizes), family), bias_(bias), gains_(std::move(gains)) {
    if (gains_.size() + 1 != this->sizes().size())
      throw std::invalid_argument("each layer needs a gain");
  }

  [[nodiscard]] std::vector<LatentBlock> latent_blocks() const override {
    std::vector<LatentBlock> blocks;
    Index first = 0;
    for (std::size_t layer = 0; layer + 1 < sizes().size(); ++layer) {
      const Index inputs = fan_in(layer);
      blocks.push_back({first, sizes()[layer + 1], inputs, inputs, scale_of(layer)});
      first += sizes()[layer + 1] * inputs;
    }
    return blocks;
  }

  [[nodiscard]] std::vector<double> gains() const override { return gains_; }

  [[nodiscard]] std::vector<Exchangeable> symmetries() const override {
    const std::vector<LatentBlock> blocks = latent_blocks();
    std::vector<Exchangeable> layers;
    for (std::size_t layer = 0; layer + 1 < blocks.size(); ++layer) {
      const LatentBlock& in = blocks[layer];
      const LatentBlock& out = blocks[layer + 1];
      const Index flipped = activation() == Activation::kRelu        ? 0
                            : activation() == Activation::kQuadratic ? in.inputs
                                                                     : in.inputs + out.units;
      Exchangeable& group = layers.emplace_back(Exchangeable{{}, flipped});
      for (Index unit = 0; unit < in.units; ++unit) {
        std::vector<Index>& own = group.units.emplace_back();
        for (Index k = 0; k < in.inputs; ++k) own.push_back(in.first + unit * in.stride + k);
        for (Index k = 0; k < out.units; ++k) own.push_back(out.first + k * out.stride + unit);
      }
    }
    return layers;
  }

  [[nodiscard]] Index latent_count() const override {
    Index count = 0;
    for (std::size_t layer = 0; layer + 1 < sizes().size(); ++layer) {
      count += sizes()[layer + 1] * fan_in(layer);
    }
    return count;
  }

  void to_parameters(const double* latent, double* parameters) const override {
    std::fill_n(parameters, parameter_count(), 0.0);
    for_each_weight([&](Index at, double scale) { parameters[at] = scale * *latent++; });
  }

  void pull_back(const double* /*latent*/, const double* /*parameters*/, const double* by_parameter,
                 double* by_latent) const override {
    for_each_weight([&](Index at, double scale) { *by_latent++ = scale * by_parameter[at]; });
  }

 private:
  [[nodiscard]] Index fan_in(std::size_t layer) const {
    return sizes()[layer] + (layer == 0 && bias_ ? 1 : 0);
  }

  [[nodiscard]] double scale_of(std::size_t layer) const {
    return gains_[layer] / std::sqrt(fan_in(layer));
  }

  // Calls visit(index in the dense form, standard deviation) in the order of the latents.
  template <class Visit>
  void for_each_weight(const Visit& visit) const {
    Index row = 0;
    for (std::size_t layer = 0; layer + 1 < sizes().size(); ++layer) {
      const Index inputs = fan_in(layer);
      const double scale = scale_of(layer);
      for (Index unit = 0; unit < sizes()[layer + 1]; ++unit, row += sizes()[layer] + 1) {
        for (Index input = 0; input < inputs; ++input) visit(row + input, scale);
      }
    }
  }

  bool bias_;
  std::vector<double> gains_;
};

}  // namespace infocurves

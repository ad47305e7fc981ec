// Processes whose teacher is a ReLU network. Their parameters are its dense form.
#pragma once

#include <Eigen/Core>
#include <utility>

#include "core/matrices.hpp"
#include "core/network.hpp"
#include "core/processes/process.hpp"
#include "kernels/dispatch.hpp"

namespace infocurves {

class NetworkTeacher final : public Teacher {
 public:
  NetworkTeacher(const LayerSizes& sizes, std::span<const double> parameters) : network_(sizes) {
    network_.set_dense(parameters);
  }

  void evaluate(const float* x, double* mean) override {
    float* outputs = network_.view().scratch.residuals;
    kernels().predict(network_.view(), x, kChunkPanels, outputs);
    std::copy_n(outputs, kChunk, mean);
  }

 private:
  Network network_;
};

class NetworkProcess : public IidProcess {
 public:
  NetworkProcess(LayerSizes sizes, double noise_std)
      : IidProcess(sizes.front(), noise_std), sizes_(std::move(sizes)) {}

  [[nodiscard]] const LayerSizes& sizes() const { return sizes_; }
  [[nodiscard]] Index parameter_count() const override { return dense_count(sizes_); }
  [[nodiscard]] std::unique_ptr<Teacher> teacher(
      std::span<const double> parameters) const override {
    return std::make_unique<NetworkTeacher>(sizes_, parameters);
  }

 protected:
  // Calls visit(index, matrix) with each (out, in + 1) layer of a dense vector.
  template <class Visit>
  void for_each_layer(double* dense, const Visit& visit) const {
    for (std::size_t layer = 0; layer + 1 < sizes_.size(); ++layer) {
      Eigen::Map<RowMatrix> matrix(dense, sizes_[layer + 1], sizes_[layer] + 1);
      visit(layer, matrix);
      dense += matrix.size();
    }
  }

 private:
  LayerSizes sizes_;
};

}  // namespace infocurves

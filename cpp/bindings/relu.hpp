// The passes over stacks of networks, which each back end binds to its own functions.
#pragma once

#include "bindings/bindings.hpp"
#include "core/network/relu.hpp"

namespace infocurves {

inline NetworkStack stack_of(const LayerSizes& sizes, const Array<float>& dense) {
  require(dense.ndim() == 2 && dense.shape(1) == dense_count(sizes), "dense does not match sizes");
  return {sizes, dense.shape(0), dense.data()};
}

inline StackedRows rows_of(const Array<float>& array, Index networks, Index samples,
                           Index columns) {
  require(array.ndim() == 3 && (array.shape(0) == 1 || array.shape(0) == networks) &&
              array.shape(1) == samples && array.shape(2) == columns,
          "the data do not match the networks");
  return {array.data(), array.shape(0) == 1 ? 0 : samples * columns};
}

template <auto Forward>
Array<float> relu_forward(const LayerSizes& sizes, const Array<float>& dense, const Array<float>& x,
                          int threads) {
  const NetworkStack networks = stack_of(sizes, dense);
  const Index samples = x.shape(1);
  const StackedRows inputs = rows_of(x, networks.count, samples, sizes.front());
  Array<float> out({networks.count, samples, sizes.back()});
  float* outputs = out.mutable_data();
  run_released(threads, py::none(), [&](const Execution& execution) {
    Forward(networks, inputs, samples, outputs, execution);
  });
  return out;
}

template <auto Backward>
py::tuple relu_backward(const LayerSizes& sizes, const Array<float>& dense, const Array<float>& x,
                        const Array<float>& y, int threads) {
  const NetworkStack networks = stack_of(sizes, dense);
  const Index samples = x.shape(1);
  const StackedRows inputs = rows_of(x, networks.count, samples, sizes.front());
  const StackedRows targets = rows_of(y, networks.count, samples, sizes.back());
  Array<double> losses(networks.count);
  Array<float> gradients({networks.count, dense.shape(1)});
  double* loss_data = losses.mutable_data();
  float* gradient_data = gradients.mutable_data();
  run_released(threads, py::none(), [&](const Execution& execution) {
    Backward(networks, inputs, targets, samples, loss_data, gradient_data, execution);
  });
  return py::make_tuple(losses, gradients);
}

template <auto Forward, auto Backward>
void bind_relu(py::module_& module) {
  using py::literals::operator""_a;
  module.def("relu_forward", &relu_forward<Forward>, "sizes"_a, "dense"_a, "x"_a, "threads"_a);
  module.def("relu_backward", &relu_backward<Backward>, "sizes"_a, "dense"_a, "x"_a, "y"_a,
             "threads"_a);
}

}  // namespace infocurves

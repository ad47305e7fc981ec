// One network on one slab of given samples: its outputs, or its loss and gradient.
#pragma once

#include <algorithm>

#include "cuda/kernels/dense.hpp"

namespace infocurves::cuda {

struct ReluJob {
  DenseNetwork network;
  int parameter_count;
  int samples;
  const float* x;  // (samples, inputs)
  const float* y;  // (samples, outputs), or null for a forward pass
  float* out;      // (samples, outputs), or with y the gradient of the summed squared error
  Quad* scratch = nullptr;
  double squared_error = 0;
};

template <class Block>
INFOCURVES_KERNEL void run(const Block& block, ReluJob& job) {
  const int inputs = job.network.sizes[0];
  const int outputs = job.network.sizes[job.network.layers];
  auto* squares = reinterpret_cast<double*>(block.shared());
  block.for_each(kChunkSamples, [&](int sample) { squares[sample] = 0; });
  if (job.y != nullptr) block.for_each(job.parameter_count, [&](int i) { job.out[i] = 0; });
  for (Index first = 0; first < job.samples; first += kChunkSamples) {
    const int present = static_cast<int>(std::min(Index{kChunkSamples}, job.samples - first));
    block.for_each(kChunkSamples * inputs, [&](int item) {
      value_at(job.scratch, item % inputs, item / inputs) =
          item < present * inputs ? job.x[first * inputs + item] : 0;
    });
    Quad* values = forward_chunk(block, job.network, job.scratch);
    if (job.y == nullptr) {
      block.for_each(present * outputs, [&](int item) {
        job.out[first * outputs + item] = value_at(values, item % outputs, item / outputs);
      });
      continue;
    }
    block.for_each(kChunkSamples, [&](int sample) {
      for (int output = 0; output < outputs; ++output) {
        float& value = value_at(values, output, sample);
        const float residual =
            sample < present ? value - job.y[(first + sample) * outputs + output] : 0;
        squares[sample] += residual * residual;
        value = 2 * residual;
      }
    });
    backward_chunk(block, job.network, job.parameter_count, values, job.out);
  }
  once(block, [&] { job.squared_error = chunk_sum(squares); });
}

}  // namespace infocurves::cuda

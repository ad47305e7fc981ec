#include "core/network/relu.hpp"

#include <algorithm>

#include "kernels/dispatch.hpp"

namespace infocurves {
namespace {

// Long enough to hide loading a network, short enough to keep float32 sums accurate.
constexpr Index kSlab = 64 * kChunk;

// One network of a stack, with room for a chunk of its inputs and outputs.
struct ChunkedNetwork {
  ChunkedNetwork(const NetworkStack& stack, Index index)
      : inputs(stack.sizes.front()),
        outputs(stack.sizes.back()),
        size(dense_count(stack.sizes)),
        network(stack.sizes, {stack.activation}),
        x(panel_floats(kChunk, inputs)),
        y(kChunk * outputs) {
    network.set_dense(std::span(stack.dense + index * size, size));
  }

  Index inputs;
  Index outputs;
  Index size;
  Network network;
  AlignedVector<float> x;
  AlignedVector<float> y;
};

}  // namespace

void forward(const NetworkStack& networks, StackedRows x, Index samples, float* out,
             const Execution& execution) {
  const Kernels& kernel = kernels();
  const Index slabs = ceil_div(samples, kSlab);
  parallel_for(networks.count * slabs, execution, [&](Index task, const StopToken& stop) {
    const Index index = task / slabs;
    ChunkedNetwork chunk(networks, index);
    const Index end = std::min(samples, (task % slabs + 1) * kSlab);
    for (Index first = task % slabs * kSlab; first < end; first += kChunk) {
      stop.check();
      const Index count = std::min(kChunk, end - first);
      kernel.pack(x.data + index * x.stride + first * chunk.inputs, count, chunk.inputs,
                  chunk.x.data());
      kernel.predict(chunk.network.view(), chunk.x.data(), panel_count(count), chunk.y.data());
      float* to = out + (index * samples + first) * chunk.outputs;
      for (Index sample = 0; sample < count; ++sample) {
        for (Index output = 0; output < chunk.outputs; ++output) {
          *to++ = chunk.y[output_offset(sample, output, chunk.outputs)];
        }
      }
    }
  });
}

void backward(const NetworkStack& networks, StackedRows x, StackedRows y, Index samples,
              double* losses, float* gradients, const Execution& execution) {
  const Kernels& kernel = kernels();
  parallel_for(networks.count, execution, [&](Index index, const StopToken& stop) {
    ChunkedNetwork chunk(networks, index);
    const double scale = 1 / static_cast<double>(samples * chunk.outputs);
    AlignedVector<float> partial(chunk.network.parameters().size());
    std::vector<double> total(partial.size());
    double squares = 0;
    for (Index first = 0; first < samples; first += kChunk) {
      stop.check();
      const Index count = std::min(kChunk, samples - first);
      kernel.pack(x.data + index * x.stride + first * chunk.inputs, count, chunk.inputs,
                  chunk.x.data());
      const float* from = y.data + index * y.stride + first * chunk.outputs;
      for (Index sample = 0; sample < count; ++sample) {
        for (Index output = 0; output < chunk.outputs; ++output) {
          chunk.y[output_offset(sample, output, chunk.outputs)] = *from++;
        }
      }
      squares += kernel.add_gradient(chunk.network.view(),
                                     {chunk.x.data(), chunk.y.data(), panel_count(count), count}, 1,
                                     partial.data());
      if ((first + count) % kSlab == 0 || first + count == samples) {
        for (std::size_t i = 0; i < total.size(); ++i) total[i] += partial[i];
        std::fill(partial.begin(), partial.end(), 0.F);
      }
    }
    for (std::size_t i = 0; i < total.size(); ++i)
      partial[i] = static_cast<float>(total[i] * scale);
    losses[index] = squares * scale;
    chunk.network.to_dense(partial, std::span(gradients + index * chunk.size, chunk.size));
  });
}

}  // namespace infocurves

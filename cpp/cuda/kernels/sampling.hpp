// One slab of a teacher's data, from the same keyed streams as core/processes/sampling.hpp: written
// out, or used to score a student.
#pragma once

#include <algorithm>
#include <numbers>

#include "core/scoring/likelihood.hpp"
#include "cuda/kernels/dense.hpp"
#include "cuda/kernels/normals.hpp"

namespace infocurves::cuda {

struct Source {
  DenseNetwork teacher;
  const double* linear;  // if not null, the teacher: its weights in double precision
  Likelihood likelihood;
  bool constant_input;
  std::uint64_t inputs_key;
  std::uint64_t noise_key;
};

// Leaves the inputs at the start of `values`, and the noiseless outputs in `mean`.
template <class Block>
INFOCURVES_KERNEL void draw_chunk(const Block& block, const Source& source, Index chunk,
                                  Quad* values, double* mean) {
  constexpr int kWidth = kPanel;
  const int dim = source.teacher.sizes[0];
  block.for_each(dim * kWidth, [&](int item) {
    const Quad drawn = source.constant_input
                           ? Quad{{1, 1, 1, 1}}
                           : normals(source.inputs_key, chunk * dim * kWidth + item);
    INFOCURVES_TILE for (int i = 0; i < 4; ++i) {
      const int row = item / kWidth * 4 + i;  // of the CPU's (panels * dim, 16) layout
      value_at(values, row % dim, row / dim * kWidth + item % kWidth) = drawn[i];
    }
  });
  Quad* outputs = source.linear == nullptr ? forward_chunk(block, source.teacher, values) : nullptr;
  block.for_each(kChunkSamples, [&](int sample) {
    double sum = 0;
    if (outputs != nullptr) {
      sum = value_at(outputs, 0, sample);
    } else {
      for (int k = 0; k < dim; ++k) sum += source.linear[k] * value_at(values, k, sample);
    }
    mean[sample] =
        source.likelihood.kind == Likelihood::Kind::kBernoulli ? 1 / (1 + std::exp(-sum)) : sum;
  });
}

template <class Output>
struct SampleJob {
  Source source;
  Index first;  // a multiple of kChunkSamples
  int samples;
  int row_floats;  // past the inputs, a row of x has a 1 and then zeros
  float* x;
  Output* y;
  Output* mean;  // may be null
  Quad* scratch = nullptr;
};

template <class Block, class Output>
INFOCURVES_KERNEL void run(const Block& block, SampleJob<Output>& job) {
  const Source& source = job.source;
  const int dim = source.teacher.sizes[0];
  auto* mean = reinterpret_cast<double*>(block.shared());
  for (Index done = 0; done < job.samples; done += kChunkSamples) {
    const Index chunk = (job.first + done) / kChunkSamples;
    const int present = static_cast<int>(std::min(Index{kChunkSamples}, job.samples - done));
    draw_chunk(block, source, chunk, job.scratch, mean);
    block.for_each(present * job.row_floats, [&](int item) {
      const int k = item % job.row_floats;
      job.x[done * job.row_floats + item] =
          k < dim ? value_at(job.scratch, k, item / job.row_floats) : (k == dim ? 1.F : 0.F);
    });
    block.for_each(present, [&](int sample) {
      const double normal =
          normals(source.noise_key, chunk * kPanel + sample % kPanel)[sample / kPanel];
      double y = mean[sample] + source.likelihood.noise_std * normal;
      if (source.likelihood.kind == Likelihood::Kind::kBernoulli)
        y = std::erfc(normal / std::numbers::sqrt2) / 2 < mean[sample] ? 1 : 0;
      job.y[done + sample] = static_cast<Output>(y);
      if (job.mean != nullptr) job.mean[done + sample] = static_cast<Output>(mean[sample]);
    });
  }
}

struct ScoreJob {
  Source source;
  DenseNetwork student;
  Index first;  // both are multiples of kChunkSamples
  int samples;
  Quad* scratch = nullptr;
  double squared_distance = 0;
};

template <class Block>
INFOCURVES_KERNEL void run(const Block& block, ScoreJob& job) {
  auto* mean = reinterpret_cast<double*>(block.shared());
  double* squares = mean + kChunkSamples;
  block.for_each(kChunkSamples, [&](int sample) { squares[sample] = 0; });
  for (Index done = 0; done < job.samples; done += kChunkSamples) {
    draw_chunk(block, job.source, (job.first + done) / kChunkSamples, job.scratch, mean);
    Quad* predictions = forward_chunk(block, job.student, job.scratch);
    block.for_each(kChunkSamples, [&](int sample) {
      const double distance = value_at(predictions, 0, sample) - mean[sample];
      squares[sample] += distance * distance;
    });
  }
  once(block, [&] { job.squared_distance = chunk_sum(squares); });
}

}  // namespace infocurves::cuda

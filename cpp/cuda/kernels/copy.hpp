// Moves one small array between its place and a staging buffer.
#pragma once

#include <cstdint>

#include "cuda/kernels/block.hpp"

namespace infocurves::cuda {

using Word = std::uint32_t;

struct CopyJob {
  const Word* from;
  Word* to;
  int words;
};

template <class Block>
INFOCURVES_KERNEL void run(const Block& block, CopyJob& job) {
  block.for_each(job.words, [&](int i) { job.to[i] = job.from[i]; });
}

}  // namespace infocurves::cuda

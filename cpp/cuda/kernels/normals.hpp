// The stream of kernels/normals.hpp, one counter at a time. Every operation rounds as it does
// there, so the bits are the same.
#pragma once

#include <bit>
#include <cstdint>

#include "cuda/kernels/block.hpp"
#include "kernels/stream_formulas.hpp"

namespace infocurves::cuda {

INFOCURVES_KERNEL float log_of_uniform(float x) {
  const auto bits = std::bit_cast<std::int32_t>(x);
  const std::int32_t exponent = (bits - 0x3F3504F3) >> 23;
  const auto mantissa = std::bit_cast<float>(bits - exponent * (1 << 23));
  return static_cast<float>(exponent) * 0.69314718F + twice_atanh((mantissa - 1) / (mantissa + 1));
}

INFOCURVES_KERNEL void box_muller(std::uint32_t radius_bits, std::uint32_t angle_bits, float& first,
                                  float& second) {
  const float uniform = (static_cast<float>(radius_bits >> 1) + 0.5F) * 0x1p-31F;
  const float radius = std::sqrt(0 - 2 * log_of_uniform(uniform));
  const float angle =
      (static_cast<float>(static_cast<std::int32_t>(angle_bits) >> 2) + 0.5F) * kAngleUnit;
  const float along = ((angle_bits & 1) != 0 ? -radius : radius) * cosine(angle);
  const float across = radius * sine(angle);
  const bool swapped = (angle_bits & 2) != 0;
  first = swapped ? across : along;
  second = swapped ? along : across;
}

// Counter 16b + i gives normals 64b + i + (0, 16, 32, 48).
INFOCURVES_KERNEL Quad normals(std::uint64_t key, std::uint64_t counter) {
  std::uint32_t words[4] = {static_cast<std::uint32_t>(counter),
                            static_cast<std::uint32_t>(counter >> 32), 0, 0};
  philox(words, key, [](std::uint32_t x, std::uint32_t factor) {
    const std::uint64_t product = std::uint64_t{x} * factor;
    return WideProduct<std::uint32_t>{static_cast<std::uint32_t>(product >> 32),
                                      static_cast<std::uint32_t>(product)};
  });
  Quad values{};
  box_muller(words[0], words[1], values[0], values[1]);
  box_muller(words[2], words[3], values[2], values[3]);
  return values;
}

}  // namespace infocurves::cuda

// Standard normals from Philox4x32-10 (Salmon et al., 2011) and the Box-Muller transform.
//
// Counter 16b + i gives normals 64b + i + (0, 16, 32, 48), so any stretch of a stream can be drawn
// alone. Nothing here is fused or approximated by the hardware: every instruction set gives the
// same bits. The radius has 31 random bits, which cuts the tails at 6.66 standard deviations.
#pragma once

#include "kernels/elementary.hpp"
#include "kernels/lanes.hpp"

namespace infocurves {
namespace {

INFOCURVES_INLINE WideProduct<Words> multiply(Words x, std::uint32_t factor) {
  constexpr std::uint64_t kLowHalf = 0xFFFFFFFF;
  const Longs even = multiply_wide((Longs)x, factor);
  const Longs odd = multiply_wide((Longs)x >> 32, factor);
  return {(Words)((even >> 32) | (odd & ~kLowHalf)), (Words)((even & kLowHalf) | (odd << 32))};
}

INFOCURVES_INLINE void box_muller(Words radius_bits, Words angle_bits, float* first,
                                  float* second) {
  const Floats uniform = (to_floats((Ints)(radius_bits >> 1)) + 0.5F) * 0x1p-31F;
  const Floats radius = sqrt(0 - 2 * log(uniform));
  // 30 bits give an angle, and the last two reflect it into one of the four quarters of the circle.
  const Floats angle = (to_floats((Ints)angle_bits >> 2) + 0.5F) * kAngleUnit;
  const auto along = (Floats)((Words)(radius * cosine(angle)) ^ (angle_bits << 31));
  const Floats across = radius * sine(angle);
  const Ints swapped = (Ints)(angle_bits << 30) < 0;
  store(first, swapped ? across : along);
  store(second, swapped ? along : across);
}

inline void normals(std::uint64_t key, std::uint64_t first_block, Index blocks, float* out) {
  for (Index block = 0; block < blocks; ++block, out += 4 * kPanel) {
    const std::uint64_t first = (first_block + block) * kPanel;
    for (int lane = 0; lane < kPanel; lane += kLanes) {
      Words counter[4] = {lane_numbers() + static_cast<std::uint32_t>(first + lane),
                          Words{} + static_cast<std::uint32_t>(first >> 32), Words{}, Words{}};
      philox(counter, key,
             [](Words x, std::uint32_t factor) INFOCURVES_LAMBDA { return multiply(x, factor); });
      box_muller(counter[0], counter[1], out + lane, out + kPanel + lane);
      box_muller(counter[2], counter[3], out + 2 * kPanel + lane, out + 3 * kPanel + lane);
    }
  }
}

}  // namespace
}  // namespace infocurves

// Elementary functions, accurate to rounding. Nothing here is fused or approximated by the
// hardware, so every instruction set gives the same bits.
#pragma once

#include "kernels/simd.hpp"
#include "kernels/stream_formulas.hpp"

namespace infocurves {
namespace {

INFOCURVES_INLINE Floats to_floats(Ints x) { return __builtin_convertvector(x, Floats); }

// For positive normal x, from its exponent and a mantissa near 1.
INFOCURVES_INLINE Floats log(Floats x) {
  constexpr int kBitsOfSqrtHalf = 0x3F3504F3;
  const Ints exponent = ((Ints)x - kBitsOfSqrtHalf) >> 23;
  const auto mantissa = (Floats)((Words)x - ((Words)exponent << 23));
  return to_floats(exponent) * 0.69314718F + twice_atanh((mantissa - 1) / (mantissa + 1));
}

// e^-x for x from 0 up, or NaN. It stops falling at x = 80.
INFOCURVES_INLINE Floats exp_minus(Floats x) {
  x = x < 80 ? x : splat(80);
  const Ints halvings = __builtin_convertvector(x * 1.44269504F + 0.5F, Ints);
  const Floats r = to_floats(halvings) * 0.693359375F - x - to_floats(halvings) * 2.12194440e-4F;
  const Floats series =
      1 + r * (1 + r * (0.5F + r * (1.F / 6 + r * (1.F / 24 + r * (1.F / 120 + r * (1.F / 720))))));
  return (Floats)((Words)series - ((Words)halvings << 23));
}

}  // namespace
}  // namespace infocurves

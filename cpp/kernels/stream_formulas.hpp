// The formulas behind the normal stream, for SIMD vectors and for the GPU's scalars alike.
#pragma once

#include <cstdint>

#include "base/host_device.hpp"

#define INFOCURVES_FORMULA INFOCURVES_HOST_DEVICE inline __attribute__((always_inline))

namespace infocurves {
namespace {

template <class Word>
struct WideProduct {
  Word high;
  Word low;
};

// Philox4x32-10 (Salmon et al., 2011). multiply(word, factor) gives a WideProduct.
template <class Word, class Multiply>
INFOCURVES_FORMULA void philox(Word (&counter)[4], std::uint64_t key, const Multiply& multiply) {
  auto key0 = static_cast<std::uint32_t>(key);
  auto key1 = static_cast<std::uint32_t>(key >> 32);
#if !defined(__CUDACC__)
#pragma GCC unroll 10
#endif
  for (int round = 0; round < 10; ++round) {
    const WideProduct<Word> first = multiply(counter[0], 0xD2511F53);
    const WideProduct<Word> second = multiply(counter[2], 0xCD9E8D57);
    counter[0] = second.high ^ counter[1] ^ key0;
    counter[1] = second.low;
    counter[2] = first.high ^ counter[3] ^ key1;
    counter[3] = first.low;
    key0 += 0x9E3779B9;
    key1 += 0xBB67AE85;
  }
}

// 2 atanh(s), which is ln((1 + s) / (1 - s)), for |s| up to 0.172.
template <class Real>
INFOCURVES_FORMULA Real twice_atanh(Real s) {
  const Real q = s * s;
  return s * (2 + q * (2.F / 3 + q * (2.F / 5 + q * (2.F / 7 + q * (2.F / 9)))));
}

// 30 signed bits of this unit give an angle within 45 degrees, where the short Taylor series below
// are exact to rounding.
constexpr float kAngleUnit = 1.57079633F * 0x1p-30F;

template <class Real>
INFOCURVES_FORMULA Real sine(Real angle) {
  const Real q = angle * angle;
  return angle * (1 + q * (-1.F / 6 + q * (1.F / 120 + q * (-1.F / 5040 + q * (1.F / 362880)))));
}

template <class Real>
INFOCURVES_FORMULA Real cosine(Real angle) {
  const Real q = angle * angle;
  return 1 + q * (-0.5F + q * (1.F / 24 + q * (-1.F / 720 + q * (1.F / 40320))));
}

}  // namespace
}  // namespace infocurves

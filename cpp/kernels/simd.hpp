// The vector type of the instruction set being compiled, and the only intrinsics in the project.
#pragma once

#include <cstdint>

#include "kernels/table.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#else
#error "infocurves builds on x86-64 and aarch64"
#endif

#define INFOCURVES_INLINE inline __attribute__((always_inline))
#define INFOCURVES_LAMBDA __attribute__((always_inline))
// Loops over a register tile must vanish, or the tile lives in memory.
#define INFOCURVES_UNROLL _Pragma("GCC unroll 32")

namespace infocurves {
namespace {

#if defined(__AVX512F__)
constexpr int kLanes = 16;
constexpr int kRegisters = 32;
#elif defined(__AVX2__)
constexpr int kLanes = 8;
constexpr int kRegisters = 16;
#elif defined(__aarch64__)
constexpr int kLanes = 4;
constexpr int kRegisters = 32;
#else
constexpr int kLanes = 4;
constexpr int kRegisters = 16;
#endif
constexpr int kPanelVectors = kPanel / kLanes;

using Floats = float __attribute__((vector_size(4 * kLanes)));
using Ints = std::int32_t __attribute__((vector_size(4 * kLanes)));
using Words = std::uint32_t __attribute__((vector_size(4 * kLanes)));
using Longs = std::uint64_t __attribute__((vector_size(4 * kLanes)));
// A typedef, because Clang ignores the alignment in a `using` declaration.
typedef Floats UnalignedFloats __attribute__((aligned(4)));
static_assert(alignof(UnalignedFloats) == 4);

INFOCURVES_INLINE Index lesser(Index a, Index b) { return a < b ? a : b; }

INFOCURVES_INLINE Floats load(const float* from) {
  return *reinterpret_cast<const UnalignedFloats*>(from);
}
INFOCURVES_INLINE void store(float* to, Floats value) {
  *reinterpret_cast<UnalignedFloats*>(to) = value;
}
INFOCURVES_INLINE Floats splat(float value) { return value - Floats{}; }

// Written so that a NaN stays a NaN, and a diverged fit shows in its loss.
INFOCURVES_INLINE Floats relu(Floats x) {
#if defined(__AVX512F__)
  return _mm512_maskz_max_ps(0xFFFF, Floats{}, x);
#elif defined(__AVX2__)
  return _mm256_max_ps(Floats{}, x);
#elif defined(__aarch64__)
  return vmaxq_f32(Floats{}, x);
#else
  return _mm_max_ps(Floats{}, x);
#endif
}

INFOCURVES_INLINE Floats fma(Floats a, Floats b, Floats c) {
#if defined(__AVX512F__)
  return _mm512_fmadd_ps(a, b, c);
#elif defined(__AVX2__)
  return _mm256_fmadd_ps(a, b, c);
#elif defined(__aarch64__)
  return vfmaq_f32(c, a, b);
#else
  return a * b + c;
#endif
}

INFOCURVES_INLINE Floats sqrt(Floats x) {
#if defined(__AVX512F__)
  return _mm512_maskz_sqrt_ps(0xFFFF, x);
#elif defined(__AVX2__)
  return _mm256_sqrt_ps(x);
#elif defined(__aarch64__)
  return vsqrtq_f32(x);
#else
  return _mm_sqrt_ps(x);
#endif
}

// Returns sum + weight * relu(x), and sets bit i of `fired` where lane i of x is positive.
INFOCURVES_INLINE Floats add_rectified(Floats sum, Floats weight, Floats x, unsigned& fired) {
#if defined(__AVX512F__)
  const __mmask16 mask = _mm512_cmp_ps_mask(x, Floats{}, _CMP_NLE_UQ);
  fired = mask;
  return _mm512_mask3_fmadd_ps(weight, x, sum, mask);
#elif defined(__AVX2__)
  fired = _mm256_movemask_ps(_mm256_cmp_ps(x, Floats{}, _CMP_NLE_UQ));
  return fma(weight, relu(x), sum);
#else
  const Ints silent = x <= 0;
#if defined(__aarch64__)
  fired = vaddvq_u32((Words)~silent & Words{1, 2, 4, 8});
#else
  fired = _mm_movemask_ps((Floats)silent) ^ 0xF;
#endif
  return fma(weight, (Floats)((Ints)x & ~silent), sum);
#endif
}

// The 64-bit products of the low half of each lane with `factor`.
INFOCURVES_INLINE Longs multiply_wide(Longs x, std::uint32_t factor) {
  const Longs factors = Longs{} + factor;
#if defined(__AVX512F__)
  return (Longs)_mm512_maskz_mul_epu32(0xFF, (__m512i)x, (__m512i)factors);
#elif defined(__AVX2__)
  return (Longs)_mm256_mul_epu32((__m256i)x, (__m256i)factors);
#elif defined(__aarch64__)
  return (Longs)vmull_u32(vmovn_u64((uint64x2_t)x), vmovn_u64((uint64x2_t)factors));
#else
  return (Longs)_mm_mul_epu32((__m128i)x, (__m128i)factors);
#endif
}

INFOCURVES_INLINE Words load_widened(const std::uint16_t* from) {
#if defined(__AVX512F__)
  return (Words)_mm512_maskz_cvtepu16_epi32(
      0xFFFF, _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from)));
#elif defined(__AVX2__)
  return (Words)_mm256_cvtepu16_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
#elif defined(__aarch64__)
  return vmovl_u16(vld1_u16(from));
#else
  return (Words)_mm_unpacklo_epi16(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(from)),
                                   __m128i{});
#endif
}

// The first Count (1, 2 or 4) floats at `from`, repeated across the vector.
template <int Count>
INFOCURVES_INLINE Floats repeat(const float* from) {
  if constexpr (Count == 1) {
    return splat(*from);
  } else if constexpr (Count == 2) {
    std::uint64_t pair = 0;
    __builtin_memcpy(&pair, from, sizeof pair);
    return (Floats)(Longs{} + pair);
  } else {
#if defined(__AVX512F__)
    return _mm512_maskz_broadcast_f32x4(0xFFFF, _mm_loadu_ps(from));
#elif defined(__AVX2__)
    return _mm256_broadcast_ps(reinterpret_cast<const __m128*>(from));
#else
    return load(from);
#endif
  }
}

// The first `count` floats at `from`, then zeros. Reads nothing past them.
INFOCURVES_INLINE Floats load_first(const float* from, Index count) {
#if defined(__AVX512F__)
  return _mm512_maskz_loadu_ps((1U << count) - 1, from);
#elif defined(__AVX2__)
  return _mm256_maskload_ps(from, (__m256i)(Ints{0, 1, 2, 3, 4, 5, 6, 7} < (int)count));
#else
  Floats value{};
  for (Index lane = 0; lane < count; ++lane) value[lane] = from[lane];
  return value;
#endif
}

// Lane i of the result is table[index[i] % kLanes].
INFOCURVES_INLINE Floats look_up(Floats table, Words index) {
#if defined(__AVX512F__)
  return _mm512_maskz_permutexvar_ps(0xFFFF, (__m512i)index, table);
#else
  Floats values{};
  for (int lane = 0; lane < kLanes; ++lane) values[lane] = table[index[lane] % kLanes];
  return values;
#endif
}

template <int N>
struct Constant {
  static constexpr int value = N;
};

// Calls body(Constant<count>) for a run-time count from 1 to Most.
template <int Most, class Body>
INFOCURVES_INLINE void with_constant(Index count, const Body& body) {
  if constexpr (Most > 1) {
    if (count < Most) return with_constant<Most - 1>(count, body);
  }
  body(Constant<Most>{});
}

}  // namespace
}  // namespace infocurves

// Products of small matrices, for the samplers' masses and the moments behind them.
#pragma once

#include "kernels/simd.hpp"

namespace infocurves {
namespace {

constexpr int kProductRows = 6;
constexpr int kProductVectors = kRegisters / 8;

template <int Rows, int Vectors>
INFOCURVES_INLINE void product_tile(const Product& product, Index row, Index column) {
  Floats sums[Rows][Vectors];
  float* out = product.c + row * product.columns + column;
  INFOCURVES_UNROLL for (int r = 0; r < Rows; ++r) {
    INFOCURVES_UNROLL for (int v = 0; v < Vectors; ++v) {
      sums[r][v] = product.adds ? load(out + r * product.columns + Index{v} * kLanes) : Floats{};
    }
  }
  const float* a = product.a + row * product.a_row_stride;
  const float* b = product.b + column;
  for (Index k = 0; k < product.depth; ++k, a += product.a_depth_stride, b += product.columns) {
    Floats right[Vectors];
    INFOCURVES_UNROLL for (int v = 0; v < Vectors; ++v) right[v] = load(b + Index{v} * kLanes);
    INFOCURVES_UNROLL for (int r = 0; r < Rows; ++r) {
      const Floats left = splat(a[r * product.a_row_stride]);
      INFOCURVES_UNROLL for (int v = 0; v < Vectors; ++v) sums[r][v] =
          fma(left, right[v], sums[r][v]);
    }
  }
  INFOCURVES_UNROLL for (int r = 0; r < Rows; ++r) {
    INFOCURVES_UNROLL for (int v = 0; v < Vectors; ++v) {
      store(out + r * product.columns + Index{v} * kLanes, sums[r][v]);
    }
  }
}

inline void multiply_matrices(const Product& product) {
  for (Index column = 0; column < product.columns; column += Index{kProductVectors} * kLanes) {
    const Index left = (product.columns - column) / kLanes;
    with_constant<kProductVectors>(left, [&](auto vectors) INFOCURVES_LAMBDA {
      for (Index row = 0; row < product.rows; row += kProductRows) {
        with_constant<kProductRows>(product.rows - row, [&](auto rows) INFOCURVES_LAMBDA {
          product_tile<rows.value, vectors.value>(product, row, column);
        });
      }
    });
  }
}

}  // namespace
}  // namespace infocurves

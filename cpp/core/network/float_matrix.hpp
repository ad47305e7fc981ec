// Matrices whose products run on the SIMD kernels, where Eigen's would run at the baseline.
#pragma once

#include <algorithm>

#include "core/network/network.hpp"
#include "kernels/dispatch.hpp"

namespace infocurves {

// Row-major, with each row padded by zeros to whole panels.
class FloatMatrix {
 public:
  FloatMatrix() = default;
  FloatMatrix(Index rows, Index columns)
      : rows_(rows), columns_(columns), values_(rows * stride()) {}

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index columns() const { return columns_; }
  [[nodiscard]] Index stride() const { return panel_count(columns_) * kPanel; }
  float* operator[](Index row) { return values_.data() + row * stride(); }
  const float* operator[](Index row) const { return values_.data() + row * stride(); }
  std::span<float> values() { return values_; }
  [[nodiscard]] std::span<const float> values() const { return values_; }

  // Each takes a's first b.rows() columns, or rows.
  void set_product(const FloatMatrix& a, const FloatMatrix& b, bool adds = false) {
    take(a, a.stride(), 1, b, adds);
  }
  void set_transposed_product(const FloatMatrix& a, const FloatMatrix& b, bool adds = false) {
    take(a, 1, a.stride(), b, adds);
  }

 private:
  void take(const FloatMatrix& a, Index row_stride, Index depth_stride, const FloatMatrix& b,
            bool adds) {
    kernels().multiply(
        {a[0], row_stride, depth_stride, b[0], values_.data(), rows_, b.rows(), stride(), adds});
  }

  Index rows_ = 0;
  Index columns_ = 0;
  AlignedVector<float> values_;
};

}  // namespace infocurves

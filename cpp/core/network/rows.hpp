// Row-major data, as it enters the core.
#pragma once

#include "kernels/table.hpp"

namespace infocurves {

template <class Scalar>
struct RowsOf {
  const Scalar* x;  // (count, dim)
  const Scalar* y;  // (count)
  Index count;
  Index dim;

  [[nodiscard]] RowsOf slice(Index first, Index length) const {
    return {x + first * dim, y + first, length, dim};
  }
};

using Rows = RowsOf<float>;

}  // namespace infocurves

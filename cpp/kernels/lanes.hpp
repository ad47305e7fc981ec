// Moving values between lanes: shuffles, sums, transposes, and packing rows into panels.
#pragma once

#include "kernels/simd.hpp"

namespace infocurves {
namespace {

// Lane i of the result is Pick::lane(i) of a followed by b.
template <class Pick, int... Lane>
INFOCURVES_INLINE Floats shuffle(Floats a, Floats b) {
  if constexpr (sizeof...(Lane) < kLanes) {
    return shuffle<Pick, Lane..., sizeof...(Lane)>(a, b);
  } else {
#if defined(__clang__)
    return __builtin_shufflevector(a, b, Pick::lane(Lane)...);
#else
    return __builtin_shuffle(a, b, Ints{Pick::lane(Lane)...});
#endif
  }
}

template <int First>
struct EverySecond {
  static constexpr int lane(int i) { return 2 * i + First; }
};
template <int Times>
struct Stretched {
  static constexpr int lane(int i) { return i / Times; }
};
template <int Distance>
struct Partner {
  static constexpr int lane(int i) { return i ^ Distance; }
};
// Swaps the off-diagonal blocks of side Distance between two rows, and gives the Upper or lower
// row.
template <int Distance, bool Upper>
struct BlockSwap {
  static constexpr int lane(int i) {
    const int from_second = (i & Distance) != 0 ? kLanes : 0;
    return from_second + (Upper ? i & ~Distance : i | Distance);
  }
};

INFOCURVES_INLINE Words lane_numbers() {
  Words numbers{};
  INFOCURVES_UNROLL for (int lane = 0; lane < kLanes; ++lane) numbers[lane] = lane;
  return numbers;
}

// The sums of neighbouring lanes of a, then those of b.
INFOCURVES_INLINE Floats add_pairs(Floats a, Floats b) {
  return shuffle<EverySecond<0>>(a, b) + shuffle<EverySecond<1>>(a, b);
}

// The sum of all lanes, in every lane.
template <int Distance = kLanes / 2>
INFOCURVES_INLINE Floats lane_sum(Floats x) {
  x += shuffle<Partner<Distance>>(x, x);
  if constexpr (Distance > 1) return lane_sum<Distance / 2>(x);
  return x;
}

// Lane i of the result is the sum of the lanes of rows[i].
template <int Count = kLanes>
INFOCURVES_INLINE Floats row_sums(const Floats* rows) {
  if constexpr (Count == 1) {
    return rows[0];
  } else {
    return add_pairs(row_sums<Count / 2>(rows), row_sums<Count / 2>(rows + Count / 2));
  }
}

template <int Distance = kLanes / 2>
INFOCURVES_INLINE void transpose(Floats (&rows)[kLanes]) {
  INFOCURVES_UNROLL for (int row = 0; row < kLanes; ++row) {
    if ((row & Distance) != 0) continue;
    const Floats upper = rows[row];
    const Floats lower = rows[row + Distance];
    rows[row] = shuffle<BlockSwap<Distance, true>>(upper, lower);
    rows[row + Distance] = shuffle<BlockSwap<Distance, false>>(upper, lower);
  }
  if constexpr (Distance > 1) transpose<Distance / 2>(rows);
}

// Where the vector that starts at `sample` lies in row 0 of panels that have `rows` rows.
INFOCURVES_INLINE Index panel_offset(Index sample, Index rows) {
  return sample / kPanel * rows * kPanel + sample % kPanel;
}

template <class Row>
INFOCURVES_INLINE void pack_rows(const Row& row, Index samples, Index columns, float* panels) {
  const Index padded = (samples + kPanel - 1) / kPanel * kPanel;
  for (Index first = 0; first < padded; first += kLanes) {
    float* out = panels + panel_offset(first, columns + 1);
    const Index present = lesser(kLanes, samples - first);
    for (Index column = 0; column < columns; column += kLanes) {
      const Index count = lesser(kLanes, columns - column);
      Floats block[kLanes];
      INFOCURVES_UNROLL for (int i = 0; i < kLanes; ++i) {
        block[i] = i < present ? load_first(row(first + i) + column, count) : Floats{};
      }
      transpose(block);
      INFOCURVES_UNROLL for (int i = 0; i < kLanes; ++i) {
        if (i < count) store(out + (column + i) * kPanel, block[i]);
      }
    }
    store(out + columns * kPanel, (Ints)lane_numbers() < (int)present ? splat(1) : Floats{});
  }
}

inline void pack(const float* rows, Index samples, Index columns, float* panels) {
  pack_rows([&](Index i) INFOCURVES_LAMBDA { return rows + i * columns; }, samples, columns,
            panels);
}

inline void gather(const float* rows, const Index* order, Index samples, Index columns,
                   float* panels) {
  pack_rows([&](Index i) INFOCURVES_LAMBDA { return rows + order[i] * columns; }, samples, columns,
            panels);
}

inline void unpack(const float* panels, Index samples, Index columns, float* rows) {
  for (Index first = 0; first < samples; first += kLanes) {
    const float* in = panels + panel_offset(first, columns + 1);
    const Index present = lesser(kLanes, samples - first);
    float* out = rows + first * columns;
    Index column = 0;
    for (; present == kLanes && column + kLanes <= columns; column += kLanes) {
      Floats block[kLanes];
      INFOCURVES_UNROLL for (int i = 0; i < kLanes; ++i) {
        block[i] = load(in + (column + i) * kPanel);
      }
      transpose(block);
      INFOCURVES_UNROLL for (int i = 0; i < kLanes; ++i) {
        store(out + i * columns + column, block[i]);
      }
    }
    for (; column < columns; ++column) {
      for (Index i = 0; i < present; ++i) out[i * columns + column] = in[column * kPanel + i];
    }
  }
}

}  // namespace
}  // namespace infocurves

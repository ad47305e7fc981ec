// The gradient of a wide shallow network by table look-up, where a vector has 16 lanes.
//
// A unit's gradient sums residual * input over the samples that fired it. Four samples have 16
// subsets, whose sums fill one vector. So a permutation by each unit's four bits, and one addition,
// do the work of four multiply-adds. Building the tables costs as much as 16 units did before.
#pragma once

#include "kernels/lanes.hpp"

namespace infocurves {
namespace {

constexpr Index kSubsetSamples = 4;
constexpr Index kPanelSubsets = kPanel / kSubsetSamples;
constexpr Index kMostTablePanels = 4;
constexpr Index kTableRows = 18;  // 18 KiB of tables, which stay in the first-level cache
constexpr int kLookupRows = 6;
constexpr int kLookupVectors = 4;

// tables: (groups of four samples, kTableRows).
inline void build_tables(const float* x, Index x_stride, Index rows, const float* residuals,
                         Index panels, Floats* tables) {
  for (Index group = 0; group < panels * kPanelSubsets; ++group, tables += kTableRows) {
    Floats members[kSubsetSamples];
    INFOCURVES_UNROLL for (int i = 0; i < kSubsetSamples; ++i) {
      members[i] = (lane_numbers() & (1U << i)) != 0 ? splat(residuals[group * kSubsetSamples + i])
                                                     : Floats{};
    }
    const float* inputs =
        x + group / kPanelSubsets * x_stride + group % kPanelSubsets * kSubsetSamples;
    for (Index row = 0; row < rows; ++row, inputs += kPanel) {
      Floats table = members[0] * inputs[0];
      INFOCURVES_UNROLL for (int i = 1; i < kSubsetSamples; ++i) table =
          fma(members[i], splat(inputs[i]), table);
      tables[row] = table;
    }
  }
}

// Calls use(row, vector, sums) for Rows rows of the tables and Vectors vectors of units.
template <int Rows, int Vectors, class Use>
INFOCURVES_INLINE void lookup_tile(const Floats* tables, const std::uint16_t* live,
                                   Index live_stride, Index panels, const Use& use) {
  Floats sums[Rows][Vectors];
  INFOCURVES_UNROLL for (int r = 0; r < Rows; ++r) {
    INFOCURVES_UNROLL for (int v = 0; v < Vectors; ++v) sums[r][v] = Floats{};
  }
  for (Index panel = 0; panel < panels; ++panel, live += live_stride) {
    Words bits[Vectors];
    INFOCURVES_UNROLL for (int v = 0; v < Vectors; ++v) bits[v] =
        load_widened(live + Index{v} * kLanes);
    for (Index group = 0; group < kPanelSubsets; ++group, tables += kTableRows) {
      INFOCURVES_UNROLL for (int r = 0; r < Rows; ++r) {
        const Floats table = tables[r];
        // Times one on the multiply-add units, because some CPUs permute on an adder's port.
        INFOCURVES_UNROLL for (int v = 0; v < Vectors; ++v) {
          sums[r][v] = fma(look_up(table, bits[v]), splat(1), sums[r][v]);
        }
      }
      INFOCURVES_UNROLL for (int v = 0; v < Vectors; ++v) bits[v] >>= kSubsetSamples;
    }
  }
  INFOCURVES_UNROLL for (int v = 0; v < Vectors; ++v) {
    INFOCURVES_UNROLL for (int r = 0; r < Rows; ++r) use(r, v, sums[r][v]);
  }
}

}  // namespace
}  // namespace infocurves

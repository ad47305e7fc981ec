// A transformer's passes, with contexts in the lanes.
#pragma once

#include "kernels/elementary.hpp"

namespace infocurves {
namespace {

// A matrix of vectors, or of weights that every lane shares. Strides are in floats.
template <bool Shared>
struct Strided {
  const float* values;
  Index row;
  Index column;

  INFOCURVES_INLINE Floats operator()(Index i, Index j) const {
    const float* at = values + i * row + j * column;
    return Shared ? splat(*at) : load(at);
  }
  [[nodiscard]] INFOCURVES_INLINE Strided transposed() const { return {values, column, row}; }
};

INFOCURVES_INLINE Strided<false> vectors(const float* values, Index columns) {
  return {values, columns * kPanel, kPanel};
}
INFOCURVES_INLINE Strided<true> shared(const float* values, Index columns) {
  return {values, columns, 1};
}

struct Sizes {
  Index rows;
  Index depth;
  Index columns;
};

// out = a * b in each lane, or out += a * b.
template <bool Shared>
__attribute__((noinline)) void lane_product(Strided<false> a, Strided<Shared> b, Sizes sizes,
                                            float* out, bool adds = false) {
  constexpr int kRows = kRegisters / 8;
  constexpr int kColumns = 4;
  for (Index i = 0; i < sizes.rows; i += kRows) {
    with_constant<kRows>(sizes.rows - i, [&](auto rows) INFOCURVES_LAMBDA {
      for (Index j = 0; j < sizes.columns; j += kColumns) {
        with_constant<kColumns>(sizes.columns - j, [&](auto columns) INFOCURVES_LAMBDA {
          float* corner = out + (i * sizes.columns + j) * kPanel;
          Floats sums[rows.value][columns.value];
          INFOCURVES_UNROLL for (int r = 0; r < rows.value; ++r) {
            INFOCURVES_UNROLL for (int c = 0; c < columns.value; ++c) {
              sums[r][c] = adds ? load(corner + (r * sizes.columns + c) * kPanel) : Floats{};
            }
          }
          for (Index k = 0; k < sizes.depth; ++k) {
            INFOCURVES_UNROLL for (int c = 0; c < columns.value; ++c) {
              const Floats right = b(k, j + c);
              INFOCURVES_UNROLL for (int r = 0; r < rows.value; ++r) {
                sums[r][c] = fma(a(i + r, k), right, sums[r][c]);
              }
            }
          }
          INFOCURVES_UNROLL for (int r = 0; r < rows.value; ++r) {
            INFOCURVES_UNROLL for (int c = 0; c < columns.value; ++c) {
              store(corner + (r * sizes.columns + c) * kPanel, sums[r][c]);
            }
          }
        });
      }
    });
  }
}

INFOCURVES_INLINE Floats lane_dot(const float* a, const float* b, Index size) {
  Floats sum{};
  for (Index i = 0; i < size * kPanel; i += kPanel) sum = fma(load(a + i), load(b + i), sum);
  return sum;
}

INFOCURVES_INLINE void scale_all(float* values, Index size, Floats factor) {
  for (Index i = 0; i < size * kPanel; i += kPanel) store(values + i, load(values + i) * factor);
}

// One layer, in the lanes from `lane` on. Of the last, only the newest column asks.
struct AttentionLayer {
  Index asking;
  Index rows;  // of V
  Index start;
  const float* a;
  const float* v;
  float* attention;  // (asking, columns)
  float* queries;    // (asking, dim)
  float* blends;     // the same
  float* outputs;    // (asking, rows)
  float* shrinks;    // (asking): what the clip multiplied by
  const float* inputs;
  const float* askers;

  INFOCURVES_INLINE AttentionLayer(const TransformerView& net, const ContextPanel& contexts,
                                   Index index, Index lane) {
    const Index n = contexts.columns;
    const Index block = n * net.dim * kPanel;
    const Index stride = n * (n + 1) * kPanel + 3 * block;
    const bool is_last = index + 1 == net.layers;
    asking = is_last ? 1 : n;
    rows = is_last ? net.vocabulary : net.dim;
    start = 2 * index * net.dim * net.dim;
    a = net.weights + start;
    v = a + net.dim * net.dim;
    float* const own = net.kept + index * stride + lane;
    outputs = is_last ? net.logits + lane : own;
    queries = own + block;
    blends = queries + block;
    shrinks = blends + block;
    attention = shrinks + n * kPanel;
    inputs = index == 0 ? contexts.inputs + lane : own - stride;
    askers = inputs + (n - asking) * net.dim * kPanel;
  }
};

INFOCURVES_INLINE void repeated_softmax(float* scores, const float* repeats, Index size) {
  Floats peak = load(scores + (size - 1) * kPanel);
  for (Index i = 0; i < size * kPanel; i += kPanel) {
    const Floats score = load(scores + i);
    peak = ((score > peak) & (load(repeats + i) > 0)) ? score : peak;
  }
  Floats total{};
  for (Index i = 0; i < size * kPanel; i += kPanel) {
    const Floats odds = load(repeats + i) * exp_minus(relu(peak - load(scores + i)));
    store(scores + i, odds);
    total += odds;
  }
  scale_all(scores, size, 1 / total);
}

INFOCURVES_INLINE void to_log_laws(const TransformerView& net, Index lane) {
  const Index end = lane + net.vocabulary * kPanel;
  Floats peak = splat(-1);
  for (Index i = lane; i < end; i += kPanel)
    peak = load(net.logits + i) > peak ? load(net.logits + i) : peak;
  Floats total{};
  for (Index i = lane; i < end; i += kPanel)
    total += exp_minus((peak - load(net.logits + i)) * net.sharpness);
  total = log(total);
  for (Index i = lane; i < end; i += kPanel)
    store(net.log_laws + i, (load(net.logits + i) - peak) * net.sharpness - total);
}

inline void attend(const TransformerView& net, const ContextPanel& contexts) {
  const Index n = contexts.columns;
  const Index r = net.dim;
  for (Index lane = 0; lane < kPanel; lane += kLanes) {
    for (Index index = 0; index < net.layers; ++index) {
      const AttentionLayer layer(net, contexts, index, lane);
      const Index m = layer.asking;
      const Strided<false> inputs = vectors(layer.inputs, r);
      lane_product(vectors(layer.askers, r), shared(layer.a, r).transposed(), {m, r, r},
                   layer.queries);
      lane_product(vectors(layer.queries, r), inputs.transposed(), {m, r, n}, layer.attention);
      for (Index j = 0; j < m; ++j)
        repeated_softmax(layer.attention + j * n * kPanel, contexts.repeats + lane, n);
      lane_product(vectors(layer.attention, n), inputs, {m, n, r}, layer.blends);
      lane_product(vectors(layer.blends, r), shared(layer.v, r).transposed(), {m, r, layer.rows},
                   layer.outputs);
      for (Index j = 0; j < m; ++j) {
        float* output = layer.outputs + j * layer.rows * kPanel;
        const Floats square = lane_dot(output, output, layer.rows);
        const Floats shrink = square > 1 ? 1 / sqrt(square) : splat(1);
        store(layer.shrinks + j * kPanel, shrink);
        scale_all(output, layer.rows, shrink);
      }
    }
    to_log_laws(net, lane);
  }
}

// A clipped column can turn, but not change its length.
INFOCURVES_INLINE void through_clip(const AttentionLayer& layer, float* slopes) {
  for (Index j = 0; j < layer.asking; ++j, slopes += layer.rows * kPanel) {
    const float* output = layer.outputs + j * layer.rows * kPanel;
    const Floats shrink = load(layer.shrinks + j * kPanel);
    const Floats along = shrink < 1 ? lane_dot(output, slopes, layer.rows) : Floats{};
    for (Index i = 0; i < layer.rows * kPanel; i += kPanel)
      store(slopes + i, shrink * (load(slopes + i) - along * load(output + i)));
  }
}

INFOCURVES_INLINE void counts_to_slopes(const TransformerView& net, float* counts, Index lane) {
  const Index end = lane + net.vocabulary * kPanel;
  Floats seen{};
  for (Index i = lane; i < end; i += kPanel) seen += load(counts + i);
  for (Index i = lane; i < end; i += kPanel) {
    const Floats expected = seen * exp_minus(-load(net.log_laws + i));
    store(counts + i, (load(counts + i) - expected) * net.sharpness);
  }
}

inline void attend_backward(const TransformerView& net, const ContextPanel& contexts, float* counts,
                            float* sums) {
  const Index n = contexts.columns;
  const Index r = net.dim;
  const Index block = n * r * kPanel;
  for (Index lane = 0; lane < kPanel; lane += kLanes) {
    counts_to_slopes(net, counts, lane);
    float* slopes = counts + lane;
    float* const by_blends = net.scratch + lane + 2 * block;
    float* const by_queries = by_blends + block;
    float* const by_scores = by_queries + block;
    for (Index index = net.layers - 1; index >= 0; --index) {
      const AttentionLayer layer(net, contexts, index, lane);
      const Index m = layer.asking;
      const Strided<false> inputs = vectors(layer.inputs, r);
      float* const by_a = sums + layer.start * kPanel + lane;
      through_clip(layer, slopes);
      lane_product(vectors(slopes, layer.rows).transposed(), vectors(layer.blends, r),
                   {layer.rows, m, r}, by_a + r * r * kPanel, true);
      lane_product(vectors(slopes, layer.rows), shared(layer.v, r), {m, layer.rows, r}, by_blends);
      lane_product(vectors(by_blends, r), inputs.transposed(), {m, r, n}, by_scores);
      for (Index j = 0; j < m * n * kPanel; j += n * kPanel) {
        const Floats centre = lane_dot(layer.attention + j, by_scores + j, n);
        for (Index i = j; i < j + n * kPanel; i += kPanel)
          store(by_scores + i, load(layer.attention + i) * (load(by_scores + i) - centre));
      }
      lane_product(vectors(by_scores, n), inputs, {m, n, r}, by_queries);
      lane_product(vectors(by_queries, r).transposed(), vectors(layer.askers, r), {r, m, r}, by_a,
                   true);
      if (index == 0) break;  // the embeddings are known
      slopes = net.scratch + lane + index % 2 * block;
      lane_product(vectors(layer.attention, n).transposed(), vectors(by_blends, r), {n, m, r},
                   slopes);
      lane_product(vectors(by_scores, n).transposed(), vectors(layer.queries, r), {n, m, r}, slopes,
                   true);
      lane_product(vectors(by_queries, r), shared(layer.a, r), {m, r, r},
                   slopes + (n - m) * r * kPanel, true);
    }
  }
}

}  // namespace
}  // namespace infocurves

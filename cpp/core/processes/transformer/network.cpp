#include "core/processes/transformer/network.hpp"

#include <limits>
#include <type_traits>

#include "core/processes/sequence_process.hpp"
#include "core/processes/sphere.hpp"

namespace infocurves {
namespace {

inline double dot(const double* a, const double* b, Index size) {
  double total = 0;
  for (Index i = 0; i < size; ++i) total += a[i] * b[i];
  return total;
}

inline void add_scaled(double scale, const double* __restrict from, Index size,
                       double* __restrict to) {
  for (Index i = 0; i < size; ++i) to[i] += scale * from[i];
}

// Loops over a few dimensions spend most of their time on the loop, unless they are unrolled.
template <class Work>
void with_known_dim(Index dim, const Work& work) {
  switch (dim) {
    case 2:
      return work(std::integral_constant<Index, 2>{});
    case 3:
      return work(std::integral_constant<Index, 3>{});
    case 4:
      return work(std::integral_constant<Index, 4>{});
    case 8:
      return work(std::integral_constant<Index, 8>{});
    default:
      return work(std::integral_constant<Index, 0>{});
  }
}

}  // namespace

double TransformerShape::distinct_contexts(double samples) const {
  // The newest token, and a multiset of the others.
  const auto tokens = static_cast<double>(vocabulary);
  double count = tokens;
  for (Index k = 1; k < context && count < samples; ++k) {
    count *= (tokens - 1 + static_cast<double>(k)) / static_cast<double>(k);
  }
  return std::min(count, samples);
}

double TransformerShape::context_cost(Index samples) const {
  const auto columns = static_cast<double>(std::min({context, vocabulary, samples + 1}));
  const auto r = static_cast<double>(dim);
  const auto d = static_cast<double>(vocabulary);
  const double attend = 20 + 1.2 * r * r + columns * (8 + 2 * r);
  return static_cast<double>(layers - 1) * columns * (attend + 1.2 * r * r) + attend +
         d * (8 + 1.2 * r);
}

TransformerNetwork::TransformerNetwork(TransformerShape shape, Stream& stream)
    : shape_(shape),
      embeddings_(shape.embedding_count()),
      weights_(shape.weight_count()),
      layers_(shape.layers),
      logits_(shape.vocabulary),
      law_(shape.vocabulary),
      by_blend_(shape.dim),
      by_query_(shape.dim) {
  std::vector<double> direction(shape.dim);
  for (Index token = 0; token < shape.vocabulary; ++token) {
    for (double& value : direction) value = stream.normal();
    to_sphere(direction.data(), shape.dim, &embeddings_[token * shape.dim]);
  }
}

void TransformerNetwork::set_latent(const double* latent) {
  const Index r = shape_.dim;
  for (Index layer = 0; layer < shape_.layers; ++layer) {
    const Index start = shape_.layer_start(layer);
    std::copy_n(latent + start, r * r, &weights_[start]);
    for (Index row = r; row < r + shape_.outputs(layer); ++row) {
      to_sphere(latent + start + row * r, r, &weights_[start + row * r]);
    }
  }
}

void TransformerNetwork::make_room(Index columns) {
  if (columns <= room_) return;
  room_ = columns;
  const Index size = columns * shape_.dim;
  for (Layer& layer : layers_) {
    layer.inputs.resize(size);
    layer.queries.resize(size);
    layer.blends.resize(size);
    layer.attention.resize(columns * columns);
    layer.lengths.resize(columns);
  }
  by_outputs_.resize(std::max(size, shape_.vocabulary));
  by_inputs_.resize(by_outputs_.size());
}

template <Index kDim>
void TransformerNetwork::forward(const Context& context, const StopToken& stop) {
  const Index r = kDim > 0 ? kDim : shape_.dim;
  const Index n = std::ssize(context);
  const double scale = 1 / std::sqrt(static_cast<double>(r));
  for (Index i = 0; i < n; ++i) {
    std::copy_n(&embeddings_[context[i].token * r], r, &layers_[0].inputs[i * r]);
  }
  for (Index index = 0; index < shape_.layers; ++index) {
    Layer& layer = layers_[index];
    const bool is_last = index + 1 == shape_.layers;  // of which only the last column matters
    const Index rows = shape_.outputs(index);
    const double* a = &weights_[shape_.layer_start(index)];
    const double* v = a + r * r;
    const double* u = layer.inputs.data();
    for (Index j = is_last ? n - 1 : 0; j < n; ++j) {
      stop.check();
      double* query = &layer.queries[j * r];
      for (Index k = 0; k < r; ++k) query[k] = scale * dot(a + k * r, u + j * r, r);

      double* attention = &layer.attention[j * n];
      double peak = -std::numeric_limits<double>::infinity();
      for (Index i = 0; i < n; ++i) {
        attention[i] = dot(u + i * r, query, r);
        peak = std::max(peak, attention[i]);
      }
      double total = 0;
      for (Index i = 0; i < n; ++i) {
        attention[i] = context[i].times * std::exp(attention[i] - peak);
        total += attention[i];
      }
      double* blend = &layer.blends[j * r];
      std::fill_n(blend, r, 0.0);
      for (Index i = 0; i < n; ++i) {
        attention[i] /= total;
        add_scaled(attention[i], u + i * r, r, blend);
      }

      double* output = is_last ? logits_.data() : &layers_[index + 1].inputs[j * r];
      for (Index k = 0; k < rows; ++k) output[k] = dot(v + k * r, blend, r);
      const double length = layer.lengths[j] = std::sqrt(dot(output, output, rows));
      if (length > 1) {
        for (Index k = 0; k < rows; ++k) output[k] /= length;
      }
    }
  }
}

template <Index kDim>
void TransformerNetwork::backward(Index columns, const StopToken& stop) {
  const Index r = kDim > 0 ? kDim : shape_.dim;
  const Index n = columns;
  const double scale = 1 / std::sqrt(static_cast<double>(r));
  double* by_blend = by_blend_.data();
  double* by_query = by_query_.data();
  for (Index index = shape_.layers - 1; index >= 0; --index) {
    const Layer& layer = layers_[index];
    const bool is_last = index + 1 == shape_.layers;
    const Index rows = shape_.outputs(index);
    const double* a = &weights_[shape_.layer_start(index)];
    const double* v = a + r * r;
    const double* u = layer.inputs.data();
    double* by_a = &by_weights_[shape_.layer_start(index)];
    double* by_v = by_a + r * r;
    double* by_u = by_inputs_.data();
    std::fill_n(by_u, n * r, 0.0);
    for (Index j = is_last ? n - 1 : 0; j < n; ++j) {
      stop.check();
      const double* output = is_last ? logits_.data() : &layers_[index + 1].inputs[j * r];
      const double* by_output = &by_outputs_[is_last ? 0 : j * r];
      const double* blend = &layer.blends[j * r];
      // A clipped column can turn, but not change its length.
      const bool clipped = layer.lengths[j] > 1;
      const double along = clipped ? dot(output, by_output, rows) : 0;
      const double shrink = clipped ? 1 / layer.lengths[j] : 1;
      std::fill_n(by_blend, r, 0.0);
      for (Index k = 0; k < rows; ++k) {
        const double slope = shrink * (by_output[k] - along * output[k]);
        add_scaled(slope, blend, r, by_v + k * r);
        add_scaled(slope, v + k * r, r, by_blend);
      }

      const double* attention = &layer.attention[j * n];
      const double centre = dot(blend, by_blend, r);
      std::fill_n(by_query, r, 0.0);
      for (Index i = 0; i < n; ++i) {
        const double by_score = attention[i] * (dot(u + i * r, by_blend, r) - centre);
        add_scaled(by_score, u + i * r, r, by_query);
        if (index == 0) continue;  // the embeddings are known
        add_scaled(attention[i], by_blend, r, by_u + i * r);
        add_scaled(by_score, &layer.queries[j * r], r, by_u + i * r);
      }
      for (Index k = 0; k < r; ++k) {
        add_scaled(scale * by_query[k], u + j * r, r, by_a + k * r);
        if (index > 0) add_scaled(scale * by_query[k], a + k * r, r, by_u + j * r);
      }
    }
    std::swap(by_outputs_, by_inputs_);
  }
}

const std::vector<double>& TransformerNetwork::law(const Context& context, const StopToken& stop) {
  make_room(std::ssize(context));
  with_known_dim(shape_.dim, [&](auto dim) { forward<decltype(dim)::value>(context, stop); });
  double total = 0;  // clipped logits cannot overflow
  for (Index token = 0; token < shape_.vocabulary; ++token) {
    law_[token] = std::exp(logits_[token]);
    total += law_[token];
  }
  for (double& chance : law_) chance /= total;
  log_total_ = std::log(total);
  return law_;
}

double TransformerNetwork::log_likelihood(const double* latent,
                                          const std::vector<Context>& contexts,
                                          std::span<const Tally> tallies, double* gradient,
                                          const StopToken& stop) {
  set_latent(latent);
  if (gradient != nullptr) by_weights_.assign(weights_.size(), 0);
  double total = 0;
  for (auto tally = tallies.begin(); tally != tallies.end();) {
    const Index context = tally->context;
    law(contexts[context], stop);
    std::fill_n(by_outputs_.begin(), shape_.vocabulary, 0.0);
    double seen = 0;
    for (; tally != tallies.end() && tally->context == context; ++tally) {
      total += tally->count * log_chance(tally->token);
      by_outputs_[tally->token] += tally->count;
      seen += tally->count;
    }
    if (gradient == nullptr) continue;
    add_scaled(-seen, law_.data(), shape_.vocabulary, by_outputs_.data());
    with_known_dim(shape_.dim, [&](auto dim) {
      backward<decltype(dim)::value>(std::ssize(contexts[context]), stop);
    });
  }
  if (gradient == nullptr) return total;
  const Index r = shape_.dim;
  for (Index layer = 0; layer < shape_.layers; ++layer) {
    const Index start = shape_.layer_start(layer);
    std::copy_n(&by_weights_[start], r * r, gradient + start);
    for (Index row = r; row < r + shape_.outputs(layer); ++row) {
      const Index at = start + row * r;
      pull_back_from_sphere(latent + at, r, &by_weights_[at], gradient + at);
    }
  }
  return total;
}

void TransformerNetwork::add_scores(const std::vector<Context>& contexts,
                                    std::span<const Tally> tallies, double* scores, Index stride,
                                    const StopToken& stop) {
  Index context = -1;
  for (const Tally& tally : tallies) {
    if (tally.context != context) law(contexts[tally.context], stop);
    context = tally.context;
    scores[tally.document * stride] += tally.count * log_chance(tally.token);
  }
}

void TransformerNetwork::write(Index samples, Stream stream, std::int32_t* tokens, double* laws,
                               const StopToken& stop) {
  tokens[0] = static_cast<std::int32_t>(stream.bits() % shape_.vocabulary);
  Window window(tokens, shape_.context);
  for (Index t = 0; t < samples; ++t) {
    tokens[t + 1] = draw_category(law(window.advance(), stop), stream);
    if (laws != nullptr) std::ranges::copy(law_, laws + t * shape_.vocabulary);
  }
}

}  // namespace infocurves

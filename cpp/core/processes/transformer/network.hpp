// One transformer: its law of the next token, and the gradient of its log-likelihood.
#pragma once

#include "base/random.hpp"
#include "core/processes/transformer/contexts.hpp"

namespace infocurves {

// The weights are, layer after layer, A (dim, dim) and V (outputs, dim). The latents have the same
// layout, and differ only in that the rows of V are not yet scaled to unit length.
struct TransformerShape {
  Index vocabulary;
  Index dim;
  Index context;
  Index layers;

  [[nodiscard]] Index outputs(Index layer) const { return layer + 1 < layers ? dim : vocabulary; }
  [[nodiscard]] Index layer_start(Index layer) const { return 2 * layer * dim * dim; }
  [[nodiscard]] Index embedding_count() const { return vocabulary * dim; }
  [[nodiscard]] Index weight_count() const {
    return (2 * layers - 1) * dim * dim + vocabulary * dim;
  }

  // What the forward pass keeps for the backward pass.
  [[nodiscard]] double attention_bytes(double samples) const {
    return 8.0 * layers * columns(samples) * (columns(samples) + 5.0 * dim);
  }
  // Each token's context, the distinct contexts, and the tallies of what follows them.
  [[nodiscard]] double corpus_bytes(double documents, double samples) const {
    const double tokens = documents * (samples + 1);
    const double contexts = std::min(tokens, 2 * std::pow(vocabulary, context));
    const double tallies = std::min(tokens, documents * contexts * vocabulary);
    return 12 * tokens + contexts * (160 + 16 * columns(samples)) + 150 * tallies;
  }
  // The most distinct tokens in one context.
  [[nodiscard]] double columns(double samples) const {
    return std::min(static_cast<double>(std::min(context, vocabulary)), samples + 1);
  }

  // About how many distinct contexts there are among so many samples.
  [[nodiscard]] double distinct_contexts(double samples) const;
  // Roughly the nanoseconds of a gradient at one context of a document with so many samples.
  [[nodiscard]] double context_cost(Index samples) const;
};

class TransformerNetwork {
 public:
  // Draws the (vocabulary, dim) embeddings.
  TransformerNetwork(TransformerShape shape, Stream& stream);

  [[nodiscard]] const TransformerShape& shape() const { return shape_; }
  [[nodiscard]] const std::vector<double>& embeddings() const { return embeddings_; }
  [[nodiscard]] const std::vector<double>& weights() const { return weights_; }

  void set_latent(const double* latent);

  // The law of the next token. It and log_chance() hold until the next call.
  const std::vector<double>& law(const Context& context, const StopToken& stop);
  [[nodiscard]] double log_chance(Index token) const { return logits_[token] - log_total_; }

  // Of tallies sorted by context. Unless `gradient` is null, overwrites its weight_count() entries.
  double log_likelihood(const double* latent, const std::vector<Context>& contexts,
                        std::span<const Tally> tallies, double* gradient, const StopToken& stop);

  // Adds each document's log-likelihood to scores[document * stride].
  void add_scores(const std::vector<Context>& contexts, std::span<const Tally> tallies,
                  double* scores, Index stride, const StopToken& stop);

  // Fills tokens (1 + samples) and, unless it is null, laws (samples, vocabulary).
  void write(Index samples, Stream stream, std::int32_t* tokens, double* laws,
             const StopToken& stop);

 private:
  // What the forward pass keeps of a layer. Each has a row for each column of U.
  struct Layer {
    std::vector<double> inputs;
    std::vector<double> queries;    // A u / sqrt(dim)
    std::vector<double> attention;  // after the softmax
    std::vector<double> blends;     // U times the attention
    std::vector<double> lengths;    // before the clip
  };

  void make_room(Index columns);
  // kDim is the dimension where it is known at compile time, and otherwise 0.
  template <Index kDim>
  void forward(const Context& context, const StopToken& stop);
  // From by_outputs_, the slope in the logits, adds to by_weights_.
  template <Index kDim>
  void backward(Index columns, const StopToken& stop);

  TransformerShape shape_;
  std::vector<double> embeddings_;
  std::vector<double> weights_;
  std::vector<Layer> layers_;
  std::vector<double> logits_;
  std::vector<double> law_;
  double log_total_ = 0;
  Index room_ = 0;
  std::vector<double> by_weights_;
  std::vector<double> by_outputs_;
  std::vector<double> by_inputs_;
  std::vector<double> by_blend_;
  std::vector<double> by_query_;
};

}  // namespace infocurves

// The likelihoods that the annealer sees: of one transformer, and of a mixture.
#pragma once

#include <numeric>
#include <stdexcept>

#include "core/processes/process.hpp"
#include "core/processes/sequence_process.hpp"
#include "core/processes/transformer/likelihood.hpp"

namespace infocurves {

class TransformerModel final : public Model {
 public:
  TransformerModel(TransformerNetwork network, Corpus corpus, const StopToken& stop)
      : network_(std::move(network)),
        corpus_(std::move(corpus)),
        tallies_(network_, corpus_.contexts, corpus_.tallies(stop)),
        likelihood_(network_.shape()) {}

  [[nodiscard]] Index continuous_count() const override { return network_.shape().weight_count(); }

  [[nodiscard]] double cost() const override {
    const TransformerShape& shape = network_.shape();
    const Index samples = corpus_.length - 1;
    return shape.distinct_contexts(static_cast<double>(samples)) * shape.context_cost(samples) +
           12 * static_cast<double>(continuous_count());
  }

  double log_likelihood(const Latent& latent, double* gradient, const StopToken& stop) override {
    return likelihood_(latent.data(), tallies_, gradient, stop);
  }

  std::vector<double> predict(const Latent& latent, const StopToken& stop) {
    network_.set_latent(latent.data());
    return network_.law(corpus_.last_context(0), stop);
  }

 private:
  TransformerNetwork network_;
  Corpus corpus_;
  PackedTallies tallies_;
  TransformerLikelihood likelihood_;
};

// Weights ~ Dirichlet(concentration / components, ...), which choose for so many documents.
struct MixturePrior {
  Index components;
  double concentration;
  Index documents;

  // No more components than this can be in use.
  [[nodiscard]] Index slots() const { return std::min(components, documents); }
  // The concentration of so many components together.
  [[nodiscard]] double mass(Index count) const {
    return concentration * (static_cast<double>(count) / static_cast<double>(components));
  }
};

// The latents are a transformer for each slot, and then each document's slot. The weights are
// integrated out. The slots in use are a uniformly random subset, and the others follow the prior.
class MixtureModel final : public Model {
 public:
  MixtureModel(TransformerNetwork network, MixturePrior prior, Corpus corpus, const StopToken& stop)
      : network_(std::move(network)),
        prior_(prior),
        corpus_(std::move(corpus)),
        tallies_(corpus_.tallies(stop)),
        packed_(network_, corpus_.contexts, tallies_),
        likelihood_(network_.shape()),
        size_(network_.shape().weight_count()),
        pooled_(prior.slots()) {}

  [[nodiscard]] Index continuous_count() const override { return prior_.slots() * size_; }

  [[nodiscard]] bool has_fixed_scales() const override { return prior_.slots() == 1; }

  Latent draw_prior(Stream& stream) const override {
    Latent latent = Model::draw_prior(stream);
    std::vector<Index> members(prior_.slots());
    std::vector<double> chances(prior_.slots());
    for (Index document = 0; document < prior_.documents; ++document) {
      std::ranges::fill(chances, 1.0);
      const Index slot = draw_slot(members, chances, stream);
      ++members[slot];
      latent.push_back(static_cast<double>(slot));
    }
    return latent;
  }

  [[nodiscard]] double cost() const override {
    constexpr double kGibbsShare = 0.15;  // a forward pass, once in several gradients
    const TransformerShape& shape = network_.shape();
    const Index samples = corpus_.length - 1;
    const auto slots = static_cast<double>(prior_.slots());
    const auto documents = static_cast<double>(prior_.documents);
    const double tokens = documents * static_cast<double>(samples);
    const double used = std::min(
        slots, 1 + prior_.concentration * std::log1p((documents - 1) / prior_.concentration));
    const double passes = used * shape.distinct_contexts(tokens / used) +
                          kGibbsShare * slots * shape.distinct_contexts(tokens);
    const double tallies = std::min(tokens, documents * shape.distinct_contexts(tokens) *
                                                static_cast<double>(shape.vocabulary));
    return passes * shape.context_cost(samples) + slots * (0.5 * tallies + 4 * documents) +
           12 * static_cast<double>(continuous_count());
  }

  double log_likelihood(const Latent& latent, double* gradient, const StopToken& stop) override {
    pool(latent);
    if (gradient != nullptr) std::fill_n(gradient, continuous_count(), 0.0);
    double total = 0;
    for (Index slot = 0; slot < prior_.slots(); ++slot) {
      if (pooled_[slot].empty()) continue;
      total += likelihood_(&latent[slot * size_], pooled_[slot],
                           gradient != nullptr ? gradient + slot * size_ : nullptr, stop);
    }
    return total;
  }

  bool gibbs(Latent& latent, double beta, Stream& stream, const StopToken& stop) override {
    const Index slots = prior_.slots();
    if (slots == 1) return false;
    score_documents(latent, stop);
    std::vector<Index> members(slots);
    for (Index document = 0; document < prior_.documents; ++document) {
      ++members[slot_of(latent, document)];
    }
    bool changed = false;
    for (const Index document : random_order(prior_.documents, stream)) {
      stop.check();
      const std::span<double> chances(&scores_[document * slots], slots);
      const double best = std::ranges::max(chances);
      for (double& chance : chances) chance = std::exp(beta * (chance - best));
      const Index before = slot_of(latent, document);
      --members[before];
      const Index after = draw_slot(members, chances, stream);
      ++members[after];
      latent[continuous_count() + document] = static_cast<double>(after);
      changed = changed || after != before;
    }
    return changed;
  }

  std::vector<double> predict(const Latent& latent, const StopToken& stop) {
    std::vector<double> laws;
    for (Index document = 0; document < prior_.documents; ++document) {
      network_.set_latent(&latent[slot_of(latent, document) * size_]);
      const std::vector<double>& law = network_.law(corpus_.last_context(document), stop);
      laws.insert(laws.end(), law.begin(), law.end());
    }
    return laws;
  }

 private:
  [[nodiscard]] Index slot_of(const Latent& latent, Index document) const {
    const double slot = latent[continuous_count() + document];
    if (!(slot >= 0 && slot < static_cast<double>(prior_.slots()))) {
      throw std::invalid_argument("a document's slot is out of range");
    }
    return static_cast<Index>(slot);
  }

  // The slot of one more document, given each slot's likelihood in `chances`, which it overwrites.
  Index draw_slot(const std::vector<Index>& members, std::span<double> chances,
                  Stream& stream) const {
    const Index empty = std::ranges::count(members, 0);
    const Index unused = prior_.components - (prior_.slots() - empty);
    const double when_empty = empty > 0 ? prior_.mass(unused) / static_cast<double>(empty) : 0;
    const double each = prior_.mass(1);
    double total = 0;
    for (Index slot = 0; slot < prior_.slots(); ++slot) {
      chances[slot] *= members[slot] > 0 ? static_cast<double>(members[slot]) + each : when_empty;
      total += chances[slot];
    }
    for (double& chance : chances) chance /= total;
    return draw_category(chances, stream);
  }

  // Merges the tallies of the documents that share a slot. A trajectory needs it only once.
  void pool(const Latent& latent) {
    const auto slots = std::span(latent).subspan(continuous_count());
    if (std::ranges::equal(slots, pooled_for_)) return;
    pooled_for_.clear();
    std::vector<std::vector<Tally>> by_slot(prior_.slots());
    for (const Tally& tally : tallies_) {
      std::vector<Tally>& merged = by_slot[slot_of(latent, tally.document)];
      if (!merged.empty() && merged.back().context == tally.context &&
          merged.back().token == tally.token) {
        merged.back().count += tally.count;
      } else {
        merged.push_back(tally);
      }
    }
    for (Index slot = 0; slot < prior_.slots(); ++slot)
      pooled_[slot] = {network_, corpus_.contexts, by_slot[slot]};
    pooled_for_.assign(slots.begin(), slots.end());
  }

  void score_documents(const Latent& latent, const StopToken& stop) {
    const Index slots = prior_.slots();
    scores_.assign(prior_.documents * slots, 0);
    for (Index slot = 0; slot < slots; ++slot)
      likelihood_.add_scores(&latent[slot * size_], packed_, &scores_[slot], slots, stop);
  }

  TransformerNetwork network_;
  MixturePrior prior_;
  Corpus corpus_;
  std::vector<Tally> tallies_;
  PackedTallies packed_;
  TransformerLikelihood likelihood_;
  Index size_;                         // of one slot's latents
  std::vector<PackedTallies> pooled_;  // for each slot
  std::vector<double> pooled_for_;     // the assignments behind pooled_
  std::vector<double> scores_;         // (documents, slots) log-likelihoods
};

}  // namespace infocurves

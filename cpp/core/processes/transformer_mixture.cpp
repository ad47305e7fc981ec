#include "core/processes/transformer_mixture.hpp"

#include <utility>

#include "core/scoring/scorer.hpp"

namespace infocurves {
namespace {

// Children of the teacher's key. The first four are the state of its own stream.
constexpr std::uint64_t kSticks = 4;
constexpr std::uint64_t kChoices = 5;
constexpr std::uint64_t kComponents = 6;
constexpr std::uint64_t kSlots = 7;

// Gamma(1 + excess).
double draw_gamma(double excess, Stream& stream) {
  const GammaTransform gamma(1 + excess);
  return gamma.value(stream.gamma_root(gamma));
}

TransformerNetwork with_embeddings(TransformerShape shape, Key key) {
  Stream stream(key);
  return {shape, stream};
}

}  // namespace

// Components are numbered as documents first use them. That order is size-biased, so a weight is
// one more broken stick, drawn only when it is needed. Nothing is truncated.
class TransformerMixtureProcess::Teacher {
 public:
  Teacher(const TransformerMixtureProcess& process, Key trial, const StopToken& stop)
      : Teacher(process, trial, trial, stop) {}
  // One trial's teacher, with another's embeddings.
  Teacher(const TransformerMixtureProcess& process, Key trial, Key embedded, const StopToken& stop)
      : prior_(process.prior_),
        key_(trial.child(Purpose::kTeacher)),
        sticks_(key_.child(kSticks)),
        network_(with_embeddings(process.shape_, embedded.child(Purpose::kTeacher))),
        latent_(process.shape_.weight_count()) {
    Stream choices(key_.child(kChoices));
    for (Index document = 0; document < prior_.documents; ++document) {
      stop.check();
      const auto stick = std::ranges::upper_bound(leftovers_, choices.uniform(), std::greater{});
      sources_.push_back(stick - leftovers_.begin());
      if (stick == leftovers_.end()) break_stick();
    }
  }

  // Each document's component.
  [[nodiscard]] const std::vector<Index>& sources() const { return sources_; }
  [[nodiscard]] TransformerNetwork& network() { return network_; }
  // Whether a sum over the components goes on to this one.
  [[nodiscard]] bool counts(Index component) const {
    return component < weights_drawn() || leftover() > kNegligibleWeight;
  }

  double weight(Index component) {
    while (weights_drawn() <= component) break_stick();
    return weights_[component];
  }

  // Gives the network a component's weights, and returns its latents.
  const Latent& load(Index component) {
    Stream stream(key_.child(kComponents).child(component));
    for (double& value : latent_) value = stream.normal();
    network_.set_latent(latent_.data());
    return latent_;
  }

 private:
  [[nodiscard]] Index weights_drawn() const { return std::ssize(weights_); }
  // The total weight of the others.
  [[nodiscard]] double leftover() const { return leftovers_.empty() ? 1 : leftovers_.back(); }

  // The k-th takes a Beta(1 + R/N, R - kR/N) share of what is left.
  void break_stick() {
    const double others = prior_.mass(prior_.components - weights_drawn() - 1);
    const double taken = draw_gamma(prior_.mass(1), sticks_);
    double kept = 0;
    if (others > 0) {
      kept = draw_gamma(others, sticks_);
      kept *= std::pow(sticks_.uniform(), 1 / others);
    }
    const double whole = leftover();
    weights_.push_back(whole * (taken / (taken + kept)));
    leftovers_.push_back(whole * (kept / (taken + kept)));
  }

  MixturePrior prior_;
  Key key_;
  Stream sticks_;
  TransformerNetwork network_;
  Latent latent_;
  std::vector<double> weights_;
  std::vector<double> leftovers_;
  std::vector<Index> sources_;
};

// The likelihood of the components and their weights. These may be endless, so a latent is the two
// halves of a key that draws them.
class TransformerMixtureProcess::SharedModel final : public Model {
 public:
  SharedModel(const TransformerMixtureProcess& process, Key trial, Index samples,
              const StopToken& stop)
      : process_(process),
        trial_(trial),
        corpus_(process.corpus(trial, samples, stop)),
        tallies_(corpus_.tallies(stop)),
        packed_(with_embeddings(process.shape_, trial.child(Purpose::kTeacher)), corpus_.contexts,
                tallies_),
        likelihood_(process.shape_) {}

  static Latent latent_of(Key key) {
    return {static_cast<double>(key.bits >> 32), static_cast<double>(key.bits & 0xFFFFFFFF)};
  }

  [[nodiscard]] Index continuous_count() const override { return 0; }
  Latent draw_prior(Stream& stream) const override { return latent_of(Key{stream.bits()}); }

  [[nodiscard]] double cost() const override {
    const auto& [components, concentration, documents] = process_.prior_;
    const double counted =
        std::min<double>(components, 1 - std::log(kNegligibleWeight) * concentration);
    return counted *
           (corpus_.contexts.size() * process_.shape_.context_cost(corpus_.length) / 2 +
            2.0 * tallies_.size() + 40.0 * documents + 20.0 * process_.shape_.weight_count());
  }

  double log_likelihood(const Latent& latent, double* /*gradient*/,
                        const StopToken& stop) override {
    const Key key{static_cast<std::uint64_t>(latent[0]) << 32 |
                  static_cast<std::uint64_t>(latent[1])};
    Teacher teacher(process_, key, trial_, stop);
    std::vector<double> sums(process_.tasks(), -std::numeric_limits<double>::max());
    std::vector<double> scores(sums.size());
    for (Index k = 0; teacher.counts(k); ++k) {
      std::ranges::fill(scores, std::log(teacher.weight(k)));
      likelihood_.add_scores(teacher.load(k).data(), packed_, scores.data(), 1, stop);
      std::ranges::transform(sums, scores, sums.begin(), [](double sum, double score) {
        return std::max(sum, score) + std::log1p(std::exp(-std::abs(sum - score)));
      });
    }
    return std::accumulate(sums.begin(), sums.end(), 0.0);
  }

 private:
  const TransformerMixtureProcess& process_;
  Key trial_;
  Corpus corpus_;
  std::vector<Tally> tallies_;
  PackedTallies packed_;
  TransformerLikelihood likelihood_;
};

void TransformerMixtureProcess::sample(Key trial, Index samples, const SequenceArrays& out,
                                       const StopToken& stop) const {
  Teacher teacher(*this, trial, stop);
  TransformerNetwork& network = teacher.network();
  for (Index document = 0; document < tasks(); ++document) {
    stop.check();
    teacher.load(teacher.sources()[document]);
    network.write(samples, token_stream(trial, document), out.tokens + document * (1 + samples),
                  out.laws != nullptr ? out.laws + document * samples * classes() : nullptr, stop);
  }
  if (out.parameters == nullptr) return;
  double* next = std::ranges::copy(network.embeddings(), out.parameters).out;
  for (const Index source : teacher.sources()) *next++ = static_cast<double>(source);
  for (Index component = 0; component < prior_.slots(); ++component) {
    stop.check();
    *next++ = teacher.weight(component);
    teacher.load(component);
    next = std::ranges::copy(network.weights(), next).out;
  }
}

Corpus TransformerMixtureProcess::corpus(Key trial, Index samples, const StopToken& stop) const {
  std::vector<std::int32_t> tokens(tasks() * (1 + samples));
  sample(trial, samples, {tokens.data(), nullptr, nullptr}, stop);
  return {std::move(tokens), 1 + samples, shape_.context, stop};
}

Problem TransformerMixtureProcess::problem(Key trial, Index samples, const StopToken& stop) const {
  Teacher teacher(*this, trial, stop);
  // Random slots, with unused components in the empty ones, make the truth a posterior draw.
  Stream stream(trial.child(Purpose::kTeacher).child(kSlots));
  const std::vector<Index> slot_of = random_order(prior_.slots(), stream);
  const Index size = shape_.weight_count();
  Latent truth(prior_.slots() * size);
  for (Index component = 0; component < prior_.slots(); ++component) {
    stop.check();
    std::ranges::copy(teacher.load(component), &truth[slot_of[component] * size]);
  }
  for (const Index source : teacher.sources())
    truth.push_back(static_cast<double>(slot_of[source]));
  auto model =
      std::make_unique<MixtureModel>(teacher.network(), prior_, corpus(trial, samples, stop), stop);
  const auto predict = std::bind_front(&MixtureModel::predict, model.get());
  return {std::move(model), std::move(truth), predict, likelihood()};
}

std::optional<SummedTasks> TransformerMixtureProcess::summed_tasks(Key trial, Index samples,
                                                                   const StopToken& stop) const {
  const std::vector<double> errors = in_context_errors(trial, samples, stop);
  const double total =
      static_cast<double>(tasks()) * std::accumulate(errors.begin(), errors.end() - 1, 0.0);
  return SummedTasks{
      total,
      {std::make_unique<SharedModel>(*this, trial, samples, stop), SharedModel::latent_of(trial)}};
}

std::vector<double> TransformerMixtureProcess::in_context_errors(Key trial, Index samples,
                                                                 const StopToken& stop) const {
  // A component's weight times its likelihood ratio to the truth is a positive martingale. So it
  // does not overflow, and from this low it does not come back.
  constexpr double kRuledOut = 1e-40;
  const Index d = classes();
  const Index length = 1 + samples;
  const Corpus text = corpus(trial, samples, stop);
  const Index positions = std::ssize(text.tokens);
  Teacher teacher(*this, trial, stop);
  TransformerNetwork& network = teacher.network();

  // The loaded component's law at each distinct context, computed when it is first needed.
  std::vector<double> laws(text.contexts.size() * d);
  std::vector<Index> owners(text.contexts.size(), -1);
  const auto law_at = [&](Index component, Index position) {
    stop.check();
    const Index context = text.context_at[position];
    if (std::exchange(owners[context], component) != component) {
      std::ranges::copy(network.law(text.contexts[context], stop), &laws[context * d]);
    }
    return &laws[context * d];
  };

  std::vector<double> truths(positions * d);
  for (Index at = 0; at < positions; ++at) {
    const Index source = teacher.sources()[at / length];
    if (at % length == 0) teacher.load(source);
    std::copy_n(law_at(source, at), d, &truths[at * d]);
  }

  std::vector<double> predictions(positions * d);  // not normalised
  for (Index k = 0; teacher.counts(k); ++k) {
    teacher.load(k);
    for (Index start = 0; start < positions; start += length) {
      double belief = teacher.weight(k);
      for (Index at = start; belief > kRuledOut; ++at) {
        const double* law = law_at(k, at);
        for (Index token = 0; token < d; ++token)
          predictions[at * d + token] += belief * law[token];
        if (at == start + samples) break;
        const Index next = text.tokens[at + 1];
        belief *= law[next] / truths[at * d + next];
      }
    }
  }

  std::vector<double> errors(length);
  for (Index at = 0; at < positions; ++at) {
    stop.check();
    const std::span<const double> truth(&truths[at * d], d);
    const std::span<const double> prediction(&predictions[at * d], d);
    const double total = std::accumulate(prediction.begin(), prediction.end(), 0.0);
    errors[at % length] += divergence(truth, prediction, total) / static_cast<double>(tasks());
  }
  return errors;
}

void TransformerMixtureProcess::in_context_curves(Key key, std::span<const Index> trials,
                                                  std::span<const Index> sizes, Metric metric,
                                                  double* out, const Execution& execution) const {
  parallel_for(std::ssize(trials), execution, [&](Index i, const StopToken& stop) {
    std::vector<double> errors =
        in_context_errors(key.child(trials[i]), std::ranges::max(sizes), stop);
    const bool average = metric == Metric::kAverage;
    if (average) std::partial_sum(errors.begin(), errors.end(), errors.begin());
    double* row = out + i * std::ssize(sizes);
    for (const Index size : sizes) {
      *row++ = average ? errors[size - 1] / static_cast<double>(size) : errors[size];
    }
  });
}

Footprint TransformerMixtureProcess::sampling_footprint(double samples) const {
  // In doubles, as parameter_count() may overflow for a mixture that is about to be refused.
  const double slots = prior_.slots();
  return usual_footprint(shape_.embedding_count() + tasks() + slots * (1 + shape_.weight_count()),
                         0, token_bytes(samples) + shape_.attention_bytes(samples));
}

double TransformerMixtureProcess::in_context_bytes(double samples) const {
  const Footprint bytes = sampling_footprint(samples);
  return 3 * bytes.data + shape_.corpus_bytes(tasks(), samples) + bytes.teacher;
}

Footprint TransformerMixtureProcess::footprint(double samples) const {
  Footprint bytes = sampling_footprint(samples);
  // Each document's score in each slot, and its next token's law under each posterior draw.
  bytes.inference +=
      in_context_bytes(samples) + 8.0 * tasks() * (prior_.slots() + 512.0 * classes());
  return bytes;
}

}  // namespace infocurves

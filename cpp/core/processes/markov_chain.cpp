#include "core/processes/markov_chain.hpp"

#include <unordered_map>

#include "core/scoring/scorer.hpp"

namespace infocurves {

// One trial's tokens, one at a time.
class MarkovChainProcess::Walk {
 public:
  struct Row {
    std::vector<double> law;
    std::vector<double> counts;  // of the tokens that have followed, each plus alpha
    double total = 0;
  };

  // Writes the uniform tokens to `start`, unless that is null.
  Walk(const MarkovChainProcess& process, Key trial, std::int32_t* start)
      : process_(process), trial_(trial), stream_(token_stream(trial, 0)) {
    for (Index t = 0; t < process.lead(); ++t) {
      const auto token = static_cast<std::int32_t>(stream_.bits() % process.classes());
      context_ = context_ * process.classes() + token;
      if (start != nullptr) start[t] = token;
    }
    arrive();
  }

  [[nodiscard]] const Row& row() const { return *row_; }

  std::int32_t next() {
    const std::int32_t token = draw_category(row_->law, stream_);
    row_->counts[token] += 1;
    row_->total += 1;
    context_ = (context_ * process_.classes() + token) % process_.contexts_;
    arrive();
    return token;
  }

 private:
  void arrive() {
    row_ = &rows_[context_];
    if (!row_->law.empty()) return;
    const Index states = process_.classes();
    *row_ = {std::vector<double>(states), std::vector(states, process_.concentration_ / states),
             process_.concentration_};
    process_.draw_row(trial_, context_, row_->law);
  }

  const MarkovChainProcess& process_;
  Key trial_;
  Stream stream_;
  Index context_ = 0;
  std::unordered_map<Index, Row> rows_;
  Row* row_ = nullptr;
};

MarkovChainProcess::MarkovChainProcess(Index states, double concentration, Index order)
    : SequenceProcess("markov-chain", Likelihood::categorical(states), 0, order),
      concentration_(concentration) {
  for (Index lag = 0; lag < order; ++lag) contexts_ *= states;
}

// Gamma(a) is Gamma(a + 1) U^(1/a). Its logarithm cannot underflow, however small a is.
void MarkovChainProcess::draw_row(Key trial, Index context, std::span<double> law) const {
  Stream stream(trial.child(Purpose::kTeacher).child(context));
  const double shape = concentration_ / classes();
  const GammaTransform gamma(shape + 1);
  for (double& value : law) {
    value = std::log(gamma.value(stream.gamma_root(gamma)));
    value += std::log(stream.uniform()) / shape;
  }
  softmax(law);
}

void MarkovChainProcess::sample(Key trial, Index samples, const SequenceArrays& out,
                                const StopToken& stop) const {
  for (Index context = 0; out.parameters != nullptr && context < contexts_; ++context) {
    stop.check();
    double* row = out.parameters + context * classes();
    draw_row(trial, context, {row, row + classes()});
  }
  Walk walk(*this, trial, out.tokens);
  for (Index t = 0; t < samples; ++t) {
    stop.check();
    if (out.laws != nullptr) std::ranges::copy(walk.row().law, out.laws + t * classes());
    out.tokens[lead() + t] = walk.next();
  }
}

void MarkovChainProcess::optimal_errors(Key trial, std::span<const Index> samples, Metric metric,
                                        double* errors, const StopToken& stop) const {
  Walk walk(*this, trial, nullptr);
  const auto error = [&] {
    return divergence(walk.row().law, walk.row().counts, walk.row().total);
  };
  double sum = 0;
  Index seen = 0;
  for (const Index size : samples) {
    for (; seen < size; ++seen) {
      stop.check();
      if (metric == Metric::kAverage) sum += error();
      walk.next();
    }
    *errors++ = metric == Metric::kAverage ? sum / static_cast<double>(size) : error();
  }
}

}  // namespace infocurves

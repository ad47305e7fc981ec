// Documents that each come from one of many random transformers, which share their embeddings.
#pragma once

#include "core/processes/sequence_process.hpp"
#include "core/processes/transformer/models.hpp"
#include "core/scoring/metric.hpp"

namespace infocurves {

// The in-context learner leaves out unused components that together weigh less than this.
inline constexpr double kNegligibleWeight = 1e-9;

// The parameters are the embeddings, each document's component, and for each of the first slots()
// components its mixture weight and then its transformer's weights.
class TransformerMixtureProcess final : public SequenceProcess {
 public:
  TransformerMixtureProcess(TransformerShape shape, MixturePrior prior)
      : SequenceProcess("transformer-mixture", Likelihood::categorical(shape.vocabulary),
                        prior.documents, 1),
        shape_(shape),
        prior_(prior) {}

  [[nodiscard]] Index parameter_count() const override {
    return shape_.embedding_count() + tasks() + prior_.slots() * (1 + shape_.weight_count());
  }
  [[nodiscard]] Footprint footprint(double samples) const override;
  void sample(Key trial, Index samples, const SequenceArrays& out,
              const StopToken& stop) const override;
  [[nodiscard]] Problem problem(Key trial, Index samples, const StopToken& stop) const override;
  [[nodiscard]] std::optional<SummedTasks> summed_tasks(Key trial, Index samples,
                                                        const StopToken& stop) const override;

  // KL(truth || prediction) after 0, 1, ..., samples tokens, averaged over the documents, for the
  // Bayes learner that knows the components and their weights.
  [[nodiscard]] std::vector<double> in_context_errors(Key trial, Index samples,
                                                      const StopToken& stop) const;
  // That error in one metric. out: (trials, sizes).
  void in_context_curves(Key key, std::span<const Index> trials, std::span<const Index> sizes,
                         Metric metric, double* out, const Execution& execution) const;
  [[nodiscard]] double in_context_bytes(double samples) const;

 private:
  class Teacher;
  class SharedModel;

  [[nodiscard]] Footprint sampling_footprint(double samples) const;

  [[nodiscard]] Corpus corpus(Key trial, Index samples, const StopToken& stop) const;

  TransformerShape shape_;
  MixturePrior prior_;
};

}  // namespace infocurves

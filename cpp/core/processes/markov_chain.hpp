// Tokens whose law depends on the `order` before them, with a Dirichlet row for each context.
#pragma once

#include "core/processes/sequence_process.hpp"
#include "core/scoring/metric.hpp"

namespace infocurves {

// The parameters are (contexts, states). A context's number has its oldest token as the top digit.
class MarkovChainProcess final : public SequenceProcess {
 public:
  MarkovChainProcess(Index states, double concentration, Index order);

  [[nodiscard]] Index parameter_count() const override { return contexts_ * classes(); }
  [[nodiscard]] Footprint footprint(double samples) const override {
    // Only the contexts that occur have a row and counts. A whole table is drawn on request.
    const double visited = std::min<double>(contexts_, samples + 1) * (16.0 * classes() + 128);
    return {0, visited, token_bytes(samples), visited};
  }
  void sample(Key trial, Index samples, const SequenceArrays& out,
              const StopToken& stop) const override;

  // The errors of the optimum, which is add-alpha counting, at sizes that do not decrease.
  void optimal_errors(Key trial, std::span<const Index> samples, Metric metric, double* errors,
                      const StopToken& stop) const;

 private:
  class Walk;

  void draw_row(Key trial, Index context, std::span<double> law) const;

  double concentration_;
  Index contexts_ = 1;
};

}  // namespace infocurves

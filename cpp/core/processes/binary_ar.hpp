// Bits that are each a logistic function of the `order` before them.
#pragma once

#include "core/processes/sequence_process.hpp"

namespace infocurves {

// The parameters are the weights (order, dim), nearest bit first, then the embeddings (2, dim).
class BinaryArProcess final : public SequenceProcess {
 public:
  BinaryArProcess(Index dim, Index order) : SequenceProcess(2, 1, order), dim_(dim) {}

  [[nodiscard]] Index parameter_count() const override { return (lead() + 2) * dim_; }
  void sample(Key trial, Index samples, const SequenceArrays& out,
              const StopToken& stop) const override;
  [[nodiscard]] Problem problem(Key trial, Index samples, const StopToken& stop) const override;

 private:
  Index dim_;
};

}  // namespace infocurves

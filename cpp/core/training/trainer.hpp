// Fitting one network: a range test, and then epochs until it stops improving.
#pragma once

#include <vector>

#include "base/random.hpp"
#include "base/stop_token.hpp"
#include "core/network/batches.hpp"
#include "core/training/rules.hpp"

namespace infocurves {

class Optimizer;

struct Epoch {
  double training_loss;
  double validation_loss;  // NaN if nothing validates
  double learning_rate;
};

struct Student {
  LayerSizes sizes;
  std::vector<float> dense;
  double validation_loss = kInfinity;  // or the training loss, if nothing validates
  std::vector<Epoch> history;
  Index queries = 0;
  double first_rate = 0;
  bool has_worsened = false;  // on its training data, from its initial weights

  [[nodiscard]] bool has_diverged() const { return !std::isfinite(validation_loss); }
};

// Fits one network after another to one data set.
class Trainer {
 public:
  Trainer(Rows data, const Recipe& recipe, const StopToken& stop);

  // It depends on its arguments alone. A rate that is given saves the range test.
  Student fit(Index width, Key key, double found_rate = 0);
  // Compares it with its initial weights: a run may blow up and stay finite.
  void inspect(Student& student, Key key);

 private:
  void run_epochs(Optimizer& optimizer, Stream& order, Student& student);
  double find_rate(Optimizer& optimizer, Stream& order);
  // Of the data that choose among epochs and widths.
  double judged_loss(Optimizer& optimizer);
  template <class BatchLoss>
  double mean_over(Batches& batches, const BatchLoss& loss);

  const Recipe& recipe_;
  const StopToken& stop_;
  Batches validation_;
  Batches training_;
  Index queries_ = 0;
};

LayerSizes student_sizes(Index dim, Index width, Index hidden_layers, Index outputs = 1);

// Uniform in +-1/sqrt(fan-in), in dense form. Each width has a stream of its own. Past three hidden
// layers, the weights between them are widened to keep the signal's size.
std::vector<float> initial_parameters(const LayerSizes& sizes, Key key,
                                      Activation activation = Activation::kRelu);

// Plain Adam steps at one rate, cycling over the data. Updates `dense`; returns the last batch's
// loss. Several outputs make a classifier.
double adam_steps(const LayerSizes& sizes, Activation activation, std::span<float> dense, Rows data,
                  Index batch_size, double rate, Index steps, const StopToken& stop);

}  // namespace infocurves

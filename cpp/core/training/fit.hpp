// Fitting a student: for each width tried, a range test and then Adam until it stops improving.
#pragma once

#include <vector>

#include "base/random.hpp"
#include "base/stop_token.hpp"
#include "core/network/batches.hpp"
#include "core/training/range_test.hpp"
#include "core/training/width_search.hpp"

namespace infocurves {

struct Epoch {
  double training_loss;
  double validation_loss;
  double learning_rate;
};

struct Student {
  LayerSizes sizes;
  std::vector<float> dense;
  double validation_loss = kInfinity;  // stays infinite if the fit diverged
  std::vector<Epoch> history;
  Index queries = 0;
};

struct Attempt {
  Index width;
  double validation_loss;
  Index queries;
};

struct Fit {
  Student best;
  std::vector<Attempt> attempts;

  [[nodiscard]] Index queries() const {
    Index total = 0;
    for (const Attempt& attempt : attempts) total += attempt.queries;
    return total;
  }
};

// A width search that keeps the best student.
class Search : public WidthSearch {
 public:
  explicit Search(const Recipe& recipe)
      : WidthSearch(recipe.members.least_width, recipe.members.most_width) {}

  void record(Student student) {
    WidthSearch::record(student.sizes[1], student.validation_loss);
    fit_.attempts.push_back({student.sizes[1], student.validation_loss, student.queries});
    if (fit_.attempts.size() == 1 || student.validation_loss < fit_.best.validation_loss) {
      fit_.best = std::move(student);
    }
  }
  Fit take_fit() { return std::move(fit_); }

 private:
  Fit fit_;
};

LayerSizes student_sizes(Index dim, Index width, Index hidden_layers, Index outputs = 1);

// Uniform in +-1/sqrt(fan-in), in dense form. Each width has a stream of its own.
std::vector<float> initial_parameters(const LayerSizes& sizes, Key key);

// What one thread needs for the widest fit, with its data.
double fit_bytes(double dim, double samples, const Recipe& recipe);

Fit fit_student(Rows data, const Recipe& recipe, Key key, int threads, const StopToken& stop);

// Plain Adam steps at one rate, cycling over the data. Updates `dense`; returns the last batch's
// loss. Several outputs make a classifier.
double adam_steps(const LayerSizes& sizes, Activation activation, std::span<float> dense, Rows data,
                  Index batch_size, double rate, Index steps, const StopToken& stop);

}  // namespace infocurves

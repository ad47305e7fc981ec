#include "core/training/fit.hpp"

#include <stdexcept>
#include <utility>

#include "core/training/optimizer.hpp"
#include "core/training/width_search.hpp"

namespace infocurves {
namespace {

// Fits one width after another to one data set.
class Trainer {
 public:
  Trainer(Rows data, const FitSettings& settings, const StopToken& stop)
      : settings_(settings),
        stop_(stop),
        training_(data.slice(0, data.count - validation_count(data.count)), settings.batch_size),
        validation_(data.slice(training_.rows().count, validation_count(data.count)), kChunk) {}

  Student fit(Index width, Key key) {
    Student student;
    student.sizes = student_sizes(training_.rows().dim, width, settings_.hidden_layers);
    student.dense = initial_parameters(student.sizes, key);
    Optimizer optimizer(student.sizes, training_.batch_size());
    double rate = settings_.learning_rate;
    if (rate == 0) {
      optimizer.restart(student.dense);
      rate = find_rate(optimizer);
    }
    optimizer.restart(student.dense);

    AlignedVector<float> best = optimizer.network().parameters();
    EpochRules rules(rate, settings_.patience, settings_.max_epochs);
    while (!rules.done()) {
      const double training_loss = mean_over(
          training_, [&](const Batch& batch) { return optimizer.step(batch, rules.rate()); });
      const double validation_loss = mean_over(
          validation_, [&](const Batch& batch) { return optimizer.squared_error(batch); });
      student.history.push_back({training_loss, validation_loss, rules.rate()});
      if (rules.record(validation_loss)) best = optimizer.network().parameters();
    }
    student.validation_loss = rules.best_loss();
    optimizer.network().to_dense(best, std::span(student.dense));
    return student;
  }

  Index take_queries() { return std::exchange(queries_, 0); }

 private:
  template <class SquaredError>
  double mean_over(Batches& batches, const SquaredError& squared_error) {
    double total = 0;
    for (Index index = 0; index < batches.count(); ++index) {
      stop_.check();
      total += squared_error(batches[index]);
    }
    queries_ += batches.rows().count;
    return total / static_cast<double>(batches.rows().count);
  }

  double find_rate(Optimizer& optimizer) {
    RangeTest test(settings_.short_range_test ? kShortRange : kPaperRange);
    for (Index index = 0; !test.done(); index = index + 1 == training_.count() ? 0 : index + 1) {
      stop_.check();
      const Batch batch = training_[index];
      test.record(optimizer.step(batch, test.rate()) / static_cast<double>(batch.samples));
      queries_ += batch.samples;
    }
    return test.suggestion();
  }

  const FitSettings& settings_;
  const StopToken& stop_;
  Batches training_;
  Batches validation_;
  Index queries_ = 0;
};

}  // namespace

LayerSizes student_sizes(Index dim, Index width, Index hidden_layers) {
  LayerSizes sizes(hidden_layers + 2, width);
  sizes.front() = dim;
  sizes.back() = 1;
  return sizes;
}

std::vector<float> initial_parameters(const LayerSizes& sizes, Key key) {
  std::vector<float> dense;
  dense.reserve(dense_count(sizes));
  Stream stream(key.child(sizes[1]));
  for (std::size_t layer = 1; layer < sizes.size(); ++layer) {
    const double bound = 1 / std::sqrt(sizes[layer - 1]);
    for (Index i = 0; i < sizes[layer] * (sizes[layer - 1] + 1); ++i) {
      dense.push_back(static_cast<float>(bound * (2 * stream.uniform() - 1)));
    }
  }
  return dense;
}

Fit fit_student(Rows data, const FitSettings& settings, Key key, const StopToken& stop) {
  if (data.count < 2) throw std::invalid_argument("a fit needs at least 2 samples");
  Trainer trainer(data, settings, stop);
  WidthSearch search(settings.least_width, settings.most_width);
  Fit fit;
  while (const auto width = search.next()) {
    Student student = trainer.fit(*width, key);
    search.record(*width, student.validation_loss);
    fit.attempts.push_back({*width, student.validation_loss, trainer.take_queries()});
    if (fit.attempts.size() == 1 || student.validation_loss < fit.best.validation_loss) {
      fit.best = std::move(student);
    }
  }
  return fit;
}

double adam_steps(const LayerSizes& sizes, std::span<float> dense, Rows data, Index batch_size,
                  double rate, Index steps, const StopToken& stop) {
  Batches batches(data, batch_size);
  Optimizer optimizer(sizes, batches.batch_size());
  optimizer.restart(dense);
  double loss = 0;
  for (Index index = 0; steps > 0; --steps, index = index + 1 == batches.count() ? 0 : index + 1) {
    stop.check();
    const Batch batch = batches[index];
    loss = optimizer.step(batch, rate) / static_cast<double>(batch.samples);
  }
  optimizer.network().to_dense(optimizer.network().parameters(), dense);
  return loss;
}

}  // namespace infocurves

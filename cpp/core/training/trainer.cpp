#include "core/training/trainer.hpp"

#include <numeric>
#include <utility>

#include "core/training/optimizer.hpp"
#include "core/training/range_test.hpp"

namespace infocurves {
namespace {

constexpr int kMostRetries = 4;   // of a rate from the range test, each at a quarter of the last
constexpr double kRunaway = 1e3;  // times the first loss, plus 1
constexpr double kLeastRise = 0.1;

Form form_of(const LayerSizes& sizes, Activation activation) {
  return {activation, sizes.back() > 1 ? Loss::kSoftmax : Loss::kSquared};
}

Rows validating(Rows data, const Recipe& recipe) {
  const Index count = recipe.stopping.validation_count(data.count);
  return data.slice(data.count - count, count);
}

}  // namespace

Trainer::Trainer(Rows data, const Recipe& recipe, const StopToken& stop)
    : recipe_(recipe),
      stop_(stop),
      validation_(validating(data, recipe), kChunk),
      training_(data.slice(0, data.count - validation_.rows().count), recipe.update.batch_size) {}

template <class BatchLoss>
double Trainer::mean_over(Batches& batches, const BatchLoss& loss) {
  double total = 0;
  for (Index index = 0; index < batches.count(); ++index) total += loss(batches[index]);
  queries_ += batches.rows().count;
  return total / static_cast<double>(batches.rows().count);
}

double Trainer::judged_loss(Optimizer& optimizer) {
  return mean_over(validation_.count() > 0 ? validation_ : training_,
                   [&](const Batch& batch) { return optimizer.loss(batch); });
}

Student Trainer::fit(Index width, Key key, double found_rate) {
  const Recipe::Members& members = recipe_.members;
  Student student;
  student.sizes = student_sizes(training_.rows().dim, width, members.hidden_layers,
                                std::max<Index>(1, members.classes));
  const std::vector<float> first = initial_parameters(student.sizes, key, members.activation);
  Optimizer optimizer(student.sizes, form_of(student.sizes, members.activation), recipe_.update,
                      training_.batch_size(), stop_);
  Stream order(key.child(width).child(Purpose::kInputs));
  if (recipe_.update.shuffle) training_.shuffle(order, true);
  student.first_rate = found_rate > 0 ? found_rate : recipe_.schedule.learning_rate;
  if (student.first_rate == 0) {
    optimizer.restart(first);
    student.first_rate = find_rate(optimizer, order);
  }
  for (int retries = recipe_.schedule.learning_rate == 0 ? kMostRetries : 0;; --retries) {
    optimizer.restart(first);
    run_epochs(optimizer, order, student);
    // Adam's own rate seldom worsens a fit, and looking would slow the paper's protocol.
    if (recipe_.schedule.learning_rate > 0 || recipe_.update.momentum ||
        student.validation_loss > kRunaway)
      inspect(student, key);
    const bool has_failed =
        student.has_diverged() || (recipe_.update.momentum && student.has_worsened);
    if (!has_failed || retries == 0) break;
    student.first_rate /= 4;
  }
  student.queries = std::exchange(queries_, 0);
  return student;
}

void Trainer::inspect(Student& student, Key key) {
  if (student.has_diverged()) return;
  const Index counted = queries_;
  const Activation activation = recipe_.members.activation;
  Optimizer optimizer(student.sizes, form_of(student.sizes, activation), recipe_.update,
                      training_.batch_size(), stop_);
  const auto loss = [&](const Batch& batch) { return optimizer.loss(batch); };
  optimizer.restart(student.dense);
  const double trained = mean_over(training_, loss);
  optimizer.restart(initial_parameters(student.sizes, key, activation));
  // The first loss on a few points may be near 0 by chance.
  const Rows& rows = training_.rows();
  const double slack =
      recipe_.members.classes > 0
          ? 0
          : std::inner_product(rows.y, rows.y + rows.count, rows.y, 0.0) / rows.count + kLeastRise;
  student.has_worsened = trained > 2 * mean_over(training_, loss) + slack;
  if (student.validation_loss > kRunaway &&
      student.validation_loss > kRunaway * (1 + judged_loss(optimizer)))
    student.validation_loss = kInfinity;
  queries_ = counted;
}

void Trainer::run_epochs(Optimizer& optimizer, Stream& order, Student& student) {
  const bool validates = validation_.count() > 0;
  AlignedVector<float>& parameters = optimizer.network().parameters();
  AlignedVector<float> best = parameters;
  EpochRules rules(student.first_rate, recipe_.schedule.shape, recipe_.stopping);
  student.history.clear();
  while (!rules.done()) {
    if (recipe_.update.shuffle) training_.shuffle(order, false);
    const double training_loss = mean_over(
        training_, [&](const Batch& batch) { return optimizer.step(batch, rules.rate()); });
    const double validation_loss = validates ? judged_loss(optimizer) : std::nan("");
    student.history.push_back({training_loss, validation_loss, rules.rate()});
    if (rules.record(validates ? validation_loss : training_loss) && validates) best = parameters;
  }
  student.validation_loss = validates ? rules.best_loss() : judged_loss(optimizer);
  if (student.has_diverged()) student.validation_loss = kInfinity;
  student.dense.resize(dense_count(student.sizes));
  optimizer.network().to_dense(validates ? best : parameters, std::span(student.dense));
}

double Trainer::find_rate(Optimizer& optimizer, Stream& order) {
  RangeTest test(recipe_.schedule.short_range_test ? kShortRange : kPaperRange);
  for (Index index = 0; !test.done(); ++index) {
    if (index == training_.count()) {
      index = 0;
      if (recipe_.update.shuffle) training_.shuffle(order, false);
    }
    const Batch batch = training_[index];
    test.record(optimizer.step(batch, test.rate()) / static_cast<double>(batch.samples));
    queries_ += batch.samples;
  }
  // SGD's loss falls only near the largest stable rate, which the other readings are far below.
  return recipe_.update.momentum ? test.rate_of_lowest_loss() / 8 : test.suggestion();
}

LayerSizes student_sizes(Index dim, Index width, Index hidden_layers, Index outputs) {
  LayerSizes sizes(hidden_layers + 2, width);
  sizes.front() = dim;
  sizes.back() = outputs;
  return sizes;
}

std::vector<float> initial_parameters(const LayerSizes& sizes, Key key, Activation activation) {
  const bool is_deep = sizes.size() > 5;
  const double gain = std::sqrt(activation == Activation::kRelu ? 6 : 3);
  std::vector<float> dense;
  dense.reserve(dense_count(sizes));
  Stream stream(key.child(sizes[1]));
  for (std::size_t layer = 1; layer < sizes.size(); ++layer) {
    const Index inputs = sizes[layer - 1];
    const double bound = 1 / std::sqrt(inputs);
    const bool is_widened = is_deep && layer > 1 && layer + 1 < sizes.size();
    for (Index unit = 0; unit < sizes[layer]; ++unit) {
      for (Index k = 0; k <= inputs; ++k) {
        const double reach = is_widened && k < inputs ? gain * bound : bound;
        dense.push_back(static_cast<float>(reach * (2 * stream.uniform() - 1)));
      }
    }
  }
  return dense;
}

double adam_steps(const LayerSizes& sizes, Activation activation, std::span<float> dense, Rows data,
                  Index batch_size, double rate, Index steps, const StopToken& stop) {
  Batches batches(data, batch_size);
  Optimizer optimizer(sizes, form_of(sizes, activation), {}, batches.batch_size(), stop);
  optimizer.restart(dense);
  double loss = 0;
  for (Index index = 0; steps > 0; --steps, index = index + 1 == batches.count() ? 0 : index + 1) {
    const Batch batch = batches[index];
    loss = optimizer.step(batch, rate) / static_cast<double>(batch.samples);
  }
  optimizer.network().to_dense(optimizer.network().parameters(), dense);
  return loss;
}

}  // namespace infocurves

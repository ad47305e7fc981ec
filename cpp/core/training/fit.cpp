#include "core/training/fit.hpp"

#include <map>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "base/parallel.hpp"
#include "core/training/optimizer.hpp"

namespace infocurves {
namespace {

Form form_of(const LayerSizes& sizes, Activation activation) {
  return {activation, sizes.back() > 1 ? Loss::kSoftmax : Loss::kSquared};
}

// Fits one width after another to one data set.
class Trainer {
 public:
  Trainer(Rows data, const Recipe& recipe, const StopToken& stop)
      : recipe_(recipe),
        stop_(stop),
        training_(data.slice(0, data.count - validation_count(data.count)),
                  recipe.update.batch_size),
        validation_(data.slice(training_.rows().count, validation_count(data.count)), kChunk) {}

  Student fit(Index width, Key key) {
    Student student;
    student.sizes = student_sizes(training_.rows().dim, width, recipe_.members.hidden_layers,
                                  std::max<Index>(1, recipe_.members.classes));
    student.dense = initial_parameters(student.sizes, key);
    Optimizer optimizer(student.sizes, form_of(student.sizes, recipe_.members.activation),
                        training_.batch_size(), stop_);
    double rate = recipe_.schedule.learning_rate;
    if (rate == 0) {
      optimizer.restart(student.dense);
      rate = find_rate(optimizer);
    }
    optimizer.restart(student.dense);

    AlignedVector<float> best = optimizer.network().parameters();
    EpochRules rules(rate, recipe_.stopping);
    while (!rules.done()) {
      const double training_loss = mean_over(
          training_, [&](const Batch& batch) { return optimizer.step(batch, rules.rate()); });
      const double validation_loss =
          mean_over(validation_, [&](const Batch& batch) { return optimizer.loss(batch); });
      student.history.push_back({training_loss, validation_loss, rules.rate()});
      if (rules.record(validation_loss)) best = optimizer.network().parameters();
    }
    student.validation_loss = rules.best_loss();
    optimizer.network().to_dense(best, std::span(student.dense));
    student.queries = std::exchange(queries_, 0);
    return student;
  }

 private:
  template <class BatchLoss>
  double mean_over(Batches& batches, const BatchLoss& loss) {
    double total = 0;
    for (Index index = 0; index < batches.count(); ++index) {
      total += loss(batches[index]);
    }
    queries_ += batches.rows().count;
    return total / static_cast<double>(batches.rows().count);
  }

  double find_rate(Optimizer& optimizer) {
    RangeTest test(recipe_.schedule.short_range_test ? kShortRange : kPaperRange);
    for (Index index = 0; !test.done(); index = index + 1 == training_.count() ? 0 : index + 1) {
      const Batch batch = training_[index];
      test.record(optimizer.step(batch, test.rate()) / static_cast<double>(batch.samples));
      queries_ += batch.samples;
    }
    return test.suggestion();
  }

  const Recipe& recipe_;
  const StopToken& stop_;
  Batches training_;
  Batches validation_;
  Index queries_ = 0;
};

// Beyond this, nearly every extra thread would fit a width that is never asked for.
constexpr int kMostSearchThreads = 8;

// Spare threads fit the widths that the search may ask for next. A fit depends on its width alone,
// and only those asked for are recorded, so the result is that of one thread.
void search_ahead(Search& search, Rows data, const Recipe& recipe, Key key, int threads,
                  const StopToken& stop) {
  struct Done : std::exception {};
  std::mutex mutex;
  std::map<Index, std::optional<Student>> started;
  const auto claim = [&]() -> std::optional<Index> {
    const std::scoped_lock lock(mutex);
    auto needed = search.next();
    for (; needed && started.contains(*needed); needed = search.next()) {
      std::optional<Student>& student = started[*needed];
      if (!student) break;
      search.record(std::move(*student));
    }
    if (!needed) throw Done{};
    for (const Index width : search.upcoming(started.size() + 1)) {
      if (started.try_emplace(width).second) return width;
    }
    return std::nullopt;
  };
  try {
    parallel_for(threads, {threads, [&](Index) { stop.check(); }},
                 [&](Index, const StopToken& own) {
                   Trainer trainer(data, recipe, own);
                   while (const auto width = claim()) {
                     Student student = trainer.fit(*width, key);
                     const std::scoped_lock lock(mutex);
                     started[*width] = std::move(student);
                   }
                 });
  } catch (const Done&) {
    return;
  }
}

}  // namespace

LayerSizes student_sizes(Index dim, Index width, Index hidden_layers, Index outputs) {
  LayerSizes sizes(hidden_layers + 2, width);
  sizes.front() = dim;
  sizes.back() = outputs;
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

// The data, six copies of the parameters, and one batch's inputs and activations.
double fit_bytes(double dim, double samples, const Recipe& recipe) {
  const auto layers = static_cast<double>(recipe.members.hidden_layers);
  const auto width = static_cast<double>(recipe.members.most_width + kPanel);
  const double batch =
      std::max<double>(kChunk, std::min<double>(recipe.update.batch_size, samples));
  const double parameters = width * (dim + 2 + recipe.members.classes + (layers - 1) * (width + 1));
  const bool is_shallow =
      layers == 1 && recipe.members.classes == 0 && recipe.members.activation == Activation::kRelu;
  const double activations =
      is_shallow ? width / kPanel : 2 * width * (layers + 1) + recipe.members.classes;
  return 4 * ((samples + batch) * (dim + 1) + 6 * parameters + batch * activations);
}

Fit fit_student(Rows data, const Recipe& recipe, Key key, int threads, const StopToken& stop) {
  if (data.count < 2) throw std::invalid_argument("a fit needs at least 2 samples");
  Search search(recipe);
  if (threads > 1 && recipe.members.least_width < recipe.members.most_width) {
    search_ahead(search, data, recipe, key, std::min(threads, kMostSearchThreads), stop);
  } else {
    Trainer trainer(data, recipe, stop);
    while (const auto width = search.next()) search.record(trainer.fit(*width, key));
  }
  return search.take_fit();
}

double adam_steps(const LayerSizes& sizes, Activation activation, std::span<float> dense, Rows data,
                  Index batch_size, double rate, Index steps, const StopToken& stop) {
  Batches batches(data, batch_size);
  Optimizer optimizer(sizes, form_of(sizes, activation), batches.batch_size(), stop);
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

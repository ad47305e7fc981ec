#include "core/training/fit.hpp"

#include <map>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "base/parallel.hpp"

namespace infocurves {
namespace {

// Beyond this, nearly every extra thread would fit a width that is never asked for.
constexpr int kMostSearchThreads = 8;
constexpr int kMostRedraws = 3;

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

// They have the first one's width and rate, and streams of their own.
void add_members(Fit& fit, Rows data, const Recipe& recipe, Key key, int threads,
                 const StopToken& stop) {
  fit.others.resize(recipe.members.ensemble - 1);
  const auto train = [&](Trainer& trainer, Index member) {
    // No width is 0, so this is no other fit's stream.
    const Key own = key.child(0).child(member);
    Student& kept = fit.others[member];
    kept = trainer.fit(fit.best.sizes[1], own, fit.best.first_rate);
    // A narrow width may have won the search by a lucky start, which most members would not have.
    const int redraws = fit.attempts.size() > 1 ? kMostRedraws : 0;
    for (int draw = 0; draw < redraws && kept.validation_loss > 2 * fit.best.validation_loss;
         ++draw) {
      Student other = trainer.fit(fit.best.sizes[1], own.child(0).child(draw), fit.best.first_rate);
      other.queries = kept.queries += other.queries;
      if (other.validation_loss < kept.validation_loss) kept = std::move(other);
    }
  };
  if (threads > 1) {
    return parallel_for(std::ssize(fit.others), {threads, [&](Index) { stop.check(); }},
                        [&](Index member, const StopToken& own) {
                          Trainer trainer(data, recipe, own);
                          train(trainer, member);
                        });
  }
  Trainer trainer(data, recipe, stop);
  for (Index member = 0; member < std::ssize(fit.others); ++member) train(trainer, member);
}

}  // namespace

// The data, copies of the parameters, and one batch's inputs and activations.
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
  const double copies = 5.0 + recipe.members.ensemble;
  return 4 * ((samples + batch) * (dim + 1) + (recipe.update.shuffle ? 2 * samples : 0) +
              copies * parameters + batch * activations);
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
  Fit fit = search.take_fit();
  if (recipe.members.ensemble > 1 && !fit.has_diverged())
    add_members(fit, data, recipe, key, threads, stop);
  return fit;
}

}  // namespace infocurves

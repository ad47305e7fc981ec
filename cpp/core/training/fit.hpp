// A whole fit: the search for a width, and the rest of an ensemble.
#pragma once

#include <vector>

#include "core/training/trainer.hpp"
#include "core/training/width_search.hpp"

namespace infocurves {

struct Attempt {
  Index width;
  double validation_loss;
  Index queries;
};

struct Fit {
  Student best;
  std::vector<Attempt> attempts;
  std::vector<Student> others{};  // the ensemble's other members

  [[nodiscard]] Index queries() const {
    Index total = 0;
    for (const Attempt& attempt : attempts) total += attempt.queries;
    for (const Student& member : others) total += member.queries;
    return total;
  }
  [[nodiscard]] bool has_diverged() const {
    return best.has_diverged() || std::ranges::any_of(others, &Student::has_diverged);
  }
  [[nodiscard]] bool has_worsened() const {
    return best.has_worsened || std::ranges::any_of(others, &Student::has_worsened);
  }
};

// A width search that keeps the best student.
class Search : public WidthSearch {
 public:
  explicit Search(const Recipe& recipe)
      : WidthSearch(recipe.members.least_width, recipe.members.most_width,
                    recipe.stopping.quick ? 0.6 : 0.25) {}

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

// What one thread needs for the widest fit, with its data.
double fit_bytes(double dim, double samples, const Recipe& recipe);

Fit fit_student(Rows data, const Recipe& recipe, Key key, int threads, const StopToken& stop);

}  // namespace infocurves

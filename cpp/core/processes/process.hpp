// A prior over teachers, with the law of their data. It poses the problems that samplers solve.
#pragma once

#include <optional>
#include <variant>

#include "core/model/model.hpp"
#include "core/network/rows.hpp"
#include "core/processes/description.hpp"
#include "core/scoring/metric.hpp"

namespace infocurves {

// Estimates whose expectations lie below and above a quantity.
struct Bracket {
  double lower;
  double upper;
};

// Meta-learning where the tasks' own parameters can be summed over.
struct SummedTasks {
  double information;  // an unbiased draw of I(data; those parameters | the shared ones), in nats
  // Of the shared parameters. Its likelihood has the whole problem's constant, and no gradient.
  Problem shared;
};

// Smaller problems that stand in for one trial's, with its data.
struct Reduction {
  // Its truth is a function of the teacher. Its prior differs a little from that function's law.
  Problem hinted;
  double log_prior_excess;  // of that law, at the truth
  // Its prior knows nothing of the teacher, and its `truth` is only a latent near it.
  Problem unhinted;
  double log_likelihood;  // of the teacher itself
};

// A trial whose labels are the teacher's means, or its laws of the class.
struct Noiseless {
  Problem problem;  // its prior may be any, and its `truth` only a latent near the teacher
  std::vector<double> predictions;  // the teacher's, in the form of Problem::predict
};

// Bytes, as doubles so that no size can overflow them.
struct Footprint {
  double parameters;  // of one teacher
  double teacher;     // for one thread to draw and evaluate a teacher
  double data;        // one teacher's samples
  double inference;   // one trial of the optimum
};

struct TrialSize {
  Index trial;
  Index samples;
};

// Trials that each have sizes of their own, which do not decrease. Results lie like `samples`.
struct TrialSizes {
  std::span<const Index> trials;
  std::span<const Index> starts;  // of each trial's sizes, and then their end
  std::span<const Index> samples;

  [[nodiscard]] std::span<const Index> of(Index i) const {
    return samples.subspan(starts[i], starts[i + 1] - starts[i]);
  }
};

struct TrialKeys {
  Key teacher;  // and its data
  Key chains;
};

// A user's data: in float32 for the kernels, and in float64 for a process that calls back.
using GivenRows = std::variant<Rows, RowsOf<double>>;

class Process {
 public:
  explicit Process(const Description& description) : description_(description) {}
  virtual ~Process() = default;

  [[nodiscard]] const Description& description() const { return description_; }
  [[nodiscard]] const Likelihood& likelihood() const { return description_.likelihood; }
  [[nodiscard]] virtual Footprint footprint(double samples) const = 0;
  [[nodiscard]] virtual Index parameter_count() const = 0;

  // Whether it runs a user's functions, which only the calling thread may do.
  [[nodiscard]] virtual bool calls_back() const { return false; }
  [[nodiscard]] virtual TrialKeys keys(Key key, TrialSize fit) const {
    const Key trial = key.child(fit.trial);
    return {trial, trial.child(Purpose::kAnnealing).child(fit.samples)};
  }

  // With fewer samples, a trial keeps the first of them.
  [[nodiscard]] virtual Problem problem(Key /*trial*/, Index /*samples*/,
                                        const StopToken& /*stop*/) const {
    throw Unsupported("a sampler", description_.family);
  }
  [[nodiscard]] virtual Noiseless noiseless(Key /*trial*/, Index /*samples*/,
                                            const StopToken& /*stop*/) const {
    throw Unsupported("a drawn proxy", description_.family);
  }
  // These have a model, and no truth.
  [[nodiscard]] virtual ProblemSource given(GivenRows /*data*/, const StopToken& /*stop*/) const {
    throw Unsupported("a fit to rows", description_.family);
  }
  // Whether its models offer a mass, and the annealer would be loose. From the sizes alone.
  [[nodiscard]] virtual bool needs_curvature(Index /*samples*/, Metric /*metric*/) const {
    return false;
  }

  // For the curvature samplers, where most of a teacher hardly matters.
  [[nodiscard]] virtual std::optional<Reduction> reduced(Key /*trial*/, Index /*samples*/,
                                                         Metric /*metric*/,
                                                         const StopToken& /*stop*/) const {
    return std::nullopt;
  }

  // For meta-learning, a process offers one of these two. The first is the problem of the tasks'
  // own latents, with the shared ones held at the truth.
  [[nodiscard]] virtual ProblemSource tasks_alone(Key /*trial*/, Index /*samples*/,
                                                  const StopToken& /*stop*/) const {
    return nullptr;
  }
  [[nodiscard]] virtual std::optional<SummedTasks> summed_tasks(Key /*trial*/, Index /*samples*/,
                                                                const StopToken& /*stop*/) const {
    return std::nullopt;
  }

 protected:
  // Inference holds the data twice, and a few hundred posterior draws.
  static Footprint usual_footprint(double parameters, double scratch, double data) {
    const double teacher = 32 * parameters + scratch;
    return {8 * parameters, teacher, data, 2 * data + 160 * teacher};
  }

 private:
  Description description_;
};

}  // namespace infocurves

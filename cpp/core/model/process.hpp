// A process, and what inference needs to know about one of its data sets.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/random.hpp"
#include "base/stop_token.hpp"
#include "core/model/description.hpp"

namespace infocurves {

using Latent = std::vector<double>;

// A prior over a latent vector, and the likelihood of the data. It may own scratch space.
//
// The first continuous_count() latents are standard normal, times exp(log_prior_ratio). Any after
// them are discrete values, stored as doubles, which only gibbs() moves.
class Model {
 public:
  virtual ~Model() = default;

  [[nodiscard]] virtual Index continuous_count() const = 0;
  virtual Latent draw_prior(Stream& stream) const {
    Latent latent(continuous_count());
    for (double& value : latent) value = stream.normal();
    return latent;
  }
  // Up to a constant. Adds its gradient to `gradient`.
  virtual double log_prior_ratio(const Latent& /*latent*/, double* /*gradient*/) const { return 0; }

  // Up to a constant. Unless `gradient` is null, overwrites its continuous_count() entries.
  virtual double log_likelihood(const Latent& latent, double* gradient, const StopToken& stop) = 0;
  // Without one, the annealer uses elliptical slice moves, and log_prior_ratio must be 0.
  [[nodiscard]] virtual bool has_gradient() const { return true; }
  // Whether a latent keeps its role in every chain, so that a pilot can learn its scale.
  [[nodiscard]] virtual bool has_fixed_scales() const { return true; }
  // Roughly the nanoseconds of one gradient, from the sizes alone. It sets the default effort.
  [[nodiscard]] virtual double cost() const = 0;

  // A move of the discrete latents that is reversible for prior * likelihood^beta, such as Gibbs
  // updates in a random order. Returns whether anything may have changed.
  virtual bool gibbs(Latent& /*latent*/, double /*beta*/, Stream& /*stream*/,
                     const StopToken& /*stop*/) {
    return false;
  }
};

// One trial at one sample size.
struct Problem {
  std::unique_ptr<Model> model;
  Latent truth{};  // what generated the data
  // What a latent says about the next observation at each test point: a mean for a Gaussian, and
  // otherwise (points, classes) probabilities. It may use the model.
  std::function<std::vector<double>(const Latent&, const StopToken&)> predict{};
  Likelihood likelihood{};
};

// Each thread needs its own copy of a problem, for the model's scratch space.
using ProblemSource = std::function<Problem()>;

// Estimates whose expectations lie below and above a quantity.
struct Bracket {
  double lower;
  double upper;
};

// Bytes, as doubles so that no size can overflow them.
struct Footprint {
  double parameters;  // of one teacher
  double teacher;     // for one thread to draw and evaluate a teacher
  double data;        // one teacher's samples
  double inference;   // one trial of the optimum
};

class Process {
 public:
  explicit Process(const Description& description) : description_(description) {}
  virtual ~Process() = default;

  [[nodiscard]] const Description& description() const { return description_; }
  [[nodiscard]] const Likelihood& likelihood() const { return description_.likelihood; }
  [[nodiscard]] virtual Footprint footprint(double samples) const = 0;
  [[nodiscard]] virtual Index parameter_count() const = 0;
  [[nodiscard]] virtual Problem problem(Key trial, Index samples, const StopToken& stop) const = 0;

  // For meta-learning: I(data; the tasks' own parameters | the shared ones), in nats. `anneal`
  // brackets the information of a problem, such as one with the shared latents held at the truth.
  [[nodiscard]] virtual std::optional<Bracket> task_information(
      Key /*trial*/, Index /*samples*/,
      const std::function<Bracket(const ProblemSource&)>& /*anneal*/,
      const StopToken& /*stop*/) const {
    return std::nullopt;
  }

 protected:
  void set_input_law(InputLaw law) { description_.inputs = law; }

  // Inference holds the data twice, and a few hundred posterior draws.
  static Footprint usual_footprint(double parameters, double scratch, double data) {
    const double teacher = 32 * parameters + scratch;
    return {8 * parameters, teacher, data, 2 * data + 160 * teacher};
  }

 private:
  Description description_;
};

}  // namespace infocurves

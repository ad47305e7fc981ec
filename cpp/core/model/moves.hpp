// The moves of every sampler. Each takes a state and a mass, and gives the new state's diagnostics.
#pragma once

#include "core/model/model.hpp"

namespace infocurves {

struct State {
  Latent latent;
  double log_likelihood = 0;
  double log_prior = 0;
  std::vector<double> likelihood_gradient{};
  std::vector<double> prior_gradient{};
};

struct Diagnostics {
  double moves = 0;
  double accepted = 0;   // the sum of their chances of acceptance
  double gradients = 0;  // passes over all of the data

  [[nodiscard]] double acceptance() const { return moves > 0 ? accepted / moves : 1; }
  Diagnostics& operator+=(const Diagnostics& more) {
    moves += more.moves;
    accepted += more.accepted;
    gradients += more.gradients;
    return *this;
  }
};

// prior * likelihood^beta, times N(anchor; latent, 1 / tie) if there is an anchor.
struct Target {
  double beta;
  std::span<const double> anchor{};
  double tie = 0;
};

struct Trajectory {
  double step;
  Index leapfrogs;
};

// One model's moves, with their random stream and scratch space.
class Mover {
 public:
  Mover(Model& model, Key key, const StopToken& stop);

  [[nodiscard]] Model& model() const { return model_; }
  [[nodiscard]] const StopToken& stop() const { return stop_; }
  Stream& stream() { return stream_; }

  // Fills in the state from its latent.
  void evaluate(State& state);
  void draw_normals(std::span<double> out);

  // These two leave the target invariant, and are reversible if the mass does not depend on what
  // they move. A trajectory that runs away is rejected.
  Diagnostics hamiltonian(State& state, Mass& mass, const Target& target, Trajectory trajectory);
  Diagnostics elliptical_slice(State& state, double beta);

  // One step of Langevin dynamics with momentum. It has no Metropolis test and clips its forces, so
  // it is only for learners. `keep` is the share of the speed that survives the friction.
  Diagnostics langevin(State& state, Mass& mass, double beta, double step, double keep);
  void redraw_speed() { draw_normals(speed_); }

 private:
  void load_force(const State& state, Mass& mass, const Target& target);
  [[nodiscard]] double energy(const State& state, const Target& target) const;

  Model& model_;
  Stream stream_;
  const StopToken& stop_;
  Index count_;
  State proposal_;
  std::vector<double> speed_;
  std::vector<double> work_;
  std::vector<double> noise_;
  std::vector<float> normals_;
};

}  // namespace infocurves

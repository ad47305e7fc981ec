// The moves of every sampler. Each takes a state and a mass, and gives the new state's diagnostics.
#pragma once

#include "core/model/guide.hpp"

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
  double accepted = 0;    // the sum of their chances of acceptance
  double gradients = 0;   // passes over all of the data
  double log_weight = 0;  // of the changes of level within the moves

  [[nodiscard]] double acceptance() const { return moves > 0 ? accepted / moves : 1; }
  Diagnostics& operator+=(const Diagnostics& more) {
    moves += more.moves;
    accepted += more.accepted;
    gradients += more.gradients;
    log_weight += more.log_weight;
    return *this;
  }
};

// A place on an annealing path: prior * likelihood^beta, times a guide's factor.
struct Level {
  double beta;
  double pull = 0;
};

// A level, times N(anchor; latent, 1 / tie) if there is an anchor.
struct Target {
  Level level;
  const Guide* guide = nullptr;  // where there is a pull
  std::span<const double> anchor{};
  double tie = 0;

  // ln of the level's density at a state, and its slope along one latent.
  [[nodiscard]] double log_density(const State& state) const {
    return state.log_prior + level.beta * state.log_likelihood -
           (level.pull > 0 ? level.pull * guide->stretch(state.latent) / 2 : 0);
  }
  [[nodiscard]] double force(const State& state, Index i) const {
    return state.prior_gradient[i] + level.beta * state.likelihood_gradient[i] -
           (level.pull > 0 ? level.pull * guide->offset(state.latent, i) : 0);
  }
  // Moves it to another level, and returns the state's log-weight for that.
  double shift(Level to, const State& state);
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

  // A trajectory along which the target moves to another level. Each step is tested alone, so each
  // leaves its own level invariant. It is not reversible.
  Diagnostics glide(State& state, Mass& mass, Target target, Level until, Trajectory trajectory);

  // One step of Langevin dynamics with momentum. It has no Metropolis test and clips its forces, so
  // it is only for learners. `keep` is the share of the speed that survives the friction.
  Diagnostics langevin(State& state, Mass& mass, double beta, double step, double keep);
  void redraw_speed() { draw_normals(speed_); }

 private:
  void load_force(const State& state, Mass& mass, const Target& target);
  void kick(double time);  // by the loaded force
  // Moves the proposal along the speed, and evaluates it. False if it has run away.
  bool drift(Mass& mass, double time, double log_prior);
  [[nodiscard]] double energy(const State& state, const Target& target) const;

  Model& model_;
  Stream stream_;
  const StopToken& stop_;
  Index count_;
  State proposal_;
  std::vector<double> speed_;
  std::vector<double> force_;
  std::vector<double> work_;
  std::vector<double> noise_;
  std::vector<float> normals_;
};

}  // namespace infocurves

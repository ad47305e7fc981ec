// Markov chains that leave prior * likelihood^beta exactly invariant. Every round is reversible.
#pragma once

#include "core/model/moves.hpp"

namespace infocurves {

struct Stage {
  double beta;
  Trajectory trajectory;
  std::span<const double> mass_root{};  // diagonal, for a plain chain
};

// Hamiltonian moves, or slices where there is no gradient, and the model's own Gibbs updates.
class Chain {
 public:
  Chain(Model& model, Key key, const StopToken& stop) : mover_(model, key, stop) {}
  virtual ~Chain() = default;

  void start(Latent latent);
  void start_from_prior() { start(mover_.model().draw_prior(mover_.stream())); }
  // Returns the chance with which its main move was accepted.
  double round(const Stage& stage);

  [[nodiscard]] const State& state() const { return state_; }
  [[nodiscard]] const Diagnostics& diagnostics() const { return diagnostics_; }

 protected:
  virtual Diagnostics main_move(const Stage& stage);
  virtual void side_move(const Stage& stage);
  void evaluate(State& state);

  Mover mover_;
  State state_;

 private:
  Diagnostics diagnostics_;
};

}  // namespace infocurves

#include "core/model/chain.hpp"

#include <utility>

namespace infocurves {

void Chain::start(Latent latent) {
  state_.latent = std::move(latent);
  evaluate(state_);
}

void Chain::evaluate(State& state) {
  mover_.evaluate(state);
  ++diagnostics_.gradients;
}

double Chain::round(const Stage& stage) {
  // Two reversible moves in a random order make a reversible move.
  const bool side_first = (mover_.stream().bits() & 1) != 0;
  if (side_first) side_move(stage);
  const Diagnostics done = main_move(stage);
  if (!side_first) side_move(stage);
  diagnostics_ += done;
  return done.accepted;
}

Diagnostics Chain::main_move(const Stage& stage) {
  if (!mover_.model().has_gradient()) return mover_.elliptical_slice(state_, stage.beta);
  DiagonalMass mass(stage.mass_root);
  return mover_.hamiltonian(state_, mass, {stage.beta}, stage.trajectory);
}

void Chain::side_move(const Stage& stage) {
  if (mover_.model().gibbs(state_.latent, stage.beta, mover_.stream(), mover_.stop()))
    evaluate(state_);
}

}  // namespace infocurves

// A Markov chain on prior * likelihood^beta. Every move is reversible.
#pragma once

#include "core/model/process.hpp"

namespace infocurves {

struct Stage {
  double beta;
  double step;  // of the leapfrog integrator
};

// Leapfrog steps in a Hamiltonian move, on average; also about the cost of a slice move.
Index leapfrog_count(const Model& model, double step);

class Chain {
 public:
  Chain(Model& model, Latent start, Stream& stream, const StopToken& stop);

  // Returns the chance with which the move was accepted.
  double move(Stage stage);

  [[nodiscard]] const Latent& latent() const { return now_.latent; }
  [[nodiscard]] double log_likelihood() const { return now_.log_likelihood; }

 private:
  struct Point {
    Latent latent;
    double log_likelihood = 0;
    double log_prior = 0;
    std::vector<double> likelihood_gradient;
    std::vector<double> prior_gradient;
  };

  void evaluate(Point& point);
  void gibbs(double beta);
  double hamiltonian(Stage stage);
  double elliptical_slice(double beta);

  Model& model_;
  Stream& stream_;
  const StopToken& stop_;
  Index count_;
  Point now_;
  Point proposal_;
  std::vector<double> momentum_;
};

}  // namespace infocurves

// The mass M of a move, as a root R with R R^T = M^-1. Speeds are standard normal.
#pragma once

#include <span>
#include <vector>

namespace infocurves {

class Mass {
 public:
  virtual ~Mass() = default;

  // In place: a gradient g becomes the force R^T g, and a speed v the displacement R v. A latent
  // that the mass leaves out gets 0 from both, and so stays fixed.
  virtual void whiten(std::span<double> gradient) = 0;
  virtual void colour(std::span<double> speed) = 0;
};

class DiagonalMass final : public Mass {
 public:
  // The diagonal of R. Empty is the identity.
  explicit DiagonalMass(std::span<const double> root = {}) : root_(root) {}

  void whiten(std::span<double> gradient) override {
    for (std::size_t i = 0; i < root_.size(); ++i) gradient[i] *= root_[i];
  }
  void colour(std::span<double> speed) override { whiten(speed); }

 private:
  std::span<const double> root_;
};

}  // namespace infocurves

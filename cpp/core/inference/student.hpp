// The network that the blind learner samples in place of a teacher with one hidden layer.
//
// ReLU(z) = (|z| + z) / 2, so a unit that points the wrong way errs by a linear function. Turning
// it round would pass through far worse fits. A linear shortcut from inputs to output takes up that
// error, and so removes those local minima. Once the units are found, they are turned the right way
// and the shortcut's prior shrinks.
#pragma once

#include "core/processes/iid_process.hpp"

namespace infocurves {

// Its latents are a row for each unit and one for the shortcut, then the units' output weights. As
// a network it has two more units, since v.x = ReLU(v.x) - ReLU(-v.x).
class ShortcutStudent final : public IidProcess {
 public:
  ShortcutStudent(const IidProcess& teacher, Index units);

  [[nodiscard]] Index latent_count() const override { return (units_ + 1) * inputs_ + units_; }
  [[nodiscard]] std::vector<LatentBlock> latent_blocks() const override;
  void to_parameters(const double* latent, double* parameters) const override;
  void pull_back(const double* latent, const double* parameters, const double* by_parameter,
                 double* by_latent) const override;

  // Turns units round so as to shorten the shortcut, and narrows its prior to half of what it still
  // needs. The function stays the same.
  void shrink_shortcut(Latent& latent);

 private:
  Index units_;
  Index inputs_;  // with the bias, if there is one
  double row_scale_;
  double head_scale_;
  double shortcut_scale_ = 1;
};

}  // namespace infocurves

#include "core/inference/curvature.hpp"
#include "core/inference/curved_chains.hpp"

namespace infocurves {
namespace {

// In units of the prior. A sharper copy gives a truer mass, and ties the move more tightly.
constexpr double kBlur = 0.3;

class BlurredChain final : public Chain {
 public:
  BlurredChain(NetworkModel& model, Key key, const StopToken& stop)
      : Chain(model, key, stop),
        mass_(model),
        copy_(model.continuous_count()),
        is_linear_(model.process().sizes().size() == 2) {}

 private:
  Diagnostics main_move(const Stage& stage) override {
    Target target{stage.beta};
    if (!is_linear_) {
      mover_.draw_normals(copy_);
      for (std::size_t i = 0; i < copy_.size(); ++i) copy_[i] = state_.latent[i] + kBlur * copy_[i];
      target = {stage.beta, copy_, 1 / (kBlur * kBlur)};
    }
    if (!is_linear_ || stage.beta != mass_beta_) {
      mass_.observe(copy_);
      if (!mass_.refresh(stage.beta, 1 + target.tie)) return {.moves = 1};
      mass_beta_ = stage.beta;
    }
    return mover_.hamiltonian(state_, mass_, target, stage.trajectory);
  }

  CurvatureMass mass_;
  Latent copy_;
  bool is_linear_;  // then the curvature is the same everywhere, and no copy is needed
  double mass_beta_ = -1;
};

}  // namespace

std::unique_ptr<Chain> blurred_chain(NetworkModel& model, Key key, const StopToken& stop) {
  return std::make_unique<BlurredChain>(model, key, stop);
}

std::unique_ptr<Chain> curved_chain(NetworkModel& model, Key key, const StopToken& stop) {
  const IidProcess& process = model.process();
  const bool is_shallow = process.sizes().size() == 3 && process.likelihood().is_gaussian() &&
                          process.activation() == Activation::kRelu &&
                          process.description().inputs == InputLaw::kNormal &&
                          process.sizes()[1] <= kMostDecomposed;
  return is_shallow ? shallow_chain(model, key, stop) : blurred_chain(model, key, stop);
}

}  // namespace infocurves

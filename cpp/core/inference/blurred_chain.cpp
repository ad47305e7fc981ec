#include "core/inference/blurred_chain.hpp"

namespace infocurves {
namespace {

// In units of the prior. A sharper copy gives a truer mass, and ties the move more tightly.
constexpr double kBlur = 0.3;

class BlurredChain final : public Chain {
 public:
  BlurredChain(Model& model, Key key, const StopToken& stop)
      : Chain(model, key, stop),
        mass_(model.mass()),
        copy_(model.continuous_count()),
        is_linear_(model.outline().is_linear) {}

 private:
  Diagnostics main_move(const Stage& stage) override {
    Target target{stage.beta};
    if (!is_linear_) {
      mover_.draw_normals(copy_);
      for (std::size_t i = 0; i < copy_.size(); ++i) copy_[i] = state_.latent[i] + kBlur * copy_[i];
      target = {stage.beta, copy_, 1 / (kBlur * kBlur)};
    }
    if (!is_linear_ || stage.beta != mass_beta_) {
      mass_->observe(copy_);
      if (!mass_->refresh(stage.beta, 1 + target.tie)) return {.moves = 1};
      mass_beta_ = stage.beta;
    }
    return mover_.hamiltonian(state_, *mass_, target, stage.trajectory);
  }

  std::unique_ptr<CurvatureMass> mass_;
  Latent copy_;
  bool is_linear_;  // then no copy is needed
  double mass_beta_ = -1;
};

}  // namespace

std::unique_ptr<Chain> blurred_chain(Model& model, Key key, const StopToken& stop) {
  return std::make_unique<BlurredChain>(model, key, stop);
}

}  // namespace infocurves

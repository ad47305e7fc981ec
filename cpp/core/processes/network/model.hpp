// A network's likelihood of iid data, on the same kernels as training, and what it offers samplers.
#pragma once

#include "core/processes/network/relaxation.hpp"

namespace infocurves {

// The curvature of minus the log-likelihood by the network's output, summed over the samples.
double output_precision(const Likelihood& likelihood, Index samples);

class NetworkModel : public Model {
 public:
  NetworkModel(const NetworkProcess& process, std::shared_ptr<const Dataset> data);

  [[nodiscard]] const NetworkProcess& process() const { return process_; }
  [[nodiscard]] const Dataset& data() const { return *data_; }
  [[nodiscard]] double precision() const {
    return output_precision(process_.likelihood(), data_->count());
  }
  // The last gradient, by the network's dense parameters.
  [[nodiscard]] std::span<const double> by_parameter() const { return by_parameter_; }
  // Applies the relaxation to changes of the first outputs.
  void soften(std::span<float> outputs) const;
  // Runs the jobs on its team, if it has one.
  void share_out(Index count, const Team::Job& job) const;

  [[nodiscard]] Index continuous_count() const override { return process_.latent_count(); }
  Latent draw_prior(Stream& stream) const override {
    Latent latent(continuous_count());
    process_.draw_latent(stream, latent);
    return latent;
  }
  double log_prior_ratio(const Latent& latent, double* gradient) const override {
    return process_.log_prior_ratio(latent.data(), gradient);
  }
  [[nodiscard]] bool is_normal(Index latent) const override { return process_.is_normal(latent); }
  [[nodiscard]] std::vector<Exchangeable> symmetries() const override {
    return process_.symmetries();
  }
  double log_likelihood(const Latent& latent, double* gradient, const StopToken& stop) override;
  // Hidden units trade places from chain to chain.
  [[nodiscard]] bool has_fixed_scales() const override { return is_linear(); }
  [[nodiscard]] double cost() const override { return part_cost(1); }

  [[nodiscard]] std::vector<double> draw_of(const Latent& latent) const override {
    return process_.parameters_of(latent);
  }
  [[nodiscard]] Shape shape() const override { return process_.sizes(); }

  [[nodiscard]] std::unique_ptr<CurvatureMass> mass() const override;
  [[nodiscard]] std::unique_ptr<CurvatureMass> learner_mass() const override;
  void relax(Relaxation relaxation) override;
  [[nodiscard]] Outline outline() const override;
  std::unique_ptr<Chain> own_chain(Key key, const StopToken& stop) override;
  void share_with(Team& team) override;
  void use_part(Index part, Index parts) override;
  [[nodiscard]] double part_cost(Index parts) const override;
  [[nodiscard]] std::unique_ptr<Model> student() const override;

 private:
  [[nodiscard]] bool is_linear() const { return process_.sizes().size() == 2; }
  // Only then is it relaxed: one layer of ReLUs has faster kernels and a chain of its own.
  [[nodiscard]] bool is_deep() const { return process_.sizes().size() > 3 && data_->count() > 0; }
  [[nodiscard]] double loudness() const;  // as in an Outline
  void make_networks();

  const NetworkProcess& process_;
  std::shared_ptr<const Dataset> data_;
  Team* team_ = nullptr;
  Index first_ = 0;
  Index end_;
  Index batch_;
  Relaxation relaxation_;
  std::optional<StiffPatterns> stiff_;
  std::vector<double> typical_sums_;
  std::vector<std::unique_ptr<Network>> networks_;  // one for each member of the team
  std::vector<AlignedVector<float>> slab_gradients_;
  std::vector<double> parameters_;
  std::vector<double> by_parameter_;
};

// One whose prior is not a process that outlives it.
template <class Prior>
class OwningModel : public NetworkModel {
 public:
  OwningModel(std::shared_ptr<Prior> prior, std::shared_ptr<const Dataset> data)
      : NetworkModel(*prior, std::move(data)), prior_(std::move(prior)) {}

 protected:
  std::shared_ptr<Prior> prior_;
};

}  // namespace infocurves

// The likelihood of iid data, on the same kernels as training.
#pragma once

#include "base/team.hpp"
#include "core/model/dataset.hpp"
#include "core/processes/iid_process.hpp"

namespace infocurves {

class NetworkModel final : public Model {
 public:
  static constexpr int kMostSlabs = 32;  // more threads than this could not share a gradient

  // A team shares each gradient's work. Its size changes no bit.
  NetworkModel(const IidProcess& process, std::shared_ptr<const Dataset> data,
               Team* team = nullptr);

  [[nodiscard]] const IidProcess& process() const { return process_; }
  [[nodiscard]] const Dataset& data() const { return *data_; }
  [[nodiscard]] Index continuous_count() const override { return process_.latent_count(); }
  [[nodiscard]] double cost() const override { return cost(process_, data_->count()); }
  // Hidden units trade places from chain to chain.
  [[nodiscard]] bool has_fixed_scales() const override { return process_.sizes().size() == 2; }
  static double cost(const IidProcess& process, Index samples);

  Latent draw_prior(Stream& stream) const override {
    Latent latent(continuous_count());
    process_.draw_latent(stream, latent);
    return latent;
  }
  double log_prior_ratio(const Latent& latent, double* gradient) const override {
    return process_.log_prior_ratio(latent.data(), gradient);
  }
  double log_likelihood(const Latent& latent, double* gradient, const StopToken& stop) override;

  // The last gradient, by the network's dense parameters.
  [[nodiscard]] std::span<const double> by_parameter() const { return by_parameter_; }

  // Runs the jobs on its team, if it has one.
  void share_out(Index count, const Team::Job& job) const;

  // From now on, estimate the likelihood from one of so many parts of the data.
  void use_part(Index part, Index parts);

 private:
  const IidProcess& process_;
  std::shared_ptr<const Dataset> data_;
  Team* team_;
  Index first_ = 0;
  Index end_;
  Index batch_;
  std::vector<std::unique_ptr<Network>> networks_;  // one for each member of the team
  std::vector<AlignedVector<float>> slab_gradients_;
  std::vector<double> parameters_;
  std::vector<double> by_parameter_;
};

}  // namespace infocurves

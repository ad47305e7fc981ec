// Processes with independent inputs. Each teacher is a ReLU network, perhaps with no hidden layer,
// and its parameters are that network's dense form.
#pragma once

#include <algorithm>
#include <utility>

#include "core/model/matrices.hpp"
#include "core/model/network.hpp"
#include "core/model/process.hpp"

namespace infocurves {

// One teacher's noiseless output. It may own scratch space, so each thread needs its own.
class Teacher {
 public:
  virtual ~Teacher() = default;

  // x: one chunk of samples, in panels. mean: (kChunk).
  virtual void evaluate(const float* x, double* mean) = 0;
};

inline Description relu_regression(std::string_view family, double noise_std) {
  return {InputLaw::kNormal, family, Activation::kRelu, Likelihood::gaussian(noise_std)};
}

class IidProcess : public Process {
 public:
  // The kernels know one activation, and real or binary outputs.
  IidProcess(LayerSizes sizes, const Description& description)
      : Process(description), sizes_(std::move(sizes)) {
    Support{"an iid process",
            {InputLaw::kNormal, InputLaw::kConstant},
            {Activation::kNone, Activation::kRelu},
            {Likelihood::Kind::kGaussian, Likelihood::Kind::kBernoulli}}
        .require(description);
  }

  [[nodiscard]] const LayerSizes& sizes() const { return sizes_; }
  [[nodiscard]] Index dim() const { return sizes_.front(); }
  [[nodiscard]] Footprint footprint(double samples) const override {
    return usual_footprint(parameter_count(), 1024.0 * dim(), samples * (4.0 * dim() + 8));
  }
  [[nodiscard]] Index parameter_count() const override { return dense_count(sizes_); }

  // The prior: a latent vector, standard normal unless these say otherwise, and a map from it.
  [[nodiscard]] virtual Index latent_count() const = 0;
  virtual void draw_latent(Stream& stream, std::span<double> latent) const {
    for (double& value : latent) value = stream.normal();
  }
  virtual double log_prior_ratio(const double* /*latent*/, double* /*gradient*/) const { return 0; }
  virtual void to_parameters(const double* latent, double* parameters) const = 0;
  // From the gradient by the parameters to the gradient by the latents.
  virtual void pull_back(const double* latent, const double* parameters, const double* by_parameter,
                         double* by_latent) const = 0;

  [[nodiscard]] Latent teacher_latent(Key trial) const;
  [[nodiscard]] std::vector<double> parameters_of(const Latent& latent) const;
  [[nodiscard]] std::vector<double> teacher_parameters(Key trial) const {
    return parameters_of(teacher_latent(trial));
  }
  [[nodiscard]] virtual std::unique_ptr<Teacher> teacher(std::span<const double> parameters) const;

  // The model keeps its own copy of the data.
  [[nodiscard]] std::unique_ptr<Model> model(std::vector<float> x, std::vector<float> y) const;
  [[nodiscard]] Problem problem(Key trial, Index samples, const StopToken& stop) const override;

 private:
  LayerSizes sizes_;
};

}  // namespace infocurves

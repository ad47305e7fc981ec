#include "core/processes/network_process.hpp"

#include "core/processes/network/model.hpp"
#include "core/processes/sampling.hpp"
#include "kernels/dispatch.hpp"

namespace infocurves {
namespace {

class NetworkTeacher final : public Teacher {
 public:
  NetworkTeacher(const LayerSizes& sizes, Activation activation, const Likelihood& likelihood,
                 std::span<const double> parameters)
      : network_(sizes, {activation}), likelihood_(likelihood) {
    network_.set_dense(parameters);
  }

  void evaluate(const float* x, double* mean) override {
    float* outputs = network_.view().scratch.residuals;
    kernels().predict(network_.view(), x, kChunkPanels, outputs);
    const Index width = likelihood_.width();
    if (width == 1) std::copy_n(outputs, kChunk, mean);
    for (Index sample = 0; width > 1 && sample < kChunk; ++sample) {
      for (Index k = 0; k < width; ++k)
        mean[sample * width + k] = outputs[output_offset(sample, k, width)];
    }
    likelihood_.to_means({mean, mean + kChunk * width});
  }

 private:
  Network network_;
  Likelihood likelihood_;
};

}  // namespace

std::unique_ptr<Teacher> network_teacher(const LayerSizes& sizes, Activation activation,
                                         const Likelihood& likelihood,
                                         std::span<const double> parameters) {
  return std::make_unique<NetworkTeacher>(sizes, activation, likelihood, parameters);
}

std::vector<Index> LatentBlock::others(Index count) const {
  std::vector<Index> outside;
  Index at = 0;
  for (Index unit = 0; unit <= units; ++unit, at += inputs) {
    while (at < (unit < units ? first + unit * stride : count)) outside.push_back(at++);
  }
  return outside;
}

NetworkProcess::NetworkProcess(const Inputs& inputs, LayerSizes sizes, const Family& family)
    : IidProcess(inputs, family), sizes_(std::move(sizes)) {
  if (sizes_.size() < 2 || sizes_.front() != dim() || sizes_.back() != likelihood().width())
    throw std::invalid_argument("the layers do not match the inputs and outputs");
}

Footprint NetworkProcess::footprint(double samples) const {
  Footprint bytes = usual_footprint(parameter_count(), 1024.0 * dim(),
                                    samples * (4.0 * dim() + 4 + 4.0 * likelihood().width()));
  // A prefix of the data, and each layer's activations on the subsample behind a mass.
  const double units = std::accumulate(sizes_.begin(), sizes_.end(), 0.0) + 32.0 * sizes_.size();
  bytes.inference += bytes.data + 16 * std::min(samples, 8192.0) * units;
  // Hundreds of draws' laws at the test points.
  bytes.inference += 4096.0 * likelihood().bracket_points() * (likelihood().width() - 1);
  return bytes;
}

ProblemSource NetworkProcess::given(GivenRows data, const StopToken& stop) const {
  return [this, packed = std::make_shared<const Dataset>(own_rows(data), stop)] {
    return Problem{std::make_unique<NetworkModel>(*this, packed)};
  };
}

Problem NetworkProcess::stand_in(Key trial, std::shared_ptr<const Dataset> data) const {
  Problem result = bare_problem(trial);
  result.model = std::make_unique<NetworkModel>(*this, std::move(data));
  return result;
}

Noiseless NetworkProcess::noiseless(Key trial, Index samples, const StopToken& stop) const {
  const Index width = likelihood().width();
  std::vector<float> x(samples * dim());
  std::vector<float> means(samples * width);
  Sampler(*this, trial, teacher_parameters(trial), Purpose::kInputs)
      .fill<float>(0, samples, x.data(), nullptr, means.data(), stop);
  const Rows rows{x.data(), means.data(), samples, dim()};
  const Problem own = bare_problem(trial);
  return {stand_in(trial, std::make_shared<const Dataset>(rows, stop, width)),
          own.predict(own.truth, stop)};
}

// The annealer has no bias from step sizes or from a stand-in prior, and is quick. It is tight
// until the latents are many, or the data make them stiff. Depth does that sooner.
bool NetworkProcess::needs_curvature(Index samples, Metric metric) const {
  const bool is_gaussian_prior = latent_blocks().back().inputs > 0;
  const double leeway =
      sizes_.size() > 3 ? 1 : (is_gaussian_prior ? 1 : 4) * (metric == Metric::kAverage ? 10 : 1);
  const auto latents = static_cast<double>(latent_count());
  // A few units have distant modes, which its 8 chains weigh better however stiff they are.
  if (sizes_.size() > 2 && latents <= 16) return false;
  // Real columns may be collinear, or of any scale.
  if (description().inputs == "table") return true;
  double stiffness = latents * output_precision(likelihood(), samples);
  for (const double gain : gains()) stiffness *= gain * gain;
  return latents > 200 * std::sqrt(leeway) || stiffness > 3e6 * leeway;
}

}  // namespace infocurves

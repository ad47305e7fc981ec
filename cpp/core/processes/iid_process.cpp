#include "core/processes/iid_process.hpp"

#include "core/processes/network_model.hpp"
#include "core/processes/sampling.hpp"
#include "kernels/dispatch.hpp"

namespace infocurves {
namespace {

// Hundreds of draws are scored on each, and their noise stays below the spread between trials.
constexpr Index kTestChunks = 32;

class NetworkTeacher final : public Teacher {
 public:
  NetworkTeacher(const IidProcess& process, std::span<const double> parameters)
      : network_(process.sizes()), likelihood_(process.likelihood()) {
    network_.set_dense(parameters);
  }

  void evaluate(const float* x, double* mean) override {
    float* outputs = network_.view().scratch.residuals;
    kernels().predict(network_.view(), x, kChunkPanels, outputs);
    std::copy_n(outputs, kChunk, mean);
    likelihood_.to_means({mean, kChunk});
  }

 private:
  Network network_;
  Likelihood likelihood_;
};

}  // namespace

Latent IidProcess::teacher_latent(Key trial) const {
  Stream stream(trial.child(Purpose::kTeacher));
  Latent latent(latent_count());
  draw_latent(stream, latent);
  return latent;
}

std::vector<double> IidProcess::parameters_of(const Latent& latent) const {
  std::vector<double> parameters(parameter_count());
  to_parameters(latent.data(), parameters.data());
  return parameters;
}

std::unique_ptr<Teacher> IidProcess::teacher(std::span<const double> parameters) const {
  return std::make_unique<NetworkTeacher>(*this, parameters);
}

std::unique_ptr<Model> IidProcess::model(std::vector<float> x, std::vector<float> y) const {
  return std::make_unique<NetworkModel>(*this, std::move(x), std::move(y));
}

Problem IidProcess::problem(Key trial, Index samples, const StopToken& stop) const {
  const std::vector<double> parameters = teacher_parameters(trial);
  std::vector<float> x(samples * dim());
  std::vector<float> y(samples);
  Sampler(*this, trial, parameters, Purpose::kInputs)
      .fill<float>(0, samples, x.data(), y.data(), nullptr, stop);

  const Index chunk_floats = panel_floats(kChunk, dim());
  AlignedVector<float> test(kTestChunks * chunk_floats);
  Sampler test_sampler(*this, trial, parameters, Purpose::kTestInputs);
  for (Index chunk = 0; chunk < kTestChunks; ++chunk) {
    test_sampler.draw(chunk);
    std::copy_n(test_sampler.x(), chunk_floats, &test[chunk * chunk_floats]);
  }
  auto predict = [this, chunk_floats, test = std::move(test)](const Latent& latent,
                                                              const StopToken& token) {
    const std::unique_ptr<Teacher> function = teacher(parameters_of(latent));
    std::vector<double> means(kTestChunks * kChunk);
    for (Index chunk = 0; chunk < kTestChunks; ++chunk) {
      token.check();
      function->evaluate(&test[chunk * chunk_floats], &means[chunk * kChunk]);
    }
    if (likelihood().is_gaussian()) return means;
    std::vector<double> laws;
    for (const double mean : means) laws.insert(laws.end(), {1 - mean, mean});
    return laws;
  };
  return {model(std::move(x), std::move(y)), teacher_latent(trial), std::move(predict),
          likelihood()};
}

}  // namespace infocurves

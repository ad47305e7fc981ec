#include "core/processes/iid_process.hpp"

#include "core/processes/network_model.hpp"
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

TestPoints::TestPoints(const IidProcess& process, Key trial, Index first, Index count)
    : chunk_floats_(panel_floats(kChunk, process.dim())),
      likelihood_(process.likelihood()),
      x_(std::make_shared<AlignedVector<float>>(count / kChunk * chunk_floats_)) {
  Sampler sampler(process, trial, process.teacher_parameters(trial), Purpose::kTestInputs);
  for (Index chunk = 0; chunk < count / kChunk; ++chunk) {
    sampler.draw(first / kChunk + chunk);
    std::copy_n(sampler.x(), chunk_floats_, &(*x_)[chunk * chunk_floats_]);
  }
}

std::vector<double> TestPoints::means(Teacher& teacher, Index width, const StopToken& stop) const {
  const Index chunks = std::ssize(*x_) / chunk_floats_;
  std::vector<double> values(chunks * kChunk * width);
  for (Index chunk = 0; chunk < chunks; ++chunk) {
    stop.check();
    teacher.evaluate(&(*x_)[chunk * chunk_floats_], &values[chunk * kChunk * width]);
  }
  return values;
}

std::vector<double> TestPoints::predict(Teacher& teacher, const StopToken& stop) const {
  std::vector<double> values = means(teacher, likelihood_.width(), stop);
  if (likelihood_.kind != Likelihood::Kind::kBernoulli) return values;
  std::vector<double> both;
  both.reserve(2 * values.size());
  for (const double chance : values) both.insert(both.end(), {1 - chance, chance});
  return both;
}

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
  return network_teacher(sizes_, activation(), likelihood(), parameters);
}

OwnedRows IidProcess::draw_rows(Key trial, Index samples, const StopToken& stop) const {
  OwnedRows drawn{std::vector<float>(samples * dim()), std::vector<float>(samples), dim()};
  Sampler(*this, trial, teacher_parameters(trial), Purpose::kInputs)
      .fill<float>(0, samples, drawn.x.data(), drawn.y.data(), nullptr, stop);
  return drawn;
}

Problem IidProcess::problem(Key trial, std::unique_ptr<Model> model, const TestPoints& test) const {
  auto predict = [this, test](const Latent& latent, const StopToken& stop) {
    return test.predict(*teacher(parameters_of(latent)), stop);
  };
  return {std::move(model), teacher_latent(trial), std::move(predict), likelihood()};
}

Problem IidProcess::problem(Key trial, Index samples, const StopToken& stop) const {
  const auto data = std::make_shared<Dataset>(draw_rows(trial, samples, stop).rows(), stop);
  return problem(trial, std::make_unique<NetworkModel>(*this, data),
                 {*this, trial, 0, kBracketTestPoints});
}

}  // namespace infocurves

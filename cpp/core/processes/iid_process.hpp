// Processes with independent inputs. Each teacher is a network, perhaps with no hidden layer,
// and its parameters are that network's dense form.
#pragma once

#include <algorithm>
#include <utility>

#include "core/model/dataset.hpp"
#include "core/model/matrices.hpp"
#include "core/model/network.hpp"
#include "core/model/process.hpp"

namespace infocurves {

// One teacher's noiseless output. It may own scratch space, so each thread needs its own.
class Teacher {
 public:
  virtual ~Teacher() = default;

  // x: one chunk of samples, in panels. mean: (kChunk, the likelihood's width).
  virtual void evaluate(const float* x, double* mean) = 0;
};

std::unique_ptr<Teacher> network_teacher(const LayerSizes& sizes, Activation activation,
                                         const Likelihood& likelihood,
                                         std::span<const double> parameters);

// Where one layer's weights lie among the latents: a row for each unit, about `scale` times its
// latents. `inputs` is 0 for a layer whose weights are some other function of theirs.
struct LatentBlock {
  Index first = 0;
  Index units = 0;
  Index inputs = 0;
  Index stride = 0;
  double scale = 0;

  // The latents outside it, of so many.
  [[nodiscard]] std::vector<Index> others(Index count) const;
};

struct OwnedRows {
  std::vector<float> x;
  std::vector<float> y;
  Index dim;

  [[nodiscard]] Rows rows() const { return {x.data(), y.data(), std::ssize(y), dim}; }
};

class IidProcess;

// Hundreds of draws are scored on each, and their noise stays below the spread between trials.
constexpr Index kBracketTestPoints = 2048;

// A stretch of a trial's fresh inputs, in whole chunks. Copies share them.
class TestPoints {
 public:
  TestPoints(const IidProcess& process, Key trial, Index first, Index count);

  // In the form of Problem::predict.
  [[nodiscard]] std::vector<double> predict(Teacher& teacher, const StopToken& stop) const;
  // For one that gives every class's chance, even of a bit.
  [[nodiscard]] std::vector<double> laws(Teacher& classifier, const StopToken& stop) const {
    return means(classifier, likelihood_.classes, stop);
  }

 private:
  [[nodiscard]] std::vector<double> means(Teacher& teacher, Index width,
                                          const StopToken& stop) const;

  Index chunk_floats_;
  Likelihood likelihood_;
  std::shared_ptr<AlignedVector<float>> x_;
};

inline Description relu_regression(std::string_view family, double noise_std) {
  return {InputLaw::kNormal, family, Activation::kRelu, Likelihood::gaussian(noise_std)};
}

class IidProcess : public Process {
 public:
  IidProcess(LayerSizes sizes, const Description& description)
      : Process(description), sizes_(std::move(sizes)) {}

  // Inputs become root * (a standard normal). It is (dim, dim), or (dim, 1) standard deviations.
  void correlate_inputs(const RowMatrix& root) {
    input_root_ = root.cast<float>();
    set_input_law(InputLaw::kCorrelated);
  }
  // Empty for standard normal inputs.
  [[nodiscard]] const FloatRows& input_root() const { return input_root_; }

  [[nodiscard]] Activation activation() const { return description().activation; }
  [[nodiscard]] const LayerSizes& sizes() const { return sizes_; }
  [[nodiscard]] Index dim() const { return sizes_.front(); }
  [[nodiscard]] Footprint footprint(double samples) const override {
    Footprint bytes = usual_footprint(parameter_count(), 1024.0 * dim(),
                                      samples * (4.0 * dim() + 4 + 4.0 * likelihood().width()));
    // A prefix of the data, and each layer's activations on the subsample behind a mass.
    const double units = std::accumulate(sizes_.begin(), sizes_.end(), 0.0) + 32.0 * sizes_.size();
    bytes.inference += bytes.data + 16 * std::min(samples, 8192.0) * units;
    // Hundreds of draws' laws at the test points.
    bytes.inference += 8192.0 * kBracketTestPoints * (likelihood().width() - 1);
    return bytes;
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

  // One for each layer.
  [[nodiscard]] virtual std::vector<LatentBlock> latent_blocks() const = 0;
  // The factor on the last layer's weights, beside 1 / sqrt(fan-in).
  [[nodiscard]] virtual double gain() const { return 1; }
  // A network that can express nearly any teacher.
  [[nodiscard]] virtual LayerSizes learner_sizes() const { return sizes_; }

  [[nodiscard]] Latent teacher_latent(Key trial) const;
  [[nodiscard]] std::vector<double> parameters_of(const Latent& latent) const;
  [[nodiscard]] std::vector<double> teacher_parameters(Key trial) const {
    return parameters_of(teacher_latent(trial));
  }
  [[nodiscard]] virtual std::unique_ptr<Teacher> teacher(std::span<const double> parameters) const;

  [[nodiscard]] OwnedRows draw_rows(Key trial, Index samples, const StopToken& stop) const;
  [[nodiscard]] Problem problem(Key trial, std::unique_ptr<Model> model,
                                const TestPoints& test) const;
  [[nodiscard]] Problem problem(Key trial, Index samples, const StopToken& stop) const override;

 private:
  LayerSizes sizes_;
  FloatRows input_root_;
};

}  // namespace infocurves

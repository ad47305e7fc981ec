// What every data-generating process provides.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/random.hpp"
#include "kernels/table.hpp"

namespace infocurves {

// A prior over teachers: a latent vector, standard normal by default, and a map to parameters.
class Process {
 public:
  virtual ~Process() = default;

  [[nodiscard]] virtual Index latent_count() const = 0;
  [[nodiscard]] virtual Index parameter_count() const = 0;
  virtual void draw_latent(Stream& stream, std::span<double> latent) const {
    for (double& value : latent) value = stream.normal();
  }
  virtual void to_parameters(std::span<const double> latent,
                             std::span<double> parameters) const = 0;

  [[nodiscard]] std::vector<double> teacher_latent(Key trial) const {
    Stream stream(trial.child(Purpose::kTeacher));
    std::vector<double> latent(latent_count());
    draw_latent(stream, latent);
    return latent;
  }
  [[nodiscard]] std::vector<double> teacher_parameters(Key trial) const {
    std::vector<double> parameters(parameter_count());
    to_parameters(teacher_latent(trial), parameters);
    return parameters;
  }
};

// One teacher's noiseless output. It may own scratch space, so each thread needs its own.
class Teacher {
 public:
  virtual ~Teacher() = default;

  // x: one chunk of samples, in panels. mean: (kChunk).
  virtual void evaluate(const float* x, double* mean) = 0;
};

// Standard normal inputs, each with one output.
class IidProcess : public Process {
 public:
  IidProcess(Index dim, double noise_std) : dim_(dim), noise_std_(noise_std) {}

  [[nodiscard]] Index dim() const { return dim_; }
  [[nodiscard]] double noise_std() const { return noise_std_; }
  [[nodiscard]] virtual bool has_constant_input() const { return false; }
  [[nodiscard]] virtual std::unique_ptr<Teacher> teacher(
      std::span<const double> parameters) const = 0;

  // Turns noiseless outputs into observed ones, given a standard normal for each.
  virtual void observe(const float* normals, std::span<double> outputs) const {
    for (double& output : outputs) output += noise_std_ * *normals++;
  }

 private:
  Index dim_;
  double noise_std_;
};

}  // namespace infocurves

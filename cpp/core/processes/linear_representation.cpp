#include "core/processes/linear_representation.hpp"

#include <algorithm>
#include <cmath>

#include "core/scoring/matrices.hpp"

namespace infocurves {
namespace {

// Gram-Schmidt. It commutes with rotations, so it maps a Gaussian matrix to a uniform frame.
class Frame {
 public:
  Frame(Index classes, Index rank) : columns_(classes, rank), triangle_(rank, rank) {}

  [[nodiscard]] const Eigen::MatrixXd& columns() const { return columns_; }

  void load(const double* latent, const StopToken& stop) {
    std::copy_n(latent, columns_.size(), columns_.data());
    for (Index j = 0; j < columns_.cols(); ++j) {
      stop.check();
      for (Index i = 0; i < j; ++i) {
        triangle_(i, j) = columns_.col(i).dot(columns_.col(j));
        columns_.col(j) -= triangle_(i, j) * columns_.col(i);
      }
      triangle_(j, j) = columns_.col(j).norm();
      columns_.col(j) /= triangle_(j, j);
    }
  }

  // Turns a gradient by the columns into one by the latents, in place.
  void pull_back(const double* latent, double* gradient, const StopToken& stop) const {
    const Eigen::Map<const Eigen::MatrixXd> raw(latent, columns_.rows(), columns_.cols());
    Eigen::Map<Eigen::MatrixXd> slope(gradient, columns_.rows(), columns_.cols());
    for (Index j = columns_.cols() - 1; j >= 0; --j) {
      stop.check();
      slope.col(j) -= columns_.col(j).dot(slope.col(j)) * columns_.col(j);
      slope.col(j) /= triangle_(j, j);
      for (Index i = 0; i < j; ++i) {
        slope.col(i) -=
            triangle_(i, j) * slope.col(j) + columns_.col(i).dot(slope.col(j)) * raw.col(j);
      }
      for (Index i = 0; i < j; ++i) {
        slope.col(j) -= columns_.col(i).dot(slope.col(j)) * columns_.col(i);
      }
    }
  }

 private:
  Eigen::MatrixXd columns_;
  Eigen::MatrixXd triangle_;
};

// One task's law, softmax(frame * latent / sqrt(rank)).
struct TaskLaw {
  explicit TaskLaw(Index classes) : logs(classes), chances(classes) {}

  void load(const Frame& frame, const double* latent) {
    const Index rank = frame.columns().cols();
    const double scale = 1 / std::sqrt(rank);
    logs.setZero();
    for (Index j = 0; j < rank; ++j) logs += scale * latent[j] * frame.columns().col(j);
    logs.array() -= logs.maxCoeff();
    chances = logs.array().exp();
    const double total = chances.sum();
    chances /= total;
    logs.array() -= std::log(total);
  }

  Eigen::VectorXd logs;
  Eigen::VectorXd chances;
};

class RepresentationModel final : public Model {
 public:
  // `counts` is (tasks, classes). If the frame is known, the latents are the tasks' alone.
  RepresentationModel(RowMatrix counts, Frame frame, bool known_frame)
      : counts_(std::move(counts)),
        samples_(counts_.row(0).sum()),
        frame_(std::move(frame)),
        rank_(frame_.columns().cols()),
        shared_(known_frame ? 0 : frame_.columns().size()),
        law_(counts_.cols()),
        residual_(counts_.cols()) {}

  [[nodiscard]] Index continuous_count() const override { return shared_ + counts_.rows() * rank_; }
  [[nodiscard]] Index shared_count() const override { return shared_; }

  [[nodiscard]] double cost() const override {
    const auto rank = static_cast<double>(rank_);
    const auto classes = static_cast<double>(counts_.cols());
    const double frame = shared_ > 0 ? rank * (rank + 1) * (15 + classes) : 0;
    return frame + static_cast<double>(counts_.rows()) * (50 + 6 * classes + rank * (15 + classes));
  }

  double log_likelihood(const Latent& latent, double* gradient, const StopToken& stop) override {
    if (shared_ > 0) frame_.load(latent.data(), stop);
    if (gradient != nullptr) std::fill_n(gradient, shared_, 0.0);
    const double scale = 1 / std::sqrt(rank_);
    const Index classes = counts_.cols();
    double total = 0;
    for (Index task = 0; task < counts_.rows(); ++task) {
      stop.check();
      const Index own = shared_ + task * rank_;
      law_.load(frame_, &latent[own]);
      total += counts_.row(task).dot(law_.logs);
      if (gradient == nullptr) continue;
      residual_ = scale * (counts_.row(task).transpose() - samples_ * law_.chances);
      for (Index j = 0; j < rank_; ++j) {
        gradient[own + j] = frame_.columns().col(j).dot(residual_);
        if (shared_ == 0) continue;
        Eigen::Map<Eigen::VectorXd>(gradient + j * classes, classes) += latent[own + j] * residual_;
      }
    }
    if (gradient != nullptr && shared_ > 0) frame_.pull_back(latent.data(), gradient, stop);
    return total;
  }

  std::vector<double> laws(const Latent& latent, const StopToken& stop) {
    if (shared_ > 0) frame_.load(latent.data(), stop);
    std::vector<double> result(counts_.size());
    for (Index task = 0; task < counts_.rows(); ++task) {
      stop.check();
      law_.load(frame_, &latent[shared_ + task * rank_]);
      std::ranges::copy(law_.chances, &result[task * counts_.cols()]);
    }
    return result;
  }

 private:
  RowMatrix counts_;
  double samples_;
  Frame frame_;
  Index rank_;
  Index shared_;
  TaskLaw law_;
  Eigen::VectorXd residual_;
};

}  // namespace

Latent LinearRepresentationProcess::draw_teacher(Key trial, const StopToken& stop) const {
  Stream stream(trial.child(Purpose::kTeacher));
  Latent latent(parameter_count());
  for (double& value : latent) {
    stop.check();
    value = stream.normal();
  }
  return latent;
}

void LinearRepresentationProcess::sample(Key trial, Index samples, const SequenceArrays& out,
                                         const StopToken& stop) const {
  const Latent latent = draw_teacher(trial, stop);
  const Index shared = classes() * rank_;
  Frame frame(classes(), rank_);
  frame.load(latent.data(), stop);
  if (out.parameters != nullptr) {
    std::copy_n(frame.columns().data(), shared, out.parameters);
    std::transform(latent.begin() + shared, latent.end(), out.parameters + shared,
                   [&](double value) { return value / std::sqrt(rank_); });
  }
  TaskLaw law(classes());
  const std::span<const double> chances(law.chances.data(), classes());
  for (Index task = 0; task < tasks(); ++task) {
    stop.check();
    law.load(frame, &latent[shared + task * rank_]);
    Stream stream = token_stream(trial, task);
    for (Index at = task * samples; at < (task + 1) * samples; ++at) {
      stop.check();
      out.tokens[at] = draw_category(chances, stream);
      if (out.laws != nullptr) std::ranges::copy(chances, out.laws + at * classes());
    }
  }
}

Problem LinearRepresentationProcess::pose(Key trial, Index samples, bool known_representation,
                                          const StopToken& stop) const {
  std::vector<std::int32_t> tokens(tasks() * samples);
  sample(trial, samples, {tokens.data(), nullptr, nullptr}, stop);
  RowMatrix counts = RowMatrix::Zero(tasks(), classes());
  for (Index task = 0; task < tasks(); ++task) {
    stop.check();
    for (Index t = 0; t < samples; ++t) counts(task, tokens[task * samples + t]) += 1;
  }

  const Latent teacher = draw_teacher(trial, stop);
  Frame frame(classes(), rank_);
  frame.load(teacher.data(), stop);
  auto model = std::make_unique<RepresentationModel>(std::move(counts), std::move(frame),
                                                     known_representation);
  Problem problem;
  problem.truth.assign(teacher.end() - model->continuous_count(), teacher.end());
  problem.predict = [known = model.get()](const Latent& latent, const StopToken& token) {
    return known->laws(latent, token);
  };
  problem.model = std::move(model);
  problem.likelihood = likelihood();
  return problem;
}

Problem LinearRepresentationProcess::problem(Key trial, Index samples,
                                             const StopToken& stop) const {
  return pose(trial, samples, false, stop);
}

ProblemSource LinearRepresentationProcess::tasks_alone(Key trial, Index samples,
                                                       const StopToken& stop) const {
  return [=, this, &stop] { return pose(trial, samples, true, stop); };
}

}  // namespace infocurves

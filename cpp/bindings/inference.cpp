#include <pybind11/eigen.h>

#include "bindings/bindings.hpp"
#include "core/inference/trials.hpp"
#include "core/processes/iid_process.hpp"

namespace infocurves {
namespace {

Array<Estimate> anneal(const Process& process, std::uint64_t key, const Array<Index>& fits,
                       Metric metric, bool with_lower, double effort, int threads,
                       const py::object& progress) {
  require(fits.ndim() == 2 && fits.shape(1) == 2, "fits must have (trial, samples) rows");
  const std::span rows(reinterpret_cast<const TrialSize*>(fits.data()), fits.shape(0));
  std::vector<Estimate> estimates;
  run_released(threads, progress, [&](const Execution& execution) {
    estimates = bracket_trials(process, Key{key}, rows, {metric, with_lower, effort}, execution);
  });
  return to_array(estimates);
}

// A user's own model. evaluate(latent, wants gradient) returns (log-likelihood, gradient or None).
class CallbackModel final : public Model {
 public:
  CallbackModel(py::handle evaluate, Index count, bool has_gradient, double cost)
      : evaluate_(evaluate), count_(count), has_gradient_(has_gradient), cost_(cost) {}

  [[nodiscard]] Index continuous_count() const override { return count_; }
  [[nodiscard]] bool has_gradient() const override { return has_gradient_; }
  [[nodiscard]] double cost() const override { return cost_; }

  double log_likelihood(const Latent& latent, double* gradient,
                        const StopToken& /*stop*/) override {
    const py::tuple answer = evaluate_(to_array(latent), gradient != nullptr);
    if (gradient != nullptr) {
      const auto slope = answer[1].cast<Array<double>>();
      require(slope.size() == count_, "the gradient does not match the latents");
      std::copy_n(slope.data(), count_, gradient);
    }
    return answer[0].cast<double>();
  }

 private:
  py::handle evaluate_;
  Index count_;
  bool has_gradient_;
  double cost_;
};

// Every step calls Python, so these hold the GIL, and Python itself notices Ctrl-C.
class CallbackProblem {
 public:
  CallbackProblem(py::function evaluate, bool has_gradient, double cost, Latent truth,
                  const py::function& predict, const Likelihood& likelihood)
      : evaluate_(std::move(evaluate)) {
    problem_.model =
        std::make_unique<CallbackModel>(evaluate_, std::ssize(truth), has_gradient, cost);
    problem_.truth = std::move(truth);
    problem_.predict = [predict](const Latent& latent, const StopToken&) {
      const auto values = predict(to_array(latent)).cast<Array<double>>();
      return std::vector<double>(values.data(), values.data() + values.size());
    };
    problem_.likelihood = likelihood;
  }

  std::pair<double, double> anneal(Metric metric, double effort, std::uint64_t key) {
    const Bracket ends = bracket(problem_, {metric, true, effort}, Key{key}, StopToken{});
    return {ends.lower, ends.upper};
  }

  std::pair<double, double> evidence(double effort, std::uint64_t key) {
    const Bracket ends = log_evidence(problem_, {effort, Key{key}, StopToken{}});
    return {ends.lower, ends.upper};
  }

  std::pair<std::vector<Latent>, Eigen::VectorXd> posterior(double effort, std::uint64_t key) {
    Ensemble ensemble = posterior_ensemble(*problem_.model, {effort, Key{key}, StopToken{}});
    return {std::move(ensemble.draws), std::move(ensemble.weights)};
  }

 private:
  py::function evaluate_;
  Problem problem_;
};

// The parameters of each draw, and its weight.
std::pair<RowMatrix, Eigen::VectorXd> posterior(const IidProcess& process, const Array<float>& x,
                                                const Array<float>& y, double effort,
                                                std::uint64_t key) {
  require(y.size() > 0 && x.size() == y.size() * process.dim(), "x and y do not match the process");
  const auto model =
      process.model({x.data(), x.data() + x.size()}, {y.data(), y.data() + y.size()});
  Ensemble ensemble;
  run_tasks(1, 1, py::none(), [&](Index, const StopToken& stop) {
    ensemble = posterior_ensemble(*model, {effort, Key{key}, stop});
  });
  RowMatrix parameters(ensemble.draws.size(), process.parameter_count());
  for (Index draw = 0; draw < parameters.rows(); ++draw) {
    process.to_parameters(ensemble.draws[draw].data(), &parameters(draw, 0));
  }
  return {parameters, ensemble.weights};
}

// A trial's model laid open, so that tests can check it against its definition.
class Probe {
 public:
  Probe(const Process& process, std::uint64_t key, Index trial, Index samples)
      : problem_(process.problem(Key{key}.child(trial), samples, StopToken{})) {}

  [[nodiscard]] Array<double> truth() const { return to_array(problem_.truth); }

  [[nodiscard]] Array<double> draw_prior(std::uint64_t key) const {
    Stream stream(Key{key});
    return to_array(problem_.model->draw_prior(stream));
  }

  py::tuple log_likelihood(const Latent& latent) {
    std::vector<double> gradient = gradient_for(latent);
    const double value = problem_.model->log_likelihood(latent, gradient.data(), StopToken{});
    return py::make_tuple(value, to_array(gradient));
  }

  py::tuple log_prior_ratio(const Latent& latent) {
    std::vector<double> gradient = gradient_for(latent);
    const double value = problem_.model->log_prior_ratio(latent, gradient.data());
    return py::make_tuple(value, to_array(gradient));
  }

  Array<double> predict(const Latent& latent) {
    require_size(latent);
    return to_array(problem_.predict(latent, StopToken{}));
  }

 private:
  void require_size(const Latent& latent) const {
    require(latent.size() == problem_.truth.size(), "the latent has the wrong length");
  }
  [[nodiscard]] std::vector<double> gradient_for(const Latent& latent) const {
    require_size(latent);
    return std::vector<double>(problem_.model->continuous_count());
  }

  Problem problem_;
};

}  // namespace

void bind_annealing(py::module_& module) {
  using py::literals::operator""_a;
  PYBIND11_NUMPY_DTYPE(Estimate, lower, upper, task_lower, task_upper, seconds);
  module.def("anneal", &anneal, "process"_a, "key"_a, "fits"_a, "metric"_a, "with_lower"_a,
             "effort"_a, "threads"_a, "progress"_a);
  module.def("posterior", &posterior, "process"_a, "x"_a, "y"_a, "effort"_a, "key"_a);
  py::class_<CallbackProblem>(module, "CallbackProblem")
      .def(py::init<py::function, bool, double, Latent, py::function, Likelihood>(), "evaluate"_a,
           "has_gradient"_a, "cost"_a, "truth"_a, "predict"_a, "likelihood"_a)
      .def("anneal", &CallbackProblem::anneal, "metric"_a, "effort"_a, "key"_a)
      .def("evidence", &CallbackProblem::evidence, "effort"_a, "key"_a)
      .def("posterior", &CallbackProblem::posterior, "effort"_a, "key"_a);
  py::class_<Probe>(module, "Probe")
      .def(py::init<const Process&, std::uint64_t, Index, Index>(), "process"_a, "key"_a, "trial"_a,
           "samples"_a, py::keep_alive<1, 2>())
      .def("truth", &Probe::truth)
      .def("draw_prior", &Probe::draw_prior, "key"_a)
      .def("log_likelihood", &Probe::log_likelihood, "latent"_a)
      .def("log_prior_ratio", &Probe::log_prior_ratio, "latent"_a)
      .def("predict", &Probe::predict, "latent"_a);
}

}  // namespace infocurves

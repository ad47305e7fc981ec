#include <pybind11/eigen.h>

#include "bindings/bindings.hpp"
#include "core/inference/annealer.hpp"
#include "core/inference/trials.hpp"

namespace infocurves {
namespace {

Array<Estimate> brackets(const Process& process, std::uint64_t key, const Array<Index>& fits,
                         Metric metric, Effort effort, int threads, const py::object& progress) {
  require(fits.ndim() == 2 && fits.shape(1) == 2, "fits must have (trial, samples) rows");
  const std::span rows(reinterpret_cast<const TrialSize*>(fits.data()), fits.shape(0));
  std::vector<Estimate> estimates;
  run_released(threads, progress, [&](const Execution& execution) {
    estimates = bracket_trials(process, Key{key}, rows, metric, effort, execution);
  });
  return to_array(estimates);
}

Array<Estimate> posterior_errors(const IidProcess& process, const IidProcess& prior,
                                 std::uint64_t key, const Array<std::uint64_t>& plans,
                                 Metric metric, Effort effort, int threads,
                                 const py::object& progress) {
  require(plans.ndim() == 2 && plans.shape(1) == 4 && prior.dim() == process.dim() &&
              prior.likelihood().kind == process.likelihood().kind &&
              prior.sizes().back() == process.sizes().back(),
          "the plans or the prior do not match");
  const std::span rows(reinterpret_cast<const PosteriorPlan*>(plans.data()), plans.shape(0));
  std::vector<Estimate> estimates;
  run_released(threads, progress, [&](const Execution& execution) {
    estimates = posterior_trials(process, prior, Key{key}, rows, metric, effort, execution);
  });
  return to_array(estimates);
}

py::tuple draws_of(const Ensemble& ensemble) {
  Array<double> draws({ensemble.draws.size(), ensemble.draws.front().size()});
  double* next = draws.mutable_data();
  for (const auto& draw : ensemble.draws) next = std::ranges::copy(draw, next).out;
  return py::make_tuple(draws, ensemble.weights);
}

py::tuple fit_posterior(const IidProcess& prior, const Array<float>& x, const Array<float>& y,
                        Effort effort, std::uint64_t key, int threads) {
  require(y.size() > 0 && x.size() == y.size() * prior.dim(), "x and y do not match the process");
  const Rows data{x.data(), y.data(), y.size(), prior.dim()};
  NetworkEnsemble ensemble;
  run_released(threads, py::none(), [&](const Execution& execution) {
    ensemble = posterior(prior, data, effort, Key{key}, execution);
  });
  return py::make_tuple(ensemble.sizes, draws_of(ensemble));
}

// A user's own model. evaluate(latent, wants gradient) returns (log-likelihood, gradient or None).
class CallbackModel final : public Model {
 public:
  using Evaluate = std::function<py::tuple(const Array<double>&, bool)>;

  CallbackModel(Evaluate evaluate, Index count, bool has_gradient, double cost)
      : evaluate_(std::move(evaluate)), count_(count), has_gradient_(has_gradient), cost_(cost) {}

  [[nodiscard]] Index continuous_count() const override { return count_; }
  [[nodiscard]] bool has_gradient() const override { return has_gradient_; }
  [[nodiscard]] double cost() const override { return cost_; }

  double log_likelihood(const Latent& latent, double* gradient,
                        const StopToken& /*stop*/) override {
    const py::tuple answer = evaluate_(to_array(latent), gradient != nullptr);
    if (gradient != nullptr && !answer[1].is_none()) {
      const auto slope = answer[1].cast<Array<double>>();
      require(slope.size() == count_, "the gradient does not match the latents");
      std::copy_n(slope.data(), count_, gradient);
    }
    return answer[0].cast<double>();
  }

 private:
  Evaluate evaluate_;
  Index count_;
  bool has_gradient_;
  double cost_;
};

// Every step calls Python, so these hold the GIL, and Python itself notices Ctrl-C.
class CallbackProblem {
 public:
  CallbackProblem(py::function evaluate, bool has_gradient, double cost, Latent truth,
                  py::function predict, const Likelihood& likelihood, py::object progress) {
    const auto reporting = [this, evaluate = std::move(evaluate), progress = std::move(progress)](
                               const Array<double>& latent, bool wants_gradient) -> py::tuple {
      if (finished_ != reported_ && !progress.is_none())
        progress(std::min(0.99, reported_ = finished_));
      return evaluate(latent, wants_gradient);
    };
    const auto laws = [predict = std::move(predict)](const Latent& latent, const StopToken&) {
      const auto values = predict(to_array(latent)).cast<Array<double>>();
      return std::vector<double>(values.data(), values.data() + values.size());
    };
    source_ = [=, truth = std::move(truth)] {
      return Problem{
          std::make_unique<CallbackModel>(reporting, std::ssize(truth), has_gradient, cost), truth,
          laws, likelihood};
    };
  }

  Array<Estimate> bracket(Metric metric, double effort, std::uint64_t key) {
    return to_array(std::vector{
        annealed_bracket(source_, metric, {effort, Key{key}, stop_, team_, finished_})});
  }
  py::tuple posterior(double effort, std::uint64_t key) {
    return draws_of(annealed_ensemble(source_, {effort, Key{key}, stop_, team_, finished_}));
  }

 private:
  StopToken stop_;
  ProblemSource source_;
  Team team_;
  std::atomic<double> finished_{0};
  double reported_ = 0;
};

}  // namespace

void bind_inference(py::module_& module) {
  using py::literals::operator""_a;
  PYBIND11_NUMPY_DTYPE(Estimate, lower, upper, task_lower, task_upper, own_error, agreement,
                       acceptance, gradients, seconds);
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const Diverged& error) {
      py::set_error(py::module_::import("infocurves._support.checks").attr("DivergedError"),
                    error.what());
    }
  });
  py::enum_<Sampling>(module, "Sampling")
      .value("auto", Sampling::kAuto)
      .value("annealer", Sampling::kAnnealer)
      .value("curvature", Sampling::kCurvature);
  py::class_<Effort>(module, "Effort").def(py::init<double, Sampling>(), "scale"_a, "sampling"_a);
  module.def("brackets", &brackets, "process"_a, "key"_a, "fits"_a, "metric"_a, "effort"_a,
             "threads"_a, "progress"_a);
  module.def("posterior", &fit_posterior, "prior"_a, "x"_a, "y"_a, "effort"_a, "key"_a,
             "threads"_a);
  module.def("posterior_errors", &posterior_errors, "process"_a, "prior"_a, "key"_a, "plans"_a,
             "metric"_a, "effort"_a, "threads"_a, "progress"_a);
  py::class_<CallbackProblem>(module, "CallbackProblem")
      .def(py::init<py::function, bool, double, Latent, py::function, Likelihood, py::object>(),
           "evaluate"_a, "has_gradient"_a, "cost"_a, "truth"_a, "predict"_a, "likelihood"_a,
           "progress"_a)
      .def("bracket", &CallbackProblem::bracket, "metric"_a, "effort"_a, "key"_a)
      .def("posterior", &CallbackProblem::posterior, "effort"_a, "key"_a);
}

}  // namespace infocurves

#include <pybind11/eigen.h>

#include "bindings/bindings.hpp"
#include "bindings/sampling.hpp"
#include "core/model/metric.hpp"
#include "core/processes/dirichlet_network.hpp"
#include "core/processes/dirichlet_process_network.hpp"
#include "core/processes/gaussian_network.hpp"
#include "core/processes/linear.hpp"
#include "core/processes/sequence_process.hpp"
#include "core/processes/task_pool.hpp"

namespace infocurves {
namespace {

py::tuple sample_sequences(const SequenceProcess& process, std::uint64_t key, Index first_teacher,
                           Index teachers, Index samples, bool with_parameters, int threads,
                           const py::object& progress) {
  const Index tasks = process.tasks();
  const Index length = process.lead() + samples;
  const Index count = with_parameters ? process.parameter_count() : 0;
  Array<std::int32_t> tokens({teachers, tasks, length});
  Array<double> laws({teachers, tasks, samples, process.classes()});
  Array<double> parameters({teachers, count});
  const SequenceArrays all{tokens.mutable_data(), laws.mutable_data(), parameters.mutable_data()};
  run_tasks(teachers, threads, progress, [&](Index i, const StopToken& stop) {
    const SequenceArrays out{all.tokens + i * tasks * length,
                             all.laws + i * tasks * samples * process.classes(),
                             with_parameters ? all.parameters + i * count : nullptr};
    process.sample(Key{key}.child(first_teacher + i), samples, out, stop);
  });
  return py::make_tuple(tokens, laws, parameters);
}

py::tuple describe(const Process& process) {
  const auto& [inputs, family, activation, likelihood, tasks] = process.description();
  return py::make_tuple(name(inputs), family, name(activation), name(likelihood.kind), tasks);
}

void correlate_inputs(IidProcess& process, const RowMatrix& root) {
  require(root.rows() == process.dim() && (root.cols() == 1 || root.cols() == root.rows()),
          "the root does not match the inputs");
  process.correlate_inputs(root);
}

GaussianNetworkProcess make_network(LayerSizes sizes, Activation activation,
                                    const Likelihood& likelihood, bool bias, double gain) {
  require(!sizes.empty() && sizes.back() == likelihood.width(), "the outputs do not match");
  return {std::move(sizes),
          {InputLaw::kNormal, "gaussian-network", activation, likelihood},
          bias,
          gain};
}

RowMatrix pool_of(const TaskPoolProcess& process) {
  RowMatrix pool;
  run_tasks(1, 1, py::none(), [&](Index, const StopToken& stop) { pool = process.pool(stop); });
  return pool;
}

}  // namespace

void bind_processes(py::module_& module) {
  using py::literals::operator""_a;
  module.attr("SAMPLES_PER_TASK") = kSamplesPerTask;
  py::enum_<Metric>(module, "Metric")
      .value("average", Metric::kAverage)
      .value("final", Metric::kFinal)
      .value("plugin", Metric::kPlugin);
  py::enum_<Activation>(module, "Activation")
      .value("relu", Activation::kRelu)
      .value("tanh", Activation::kTanh)
      .value("erf", Activation::kErf)
      .value("quadratic", Activation::kQuadratic);
  py::enum_<WeightPrior::Kind>(module, "Prior")
      .value("gaussian", WeightPrior::Kind::kGaussian)
      .value("sparse", WeightPrior::Kind::kSparse)
      .value("rademacher", WeightPrior::Kind::kRademacher)
      .value("laplace", WeightPrior::Kind::kLaplace)
      .value("uniform", WeightPrior::Kind::kUniform);
  py::class_<Likelihood>(module, "Likelihood")
      .def_static("gaussian", &Likelihood::gaussian, "noise_std"_a)
      .def_static("categorical", &Likelihood::categorical, "classes"_a);
  py::class_<Footprint>(module, "Footprint")
      .def(py::init<double, double, double, double>(), "parameters"_a, "teacher"_a, "data"_a,
           "inference"_a)
      .def_readonly("parameters", &Footprint::parameters)
      .def_readonly("teacher", &Footprint::teacher)
      .def_readonly("data", &Footprint::data)
      .def_readonly("inference", &Footprint::inference);
  py::class_<Process>(module, "Process")
      .def("describe", &describe)
      .def("footprint", &Process::footprint, "samples"_a)
      .def_property_readonly("parameter_count", &Process::parameter_count);
  py::class_<SequenceProcess, Process>(module, "SequenceProcess")
      .def_property_readonly("lead", &SequenceProcess::lead)
      .def("sample", &sample_sequences, "key"_a, "first_teacher"_a, "teachers"_a, "samples"_a,
           "with_parameters"_a, "threads"_a, "progress"_a);
  py::class_<IidProcess, Process>(module, "IidProcess")
      .def("correlate_inputs", &correlate_inputs, "root"_a);
  bind_sampling<sample<float>, sample<double>>(module);
  py::class_<LinearProcess, IidProcess>(module, "Linear")
      .def(py::init([](Index dim, double noise_std, double variance, WeightPrior::Kind prior,
                       double density) {
             return LinearProcess(dim, noise_std, variance, {prior, density});
           }),
           "dim"_a, "noise_std"_a, "variance"_a, "prior"_a, "density"_a);
  py::class_<TaskPoolProcess, IidProcess>(module, "TaskPool")
      .def(py::init<Index, Index, double, std::uint64_t>(), "dim"_a, "size"_a, "noise_std"_a,
           "pool_key"_a)
      .def("pool", &pool_of);
  py::class_<ScalarProcess, LinearProcess>(module, "Scalar").def(py::init<double>(), "noise_std"_a);
  py::class_<LogisticProcess, IidProcess>(module, "Logistic").def(py::init<Index>(), "dim"_a);
  py::class_<GaussianNetworkProcess, IidProcess>(module, "GaussianNetwork")
      .def(py::init(&make_network), "sizes"_a, "activation"_a, "likelihood"_a, "bias"_a, "gain"_a);
  py::class_<DirichletNetworkProcess, IidProcess>(module, "DirichletNetwork")
      .def(py::init<LayerSizes, double, double>(), "sizes"_a, "noise_std"_a, "concentration"_a);
  py::class_<DirichletProcessNetworkProcess, IidProcess>(module, "DirichletProcessNetwork")
      .def(py::init<LayerSizes, double, double>(), "sizes"_a, "noise_std"_a, "concentration"_a);
}

}  // namespace infocurves

// Sampling iid processes, which each back end binds to its own functions and kind of process.
#pragma once

#include "bindings/bindings.hpp"
#include "core/processes/sampling.hpp"

namespace infocurves {

template <class Kind, class Output, auto Sample>
py::tuple sample_as(const Kind& process, const SampleRequest& request, int threads,
                    const py::object& progress) {
  Array<float> x({request.teachers, request.samples, process.dim()});
  Array<Output> y({request.teachers, request.samples});
  std::vector shape{request.teachers, request.samples};
  if (const Index width = process.likelihood().width(); width > 1) shape.push_back(width);
  Array<Output> mean(shape);
  Array<double> parameters({request.teachers, process.parameter_count()});
  const SampleArrays<Output> out{x.mutable_data(), y.mutable_data(), mean.mutable_data(),
                                 parameters.mutable_data()};
  run_released(threads, progress,
               [&](const Execution& execution) { Sample(process, request, out, execution); });
  return py::make_tuple(x, y, mean, parameters);
}

template <class Kind, auto Singles, auto Doubles>
py::tuple sample_iid(const Kind& process, std::uint64_t key, Index first_teacher, Index teachers,
                     Index first_sample, Index samples, bool test, bool single, int threads,
                     const py::object& progress) {
  require(first_sample % kChunk == 0, "first_sample must be a multiple of 64");
  const SampleRequest request{Key{key}, first_teacher,
                              teachers, first_sample,
                              samples,  test ? Purpose::kTestInputs : Purpose::kInputs};
  return (single ? sample_as<Kind, float, Singles>
                 : sample_as<Kind, double, Doubles>)(process, request, threads, progress);
}

template <class Kind, auto Singles, auto Doubles>
void bind_sampling(py::module_& module) {
  using py::literals::operator""_a;
  module.def("sample_iid", &sample_iid<Kind, Singles, Doubles>, "process"_a, "key"_a,
             "first_teacher"_a, "teachers"_a, "first_sample"_a, "samples"_a, "test"_a, "single"_a,
             "threads"_a, "progress"_a);
}

}  // namespace infocurves

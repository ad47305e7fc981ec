// What the bindings share. A binding makes views, allocates, releases the GIL and calls the core.
// Python has already checked the user's arguments; the checks here only keep memory access in
// bounds.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <span>
#include <stdexcept>

#include "base/parallel.hpp"
#include "kernels/table.hpp"

namespace infocurves {

namespace py = pybind11;

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

template <class T>
Array<T> to_array(const std::vector<T>& values) {
  return Array<T>(std::ssize(values), values.data());
}

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

// Runs work(execution) without the GIL. Each poll takes it back to look for signals and to call
// progress(finished tasks), unless that is None. An exception from either ends the work.
template <class Work>
void run_released(int threads, const py::object& progress, const Work& work) {
  require(threads >= 1, "threads must be at least 1");
  const Execution execution{threads, [&progress](double finished) {
                              const py::gil_scoped_acquire acquire;
                              if (PyErr_CheckSignals() != 0) throw py::error_already_set();
                              if (progress.is_none()) return;
                              const auto whole = static_cast<Index>(finished);
                              whole == finished ? progress(whole) : progress(finished);
                            }};
  const py::gil_scoped_release release;
  work(execution);
}

// The same for work(index, stop) over independent tasks.
inline void run_tasks(Index count, int threads, const py::object& progress, const Task& task) {
  run_released(threads, progress,
               [&](const Execution& execution) { parallel_for(count, execution, task); });
}

void bind_dirichlet(py::module_& module);
void bind_inference(py::module_& module);
void bind_probes(py::module_& module);
void bind_kernels(py::module_& module);
void bind_linear(py::module_& module);
void bind_processes(py::module_& module);
void bind_token_processes(py::module_& module);
void bind_training(py::module_& module);
void bind_transformers(py::module_& module);

}  // namespace infocurves

// The optional module: _cuda on a GPU, or _cuda_emulated on the host. It takes _core's processes
// and plans, so _core is imported first.
#include "bindings/relu.hpp"
#include "bindings/sampling.hpp"
#include "cuda/emulator.hpp"
#include "cuda/relu.hpp"
#include "cuda/sampling.hpp"
#include "cuda/trial_queue.hpp"

namespace infocurves {
namespace {

py::tuple describe() {
  const cuda::DeviceInfo info = cuda::device_info();
  return py::make_tuple(info.name, info.memory_bytes);
}

py::tuple advance(cuda::TrialQueue& queue, const py::object& progress) {
  std::vector<Index> tickets;
  std::vector<TrialOutcome> outcomes;
  run_released(1, progress, [&](const Execution& execution) {
    for (const auto& [ticket, outcome] : queue.advance(execution)) {
      tickets.push_back(ticket);
      outcomes.push_back(outcome);
    }
  });
  return py::make_tuple(tickets, to_array(outcomes));
}

Array<float> run_adam_steps(const LayerSizes& sizes, const Array<float>& dense,
                            const Array<float>& x, const Array<float>& y, Index batch_size,
                            double rate, Index steps) {
  const NetworkStack networks = stack_of(sizes, dense);
  require(sizes.size() == 3 && sizes.back() == 1 && x.ndim() == 2 && x.shape(1) == sizes.front() &&
              y.size() == x.shape(0) && y.size() > 0 && batch_size > 0 && steps > 0,
          "the networks do not match the data");
  Array<float> trained({networks.count, dense.shape(1)}, dense.data());
  float* parameters = trained.mutable_data();
  const Rows data{x.data(), y.data(), x.shape(0), x.shape(1)};
  run_released(1, py::none(), [&](const Execution& execution) {
    cuda::adam_steps(sizes, networks.count, parameters, data, batch_size, rate, steps, execution);
  });
  return trained;
}

void bind_cuda(py::module_& module) {
  using py::literals::operator""_a;
  py::module_::import("infocurves._core");
  raise_as<cuda::DeviceError>("infocurves._support.devices", "DeviceError");
  raise_unsupported();
  module.def("describe", &describe);
  module.def("current_device", &cuda::current_device);
  module.def("select_device", &cuda::select_device, "device"_a);
  bind_relu<cuda::forward, cuda::backward>(module);
  bind_sampling<NetworkProcess, cuda::sample<float>, cuda::sample<double>>(module);
  py::class_<cuda::TrialQueue>(module, "TrialQueue", py::module_local())
      .def(py::init<>())
      .def("submit", &cuda::TrialQueue::submit, "process"_a, "key"_a, "plans"_a)
      .def("advance", &advance, "progress"_a);
  // For tests and benchmarks.
  module.def("adam_steps", &run_adam_steps, "sizes"_a, "dense"_a, "x"_a, "y"_a, "batch_size"_a,
             "rate"_a, "steps"_a);
#if defined(INFOCURVES_EMULATED)
  const cuda::Emulation usual;
  module.def(
      "emulate",
      [](Index memory_bytes, Index shared_bytes, int threads, bool reversed,
         Index ticks_per_reading, const std::string& error) {
        cuda::emulate({memory_bytes, shared_bytes, threads, reversed, ticks_per_reading, error});
      },
      "memory_bytes"_a = usual.memory_bytes, "shared_bytes"_a = usual.shared_bytes,
      "threads"_a = usual.threads, "reversed"_a = usual.reversed,
      "ticks_per_reading"_a = usual.ticks_per_reading, "error"_a = usual.error);
  module.def("calls_on", [](int device) {
    const cuda::Calls calls = cuda::calls_on(device);
    return py::dict("starts"_a = calls.starts, "allocations"_a = calls.allocations,
                    "copies"_a = calls.copies);
  });
#endif
}

}  // namespace
}  // namespace infocurves

#if defined(INFOCURVES_EMULATED)
PYBIND11_MODULE(_cuda_emulated, module) { infocurves::bind_cuda(module); }
#else
PYBIND11_MODULE(_cuda, module) { infocurves::bind_cuda(module); }
#endif

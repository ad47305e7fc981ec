#include "bindings/bindings.hpp"
#include "core/processes/binary_ar.hpp"
#include "core/processes/linear_representation.hpp"
#include "core/processes/markov_chain.hpp"

namespace infocurves {

void bind_token_processes(py::module_& module) {
  using py::literals::operator""_a;
  py::class_<BinaryArProcess, SequenceProcess>(module, "BinaryAR")
      .def(py::init<Index, Index>(), "dim"_a, "order"_a);
  py::class_<MarkovChainProcess, SequenceProcess>(module, "MarkovChain")
      .def(py::init<Index, double, Index>(), "states"_a, "concentration"_a, "order"_a);
  py::class_<LinearRepresentationProcess, SequenceProcess>(module, "LinearRepresentation")
      .def(py::init<Index, Index, Index>(), "classes"_a, "rank"_a, "tasks"_a);
}

}  // namespace infocurves

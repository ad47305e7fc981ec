#include "kernels/dispatch.hpp"

#include <atomic>
#include <stdexcept>

namespace infocurves {
namespace {

std::vector<const Kernels*> supported() {
  std::vector<const Kernels*> tables{&kBaselineKernels};
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    tables.push_back(&kAvx2Kernels);
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
      tables.push_back(&kAvx512Kernels);
    }
  }
#endif
  return tables;
}

std::atomic<const Kernels*>& selected() {
  static std::atomic<const Kernels*> table{supported().back()};
  return table;
}

}  // namespace

const Kernels& kernels() { return *selected().load(std::memory_order_relaxed); }

std::vector<std::string> supported_instruction_sets() {
  std::vector<std::string> names;
  for (const Kernels* table : supported()) names.emplace_back(table->name);
  return names;
}

void select_kernels(const std::string& name) {
  std::string choices;
  for (const Kernels* table : supported()) {
    if (name == table->name) {
      selected() = table;
      return;
    }
    choices += (choices.empty() ? "" : ", ") + std::string(table->name);
  }
  throw std::invalid_argument("INFOCURVES_ISA is '" + name +
                              "', but this CPU runs only: " + choices);
}

}  // namespace infocurves

// Choosing an instruction set at run time.
#pragma once

#include <string>
#include <vector>

#include "kernels/table.hpp"

namespace infocurves {

// The kernels in use: the best this CPU runs, unless select_kernels chose others.
const Kernels& kernels();

// Slowest first.
std::vector<std::string> supported_instruction_sets();

void select_kernels(const std::string& name);

}  // namespace infocurves

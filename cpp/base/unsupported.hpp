// Python raises it as UnsupportedError.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace infocurves {

struct Unsupported : std::invalid_argument {
  Unsupported(std::string_view method, std::string_view what)
      : std::invalid_argument(std::string(method) + " does not support " + std::string(what)) {}
};

}  // namespace infocurves

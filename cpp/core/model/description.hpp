// What a process is, and what a method is true for. Python's descriptions use the same words.
#pragma once

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/likelihood.hpp"

namespace infocurves {

enum class InputLaw : std::uint8_t { kNormal, kConstant, kTokens, kCorrelated };

inline std::string_view name(InputLaw law) {
  return std::array{"normal", "constant", "tokens", "correlated"}[static_cast<int>(law)];
}
inline std::string_view name(Activation activation) {
  return std::array{"none", "relu", "tanh", "erf", "quadratic"}[static_cast<int>(activation)];
}
inline std::string_view name(Likelihood::Kind kind) {
  return std::array{"gaussian", "bernoulli", "categorical"}[static_cast<int>(kind)];
}

struct Description {
  InputLaw inputs;
  std::string_view family;  // the teachers and their prior
  Activation activation;
  Likelihood likelihood;
  Index tasks = 0;  // 0 where the data are not divided into tasks
};

struct Support {
  std::string_view method;
  std::vector<InputLaw> inputs;
  std::vector<Activation> activations;
  std::vector<Likelihood::Kind> likelihoods;

  void require(const Description& description) const {
    require("inputs", inputs, description.inputs);
    require("activation", activations, description.activation);
    require("likelihood", likelihoods, description.likelihood.kind);
  }

 private:
  template <class Value>
  void require(const char* facet, const std::vector<Value>& supported, Value value) const {
    if (std::ranges::find(supported, value) != supported.end()) return;
    throw std::invalid_argument(std::string(method) + " does not support " + facet + "='" +
                                std::string(name(value)) + "'");
  }
};

}  // namespace infocurves

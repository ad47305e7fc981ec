// The law of independent inputs. It never changes, so processes and threads share one.
#pragma once

#include <memory>
#include <string_view>

#include "base/random.hpp"
#include "core/scoring/matrices.hpp"

namespace infocurves {

class InputLaw {
 public:
  InputLaw(std::string_view name, Index dim) : name_(name), dim_(dim) {}
  virtual ~InputLaw() = default;

  // Its word in a description.
  [[nodiscard]] std::string_view name() const { return name_; }
  [[nodiscard]] Index dim() const { return dim_; }

  // One chunk of a stream's inputs, in panels whose last row, the bias's 1, is left as it is.
  // `scratch` has room for kChunk * dim() floats.
  virtual void draw(Key stream, Index chunk, float* scratch, float* x) const = 0;
  // Of weights . x.
  [[nodiscard]] virtual double mean_square(const Eigen::VectorXd& weights) const = 0;

 private:
  std::string_view name_;
  Index dim_;
};

using Inputs = std::shared_ptr<InputLaw>;

Inputs normal_inputs(Index dim);
// root * (a standard normal). It is (dim, dim), or (dim, 1) standard deviations.
Inputs correlated_inputs(const RowMatrix& root);
// Rows (count, dim) that are drawn uniformly, and shared with whoever else holds them. For
// mean_square(), root^T root must be their mean outer product. Otherwise it may be empty.
Inputs table_inputs(std::shared_ptr<const float> rows, Index count, Index dim, RowMatrix root);
// One input, which is always 1.
Inputs constant_input();

}  // namespace infocurves

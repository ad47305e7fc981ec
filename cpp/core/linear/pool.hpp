// The optimum of a task pool, whose posterior is a sum over the pool.
#pragma once

#include "core/processes/task_pool.hpp"
#include "core/scoring/metric.hpp"

namespace infocurves {

// Threads may share one.
class PoolOptimum {
 public:
  PoolOptimum(const TaskPoolProcess& process, const StopToken& stop)
      : process_(process), pool_(process.pool(stop)) {}

  [[nodiscard]] const RowMatrix& pool() const { return pool_; }
  // The chance of each row, given the data.
  [[nodiscard]] Eigen::VectorXd posterior(Rows data, const StopToken& stop) const;

  // At sizes that do not decrease. Each is the error expected given the trial's data: the teacher
  // is seldom mistaken, and its own errors would be far more heavy-tailed.
  void errors(Key trial, std::span<const Index> samples, Metric metric, double* out,
              const StopToken& stop) const;
  // The error on each sample of a trial, given those before it.
  void prompt_errors(Key trial, Metric metric, std::span<double> out, const StopToken& stop) const;

 private:
  class Belief;

  const TaskPoolProcess& process_;
  RowMatrix pool_;
};

}  // namespace infocurves

#include "core/training/trial.hpp"

#include <chrono>

#include "core/processes/network_process.hpp"
#include "core/processes/sampling.hpp"
#include "core/scoring/scorer.hpp"

namespace infocurves {
namespace {

double mean_squared_distance(const Student& student, Activation activation, Sampler& test,
                             Index points, const StopToken& stop) {
  Network network(student.sizes, {activation});
  network.set_dense(std::span(student.dense));
  std::array<float, kChunk> predictions{};
  std::array<double, kChunk> squares{};
  for (Index chunk = 0; chunk < points / kChunk; ++chunk) {
    stop.check();
    test.draw(chunk);
    kernels().predict(network.view(), test.x(), kChunkPanels, predictions.data());
    for (Index i = 0; i < kChunk; ++i) {
      const double distance = predictions[i] - test.mean()[i];
      squares[i] += distance * distance;
    }
  }
  double total = 0;
  for (const double square : squares) total += square;
  return total / static_cast<double>(points);
}

double mean_divergence(const Student& student, Activation activation, const IidProcess& process,
                       Key trial, Index points, const StopToken& stop) {
  constexpr Index kPointsAtOnce = 2048;
  const auto teacher = process.teacher(process.teacher_parameters(trial));
  const auto classifier =
      network_teacher(student.sizes, activation, Likelihood::categorical(student.sizes.back()),
                      std::vector<double>(student.dense.begin(), student.dense.end()));
  double total = 0;
  for (Index first = 0; first < points; first += kPointsAtOnce) {
    const TestPoints test(process, trial, first, std::min(kPointsAtOnce, points - first));
    total += divergence(test.predict(*teacher, stop), test.laws(*classifier, stop));
  }
  return total / static_cast<double>(points);
}

TrialOutcome run_trial(const IidProcess& process, Key key, const TrialPlan& plan, int threads,
                       const StopToken& stop) {
  const auto start = std::chrono::steady_clock::now();
  const Key trial = key.child(plan.trial);
  const std::vector<double> teacher = process.teacher_parameters(trial);
  // Left uninitialised: zeroing gigabytes could not be interrupted.
  const auto x = std::make_unique_for_overwrite<float[]>(plan.samples * process.dim());
  const auto y = std::make_unique_for_overwrite<float[]>(plan.samples);
  Sampler(process, trial, teacher, Purpose::kInputs)
      .fill<float>(0, plan.samples, x.get(), y.get(), nullptr, stop);
  const Fit fit = fit_student({x.get(), y.get(), plan.samples, process.dim()}, plan.recipe,
                              Key{plan.student_seed}, threads, stop);

  double error = std::numeric_limits<double>::quiet_NaN();
  const Activation activation = plan.recipe.members.activation;
  if (std::isfinite(fit.best.validation_loss) && plan.recipe.members.classes > 0) {
    error = mean_divergence(fit.best, activation, process, trial, plan.test_points, stop);
  } else if (std::isfinite(fit.best.validation_loss)) {
    Sampler test(process, trial, teacher, Purpose::kTestInputs);
    error = point_error(mean_squared_distance(fit.best, activation, test, plan.test_points, stop),
                        process.likelihood().noise_std);
  }
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  return {error, fit.best.sizes[1], fit.queries(), elapsed.count()};
}

}  // namespace

std::vector<TrialOutcome> run_trials(const IidProcess& process, Key key,
                                     std::span<const TrialPlan> plans, const Execution& execution) {
  for (const TrialPlan& plan : plans) {
    if (plan.recipe.members.classes == process.likelihood().classes) continue;
    throw Unsupported("this student",
                      "likelihood='" + std::string(name(process.likelihood().kind)) + "'");
  }
  std::vector<TrialOutcome> outcomes(plans.size());
  parallel_for(std::ssize(plans), execution, [&](Index index, const StopToken& stop) {
    // With fewer trials than threads, the spare ones join in the width searches.
    const int threads = execution.threads_of(index, std::ssize(plans));
    outcomes[index] = run_trial(process, key, plans[index], threads, stop);
  });
  return outcomes;
}

}  // namespace infocurves

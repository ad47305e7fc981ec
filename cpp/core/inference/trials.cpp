#include "core/inference/trials.hpp"

#include <chrono>

namespace infocurves {

Bracket bracket(Problem& problem, const BracketSettings& settings, Key key, const StopToken& stop) {
  const Annealing run{settings.effort, key, stop};
  return settings.metric == Metric::kAverage
             ? information(problem, run)
             : prediction_error(problem, settings.metric, settings.with_lower, run);
}

std::vector<Estimate> bracket_trials(const Process& process, Key key,
                                     std::span<const TrialSize> fits,
                                     const BracketSettings& settings, const Execution& execution) {
  std::vector<Estimate> estimates(fits.size());
  parallel_for(std::ssize(fits), execution, [&](Index fit, const StopToken& stop) {
    const auto start = std::chrono::steady_clock::now();
    const Key trial = key.child(fits[fit].trial);
    const Index samples = fits[fit].samples;
    const Key chains = trial.child(Purpose::kAnnealing).child(samples);
    Problem problem = process.problem(trial, samples, stop);
    const Bracket whole = bracket(problem, settings, chains.child(0), stop);
    std::optional<Bracket> task;
    if (settings.metric == Metric::kAverage) {
      const auto anneal = [&](Problem& part) {
        return bracket(part, settings, chains.child(1), stop);
      };
      task = process.task_information(trial, samples, anneal, stop);
    }
    const Bracket share = task.value_or(Bracket{NAN, NAN});
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    estimates[fit] = {whole.lower, whole.upper, share.lower, share.upper, elapsed.count()};
  });
  return estimates;
}

}  // namespace infocurves

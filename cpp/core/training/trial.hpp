// One whole trial: draw a teacher and its data, fit a student, and score it on fresh points.
#pragma once

#include "core/processes/iid_process.hpp"
#include "core/training/fit.hpp"

namespace infocurves {

struct TrialPlan {
  Index trial;
  Index samples;
  Index test_points;  // a multiple of kChunk
  std::uint64_t student_seed;
  FitSettings settings;
};

struct TrialOutcome {
  double error;  // NaN if every width diverged
  Index width;
  Index queries;
  double seconds;
};

TrialOutcome run_trial(const IidProcess& process, Key key, const TrialPlan& plan, int threads,
                       const StopToken& stop);

}  // namespace infocurves

// Whole trials on the device. The host runs their width searches in lockstep, and admits waiting
// trials, in order, as soon as there is memory for them.
#pragma once

#include <deque>
#include <memory>
#include <utility>

#include "core/processes/network_process.hpp"
#include "core/training/trial.hpp"
#include "cuda/fits.hpp"

namespace infocurves::cuda {

class TrialQueue {
 public:
  // More would only lengthen the launches.
  static constexpr Index kMostRunning = 8192;

  // It stays on the calling thread's device, whichever thread drives it.
  TrialQueue();
  ~TrialQueue();

  // Returns the ticket of the first plan; the others follow it. If one cannot fit in the device's
  // memory even alone, none is added. The process must outlive its trials.
  Index submit(const NetworkProcess& process, std::uint64_t key,
               const std::vector<TrialPlan>& plans);

  // A short stretch of work. Returns the trials that ended, by ticket. A trial's seconds are its
  // share of the device's time. After an exception the queue is of no more use.
  std::vector<std::pair<Index, TrialOutcome>> advance(const Execution& execution);

 private:
  struct Request {
    Index ticket;
    const NetworkProcess* process;
    Key trial;
    TrialPlan plan;
  };
  struct Running;
  using Trials = std::vector<std::unique_ptr<Running>>;

  void admit(const Execution& execution);
  Trials end_widths(const Execution& execution);
  static std::vector<double> errors(const Trials& ended, const Execution& execution);

  Pool pool_;  // first, so that it outlives every buffer
  FitLauncher launcher_;
  // Kept free for the scratch space of sampling and scoring.
  Index reserve_bytes_;
  Index usable_bytes_;
  Index tickets_ = 0;
  std::deque<Request> waiting_;
  Trials running_;
};

}  // namespace infocurves::cuda

#include "cuda/trial_queue.hpp"

#include <chrono>
#include <limits>

#include "core/scoring/scorer.hpp"
#include "cuda/sampling.hpp"
#include "cuda/support.hpp"

namespace infocurves::cuda {
namespace {

using Clock = std::chrono::steady_clock;

FitSizes fit_sizes(const NetworkProcess& process, const TrialPlan& plan) {
  return {process.dim(), plan.samples, plan.recipe.update.batch_size,
          plan.recipe.members.most_width};
}

Index trial_bytes(const NetworkProcess& process, const TrialPlan& plan) {
  return fit_sizes(process, plan).quads() * Index{sizeof(Quad)} +
         process.parameter_count() * Index{sizeof(double)};
}

}  // namespace

struct TrialQueue::Running {
  Running(const Request& asked, Transfers& transfers)
      : request(asked),
        sizes(fit_sizes(*asked.process, asked.plan)),
        slot(sizes),
        teacher(*asked.process, asked.process->teacher_parameters(asked.trial), transfers),
        search(asked.plan.recipe) {
    start_next_width(transfers);
  }

  // False once the search is over.
  bool start_next_width(Transfers& transfers) {
    const auto width = search.next();
    if (!width) return false;
    slot.start(
        *width,
        initial_parameters(student_sizes(sizes.dim, *width, 1), Key{request.plan.student_seed}),
        {request.plan.recipe, sizes.samples, sizes.batch_capacity()}, transfers);
    return true;
  }

  void record_width() {
    const FitControl& control = slot.job().control;
    search.record({student_sizes(sizes.dim, slot.width(), 1),
                   slot.kept_parameters(),
                   control.best_loss(),
                   {},
                   control.queries()});
  }

  Request request;
  FitSizes sizes;
  FitSlot slot;
  Teachers teacher;
  Search search;
  Fit fit;
  double seconds = 0;
};

TrialQueue::TrialQueue()
    : reserve_bytes_(std::min(Index{1} << 30, free_bytes() / 4)),
      usable_bytes_(free_bytes() - reserve_bytes_) {}

TrialQueue::~TrialQueue() = default;

Index TrialQueue::submit(const NetworkProcess& process, std::uint64_t key,
                         const std::vector<TrialPlan>& plans) {
  constexpr std::string_view kMethod = "training on a device";
  sampling_support().require(kMethod, process.description());
  Support{.likelihoods = {"gaussian"}}.require(kMethod, process.description());
  require_countable(Architecture(process.sizes()).parameters);
  for (const TrialPlan& plan : plans) {
    if (const auto unknown = unknown_fields(plan.recipe); !unknown.empty())
      throw Unsupported(kMethod, unknown.front());
    if (plan.samples < 2) throw std::invalid_argument("a fit needs at least 2 samples");
    if (const Index bytes = trial_bytes(process, plan); bytes > usable_bytes_)
      throw OutOfMemory(bytes, usable_bytes_);
  }
  for (const TrialPlan& plan : plans)
    waiting_.push_back({tickets_++, &process, Key{key}.child(plan.trial), plan});
  return tickets_ - std::ssize(plans);
}

void TrialQueue::admit(const Execution& execution) {
  const auto deadline = Clock::now() + std::chrono::milliseconds(200);
  Index room = waiting_.empty() ? 0 : available_bytes() - reserve_bytes_;
  Transfers transfers;
  SlabJobs<SampleJob<float>> jobs;
  while (!waiting_.empty() && std::ssize(running_) < kMostRunning && Clock::now() < deadline) {
    const Request& request = waiting_.front();
    room -= Pool::most_for(trial_bytes(*request.process, request.plan));
    if (room < 0 && !running_.empty()) break;
    try {
      running_.push_back(std::make_unique<Running>(request, transfers));
    } catch (const OutOfMemory&) {
      if (running_.empty()) throw;
      break;  // the free memory is in pieces, or another program took it
    }
    const Running& trial = *running_.back();
    trial.teacher.add_jobs<float>(
        jobs,
        {trial.teacher.source(0, request.trial, Purpose::kInputs), 0, 0,
         static_cast<int>(trial.sizes.row_floats()), trial.slot.x(), trial.slot.y(), nullptr},
        trial.sizes.samples);
    waiting_.pop_front();
  }
  transfers.run();
  jobs.run([&] { execution.poll(0); });
}

// Moves each finished fit on to its next width, and takes out the trials that have none left.
TrialQueue::Trials TrialQueue::end_widths(const Execution& execution) {
  Transfers transfers;
  for (const auto& trial : running_) {
    if (trial->slot.finished()) trial->slot.fetch(transfers);
  }
  transfers.run();
  Trials ended;
  auto polled = Clock::now();
  for (auto& trial : running_) {
    if (!trial->slot.finished()) continue;
    // A poll waits for the GIL, while the device is idle.
    if (Clock::now() - polled > std::chrono::milliseconds(100)) {
      execution.poll(0);
      polled = Clock::now();
    }
    trial->record_width();
    if (trial->start_next_width(transfers)) continue;
    trial->fit = trial->search.take_fit();
    // The host must draw the data again, so it looks only at a loss above most teachers' variance.
    if (const Request& request = trial->request; trial->fit.best.validation_loss > 1)
      inspect_student(trial->fit.best, *request.process, request.trial, request.plan);
    ended.push_back(std::move(trial));
  }
  std::erase(running_, nullptr);
  transfers.run();
  return ended;
}

std::vector<double> TrialQueue::errors(const Trials& ended, const Execution& execution) {
  SlabJobs<ScoreJob> jobs;
  Transfers transfers;
  std::vector<std::size_t> owners;
  for (std::size_t i = 0; i < ended.size(); ++i) {
    const Running& trial = *ended[i];
    const Architecture shape(trial.fit.best.sizes);
    const Architecture& teacher = trial.teacher.shape();
    // The fit is over, so the student takes the place of its state, and its sizes of the range
    // test.
    FitJob& spent = ended[i]->slot.job();
    auto* dense = reinterpret_cast<float*>(spent.kept);
    auto* sizes = reinterpret_cast<int*>(spent.range_test);
    transfers.upload<float>(dense, trial.fit.best.dense);
    transfers.upload<int>(sizes, shape.sizes);
    const Source source = trial.teacher.source(0, trial.request.trial, Purpose::kTestInputs);
    const Index points = trial.request.plan.test_points;
    const Index slab = std::min(shape.slab(), teacher.slab());
    for (Index first = 0; first < points; first += slab) {
      jobs.add({source, shape.network(sizes, dense), first,
                static_cast<int>(std::min(slab, points - first))},
               std::max(shape.scratch_quads, teacher.scratch_quads),
               shape.parameters + teacher.parameters);
      owners.push_back(i);
    }
  }
  transfers.run();
  std::vector<double> totals(ended.size());
  auto owner = owners.begin();
  for (const ScoreJob& job : jobs.run([&] { execution.poll(0); }))
    totals[*owner++] += job.squared_distance;
  for (std::size_t i = 0; i < ended.size(); ++i) {
    const Request& request = ended[i]->request;
    totals[i] = point_error(totals[i] / static_cast<double>(request.plan.test_points),
                            request.process->likelihood().noise_std);
    if (!std::isfinite(ended[i]->fit.best.validation_loss))
      totals[i] = std::numeric_limits<double>::quiet_NaN();
  }
  return totals;
}

std::vector<std::pair<Index, TrialOutcome>> TrialQueue::advance(const Execution& execution) {
  const Pool::Scope scope(pool_);
  // Blocks of sizes that no longer come must not keep the memory from other programs.
  if (pool_.idle_bytes() > reserve_bytes_ / 2) pool_.release_idle();
  const auto start = Clock::now();
  admit(execution);
  std::vector<FitJob*> jobs;
  jobs.reserve(running_.size());
  for (const auto& trial : running_) jobs.push_back(&trial->slot.job());
  launcher_.advance(jobs);

  const Trials ended = end_widths(execution);
  const std::vector<double> scores = errors(ended, execution);

  const double share = std::chrono::duration<double>(Clock::now() - start).count() /
                       static_cast<double>(std::max<std::size_t>(jobs.size(), 1));
  for (const auto& trial : running_) trial->seconds += share;
  std::vector<std::pair<Index, TrialOutcome>> outcomes;
  outcomes.reserve(ended.size());
  for (std::size_t i = 0; i < ended.size(); ++i) {
    const Running& trial = *ended[i];
    outcomes.emplace_back(trial.request.ticket,
                          TrialOutcome{scores[i], trial.fit.best.sizes[1], trial.fit.queries(),
                                       trial.seconds + share, trial.fit.has_worsened()});
  }
  return outcomes;
}

}  // namespace infocurves::cuda

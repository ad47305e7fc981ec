#include "cuda/fits.hpp"

#include <bit>
#include <chrono>
#include <utility>

#include "cuda/slabs.hpp"

namespace infocurves::cuda {
namespace {

constexpr Index kRangeTestQuads = quads_for(sizeof(RangeTest) / sizeof(float));

// Calls visit(float in the kernel's layout) in the order of the dense form.
template <class Visit>
void for_each_parameter(std::vector<Quad>& quads, const StudentShape& shape, Index dim, Index width,
                        Visit visit) {
  const auto at = [&](Index row, Index unit) -> float& {
    return quads[row * shape.units + unit / 4][static_cast<int>(unit % 4)];
  };
  for (Index unit = 0; unit < width; ++unit) {
    for (Index row = 0; row <= dim; ++row) visit(at(row, unit));
  }
  for (Index unit = 0; unit < width; ++unit) visit(at(4 * shape.rows, unit));
  visit(quads.back()[0]);
}

// Blocks of like size share a grid, since all blocks of a grid reserve the same shared memory.
int size_class(const FitJob& job) {
  const Index bytes = shared_bytes(job.shape, Placement::kAll);
  return static_cast<int>(
             std::bit_width(static_cast<std::size_t>(std::min<Index>(bytes >> 14, 16)))) *
             3 +
         static_cast<int>(job.placement);
}

// Enough that the blocks which fit in a multiprocessor's shared memory have 1,024 between them.
int thread_count(const FitJob& job) {
  const auto bytes = static_cast<std::size_t>(shared_bytes(job.shape, Placement::kAll));
  return static_cast<int>(std::clamp<std::size_t>(std::bit_ceil(bytes) >> 8, 64, kMostThreads));
}

}  // namespace

StudentShape FitSizes::shape(Index width) const {
  require_countable(std::max({row_floats(), width, batch_capacity()}));
  const StudentShape shape{static_cast<int>(row_floats() / 4), static_cast<int>(quads_for(width)),
                           static_cast<int>(quads_for(batch_capacity()))};
  require_countable(4 * std::max(shape.parameters(), shape.scratch()));
  return shape;
}

Index FitSizes::quads() const {
  const StudentShape widest = shape(most_width);
  // In doubles, since the largest sizes that Python allows would overflow.
  const double data = static_cast<double>(samples) * static_cast<double>(row_floats() + 1) / 4;
  return static_cast<Index>(std::min(data, 0x1p56)) + 1 + kRangeTestQuads + widest.parameters() +
         widest.state() + widest.scratch();
}

void FitSlot::upload_data(Rows data) const {
  std::vector<float> rows(data.count * sizes_.row_floats());
  for (Index i = 0; i < data.count; ++i) {
    *std::copy_n(data.x + i * data.dim, data.dim, &rows[i * sizes_.row_floats()]) = 1;
  }
  upload<float>(x(), rows);
  upload(y(), std::span(data.y, data.count));
}

void FitSlot::start(Index width, std::span<const float> dense, const FitControl& control,
                    Transfers& transfers) {
  const StudentShape shape = sizes_.shape(width);
  Quad* range_test = memory_.data() + quads_for(sizes_.samples * (sizes_.row_floats() + 1));
  Quad* kept = range_test + kRangeTestQuads;
  Quad* state = kept + shape.parameters();
  width_ = width;
  job_ = {shape, control, memory_.data(),        y(),
          kept,  state,   state + shape.state(), reinterpret_cast<RangeTest*>(range_test)};
  std::vector<Quad> quads(shape.parameters());
  for_each_parameter(quads, shape, sizes_.dim, width,
                     [next = dense.data()](float& value) mutable { value = *next++; });
  transfers.upload<Quad>(kept, quads);
}

void FitSlot::fetch(Transfers& transfers) {
  fetched_.resize(job().shape.parameters());
  transfers.download<Quad>(fetched_, job().kept);
}

std::vector<float> FitSlot::kept_parameters() {
  std::vector<Quad> quads = std::exchange(fetched_, {});
  std::vector<float> dense;
  for_each_parameter(quads, job().shape, sizes_.dim, width_,
                     [&](float value) { dense.push_back(value); });
  return dense;
}

void FitLauncher::advance(std::vector<FitJob*> jobs) {
  constexpr double kLaunchTicks = 5e7;
  if (jobs.empty()) return;
  // Blocks may have to take turns, so new ones shorten the slice until a launch shows otherwise.
  const auto count = std::ssize(jobs);
  if (count > last_count_) {
    slice_ticks_ *= static_cast<double>(last_count_) / static_cast<double>(count);
  }
  last_count_ = count;
  // A fit whose single step outlasts the launch must not starve the rest. And should every fit turn
  // out to need a multiprocessor of its own, the launch is at most eight times too long.
  const double shortest = kLaunchTicks / static_cast<double>(count);
  const double longest =
      std::min(kLaunchTicks, 8 * static_cast<double>(device_.multiprocessors) * shortest);
  slice_ticks_ = std::clamp(slice_ticks_, shortest, longest);
  for (FitJob* job : jobs) {
    job->slice_ticks = static_cast<Index>(slice_ticks_);
    for (const Placement placement : {Placement::kNothing, Placement::kScratch, Placement::kAll}) {
      if (shared_bytes(job->shape, placement) <= device_.shared_bytes) job->placement = placement;
    }
  }
  std::ranges::sort(jobs, std::greater<>{}, [](const FitJob* job) { return size_class(*job); });

  std::vector<FitJob> staged;
  staged.reserve(count);
  for (const FitJob* job : jobs) staged.push_back(*job);
  const Buffer<FitJob> on_device(staged);
  std::vector<Grid<FitJob>> grids;
  for (Index i = 0; i < count; ++i) {
    const FitJob& job = staged[i];
    if (i == 0 || size_class(job) != size_class(staged[i - 1]))
      grids.push_back({on_device.data() + i, 0, 0, 0});
    Grid<FitJob>& grid = grids.back();
    ++grid.blocks;
    grid.threads = std::max(grid.threads, thread_count(job));
    grid.shared_bytes = std::max(grid.shared_bytes, shared_bytes(job.shape, job.placement));
  }
  const auto start = std::chrono::steady_clock::now();
  launch<FitJob>(grids);
  const std::chrono::duration<double, std::nano> elapsed = std::chrono::steady_clock::now() - start;
  download<FitJob>(staged, on_device.data());
  for (Index i = 0; i < count; ++i) *jobs[i] = staged[i];
  slice_ticks_ *= std::min(16.0, kLaunchTicks / (elapsed.count() + 1));
}

void adam_steps(const LayerSizes& sizes, Index fits, float* dense, Rows data, Index batch_size,
                double rate, Index steps, const Execution& execution) {
  const Index count = dense_count(sizes);
  std::vector<FitSlot> slots;
  Transfers transfers;
  for (Index fit = 0; fit < fits; ++fit) {
    FitSlot& slot = slots.emplace_back(FitSizes{data.dim, data.count, batch_size, sizes[1]});
    slot.upload_data(data);
    slot.start(sizes[1], std::span(dense + fit * count, count),
               {data.count, batch_size, rate, steps}, transfers);
  }
  transfers.run();
  FitLauncher launcher;
  while (true) {
    std::vector<FitJob*> running;
    for (FitSlot& slot : slots) {
      if (!slot.finished()) running.push_back(&slot.job());
    }
    if (running.empty()) break;
    launcher.advance(std::move(running));
    execution.poll(0);
  }
  for (FitSlot& slot : slots) slot.fetch(transfers);
  transfers.run();
  for (Index fit = 0; fit < fits; ++fit)
    std::ranges::copy(slots[fit].kept_parameters(), dense + fit * count);
}

}  // namespace infocurves::cuda

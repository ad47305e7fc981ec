#include "cuda/sampling.hpp"

#include "cuda/support.hpp"

namespace infocurves::cuda {

Teachers::Teachers(const NetworkProcess& process, std::span<const double> parameters,
                   Transfers& transfers)
    : process_(process), shape_(process.sizes()), sizes_(std::ssize(shape_.sizes)) {
  sampling_support().require("the device", process.description());
  // No copy is asked for until all the memory is there, as allocating may throw.
  if (process.description().activation == Activation::kNone && process.likelihood().is_gaussian()) {
    linear_ = Buffer<double>(std::ssize(parameters));
    transfers.upload(linear_.data(), parameters);
  } else {
    dense_ = Buffer<float>(std::ssize(parameters));
    transfers.upload<float>(dense_.data(),
                            std::vector<float>(parameters.begin(), parameters.end()));
  }
  transfers.upload<int>(sizes_.data(), shape_.sizes);
}

Source Teachers::source(Index teacher, Key trial, Purpose inputs) const {
  const auto own = [&](auto* all) {
    return all == nullptr ? all : all + teacher * shape_.parameters;
  };
  return {shape_.network(sizes_.data(), own(dense_.data())),
          own(linear_.data()),
          process_.likelihood(),
          process_.description().inputs == "constant",
          trial.child(inputs).bits,
          trial.child(Purpose::kNoise).bits};
}

template <class Output>
void sample(const NetworkProcess& process, const SampleRequest& request,
            const SampleArrays<Output>& out, const Execution& execution) {
  const Architecture shape(process.sizes());
  const Index dim = process.dim();
  const Index tasks_per_teacher = std::max<Index>(1, ceil_div(request.samples, kSamplesPerTask));
  const PieceSizes sizes{
      shape.slab(), Index{sizeof(double)} * shape.parameters + Index{sizeof(SampleJob<Output>)},
      Index{sizeof(float)} * dim + 3 * Index{sizeof(Output)}};
  for_each_piece(request.teachers, request.samples, sizes, [&](const Piece& piece) {
    const auto poll = [&] {
      const Index within_teacher = piece.first_sample / kSamplesPerTask;
      execution.poll(piece.first_network * tasks_per_teacher + within_teacher);
    };
    const auto trial = [&](Index i) {
      return request.key.child(request.first_teacher + piece.first_network + i);
    };
    const std::span parameters(out.parameters + piece.first_network * shape.parameters,
                               piece.networks * shape.parameters);
    parallel_for(piece.first_sample == 0 ? piece.networks : 0,
                 {execution.threads, [&](Index) { poll(); }}, [&](Index i, const StopToken&) {
                   std::ranges::copy(process.teacher_parameters(trial(i)),
                                     &parameters[i * shape.parameters]);
                 });
    Transfers transfers;
    const Teachers teachers(process, parameters, transfers);
    transfers.run();
    const Index count = piece.networks * piece.samples;
    const Buffer<float> x(count * dim);
    const Buffer<Output> y(count);
    const Buffer<Output> mean(count);
    SlabJobs<SampleJob<Output>> jobs;
    for (Index i = 0; i < piece.networks; ++i) {
      const Index at = i * piece.samples;
      teachers.add_jobs(
          jobs,
          {teachers.source(i, trial(i), request.inputs), request.first_sample + piece.first_sample,
           0, static_cast<int>(dim), x.data() + at * dim, y.data() + at, mean.data() + at},
          piece.samples);
    }
    jobs.run(poll);
    const Index at = piece.first_network * request.samples + piece.first_sample;
    download(std::span(out.x + at * dim, count * dim), x.data());
    download(std::span(out.y + at, count), y.data());
    download(std::span(out.mean + at, count), mean.data());
  });
  execution.poll(request.teachers * tasks_per_teacher);
}

template void sample(const NetworkProcess&, const SampleRequest&, const SampleArrays<float>&,
                     const Execution&);
template void sample(const NetworkProcess&, const SampleRequest&, const SampleArrays<double>&,
                     const Execution&);

}  // namespace infocurves::cuda

#include "core/processes/sampling.hpp"

#include <algorithm>

#include "kernels/dispatch.hpp"

namespace infocurves {

Sampler::Sampler(const IidProcess& process, Key trial, std::span<const double> parameters,
                 Purpose inputs)
    : process_(process),
      teacher_(process.teacher(parameters)),
      inputs_(trial.child(inputs)),
      noise_(trial.child(Purpose::kNoise)),
      normals_(kChunk * process.dim()),
      x_(panel_floats(kChunk, process.dim()), 1.F) {}

void Sampler::draw(Index chunk) {
  const Index dim = process_.dim();
  if (process_.description().inputs == InputLaw::kNormal) {
    kernels().normals(inputs_.bits, chunk * dim, dim, normals_.data());
    for (Index panel = 0; panel < kChunkPanels; ++panel) {
      std::copy_n(&normals_[panel * dim * kPanel], dim * kPanel, &x_[panel * (dim + 1) * kPanel]);
    }
  }
  teacher_->evaluate(x_.data(), mean_.data());
}

template <class Output>
void Sampler::fill(Index first, Index count, float* x, Output* y, Output* mean,
                   const StopToken& stop) {
  const Kernels& kernel = kernels();
  for (Index done = 0; done < count; done += kChunk) {
    stop.check();
    const Index chunk = (first + done) / kChunk;
    const Index present = std::min(kChunk, count - done);
    draw(chunk);
    kernel.unpack(x_.data(), present, process_.dim(), x + done * process_.dim());
    if (mean != nullptr) std::copy_n(mean_.begin(), present, mean + done);
    if (y == nullptr) continue;
    kernel.normals(noise_.bits, chunk, 1, normals_.data());
    std::array<double, kChunk> observed = mean_;
    process_.likelihood().observe(normals_.data(), observed);
    std::copy_n(observed.begin(), present, y + done);
  }
}

template <class Output>
void sample(const IidProcess& process, const SampleRequest& request,
            const SampleArrays<Output>& out, const Execution& execution) {
  const Index slabs = std::max<Index>(1, ceil_div(request.samples, kSamplesPerTask));
  parallel_for(request.teachers * slabs, execution, [&](Index task, const StopToken& stop) {
    const Index teacher = task / slabs;
    const Index first = task % slabs * kSamplesPerTask;
    const Key trial = request.key.child(request.first_teacher + teacher);
    const std::vector<double> parameters = process.teacher_parameters(trial);
    if (first == 0)
      std::ranges::copy(parameters, out.parameters + teacher * std::ssize(parameters));
    const Index at = teacher * request.samples + first;
    Sampler(process, trial, parameters, request.inputs)
        .fill(request.first_sample + first, std::min(kSamplesPerTask, request.samples - first),
              out.x + at * process.dim(), out.y + at, out.mean + at, stop);
  });
}

template void Sampler::fill(Index, Index, float*, float*, float*, const StopToken&);
template void Sampler::fill(Index, Index, float*, double*, double*, const StopToken&);
template void sample(const IidProcess&, const SampleRequest&, const SampleArrays<float>&,
                     const Execution&);
template void sample(const IidProcess&, const SampleRequest&, const SampleArrays<double>&,
                     const Execution&);

}  // namespace infocurves

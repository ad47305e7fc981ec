// Drawing the data of iid processes on the device. Teachers come from a sequential stream in double
// precision, so the host draws them, and they have the same bits as on the CPU.
#pragma once

#include "core/processes/network_process.hpp"
#include "core/processes/sampling.hpp"
#include "cuda/kernels/sampling.hpp"
#include "cuda/slabs.hpp"
#include "cuda/transfers.hpp"

namespace infocurves::cuda {

// Teachers of one process, on the device.
class Teachers {
 public:
  // parameters: (teachers, parameter count). They arrive when the transfers run.
  Teachers(const NetworkProcess& process, std::span<const double> parameters, Transfers& transfers);

  [[nodiscard]] const Architecture& shape() const { return shape_; }
  [[nodiscard]] Source source(Index teacher, Key trial, Purpose inputs) const;

  // Adds jobs that write `whole`'s samples, a slab each.
  template <class Output>
  void add_jobs(SlabJobs<SampleJob<Output>>& jobs, SampleJob<Output> whole, Index samples) const {
    for (Index done = 0; done < samples; done += shape_.slab()) {
      SampleJob<Output> job = whole;
      job.first += done;
      job.samples = static_cast<int>(std::min(shape_.slab(), samples - done));
      job.x += done * job.row_floats;
      job.y += done;
      if (job.mean != nullptr) job.mean += done;
      jobs.add(job, shape_.scratch_quads, shape_.parameters);
    }
  }

 private:
  const NetworkProcess& process_;
  Architecture shape_;
  Buffer<int> sizes_;
  Buffer<float> dense_;
  Buffer<double> linear_;
};

template <class Output>
void sample(const NetworkProcess& process, const SampleRequest& request,
            const SampleArrays<Output>& out, const Execution& execution);

}  // namespace infocurves::cuda

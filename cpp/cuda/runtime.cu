// The only file that nvcc compiles, and the only one that calls CUDA.
#include <cuda_runtime.h>

#include <memory>
#include <vector>

#include "cuda/advice.hpp"
#include "cuda/kernels/all.hpp"

namespace infocurves::cuda {
namespace {

extern __shared__ Quad shared_quads[];

struct GpuBlock {
  template <class Body>
  __device__ __forceinline__ void for_each(int count, const Body& body) const {
    for (int item = threadIdx.x; item < count; item += blockDim.x) body(item);
    __syncthreads();
  }
  __device__ __forceinline__ Quad* shared() const { return shared_quads; }
  __device__ __forceinline__ Index ticks() const { return clock64(); }
};

// Two of the largest blocks on a multiprocessor means at most 64 registers a thread.
template <class Job>
__global__ void __launch_bounds__(kMostThreads, 2) kernel(Job* jobs) {
  run(GpuBlock{}, jobs[blockIdx.x]);
}

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  fail(cudaGetErrorName(status), cudaGetErrorString(status));
}

int most_shared_bytes() {
  int bytes = 0;
  check(cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, current_device()));
  return bytes;
}

}  // namespace

int current_device() {
  int device = 0;
  check(cudaGetDevice(&device));
  return device;
}

void select_device(int device) { check(cudaSetDevice(device)); }

void restore_device(int device) noexcept {
  if (cudaSetDevice(device) != cudaSuccess) cudaGetLastError();
}

DeviceInfo device_info() {
  int count = 0;
  check(cudaGetDeviceCount(&count));
  cudaFuncAttributes attributes{};  // fails if the GPU is busy, or the build has no code for it
  check(cudaFuncGetAttributes(&attributes, kernel<FitJob>));
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, current_device()));
  return {properties.name, static_cast<Index>(properties.totalGlobalMem), most_shared_bytes(),
          properties.multiProcessorCount};
}

Index free_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total));
  return static_cast<Index>(free);
}

Index launch_multiply_adds() { return Index{1} << 35; }

void* allocate(Index bytes) {
  void* memory = nullptr;
  const cudaError_t status = cudaMalloc(&memory, bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    return nullptr;
  }
  check(status);
  return memory;
}

void release(void* memory) { cudaFree(memory); }

void copy_to_device(void* to, const void* from, Index bytes) {
  check(cudaMemcpy(to, from, bytes, cudaMemcpyHostToDevice));
}

void copy_to_host(void* to, const void* from, Index bytes) {
  check(cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToHost));
}

template <class Job>
void launch(std::span<const Grid<Job>> grids) {
  check(cudaFuncSetAttribute(kernel<Job>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             most_shared_bytes()));
  // Ordinary streams, which wait for the copies made before them.
  std::vector<std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)>> streams;
  for (const Grid<Job>& grid : grids) {
    cudaStream_t stream = nullptr;
    check(cudaStreamCreate(&stream));
    streams.emplace_back(stream, &cudaStreamDestroy);
    kernel<Job><<<static_cast<unsigned>(grid.blocks), grid.threads, grid.shared_bytes, stream>>>(
        grid.jobs);
    check(cudaGetLastError());
  }
  for (const auto& stream : streams) check(cudaStreamSynchronize(stream.get()));
}

INFOCURVES_INSTANTIATE_LAUNCHES();

}  // namespace infocurves::cuda

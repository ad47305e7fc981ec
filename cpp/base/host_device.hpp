// Marks a function that the CPU trainer and the CUDA kernels share.
#pragma once

#if defined(__CUDACC__)
#define INFOCURVES_HOST_DEVICE __host__ __device__
#else
#define INFOCURVES_HOST_DEVICE
#endif

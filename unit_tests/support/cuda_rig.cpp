#include <cuda_runtime_api.h>

#include <tether/backend.hpp>

#define GPU(name) cuda##name
#define GPU_MALLOC_PINNED cudaHostAlloc
#define GPU_FREE_PINNED cudaFreeHost
#define GPU_PROPERTIES cudaDeviceProp
#include "gpu_rig.hpp"

template <>
tether::test::Rig& tether::test::rig<tether::Cuda>() {
  static cuda_rig::GpuRig instance;
  return instance;
}

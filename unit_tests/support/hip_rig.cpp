#include <hip/hip_runtime_api.h>

#include <tether/backend.hpp>

#define GPU(name) hip##name
#define GPU_MALLOC_PINNED hipHostMalloc
#define GPU_FREE_PINNED hipHostFree
#define GPU_PROPERTIES hipDeviceProp_t
#include "gpu_rig.hpp"

template <>
tether::test::Rig& tether::test::rig<tether::Hip>() {
  static hip_rig::GpuRig instance;
  return instance;
}

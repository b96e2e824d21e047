// SPDX-License-Identifier: Apache-2.0
#include <hip/hip_runtime_api.h>
#ifndef __HIPCC__
#undef __noinline__  // HIP's macro breaks an attribute in the standard library
#endif

#include <tether/backend.hpp>

#define GPU(name) hip##name
#define GPU_MALLOC_PINNED hipHostMalloc
#define GPU_FREE_PINNED hipHostFree
#define GPU_PROPERTIES hipDeviceProp_t
#include "gpu_api.hpp"

template <>
tether::test::NativeApi& tether::test::native_api<tether::Hip>() {
  static hip_api::GpuApi instance;
  return instance;
}

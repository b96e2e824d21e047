// SPDX-License-Identifier: Apache-2.0
#include <cuda_runtime_api.h>

#include <tether/backend.hpp>

#define GPU(name) cuda##name
#define GPU_MALLOC_PINNED cudaHostAlloc
#define GPU_FREE_PINNED cudaFreeHost
#define GPU_PROPERTIES cudaDeviceProp
#include "gpu_api.hpp"

template <>
tether::test::NativeApi& tether::test::native_api<tether::Cuda>() {
  static cuda_api::GpuApi instance;
  return instance;
}

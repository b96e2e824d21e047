// SPDX-License-Identifier: Apache-2.0
// Sets up the calls of backends/gpu for CUDA.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#define TETHER_GPU(name) cuda##name
#define TETHER_GPU_LEGACY_STREAM cudaStreamLegacy
#define TETHER_GPU_HAS_USER_OBJECTS 1
#include "../gpu/gpu_driver.hpp"

namespace tether::detail::cuda_backend {

/// Looks up a driver function through the runtime, so that programs start without a driver.
/// Null if the driver is too old to have it.
template <class Function>
Function* entry_point(const char* name) {
  void* address = nullptr;
  cudaDriverEntryPointQueryResult result{};
// With CUDA 12 the driver may be too old for the newer call.
#if CUDART_VERSION >= 13000
  const Status status =
      cudaGetDriverEntryPointByVersion(name, &address, 12050, cudaEnableLegacyStream, &result);
#else
  const Status status = cudaGetDriverEntryPoint(name, &address, cudaEnableLegacyStream, &result);
#endif
  if (status != cudaSuccess) clear_last_error();
  return status == cudaSuccess ? reinterpret_cast<Function*>(address) : nullptr;
}

}  // namespace tether::detail::cuda_backend

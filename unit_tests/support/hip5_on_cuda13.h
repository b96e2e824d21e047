// SPDX-License-Identifier: Apache-2.0
// Lets the NVIDIA platform of HIP 5.2 compile against CUDA 13, so that the HIP back end can be
// tested on an NVIDIA card. Include it ahead of everything, with Tether_HIP_PRELUDE.
#pragma once
#pragma GCC system_header

#include <cuda.h>
#include <cuda_fp16.h>
#include <cuda_profiler_api.h>
#include <cuda_runtime.h>

// HIP's header wraps types, fields and calls that CUDA 13 removed or changed. Tether uses none.
struct textureReference;
struct cudaLaunchParams;
template <class T, int Rank, cudaTextureReadMode Mode>
struct texture;
struct OldDeviceProperties : cudaDeviceProp {
  int clockRate = 0;
  int memoryClockRate = 0;
  int computeMode = 0;
  int cooperativeMultiDeviceLaunch = 0;
  int kernelExecTimeoutEnabled = 0;
};

#define cudaDeviceProp OldDeviceProperties
#define cudaDevAttrCooperativeMultiDeviceLaunch cudaDevAttrMax
#define cuCtxCreate_v4(...) CUDA_ERROR_NOT_SUPPORTED
#define cudaBindTexture(...) cudaErrorNotSupported
#define cudaBindTexture2D(...) cudaErrorNotSupported
#define cudaBindTextureToArray(...) cudaErrorNotSupported
#define cudaGetTextureAlignmentOffset(...) cudaErrorNotSupported
#define cudaGraphAddDependencies(...) cudaErrorNotSupported
#define cudaGraphGetEdges(...) cudaErrorNotSupported
#define cudaGraphNodeGetDependencies(...) cudaErrorNotSupported
#define cudaGraphNodeGetDependentNodes(...) cudaErrorNotSupported
#define cudaGraphRemoveDependencies(...) cudaErrorNotSupported
#define cudaLaunchCooperativeKernelMultiDevice(...) cudaErrorNotSupported
#define cudaMemAdvise(...) cudaErrorNotSupported
#define cudaMemPrefetchAsync(...) cudaErrorNotSupported
#define cudaStreamGetCaptureInfo_v2(...) cudaErrorNotSupported
#define cudaStreamUpdateCaptureDependencies(...) cudaErrorNotSupported
#define cudaUnbindTexture(...) cudaErrorNotSupported

#include <hip/hip_runtime_api.h>

// Kokkos's headers follow, and need CUDA's own.
#undef cudaDeviceProp
#undef cudaGraphAddDependencies
#undef cudaMemAdvise
#undef cudaMemPrefetchAsync

// What HIP 5.2 lacks on NVIDIA, or hides from a host compiler, under the names of later versions.
#define TETHER_GPU_HAS_USER_OBJECTS 1
#define hipMemAllocationTypePinned cudaMemAllocationTypePinned
#define hipMemLocationTypeDevice cudaMemLocationTypeDevice
#define hipMemPoolAttrReleaseThreshold cudaMemPoolAttrReleaseThreshold
#define hipUserObject_t cudaUserObject_t
#define hipUserObjectNoDestructorSync cudaUserObjectNoDestructorSync
#define hipGraphUserObjectMove cudaGraphUserObjectMove

#define hipGraphDestroy(...) hipCUDAErrorTohipError(cudaGraphDestroy(__VA_ARGS__))
#define hipGraphExecDestroy(...) hipCUDAErrorTohipError(cudaGraphExecDestroy(__VA_ARGS__))
#define hipGraphInstantiateWithFlags(...) \
  hipCUDAErrorTohipError(cudaGraphInstantiateWithFlags(__VA_ARGS__))
#define hipGraphLaunch(...) hipCUDAErrorTohipError(cudaGraphLaunch(__VA_ARGS__))
#define hipGraphRetainUserObject(...) hipCUDAErrorTohipError(cudaGraphRetainUserObject(__VA_ARGS__))
#define hipStreamBeginCapture(...) hipCUDAErrorTohipError(cudaStreamBeginCapture(__VA_ARGS__))
#define hipStreamEndCapture(...) hipCUDAErrorTohipError(cudaStreamEndCapture(__VA_ARGS__))
#define hipStreamGetCaptureInfo_v2(...) \
  hipCUDAErrorTohipError(cudaStreamGetCaptureInfo(__VA_ARGS__))
#define hipStreamIsCapturing(...) hipCUDAErrorTohipError(cudaStreamIsCapturing(__VA_ARGS__))
#define hipThreadExchangeStreamCaptureMode(...) \
  hipCUDAErrorTohipError(cudaThreadExchangeStreamCaptureMode(__VA_ARGS__))
#define hipUserObjectCreate(...) hipCUDAErrorTohipError(cudaUserObjectCreate(__VA_ARGS__))
#define hipUserObjectRelease(...) hipCUDAErrorTohipError(cudaUserObjectRelease(__VA_ARGS__))

// The calls of HIP's runtime on AMD that the drop-in replaces. On NVIDIA they are CUDA's.

#include <hip/hip_runtime_api.h>
#include <hip/hip_version.h>
#ifndef __HIPCC__
#undef __noinline__  // HIP's macro breaks an attribute in the standard library
#endif

#define TETHER_GPU(name) hip##name
#define TETHER_GPU_DRIVER make_hip_driver
#include "gpu_calls.hpp"

using Frees = DropIn::Frees;
using Mode = hipStreamCaptureMode;
using std::size_t;

// Other flags choose whether the memory is coherent.
constexpr unsigned plain_flags = hipHostMallocPortable | hipHostMallocMapped;

// clang-format off
TETHER_REPLACE(hipMalloc, (void** data, size_t bytes),
               allocate(MemoryKind::device, true, original, data, bytes))
TETHER_REPLACE(hipHostMalloc, (void** data, size_t bytes, unsigned flags),
               allocate(MemoryKind::pinned, (flags & ~plain_flags) == 0, original, data, bytes, flags))
TETHER_REPLACE(hipMallocManaged, (void** data, size_t bytes, unsigned flags),
               allocate(MemoryKind::managed, flags == hipMemAttachGlobal, original, data, bytes, flags))

TETHER_REPLACE(hipFree, (void* data), release(Frees::any, original, data))
TETHER_REPLACE(hipHostFree, (void* data), release(Frees::any, original, data))
TETHER_REPLACE(hipFreeHost, (void* data), release(Frees::any, original, data))
TETHER_REPLACE(hipFreeAsync, (void* data, Stream stream), release(Frees::any, original, data, stream))

TETHER_REPLACE(hipMallocAsync, (void** data, size_t bytes, Stream stream), with_room(original, data, bytes, stream))
TETHER_REPLACE(hipMallocPitch, (void** data, size_t* pitch, size_t width, size_t height),
               with_room(original, data, pitch, width, height))
TETHER_REPLACE(hipMalloc3D, (hipPitchedPtr* data, hipExtent extent), with_room(original, data, extent))

TETHER_REPLACE(hipMemGetInfo, (size_t* unused, size_t* total), memory_info(original, unused, total))
TETHER_REPLACE(hipIpcGetMemHandle, (hipIpcMemHandle_t* handle, void* data), export_memory(original, handle, data))
TETHER_REPLACE(hipDeviceReset, (), reset(original))

TETHER_REPLACE(hipStreamBeginCapture, (Stream stream, Mode mode), begin_capture(original, stream, mode))
TETHER_REPLACE(hipStreamEndCapture, (Stream stream, hipGraph_t* graph), end_capture(original, stream, graph))
TETHER_REPLACE(hipStreamDestroy, (Stream stream), destroy_stream(original, stream))
#if HIP_VERSION >= 50500000
TETHER_REPLACE(hipStreamBeginCapture_spt, (Stream stream, Mode mode), begin_capture(original, own_if_null(stream), mode))
TETHER_REPLACE(hipStreamEndCapture_spt, (Stream stream, hipGraph_t* graph), end_capture(original, own_if_null(stream), graph))
#endif
#if HIP_VERSION >= 60200000
TETHER_REPLACE(hipStreamBeginCaptureToGraph, (Stream stream, hipGraph_t graph, const hipGraphNode_t* after, const hipGraphEdgeData* edges, size_t count, Mode mode),
               begin_capture(original, stream, graph, after, edges, count, mode))
#endif
// clang-format on

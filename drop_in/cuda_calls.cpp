// The calls of CUDA's runtime that the drop-in replaces.

#include <cuda_runtime_api.h>

#define TETHER_GPU(name) cuda##name
#define TETHER_GPU_DRIVER make_cuda_driver
#include "gpu_calls.hpp"

using Frees = DropIn::Frees;
using Mode = cudaStreamCaptureMode;
using std::size_t;

// clang-format off
TETHER_REPLACE(cudaMalloc, (void** data, size_t bytes),
               allocate(MemoryKind::device, true, original, data, bytes))
TETHER_REPLACE(cudaMallocHost, (void** data, size_t bytes),
               allocate(MemoryKind::pinned, true, original, data, bytes))
TETHER_REPLACE(cudaHostAlloc, (void** data, size_t bytes, unsigned flags),
               allocate(MemoryKind::pinned, (flags & ~(cudaHostAllocPortable | cudaHostAllocMapped)) == 0, original, data, bytes, flags))
TETHER_REPLACE(cudaMallocManaged, (void** data, size_t bytes, unsigned flags),
               allocate(MemoryKind::managed, flags == cudaMemAttachGlobal, original, data, bytes, flags))

TETHER_REPLACE(cudaFree, (void* data), release(Frees::device, original, data))
TETHER_REPLACE(cudaFreeHost, (void* data), release(Frees::pinned, original, data))
TETHER_REPLACE(cudaFreeAsync, (void* data, Stream stream), release(Frees::device, original, data, stream))
TETHER_REPLACE(cudaFreeAsync_ptsz, (void* data, Stream stream), release(Frees::device, original, data, stream))

TETHER_REPLACE(cudaMallocAsync, (void** data, size_t bytes, Stream stream), with_room(original, data, bytes, stream))
TETHER_REPLACE(cudaMallocAsync_ptsz, (void** data, size_t bytes, Stream stream), with_room(original, data, bytes, stream))
TETHER_REPLACE(cudaMallocPitch, (void** data, size_t* pitch, size_t width, size_t height),
               with_room(original, data, pitch, width, height))
TETHER_REPLACE(cudaMalloc3D, (cudaPitchedPtr* data, cudaExtent extent), with_room(original, data, extent))

TETHER_REPLACE(cudaMemGetInfo, (size_t* unused, size_t* total), memory_info(original, unused, total))
TETHER_REPLACE(cudaIpcGetMemHandle, (cudaIpcMemHandle_t* handle, void* data), export_memory(original, handle, data))
TETHER_REPLACE(cudaDeviceReset, (), reset(original))

TETHER_REPLACE(cudaStreamBeginCapture, (Stream stream, Mode mode), begin_capture(original, stream, mode))
TETHER_REPLACE(cudaStreamBeginCapture_ptsz, (Stream stream, Mode mode), begin_capture(original, own_if_null(stream), mode))
TETHER_REPLACE(cudaStreamEndCapture, (Stream stream, cudaGraph_t* graph), end_capture(original, stream, graph))
TETHER_REPLACE(cudaStreamEndCapture_ptsz, (Stream stream, cudaGraph_t* graph), end_capture(original, own_if_null(stream), graph))
TETHER_REPLACE(cudaStreamDestroy, (Stream stream), destroy_stream(original, stream))
#if CUDART_VERSION >= 12030
TETHER_REPLACE(cudaStreamBeginCaptureToGraph, (Stream stream, cudaGraph_t graph, const cudaGraphNode_t* after, const cudaGraphEdgeData* edges, size_t count, Mode mode),
               begin_capture(original, stream, graph, after, edges, count, mode))
TETHER_REPLACE(cudaStreamBeginCaptureToGraph_ptsz, (Stream stream, cudaGraph_t graph, const cudaGraphNode_t* after, const cudaGraphEdgeData* edges, size_t count, Mode mode),
               begin_capture(original, own_if_null(stream), graph, after, edges, count, mode))
#endif
// clang-format on

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <atomic>
#include <vector>

#define TETHER_GPU(name) cuda##name
#define TETHER_GPU_LEGACY_STREAM cudaStreamLegacy
#define TETHER_GPU_HAS_USER_OBJECTS 1
#include "../gpu/gpu_driver.hpp"
#include "device/recording.hpp"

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

class CudaDriver : public GpuDriver {
 public:
  CudaDriver() : GpuDriver("Cuda"), m_contexts(m_traits.device_count) {
    m_traits.stream_ids = true;
    m_traits.native_marks = m_record_mark != nullptr;
    m_traits.graph_ownership = true;
  }

  std::uint64_t stream_id(void* stream) override {
    unsigned long long id = 0;
    TETHER_CALL(StreamGetId, as_stream(stream), &id);
    return id;
  }

  /// Every allocation asks this, and the driver answers in a third of the runtime's time.
  bool capturing(void* stream) override {
    CUstreamCaptureStatus status{};
    if (m_is_capturing != nullptr && m_is_capturing(as_stream(stream), &status) == CUDA_SUCCESS) {
      return status != CU_STREAM_CAPTURE_STATUS_NONE;
    }
    return GpuDriver::capturing(stream);  // sets up a thread's context, or names the error
  }

  // The driver's and the runtime's error numbers agree.
  void record_mark(void* event) override {
    check(static_cast<Status>(m_record_mark(context(current_device()), as_event(event))),
          "cuCtxRecordEvent");
  }

  /// Tether works in the primary context. A thread that has made another one current gets it back.
  std::uintptr_t enter_device(int device) override {
    CUcontext before = current_context();
    if (before == nullptr) before = context(current_device());  // as any call of the runtime would
    if (current_context() != context(device)) set_device(device);
    return before == context(device) ? 0 : reinterpret_cast<std::uintptr_t>(before);
  }
  void leave_device(std::uintptr_t previous) override {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    check(static_cast<Status>(m_set_context(reinterpret_cast<CUcontext>(previous))),
          "cuCtxSetCurrent");
  }

 private:
  CUcontext current_context() {
    CUcontext current = nullptr;
    check(static_cast<Status>(m_current_context(&current)), "cuCtxGetCurrent");
    return current;
  }

  /// The device's primary context.
  CUcontext context(int device) {
    CUcontext found = m_contexts[device].load();
    if (found != nullptr) return found;
    CUcontext before = current_context();
    set_device(device);
    m_contexts[device] = found = current_context();
    if (before != nullptr) check(static_cast<Status>(m_set_context(before)), "cuCtxSetCurrent");
    return found;
  }

  int device_of([[maybe_unused]] cudaStream_t stream) override {
    int device = default_device;
#if CUDART_VERSION >= 12080
    TETHER_CALL(StreamGetDevice, stream, &device);
#endif
    return device;
  }
  void* allocate_pinned(std::size_t bytes) override {
    void* data = nullptr;
    return allocated(cudaHostAlloc(&data, bytes, cudaHostAllocPortable), data, "cudaHostAlloc");
  }
  void free_pinned(void* data) override { TETHER_CALL(FreeHost, data); }
  void check_copies(cudaGraph_t graph) override {
    std::size_t count = 0;
    TETHER_CALL(GraphGetNodes, graph, nullptr, &count);
    std::vector<cudaGraphNode_t> nodes(count);
    if (count != 0) TETHER_CALL(GraphGetNodes, graph, nodes.data(), &count);
    for (cudaGraphNode_t node : nodes) {
      cudaGraphNodeType type{};
      cudaMemcpy3DParms copy{};
      // The runtime has no name for some kinds of node that libraries add through the driver.
      if (cudaGraphNodeGetType(node, &type) != cudaSuccess) clear_last_error();
      if (type != cudaGraphNodeTypeMemcpy) continue;
      TETHER_CALL(GraphMemcpyNodeGetParams, node, &copy);
      Recording::current()->check_copy(copy.dstPtr.ptr, copy.srcPtr.ptr);
    }
  }
  Capture capture_of(cudaStream_t stream) override {
    Capture capture;
    TETHER_CALL(StreamGetCaptureInfo, stream, &capture.status, &capture.id, &capture.graph);
    return capture;
  }

  using RecordMark = CUresult(CUcontext, CUevent);
  using CurrentContext = CUresult(CUcontext*);
  using SetContext = CUresult(CUcontext);
  using IsCapturing = CUresult(CUstream, CUstreamCaptureStatus*);

  RecordMark* m_record_mark = entry_point<RecordMark>("cuCtxRecordEvent");
  CurrentContext* m_current_context = entry_point<CurrentContext>("cuCtxGetCurrent");
  SetContext* m_set_context = entry_point<SetContext>("cuCtxSetCurrent");
  IsCapturing* m_is_capturing = entry_point<IsCapturing>("cuStreamIsCapturing");
  std::vector<std::atomic<CUcontext>> m_contexts;
};

}  // namespace tether::detail::cuda_backend

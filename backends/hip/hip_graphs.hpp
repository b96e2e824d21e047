// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "hip_calls.hpp"
// After the macros of that header.
#include "../gpu/gpu_graphs.hpp"

namespace tether::detail::hip_backend {

class HipGraphs final : public GpuGraphs {
 public:
  HipGraphs() { m_traits.forks_wait_for_forks = false; }

  void* end_capture(void* stream, GraphInspector& inspector) override {
    try {
      return GpuGraphs::end_capture(stream, inspector);
    } catch (const Error&) {
      reset_capture(as_stream(stream));
      throw;
    }
  }

  /// Before ROCm 6, ordinary host memory gives an error.
  bool knows_memory(const void* address) override {
    hipPointerAttribute_t attributes{};
    if (hipPointerGetAttributes(&attributes, address) != hipSuccess) {
      clear_last_error();
      return false;
    }
#if HIP_VERSION >= 60000000
    return attributes.type != hipMemoryTypeUnregistered;
#else
    return true;
#endif
  }

 private:
  /// On AMD, a capture that fails to end leaves its streams capturing. Only an empty capture resets
  /// them, and that can begin only once the first is invalid, which a wait makes it.
  static void reset_capture(hipStream_t stream) noexcept {
    auto status = hipStreamCaptureStatusNone;
    static_cast<void>(hipStreamIsCapturing(stream, &status));
    if (status == hipStreamCaptureStatusNone) return;
    hipGraph_t empty = nullptr;
    static_cast<void>(hipStreamSynchronize(stream));
    static_cast<void>(hipStreamBeginCapture(stream, hipStreamCaptureModeThreadLocal));
    if (hipStreamEndCapture(stream, &empty) == hipSuccess)
      static_cast<void>(hipGraphDestroy(empty));
    clear_last_error();
  }

#ifdef KOKKOS_ENABLE_HIP
  /// HIP does not tell the sizes of a kernel's arguments.
  void inspect(hipGraph_t graph, std::size_t count, GraphInspector& inspector) override {
    for (hipGraphNode_t node : nodes_of(graph, count)) {
      hipGraphNodeType type = hipGraphNodeTypeEmpty;
      hipKernelNodeParams kernel{};
      TETHER_CALL(GraphNodeGetType, node, &type);
      if (type != hipGraphNodeTypeKernel) continue;
      TETHER_CALL(GraphKernelNodeGetParams, node, &kernel);
      if (const char* name = hipKernelNameRefByPtr(kernel.func, nullptr))
        inspector.has_kernel(name);
    }
  }
#endif

#if TETHER_GPU_HAS_USER_OBJECTS
  Capture capture_of(hipStream_t stream) override {
    Capture capture;
    TETHER_CALL(StreamGetCaptureInfo_v2, stream, &capture.status, &capture.id, &capture.graph,
                nullptr, nullptr);
    return capture;
  }
#endif
};

}  // namespace tether::detail::hip_backend

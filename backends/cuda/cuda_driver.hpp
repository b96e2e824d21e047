// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <vector>

#include "cuda_calls.hpp"
#include "cuda_graphs.hpp"

namespace tether::detail::cuda_backend {

class CudaDriver : public GpuDriver {
 public:
  CudaDriver() : GpuDriver("Cuda"), m_contexts(m_traits.device_count) {
    m_traits.stream_ids = true;
    m_traits.native_marks = m_record_mark != nullptr;
  }

  GraphDriver* graphs() noexcept override { return &m_graphs; }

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
  using RecordMark = CUresult(CUcontext, CUevent);
  using CurrentContext = CUresult(CUcontext*);
  using SetContext = CUresult(CUcontext);
  using IsCapturing = CUresult(CUstream, CUstreamCaptureStatus*);

  RecordMark* m_record_mark = entry_point<RecordMark>("cuCtxRecordEvent");
  CurrentContext* m_current_context = entry_point<CurrentContext>("cuCtxGetCurrent");
  SetContext* m_set_context = entry_point<SetContext>("cuCtxSetCurrent");
  IsCapturing* m_is_capturing = entry_point<IsCapturing>("cuStreamIsCapturing");
  std::vector<std::atomic<CUcontext>> m_contexts;
  CudaGraphs m_graphs;
};

}  // namespace tether::detail::cuda_backend

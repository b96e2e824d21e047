#include <cuda.h>
#include <cuda_runtime_api.h>

#include <atomic>
#include <tether/cuda.hpp>
#include <tether/stream.hpp>
#include <vector>

#define TETHER_GPU(name) cuda##name
#define TETHER_GPU_HAS_USER_OBJECTS 1
#include "../gpu/gpu_driver.hpp"

#ifdef KOKKOS_ENABLE_CUDA
#include "kokkos/gpu_space.hpp"
TETHER_EXPOSE_SPACE(Kokkos::Cuda);
#endif

namespace tether::detail::cuda_backend {
namespace {

#ifdef KOKKOS_ENABLE_CUDA
using Bridge = kokkos::GpuSpace<Kokkos::Cuda, cudaStream_t>;
#endif

/// Looks up a driver function through the runtime, so that programs start without a driver.
/// Null if the driver is too old to have it.
template <class Function>
Function* entry_point(const char* name) {
  void* address = nullptr;
  cudaDriverEntryPointQueryResult result{};
#if CUDART_VERSION >= 12050
  const Status status =
      cudaGetDriverEntryPointByVersion(name, &address, 12050, cudaEnableLegacyStream, &result);
#else
  const Status status = cudaGetDriverEntryPoint(name, &address, cudaEnableLegacyStream, &result);
#endif
  if (status != cudaSuccess) clear_last_error();
  return status == cudaSuccess ? reinterpret_cast<Function*>(address) : nullptr;
}

class CudaDriver final : public GpuDriver {
 public:
  CudaDriver() : GpuDriver(Cuda::name), m_contexts(m_traits.device_count) {
    m_traits.stream_ids = true;
    m_traits.native_marks = m_record_mark != nullptr && m_current_context != nullptr;
    m_traits.graph_ownership = true;
    m_traits.space_objects = HasSpace<Cuda>;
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
    check(static_cast<Status>(m_record_mark(context(), as_event(event))), "cuCtxRecordEvent");
  }

#ifdef KOKKOS_ENABLE_CUDA
  int kokkos_device() override { return m_kokkos_device; }
  std::unique_ptr<SpaceObject> make_space() override {
    return std::make_unique<Bridge>(*this, current_device());
  }
#endif

 private:
  CUcontext context() {
    const int device = current_device();
    CUcontext found = m_contexts[device].load();
    if (found != nullptr) return found;
    set_device(device);  // a new thread has no context before this
    check(static_cast<Status>(m_current_context(&found)), "cuCtxGetCurrent");
    m_contexts[device] = found;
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
  cudaGraph_t graph_of(cudaStream_t stream) override {
    cudaStreamCaptureStatus status{};
    cudaGraph_t graph = nullptr;
    TETHER_CALL(StreamGetCaptureInfo, stream, &status, nullptr, &graph);
    return graph;
  }

  using RecordMark = CUresult(CUcontext, CUevent);
  using CurrentContext = CUresult(CUcontext*);
  using IsCapturing = CUresult(CUstream, CUstreamCaptureStatus*);

  RecordMark* m_record_mark = entry_point<RecordMark>("cuCtxRecordEvent");
  CurrentContext* m_current_context = entry_point<CurrentContext>("cuCtxGetCurrent");
  IsCapturing* m_is_capturing = entry_point<IsCapturing>("cuStreamIsCapturing");
  std::vector<std::atomic<CUcontext>> m_contexts;
#ifdef KOKKOS_ENABLE_CUDA
  int m_kokkos_device = Kokkos::Cuda().cuda_device();
#endif
};

}  // namespace
}  // namespace tether::detail::cuda_backend

namespace tether {

detail::StreamClass Cuda::classify(cudaStream_t stream) noexcept {
  if (stream == cudaStreamPerThread) return detail::StreamClass::per_thread;
  const bool null = stream == nullptr || stream == cudaStreamLegacy;
  return null ? detail::StreamClass::null : detail::StreamClass::ordinary;
}

std::unique_ptr<detail::Driver> Cuda::make_driver() {
  return std::make_unique<detail::cuda_backend::CudaDriver>();
}

#ifdef KOKKOS_ENABLE_CUDA
Kokkos::Cuda Cuda::space_of(detail::InstanceState& instance) {
  return detail::cuda_backend::Bridge::lend(instance);
}

detail::Ref<detail::InstanceState> Cuda::instance_of(detail::Runtime& runtime,
                                                     const Kokkos::Cuda& space,
                                                     const detail::Where& where) {
  const StreamRef<Cuda> stream(space.cuda_stream());
  return detail::cuda_backend::Bridge::instance_of(
      runtime, space, {space.cuda_device(), stream.native()}, /*finalizes_once=*/true, where);
}
#endif

}  // namespace tether

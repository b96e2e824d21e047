#include <hip/hip_runtime_api.h>
#include <hip/hip_version.h>

#include <cstdint>
#include <tether/hip.hpp>
#include <tether/stream.hpp>

#define TETHER_GPU(name) hip##name
#ifndef TETHER_GPU_HAS_USER_OBJECTS
// They exist from 5.3, but only from 6.2 does an executable graph hold them.
#define TETHER_GPU_HAS_USER_OBJECTS (HIP_VERSION >= 60200000)
#endif
#include "../gpu/gpu_driver.hpp"

#ifdef KOKKOS_ENABLE_HIP
#include "kokkos/gpu_space.hpp"
TETHER_EXPOSE_SPACE(Kokkos::HIP);
#endif

namespace tether::detail::hip_backend {
namespace {

#ifdef KOKKOS_ENABLE_HIP
using Bridge = kokkos::GpuSpace<Kokkos::HIP, hipStream_t>;
#endif

/// It keeps AMD's rules on NVIDIA too, so that a run there exercises them.
class HipDriver final : public GpuDriver {
 public:
  HipDriver() : GpuDriver(Hip::name) {
    m_traits.stream_ids = HIP_VERSION >= 70100000;
    m_traits.events_outlive_streams = false;
    m_traits.graph_ownership = TETHER_GPU_HAS_USER_OBJECTS;
    m_traits.space_objects = HasSpace<Hip>;
  }

  std::uint64_t stream_id([[maybe_unused]] void* stream) override {
#if HIP_VERSION >= 70100000
    unsigned long long id = 0;
    TETHER_CALL(StreamGetId, as_stream(stream), &id);
    return id;
#else
    lacks("stream ids");
#endif
  }
  void record_mark(void* /*event*/) override { lacks("device-wide events"); }

#ifdef KOKKOS_ENABLE_HIP
  int kokkos_device() override { return m_kokkos_device; }
  void settle_stream(void* stream) override {
    Bridge::forget_stream(current_device(), as_stream(stream));
  }
  std::unique_ptr<SpaceObject> make_space() override {
    return std::make_unique<Bridge>(*this, current_device());
  }
#endif

 private:
  [[noreturn]] static void lacks(const char* what) {
    fail("tether::Hip", "HIP has no " + std::string(what) + ". Check the driver's traits first");
  }

  int device_of([[maybe_unused]] hipStream_t stream) override {
    int device = default_device;
#if HIP_VERSION >= 50600000
    TETHER_CALL(StreamGetDevice, stream, &device);
#endif
    return device;
  }
  void* allocate_pinned(std::size_t bytes) override {
    void* data = nullptr;
    return allocated(hipHostMalloc(&data, bytes, hipHostMallocPortable), data, "hipHostMalloc");
  }
  void free_pinned(void* data) override { TETHER_CALL(HostFree, data); }
#if TETHER_GPU_HAS_USER_OBJECTS
  hipGraph_t graph_of(hipStream_t stream) override {
    hipStreamCaptureStatus status{};
    hipGraph_t graph = nullptr;
    TETHER_CALL(StreamGetCaptureInfo_v2, stream, &status, nullptr, &graph, nullptr, nullptr);
    return graph;
  }
#endif

#ifdef KOKKOS_ENABLE_HIP
  int m_kokkos_device = Kokkos::HIP().hip_device();
#endif
};

}  // namespace
}  // namespace tether::detail::hip_backend

namespace tether {

detail::StreamClass Hip::classify(hipStream_t stream) noexcept {
  if (stream == hipStreamPerThread) return detail::StreamClass::per_thread;
  constexpr std::uintptr_t legacy = 1;  // older headers have no name for it
  const bool null = stream == nullptr || reinterpret_cast<std::uintptr_t>(stream) == legacy;
  return null ? detail::StreamClass::null : detail::StreamClass::ordinary;
}

std::unique_ptr<detail::Driver> Hip::make_driver() {
  return std::make_unique<detail::hip_backend::HipDriver>();
}

#ifdef KOKKOS_ENABLE_HIP
Kokkos::HIP Hip::space_of(detail::InstanceState& instance) {
  return detail::hip_backend::Bridge::lend(instance);
}

detail::Ref<detail::InstanceState> Hip::instance_of(detail::Runtime& runtime,
                                                    const Kokkos::HIP& space,
                                                    const detail::Where& where) {
  const StreamRef<Hip> stream(space.hip_stream());
  return detail::hip_backend::Bridge::instance_of(
      runtime, space, {space.hip_device(), stream.native()}, /*finalizes_once=*/false, where);
}
#endif

}  // namespace tether

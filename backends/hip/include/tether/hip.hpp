#pragma once

#include <Kokkos_Core.hpp>
#include <memory>
#include <tether/backend.hpp>
#include <tether/detail/instance_state.hpp>

// Declared here because CUDA's and HIP's headers cannot meet in one source file.
#ifdef TETHER_HIP_ON_NVIDIA
struct CUstream_st;
struct CUevent_st;
struct CUmemPoolHandle_st;
#else
struct ihipStream_t;
struct ihipEvent_t;
struct ihipMemPoolHandle_t;
#endif

namespace tether {

/// GPUs through HIP. With a Kokkos that lacks HIP it has no space() and no memory spaces.
struct Hip {
#ifdef TETHER_HIP_ON_NVIDIA
  using native_stream = CUstream_st*;
  using native_event = CUevent_st*;
  using native_pool = CUmemPoolHandle_st*;
#else
  using native_stream = ihipStream_t*;
  using native_event = ihipEvent_t*;
  using native_pool = ihipMemPoolHandle_t*;
#endif

  static constexpr const char* name = "Hip";
  static constexpr int slot = 2;

  static detail::StreamClass classify(native_stream stream) noexcept;
  /// Throws Error if there is no driver or no card.
  static std::unique_ptr<detail::Driver> make_driver();

#ifdef KOKKOS_ENABLE_HIP
  using execution_space = Kokkos::HIP;
  using pinned_execution_space = Kokkos::HIPHostPinnedSpace::execution_space;
  using kokkos_memory_space = Kokkos::HIPSpace;
  using kokkos_pinned_space = Kokkos::HIPHostPinnedSpace;

  static execution_space space_of(detail::InstanceState& instance);
  static detail::Ref<detail::InstanceState> instance_of(detail::Runtime& runtime,
                                                        const execution_space& space,
                                                        const detail::Where& where);
  static detail::Placement placement_of(const execution_space& space) {
    return {space.hip_device(), space.hip_stream()};
  }
#else
  using execution_space = detail::NoExecutionSpace;
#endif
};

}  // namespace tether

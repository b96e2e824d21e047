// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <Kokkos_Core.hpp>
#include <memory>
#include <tether/backend.hpp>
#include <tuple>

// Forward declarations, because one source file cannot include both CUDA's and HIP's headers.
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

namespace detail {
/// Throws Error if there is no driver or no card.
std::unique_ptr<Driver> make_hip_driver();
#ifdef HIP_API_PER_THREAD_DEFAULT_STREAM
inline const bool hip_is_per_thread = note_per_thread_default_stream();
#endif
}  // namespace detail

/// The back end for GPUs through HIP. If Kokkos was built without HIP, Instance::space() and the
/// memory spaces are not available for it.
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

  static detail::StreamClass classify(native_stream stream) noexcept;
  static constexpr detail::DriverFactory make_driver = &detail::make_hip_driver;

#ifdef KOKKOS_ENABLE_HIP
  using execution_space = Kokkos::HIP;
  using pinned_execution_space = Kokkos::HIPHostPinnedSpace::execution_space;
  using kokkos_spaces =
      std::tuple<Kokkos::HIPSpace, Kokkos::HIPHostPinnedSpace, Kokkos::HIPManagedSpace>;

  static execution_space space_of(detail::InstanceBase& instance);
  static detail::InstanceBase* instance_of(const execution_space& space) noexcept;
  static detail::Ref<detail::InstanceBase> borrow_space(detail::RuntimeBase& runtime,
                                                        const execution_space& space,
                                                        const detail::Where& where);
  static detail::Placement placement_of(const execution_space& space) {
    const detail::StreamClass kind = classify(space.hip_stream());
    return {space.hip_device(), kind == detail::StreamClass::null ? nullptr : space.hip_stream(),
            kind != detail::StreamClass::per_thread};
  }
#else
  using execution_space = detail::NoExecutionSpace;
#endif
};

#ifdef KOKKOS_ENABLE_HIP
template <>
struct detail::BackendOf<Kokkos::HIP> {
  using type = Hip;
};
#endif

}  // namespace tether

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <memory>
#include <tether/backend.hpp>
#include <tuple>

// Forward declarations, because one source file cannot include both CUDA's and HIP's headers.
struct CUstream_st;
struct CUevent_st;
struct CUmemPoolHandle_st;

namespace tether {

namespace detail {
/// Throws Error if there is no driver or no card.
std::unique_ptr<Driver> make_cuda_driver();
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
inline const bool cuda_is_per_thread = note_per_thread_default_stream();
#endif
}  // namespace detail

/// The back end for NVIDIA GPUs. If Kokkos was built without CUDA, Instance::space() and the memory
/// spaces are not available for it.
struct Cuda {
  using native_stream = CUstream_st*;
  using native_event = CUevent_st*;
  using native_pool = CUmemPoolHandle_st*;

  static constexpr const char* name = "Cuda";

  static detail::StreamClass classify(native_stream stream) noexcept;
  static constexpr detail::DriverFactory make_driver = &detail::make_cuda_driver;

#ifdef KOKKOS_ENABLE_CUDA
  using execution_space = Kokkos::Cuda;
  using pinned_execution_space = Kokkos::CudaHostPinnedSpace::execution_space;
  using kokkos_spaces =
      std::tuple<Kokkos::CudaSpace, Kokkos::CudaHostPinnedSpace, Kokkos::CudaUVMSpace>;

  static execution_space space_of(detail::InstanceBase& instance);
  static detail::InstanceBase* instance_of(const execution_space& space) noexcept;
  static detail::Ref<detail::InstanceBase> borrow_space(detail::RuntimeBase& runtime,
                                                        const execution_space& space,
                                                        const detail::Where& where);
  static detail::Placement placement_of(const execution_space& space) {
    const detail::StreamClass kind = classify(space.cuda_stream());
    return {space.cuda_device(), kind == detail::StreamClass::null ? nullptr : space.cuda_stream(),
            kind != detail::StreamClass::per_thread};
  }
#else
  using execution_space = detail::NoExecutionSpace;
#endif
};

#ifdef KOKKOS_ENABLE_CUDA
template <>
struct detail::BackendOf<Kokkos::Cuda> {
  using type = Cuda;
};
#endif

}  // namespace tether

#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <memory>
#include <tether/backend.hpp>
#include <tether/detail/instance_state.hpp>

// Declared here because CUDA's and HIP's headers cannot meet in one source file.
struct CUstream_st;
struct CUevent_st;
struct CUmemPoolHandle_st;

namespace tether {

/// NVIDIA GPUs. With a Kokkos that lacks CUDA it has no space() and no memory spaces.
struct Cuda {
  using native_stream = CUstream_st*;
  using native_event = CUevent_st*;
  using native_pool = CUmemPoolHandle_st*;

  static constexpr const char* name = "Cuda";
  static constexpr int slot = 1;

  static detail::StreamClass classify(native_stream stream) noexcept;
  /// Throws Error if there is no driver or no card.
  static std::unique_ptr<detail::Driver> make_driver();

#ifdef KOKKOS_ENABLE_CUDA
  using execution_space = Kokkos::Cuda;
  using pinned_execution_space = Kokkos::CudaHostPinnedSpace::execution_space;
  using kokkos_memory_space = Kokkos::CudaSpace;
  using kokkos_pinned_space = Kokkos::CudaHostPinnedSpace;

  static execution_space space_of(detail::InstanceState& instance);
  static detail::Ref<detail::InstanceState> instance_of(detail::Runtime& runtime,
                                                        const execution_space& space,
                                                        const detail::Where& where);
  static detail::Placement placement_of(const execution_space& space) {
    return {space.cuda_device(), space.cuda_stream()};
  }
#else
  using execution_space = detail::NoExecutionSpace;
#endif
};

}  // namespace tether

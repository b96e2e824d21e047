// SPDX-License-Identifier: Apache-2.0
#pragma once

// How an application makes its own streams, on each back end.

#include <stdexcept>
#include <tether/tether.hpp>

namespace app {

using NativeStream = tether::DefaultBackend::native_stream;

#if defined(KOKKOS_ENABLE_CUDA) && defined(TETHER_ENABLE_CUDA)

inline NativeStream create_stream() {
  cudaStream_t stream = nullptr;
  if (cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) != cudaSuccess) {
    throw std::runtime_error("cudaStreamCreateWithFlags failed");
  }
  return stream;
}
inline void destroy_stream(NativeStream stream) { cudaStreamDestroy(stream); }
inline Kokkos::Cuda stock_space(NativeStream stream) { return Kokkos::Cuda(stream); }

#elif defined(KOKKOS_ENABLE_HIP) && defined(TETHER_ENABLE_HIP)

inline NativeStream create_stream() {
  hipStream_t stream = nullptr;
  if (hipStreamCreateWithFlags(&stream, hipStreamNonBlocking) != hipSuccess) {
    throw std::runtime_error("hipStreamCreateWithFlags failed");
  }
  return stream;
}
inline void destroy_stream(NativeStream stream) { static_cast<void>(hipStreamDestroy(stream)); }
inline Kokkos::HIP stock_space(NativeStream stream) { return Kokkos::HIP(stream); }

#elif defined(KOKKOS_ENABLE_SYCL) && defined(TETHER_ENABLE_SYCL)

inline NativeStream create_stream() {
  return sycl::queue(Kokkos::SYCL().sycl_queue().get_device(), sycl::property::queue::in_order());
}
inline void destroy_stream(const NativeStream& /*stream*/) {}  // it goes with its last copy
inline Kokkos::SYCL stock_space(const NativeStream& stream) { return Kokkos::SYCL(stream); }

#else

inline NativeStream create_stream() { return tether::Host::create_stream(); }
inline void destroy_stream(NativeStream stream) { tether::Host::destroy_stream(stream); }
inline Kokkos::DefaultHostExecutionSpace stock_space(NativeStream /*stream*/) { return {}; }

#endif

}  // namespace app

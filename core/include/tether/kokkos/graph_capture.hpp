// SPDX-License-Identifier: Apache-2.0
#pragma once

// Kokkos::Graph's cuda_capture and hip_capture never destroy the native graph that they record, so
// Tether's memory in that graph would stay held until finalize. This specialisation of the node
// destroys the recorded graph. The Kokkos graph has its own copy, which holds the memory until the
// Kokkos graph is destroyed.

#include <tether/kokkos/version.hpp>

#define TETHER_RELEASE_CAPTURED_GRAPHS(Space, gpu, CHECK)                                \
  template <class Functor>                                                               \
    requires std::is_object_v<Functor>                                                   \
  struct GraphNodeCaptureImpl<Space, Functor> {                                          \
    void capture(const Space& exec, gpu##Graph_t parent) {                               \
      gpu##Graph_t recorded = nullptr;                                                   \
      CHECK(gpu##StreamBeginCapture(exec.gpu##_stream(), gpu##StreamCaptureModeGlobal)); \
      m_functor(exec);                                                                   \
      CHECK(gpu##StreamEndCapture(exec.gpu##_stream(), &recorded));                      \
      CHECK(gpu##GraphAddChildGraphNode(&m_node, parent, nullptr, 0, recorded));         \
      CHECK(gpu##GraphDestroy(recorded));                                                \
    }                                                                                    \
                                                                                         \
    Functor m_functor;                                                                   \
    gpu##GraphNode_t m_node = nullptr;                                                   \
  };

// Only the versions whose node is known to have this form.
#if KOKKOS_VERSION >= 40700 && KOKKOS_VERSION < 50300
#ifdef KOKKOS_ENABLE_CUDA
#include <Kokkos_Graph.hpp>
namespace Kokkos::Impl {
TETHER_RELEASE_CAPTURED_GRAPHS(Kokkos::Cuda, cuda, KOKKOS_IMPL_CUDA_SAFE_CALL)
}
#elif defined(KOKKOS_ENABLE_HIP) && HIP_VERSION >= 60200000
#include <Kokkos_Graph.hpp>
namespace Kokkos::Impl {
TETHER_RELEASE_CAPTURED_GRAPHS(Kokkos::HIP, hip, KOKKOS_IMPL_HIP_SAFE_CALL)
}
#endif
#endif

#undef TETHER_RELEASE_CAPTURED_GRAPHS

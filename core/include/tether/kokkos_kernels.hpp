// SPDX-License-Identifier: Apache-2.0
#pragma once

// Lets kokkos-kernels query the free memory of Tether's GPU memory spaces, as spgemm, Gauss-Seidel
// and spiluk do. Include this header before the headers of those routines, in every source file
// that uses them with Tether's spaces.

#include <KokkosKernels_ExecSpaceUtils.hpp>
#include <cstddef>
#include <tether/tether.hpp>
#include <type_traits>

// With SYCL, kokkos-kernels implements this query only for Intel GPUs.
#if defined(KOKKOS_ENABLE_CUDA) || defined(KOKKOS_ENABLE_HIP) || \
    (defined(KOKKOS_ENABLE_SYCL) && defined(KOKKOS_ARCH_INTEL_GPU))

#define TETHER_ANSWER_FOR(Space)                                                           \
  template <>                                                                              \
  inline void kk_get_free_total_memory<tether::Space<>>(size_t& unused, size_t& total,     \
                                                        int streams) {                     \
    kk_get_free_total_memory<tether::MemorySpace<>::kokkos_space>(unused, total, streams); \
  }                                                                                        \
  template <>                                                                              \
  inline void kk_get_free_total_memory<tether::Space<>>(size_t& unused, size_t& total) {   \
    kk_get_free_total_memory<tether::Space<>>(unused, total, 1);                           \
  }

namespace KokkosKernels::Impl {
TETHER_ANSWER_FOR(MemorySpace)
TETHER_ANSWER_FOR(OrderedSpace)
TETHER_ANSWER_FOR(PinnedSpace)
TETHER_ANSWER_FOR(SharedSpace)
}  // namespace KokkosKernels::Impl

#undef TETHER_ANSWER_FOR

#endif

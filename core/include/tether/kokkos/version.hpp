// SPDX-License-Identifier: Apache-2.0
#pragma once

// Which Kokkos versions and builds Tether accepts.

#include <Kokkos_Core.hpp>
#include <exception>
#include <string_view>

#if KOKKOS_VERSION / 100 != 304 && KOKKOS_VERSION < 40400
#error "Tether needs Kokkos 4.4 or later, or 3.4 for the host alone."
#endif

#if defined(KOKKOS_ENABLE_ATOMICS_BYPASS)
#error \
    "Tether runs host kernels on several threads. Build Kokkos with Kokkos_ENABLE_ATOMICS_BYPASS=OFF."
#elif defined(KOKKOS_ENABLE_SERIAL_ATOMICS)
#error \
    "This Kokkos's atomics are plain operations. Link the CMake target Tether::tether, which sets KOKKOS_ENABLE_GNU_ATOMICS."
#endif

namespace tether::detail::kokkos {

#if defined(KOKKOS_ENABLE_CUDA) || defined(KOKKOS_ENABLE_HIP) || defined(KOKKOS_ENABLE_SYCL)
inline constexpr bool has_gpu = true;
#else
inline constexpr bool has_gpu = false;
#endif

/// Whether a fence with this label may rethrow a host kernel's exception, or must leave it for the
/// next fence. Kokkos and its tools also fence inside destructors,
/// and only the label identifies those fences. Of Kokkos's own fences, therefore, only those in
/// Kokkos::fence, parallel_* and deep_copy may throw.
inline bool fence_may_throw(std::string_view label) noexcept {
  const auto has = [&](std::string_view part) {
    return label.find(part) != std::string_view::npos;
  };
  const bool asked = has("Kokkos::fence") || has("Kokkos::parallel_") || has("Kokkos::deep_copy");
  return (asked || !(has("Kokkos::") || has("HostSpace"))) && std::uncaught_exceptions() == 0;
}

}  // namespace tether::detail::kokkos

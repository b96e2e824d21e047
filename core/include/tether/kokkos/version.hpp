#pragma once

// This folder and core/src/kokkos hold all use of Kokkos's internals and version.

#include <Kokkos_Core.hpp>
#include <exception>
#include <string_view>

#if KOKKOS_VERSION / 100 != 304 && KOKKOS_VERSION < 40400
#error "Tether needs Kokkos 4.4 or later, or 3.4 for the host alone."
#endif

namespace tether::detail::kokkos {

/// A Kokkos for Serial alone may count a View's holders without atomics.
#if KOKKOS_VERSION < 40000 || defined(KOKKOS_ENABLE_ATOMICS_BYPASS)
inline constexpr bool has_atomic_counts = false;
#else
inline constexpr bool has_atomic_counts = true;
#endif

/// Kokkos and its tools fence inside destructors, and only the label tells. So of Kokkos's own
/// fences, only those of calls that the user makes may throw.
inline bool fence_may_throw(std::string_view label) noexcept {
  const auto has = [&](std::string_view part) {
    return label.find(part) != std::string_view::npos;
  };
  const bool asked = has("Kokkos::fence") || has("Kokkos::parallel_") || has("Kokkos::deep_copy");
  return (asked || !(has("Kokkos::") || has("HostSpace"))) && std::uncaught_exceptions() == 0;
}

}  // namespace tether::detail::kokkos

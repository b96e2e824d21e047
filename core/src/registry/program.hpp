#pragma once

// What the core asks of the program's Kokkos. It only declares it, and so needs no Kokkos.

namespace tether::detail::kokkos {

bool is_initialized() noexcept;
/// Throws Error if another copy of Tether has come to the same Kokkos.
void require_only_copy(const char* call);

/// Makes Kokkos::finalize call `finalize` after all of its hooks, and before its back ends go.
void register_finalize(void (*finalize)());

}  // namespace tether::detail::kokkos

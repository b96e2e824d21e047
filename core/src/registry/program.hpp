// SPDX-License-Identifier: Apache-2.0
#pragma once

// The calls between the core and the program's Kokkos. Declaring them here needs no Kokkos.

namespace tether::detail::kokkos {

bool is_initialized() noexcept;
/// Throws Error if another copy of Tether has come to the same Kokkos.
void require_only_copy(const char* call);

/// Makes Kokkos::finalize call `finalize` after all of its hooks, and before its back ends go.
void register_finalize(void (*finalize)());

/// Collects memory at the end of Kokkos::fence(). It runs no user code: Kokkos also fences inside
/// its own destructors and under its own locks.
void after_global_fence() noexcept;

}  // namespace tether::detail::kokkos

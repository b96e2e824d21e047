#pragma once

namespace tether::detail::kokkos {

bool is_initialized() noexcept;

/// Makes Kokkos::finalize call `finalize` after all of its hooks, and before its back ends go.
void register_finalize(void (*finalize)());

/// Makes Kokkos::fence() call `fence`. It may throw only if `may_throw`.
void set_global_fence(void (*fence)(bool may_throw)) noexcept;

}  // namespace tether::detail::kokkos

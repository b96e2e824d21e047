// SPDX-License-Identifier: Apache-2.0
#pragma once

namespace tether::detail::kokkos {

/// Makes Kokkos::fence() call `fence`. It may throw only if `may_throw`.
void set_global_fence(void (*fence)(bool may_throw)) noexcept;

}  // namespace tether::detail::kokkos

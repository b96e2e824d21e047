// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <string_view>

namespace tether::detail::kokkos {

/// Makes Kokkos::fence() call `fence`. It may throw only if `may_throw`.
void set_global_fence(void (*fence)(bool may_throw)) noexcept;

/// All that Kokkos::fence() does. `fence_back_ends` runs the fences of Kokkos's own back ends.
void fence_all(std::string_view label, const std::function<void()>& fence_back_ends);

/// Tells the graph's function that this thread is running, if any, of a fence. Throws the
/// refusal, unless `may_throw` or the label forbids that.
void observe_fence(std::string_view label, bool may_throw = true);

}  // namespace tether::detail::kokkos

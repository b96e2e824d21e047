// SPDX-License-Identifier: Apache-2.0
#pragma once

// Living beside the program's OpenMP, which may be there even if Kokkos has none.

#include <future>

namespace tether::host {

bool in_openmp_region() noexcept;

/// With OMP_PROC_BIND, a new thread inherits one core from its parent, and each team would start
/// there. This gives the calling thread and its team of `threads` all of OpenMP's places.
void leave_openmp_place(int threads) noexcept;

/// Kokkos::OpenMP aborts inside a parallel region, so there a new thread makes the call.
template <class F>
auto outside_openmp(const F& call) {
  return in_openmp_region() ? std::async(std::launch::async, call).get() : call();
}

}  // namespace tether::host

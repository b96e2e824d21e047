// SPDX-License-Identifier: Apache-2.0
#pragma once

// Contiguous copies and zeroing on the host space.

#include <cstddef>
#include <tether/host/space.hpp>
#include <tether/kokkos/space_traits.hpp>

namespace tether::detail::kokkos {

/// Queues a copy or, if `from` is null, fills `to` with zeros.
void queue_copy(host::Queue* queue, void* to, const void* from, std::size_t bytes);

struct QueuedCopy {
  QueuedCopy(void* to, const void* from, std::size_t bytes) {
    queue_copy(nullptr, to, from, bytes);
  }
  QueuedCopy(const HostExecutionSpace& space, void* to, const void* from, std::size_t bytes) {
    queue_copy(space.impl_queue(), to, from, bytes);
  }
};

template <>
struct MatchingCopy<Kokkos::HostSpace, Kokkos::HostSpace, HostExecutionSpace, true> : QueuedCopy {
  using QueuedCopy::QueuedCopy;
};

#if KOKKOS_VERSION >= 40000
/// On a GPU, a copy between Tether's memory and ordinary host memory blocks the caller, who may
/// then read or refill the host memory at once.
template <>
struct MatchingCopy<Kokkos::HostSpace, Kokkos::HostSpace, HostExecutionSpace, false> : QueuedCopy {
  using QueuedCopy::QueuedCopy;
  MatchingCopy(const HostExecutionSpace& space, void* to, const void* from, std::size_t bytes)
      : QueuedCopy(space, to, from, bytes) {
    if (!is_recording()) synchronize(space.impl_queue(), /*may_throw=*/false);
  }
};
#endif

}  // namespace tether::detail::kokkos

// A queued copy does not keep its Views alive, and Kokkos 3 frees HostSpace memory without a fence.
// Under Kokkos 3, a copy that involves HostSpace therefore uses Kokkos's own synchronous DeepCopy.
#if KOKKOS_VERSION >= 40000
template <>
struct Kokkos::Impl::DeepCopy<Kokkos::HostSpace, Kokkos::HostSpace, tether::HostExecutionSpace>
    : tether::detail::kokkos::QueuedCopy {
  using QueuedCopy::QueuedCopy;
};
#endif

// Earlier versions zero with a kernel.
#if KOKKOS_VERSION >= 40500
template <>
struct Kokkos::Impl::ZeroMemset<tether::HostExecutionSpace> {
  ZeroMemset(const tether::HostExecutionSpace& space, void* to, std::size_t bytes) {
    tether::detail::kokkos::queue_copy(space.impl_queue(), to, nullptr, bytes);
  }
};
#endif

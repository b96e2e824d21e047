// SPDX-License-Identifier: Apache-2.0
#pragma once

// The specialisations that Kokkos's sort, ScatterView and random pools need for the host execution
// space. Forward declarations replace their headers, which are slow to compile.

#include <atomic>
#include <tether/host/space.hpp>
#include <thread>
#include <type_traits>

namespace Kokkos::Experimental {
struct ScatterNonDuplicated;
struct ScatterDuplicated;
struct ScatterAtomic;
struct ScatterNonAtomic;
}  // namespace Kokkos::Experimental

// Include this first: it does not compile once Kokkos::Impl::Experimental has been declared.
#if KOKKOS_VERSION >= 50100
#include <Kokkos_Graph.hpp>
#endif

namespace Kokkos::Impl::Experimental {

template <class Space>
struct DefaultDuplication;
template <class Space, class Duplication>
struct DefaultContribution;

// With ScatterDuplicated, each access() would take a lock, which costs more than an atomic.
template <>
struct DefaultDuplication<tether::HostExecutionSpace> {
  using type = Kokkos::Experimental::ScatterNonDuplicated;
};
template <>
struct DefaultContribution<tether::HostExecutionSpace, Kokkos::Experimental::ScatterNonDuplicated> {
  using type = Kokkos::Experimental::ScatterAtomic;
};
template <>
struct DefaultContribution<tether::HostExecutionSpace, Kokkos::Experimental::ScatterDuplicated> {
  using type = Kokkos::Experimental::ScatterNonAtomic;
};

}  // namespace Kokkos::Impl::Experimental

namespace tether::detail::kokkos {

/// Threads of different instances can have the same thread number, so each thread locks its
/// generator, as on a GPU.
struct LockedGenerators {
  template <class Locks>
  static int get_state_idx(const Locks& locks) {
    for (auto turn = static_cast<int>(KernelSpace::impl_hardware_thread_id());; ++turn) {
      turn %= locks.extent_int(0);
      if (std::atomic_ref(locks.access(turn, 0)).exchange(1) == 0) return turn;
      std::this_thread::yield();
    }
  }
};

}  // namespace tether::detail::kokkos

namespace Kokkos::Impl {

template <class Device>
struct Random_UniqueIndex;

#if KOKKOS_VERSION >= 40000
template <class Memory>
struct Random_UniqueIndex<Device<tether::HostExecutionSpace, Memory>>
    : tether::detail::kokkos::LockedGenerators {};

// Kokkos's alternative, a bin sort made for GPUs, converts keys to floating point and takes no
// comparator.
template <class Space>
struct better_off_calling_std_sort;
template <>
struct better_off_calling_std_sort<tether::HostExecutionSpace> : std::true_type {};
#else
template <>
struct Random_UniqueIndex<tether::HostExecutionSpace> : tether::detail::kokkos::LockedGenerators {};
#endif

}  // namespace Kokkos::Impl

// SPDX-License-Identifier: Apache-2.0
#pragma once

// For accessibility, assignment and copies, each of Tether's memory spaces behaves as the matching
// Kokkos space does.

#include <cstddef>
#include <tether/kokkos/view_record.hpp>

namespace tether::detail::kokkos {

template <class Space>
inline constexpr bool is_pooled = false;
template <class B, MemoryKind Kind, bool Ordered>
inline constexpr bool is_pooled<PooledSpace<B, Kind, Ordered>> = true;

template <class Space>
struct Match {
  using type = Space;
};
template <class Space>
  requires is_pooled<Space>
struct Match<Space> {
  using type = typename Space::kokkos_space;
};

/// Maps OrderedSpace to MemorySpace, whose mirror types it uses.
template <class Space>
struct Unordered {};
template <class B, MemoryKind Kind>
struct Unordered<PooledSpace<B, Kind, true>> {
  using type = PooledSpace<B, Kind, false>;
};

/// A copy between the matching Kokkos spaces. The host back end specialises it.
template <class To, class From, class Exec, bool BothPooled>
struct MatchingCopy : Kokkos::Impl::DeepCopy<To, From, Exec> {
  using Kokkos::Impl::DeepCopy<To, From, Exec>::DeepCopy;
#if KOKKOS_VERSION < 40000
  /// Kokkos 3 does not fence before it copies a scalar: it relies on this constructor to wait.
  MatchingCopy(void* to, const void* from, std::size_t bytes)
      : Kokkos::Impl::DeepCopy<To, From, Exec>((Kokkos::fence(), to), from, bytes) {}
#endif
};

}  // namespace tether::detail::kokkos

namespace Kokkos::Impl {

namespace tether_spaces = tether::detail::kokkos;

template <class To, class From>
  requires(tether_spaces::is_pooled<To> || tether_spaces::is_pooled<From>)
struct MemorySpaceAccess<To, From> : MemorySpaceAccess<typename tether_spaces::Match<To>::type,
                                                       typename tether_spaces::Match<From>::type> {
};

/// The host may write a mirror while earlier kernels still use a stream-ordered block, so even on
/// the host a mirror never shares an OrderedSpace View's memory.
template <class S>
  requires requires { typename tether_spaces::Unordered<typename S::memory_space>::type; }
struct HostMirror<S>
    : HostMirror<typename tether_spaces::Unordered<typename S::memory_space>::type> {};

template <class To, class From, class Exec>
  requires(tether_spaces::is_pooled<To> || tether_spaces::is_pooled<From>)
struct DeepCopy<To, From, Exec>
    : tether_spaces::MatchingCopy<typename tether_spaces::Match<To>::type,
                                  typename tether_spaces::Match<From>::type, Exec,
                                  tether_spaces::is_pooled<To> && tether_spaces::is_pooled<From>> {
  using DeepCopy::MatchingCopy::MatchingCopy;
};

}  // namespace Kokkos::Impl

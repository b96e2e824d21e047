#pragma once

// For access, assignment and copies, each of Tether's memory spaces acts as Kokkos's own does.

#include <cstddef>
#include <tether/kokkos/fwd.hpp>

namespace tether::detail::kokkos {

template <class B, bool Pinned>
using Match = typename BasicMemorySpace<B, Pinned>::kokkos_space;

/// A copy between two of Tether's spaces. The host back end refines it.
template <class To, class From, class Exec>
struct CopyBetweenOwnSpaces : Kokkos::Impl::DeepCopy<To, From, Exec> {
  using Kokkos::Impl::DeepCopy<To, From, Exec>::DeepCopy;
};

template <class Copy>
struct Ordered : Copy {
  using Copy::Copy;
#if KOKKOS_VERSION < 40000
  /// Kokkos 3 copies scalars with no fence, and trusts this form to wait.
  Ordered(void* to, const void* from, std::size_t bytes)
      : Copy((Kokkos::fence(), to), from, bytes) {}
#endif
};

}  // namespace tether::detail::kokkos

namespace Kokkos::Impl {

template <class B, bool P, class Other>
struct MemorySpaceAccess<tether::BasicMemorySpace<B, P>, Other>
    : MemorySpaceAccess<tether::detail::kokkos::Match<B, P>, Other> {};

template <class Other, class B, bool P>
struct MemorySpaceAccess<Other, tether::BasicMemorySpace<B, P>>
    : MemorySpaceAccess<Other, tether::detail::kokkos::Match<B, P>> {};

// The next three only break ties.
template <class B, bool P, class C, bool Q>
struct MemorySpaceAccess<tether::BasicMemorySpace<B, P>, tether::BasicMemorySpace<C, Q>>
    : MemorySpaceAccess<tether::detail::kokkos::Match<B, P>, tether::detail::kokkos::Match<C, Q>> {
};

template <class B, bool P>
struct MemorySpaceAccess<tether::BasicMemorySpace<B, P>, AnonymousSpace>
    : MemorySpaceAccess<HostSpace, AnonymousSpace> {};

template <class B, bool P>
struct MemorySpaceAccess<AnonymousSpace, tether::BasicMemorySpace<B, P>>
    : MemorySpaceAccess<AnonymousSpace, HostSpace> {};

template <class B, bool P, class Other, class Exec>
struct DeepCopy<tether::BasicMemorySpace<B, P>, Other, Exec>
    : tether::detail::kokkos::Ordered<DeepCopy<tether::detail::kokkos::Match<B, P>, Other, Exec>> {
  using Base =
      tether::detail::kokkos::Ordered<DeepCopy<tether::detail::kokkos::Match<B, P>, Other, Exec>>;
  using Base::Base;
};

template <class Other, class B, bool P, class Exec>
struct DeepCopy<Other, tether::BasicMemorySpace<B, P>, Exec>
    : tether::detail::kokkos::Ordered<DeepCopy<Other, tether::detail::kokkos::Match<B, P>, Exec>> {
  using Base =
      tether::detail::kokkos::Ordered<DeepCopy<Other, tether::detail::kokkos::Match<B, P>, Exec>>;
  using Base::Base;
};

template <class B, bool P, class C, bool Q, class Exec>
struct DeepCopy<tether::BasicMemorySpace<B, P>, tether::BasicMemorySpace<C, Q>, Exec>
    : tether::detail::kokkos::CopyBetweenOwnSpaces<tether::detail::kokkos::Match<B, P>,
                                                   tether::detail::kokkos::Match<C, Q>, Exec> {
  using Base =
      tether::detail::kokkos::CopyBetweenOwnSpaces<tether::detail::kokkos::Match<B, P>,
                                                   tether::detail::kokkos::Match<C, Q>, Exec>;
  using Base::Base;
};

}  // namespace Kokkos::Impl

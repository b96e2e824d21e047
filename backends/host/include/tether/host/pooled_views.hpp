// SPDX-License-Identifier: Apache-2.0
#pragma once

// A queued kernel normally keeps its Views alive. Views in Tether's memory spaces do not need that,
// because a pool never reuses memory that queued work may use, and the extra reference would only
// delay reuse. The queue's copies of such Views are therefore not reference-counted.

#include <concepts>
#include <tether/host/launch.hpp>
#include <tether/memory_space.hpp>
#include <type_traits>

namespace tether::detail::kokkos {

template <class Space>
inline constexpr bool is_host_pool = false;
template <MemoryKind Kind, bool Ordered>
inline constexpr bool is_host_pool<PooledSpace<Host, Kind, Ordered>> = true;

/// Views whose elements have destructors are still counted: those destructors run when the last
/// View is destroyed, which must happen after the kernel.
template <class Element, class Space>
concept UnheldByQueues = is_host_pool<Space> && std::is_trivially_destructible_v<Element>;

KOKKOS_INLINE_FUNCTION Kokkos::Impl::SharedAllocationTracker copy_unless_queued(
    const Kokkos::Impl::SharedAllocationTracker& tracker) {
  bool counts = true;
#ifdef KOKKOS_IF_ON_HOST
  KOKKOS_IF_ON_HOST((counts = !Queueing::active();))
#else
  counts = !Queueing::active();
#endif
  return {tracker, counts};
}

/// All that Kokkos's older tracker needs to know of its View.
struct ManagedView {
  using traits = Kokkos::ViewTraits<int, Kokkos::HostSpace>;
};

}  // namespace tether::detail::kokkos

namespace Kokkos::Impl {

#if KOKKOS_VERSION >= 40700 && !defined(KOKKOS_ENABLE_IMPL_VIEW_LEGACY)

template <class Element, class Space>
  requires tether::detail::kokkos::UnheldByQueues<Element, Space>
class ReferenceCountedDataHandle<Element, Space>
    : public ReferenceCountedDataHandle<Element, HostSpace> {
  using Base = ReferenceCountedDataHandle<Element, HostSpace>;

 public:
  using memory_space = Space;
  using Base::Base;
  ReferenceCountedDataHandle() = default;
  KOKKOS_FUNCTION ReferenceCountedDataHandle(const Base& other) : Base(other) {}
  KOKKOS_FUNCTION ReferenceCountedDataHandle(const ReferenceCountedDataHandle& other) : Base() {
    this->m_tracker = tether::detail::kokkos::copy_unless_queued(other.m_tracker);
    this->m_handle = other.m_handle;
  }
  ReferenceCountedDataHandle(ReferenceCountedDataHandle&&) = default;
  ReferenceCountedDataHandle& operator=(const ReferenceCountedDataHandle&) = default;
  ReferenceCountedDataHandle& operator=(ReferenceCountedDataHandle&&) = default;
};

#else

template <class T, class... P>
  requires(tether::detail::kokkos::UnheldByQueues<typename ViewTraits<T, P...>::value_type,
                                                  typename ViewTraits<T, P...>::memory_space> &&
           !ViewTraits<T, P...>::memory_traits::is_unmanaged)
struct ViewTracker<View<T, P...>> : ViewTracker<tether::detail::kokkos::ManagedView> {
  using Base = ViewTracker<tether::detail::kokkos::ManagedView>;
  using Base::Base;
  ViewTracker() = default;
  KOKKOS_FUNCTION ViewTracker(const ViewTracker& other) : Base() {
    m_tracker = tether::detail::kokkos::copy_unless_queued(other.m_tracker);
  }
  ViewTracker& operator=(const ViewTracker&) = default;
};

#endif

}  // namespace Kokkos::Impl

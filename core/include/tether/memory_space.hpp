// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <Kokkos_Core.hpp>
#include <concepts>
#include <cstddef>
#include <string>
#include <tether/kokkos/header.hpp>
#include <tether/pool.hpp>
#include <tuple>
#include <type_traits>

namespace tether {

/// A Kokkos memory space that allocates from a Pool. Use it through the aliases below: MemorySpace,
/// OrderedSpace, PinnedSpace and SharedSpace. Any thread may allocate. An allocation may wait, as
/// described at Pool, and throws OutOfMemory if the pool cannot serve it. Freeing a View's memory
/// never waits.
template <Backend B, detail::MemoryKind Kind, bool Ordered>
class PooledSpace {
  static_assert(detail::HasSpace<B>, "Tether's memory spaces need a Kokkos with that back end");

 public:
  /// The matching Kokkos space, such as CudaSpace. Views of this space can be assigned to Views of
  /// that one.
  using kokkos_space = std::tuple_element_t<static_cast<int>(Kind), typename B::kokkos_spaces>;
  using memory_space = PooledSpace;
  using execution_space =
      std::conditional_t<Kind == detail::MemoryKind::pinned, typename B::pinned_execution_space,
                         typename B::execution_space>;
  using device_type = Kokkos::Device<execution_space, memory_space>;
  using size_type = typename kokkos_space::size_type;
  using index_type = std::make_signed_t<size_type>;

  /// Uses the default pool of the device on which the allocating execution space runs.
  PooledSpace() = default;

  /// Uses `pool`. Throws Error unless the pool is valid() and has this space's kind of memory:
  /// device, pinned or managed.
  explicit PooledSpace(const Pool<B>& pool) : m_pool(pool) {
    detail::kokkos::require_kind(detail::Access::use(pool, call), Kind);
  }

  static const char* name() {
    static const char* const text = detail::kokkos::space_name(B::name, Kind, Ordered);
    return text;
  }

  void* allocate(std::size_t bytes) const { return allocate("[unlabeled]", bytes); }
  void* allocate(const char* label, std::size_t bytes, std::size_t /*logical*/ = 0) const {
    return allocate(nullptr, label, bytes);
  }
  template <class Space>
    requires(Kokkos::is_execution_space<Space>::value)
  void* allocate(const Space& space, std::size_t bytes) const {
    return allocate(space, "[unlabeled]", bytes);
  }
  template <class Space>
    requires(Kokkos::is_execution_space<Space>::value || std::is_null_pointer_v<Space>)
  void* allocate(const Space& space, const char* label, std::size_t bytes,
                 std::size_t /*logical*/ = 0) const {
    return detail::kokkos::ViewRecord::allocate_raw(take(space, label, bytes), label);
  }

  /// Never waits. Throws Error unless `data` is null or a live allocation.
  void deallocate(void* data, std::size_t /*bytes*/) const {
    detail::kokkos::ViewRecord::free_raw(data);
  }
  void deallocate(const char* /*label*/, void* data, std::size_t bytes,
                  std::size_t /*logical*/ = 0) const {
    deallocate(data, bytes);
  }

 private:
  template <class, class>
  friend class Kokkos::Impl::SharedAllocationRecord;

  static constexpr const char* call = "tether::MemorySpace";

  template <class Space>
  detail::kokkos::Allocation take([[maybe_unused]] const Space& space, std::string_view label,
                                  std::size_t bytes) const {
    detail::ViewRequest request{bytes, label, Kind, nullptr, {}, Ordered, nullptr};
    if (!detail::Access::empty(m_pool)) request.pool = &detail::Access::use(m_pool, call);
    if constexpr (std::same_as<Space, typename B::execution_space>) {
      request.placement = B::placement_of(space);
      if constexpr (Ordered) request.instance = B::instance_of(space);
    }
    auto& runtime = detail::runtime_of<B>(call, Phase::workspaces);
#ifdef KOKKOS_ENABLE_DEBUG_BOUNDS_CHECK
    if constexpr (!std::same_as<B, Host>) {
      return detail::kokkos::allocate_with_header<typename B::execution_space>(runtime, request,
                                                                               space);
    } else
#endif
    {
      return detail::kokkos::allocate(runtime, request);
    }
  }

  Pool<B> m_pool;
};

/// Device memory whose Views any stream may use. A destroyed View's memory is reused only after all
/// work submitted before the destruction, on every stream, has finished.
template <Backend B = DefaultBackend>
using MemorySpace = PooledSpace<B, detail::MemoryKind::device, false>;

/// Device memory for one instance: only kernels and copies on the execution space given to
/// view_alloc may use the View. That instance can then reuse the memory as soon as the View is
/// destroyed. If view_alloc names no execution space, this behaves as MemorySpace.
template <Backend B = DefaultBackend>
using OrderedSpace = PooledSpace<B, detail::MemoryKind::device, true>;

/// Page-locked host memory, which the device can read and write.
template <Backend B = DefaultBackend>
using PinnedSpace = PooledSpace<B, detail::MemoryKind::pinned, false>;

/// Managed memory, which moves to the host or the device that touches it.
template <Backend B = DefaultBackend>
using SharedSpace = PooledSpace<B, detail::MemoryKind::managed, false>;

}  // namespace tether

// These specialise Kokkos for the class above.
#include <tether/kokkos/allocation.hpp>
#include <tether/kokkos/resize.hpp>
#include <tether/kokkos/space_traits.hpp>

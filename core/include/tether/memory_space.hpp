#pragma once

#include <Kokkos_Core.hpp>
#include <concepts>
#include <cstddef>
#include <string>
#include <tether/kokkos/tools.hpp>
#include <tether/kokkos/view_record.hpp>
#include <tether/pool.hpp>
#include <type_traits>

namespace tether {

/// A Kokkos memory space whose Views may be dropped while any stream uses them.
/// Spell it MemorySpace or PinnedSpace.
template <Backend B, bool Pinned>
class BasicMemorySpace {
  static_assert(detail::HasSpace<B>, "Tether's memory spaces need a Kokkos with that back end");

 public:
  /// The space of Kokkos's own that Views assign to.
  using kokkos_space =
      std::conditional_t<Pinned, typename B::kokkos_pinned_space, typename B::kokkos_memory_space>;
  using memory_space = BasicMemorySpace;
  using execution_space =
      std::conditional_t<Pinned, typename B::pinned_execution_space, typename B::execution_space>;
  using device_type = Kokkos::Device<execution_space, memory_space>;
  using size_type = typename kokkos_space::size_type;

  /// On the default pool of the allocating space's device.
  BasicMemorySpace() = default;

  /// Throws Error unless the pool is pinned exactly if this space is.
  explicit BasicMemorySpace(const Pool<B>& pool) : m_pool(pool) {
    if (detail::Access::use(pool, call).pinned() != Pinned) {
      detail::fail(call, Pinned ? "the pool is not pinned. Set PoolOptions::pinned"
                                : "the pool is pinned. Use PinnedSpace");
    }
  }

  static const char* name() {
    static const auto* const text = new std::string(detail::kokkos::space_name(B::name, Pinned));
    return text->c_str();
  }

  void* allocate(std::size_t bytes) const { return allocate("[unlabeled]", bytes); }
  void* allocate(const char* label, std::size_t bytes, std::size_t /*logical*/ = 0) const {
    return detail::kokkos::ViewRecord::allocate_raw(take({}, label, bytes), label);
  }
  template <class Space>
    requires(Kokkos::is_execution_space<Space>::value)
  void* allocate(const Space& space, std::size_t bytes) const {
    return allocate(space, "[unlabeled]", bytes);
  }
  template <class Space>
    requires(Kokkos::is_execution_space<Space>::value)
  void* allocate(const Space& space, const char* label, std::size_t bytes,
                 std::size_t /*logical*/ = 0) const {
    return detail::kokkos::ViewRecord::allocate_raw(take(place(space), label, bytes), label);
  }

  /// Never waits: the memory is reused after the work in flight.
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

  static constexpr const char* call = Pinned ? "tether::PinnedSpace" : "tether::MemorySpace";

  template <class Space>
  static detail::Placement place([[maybe_unused]] const Space& space) {
    if constexpr (std::same_as<Space, typename B::execution_space>) {
      return B::placement_of(space);
    } else {
      return {};
    }
  }

  detail::Ref<detail::Block> take(const detail::Placement& placement, std::string_view label,
                                  std::size_t bytes) const {
    detail::Runtime& runtime = detail::runtime_of<B>(call, Phase::workspaces);
    auto* pool = detail::Access::empty(m_pool) ? nullptr : &detail::Access::use(m_pool, call);
    return detail::PoolState::take_for_view(runtime, pool, Pinned, placement, {bytes, label});
  }

  Pool<B> m_pool;
};

/// Device memory.
template <Backend B = DefaultBackend>
using MemorySpace = BasicMemorySpace<B, false>;

/// Page-locked host memory, which the device can read and write.
template <Backend B = DefaultBackend>
using PinnedSpace = BasicMemorySpace<B, true>;

}  // namespace tether

// Both specialise Kokkos for the class above.
#include <tether/kokkos/allocation.hpp>
#include <tether/kokkos/space_traits.hpp>

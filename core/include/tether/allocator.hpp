// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <tether/workspace.hpp>
#include <type_traits>

namespace tether {

/// A standard allocator for Thrust and CUB, from Instance::allocator. Its memory is like that of
/// Instance::workspace: it is for work on that instance. The allocator keeps the instance alive,
/// and threads may share it.
template <class T, Backend B = DefaultBackend>
class Allocator {
 public:
  using value_type = T;
  using propagate_on_container_move_assignment = std::true_type;
  using propagate_on_container_swap = std::true_type;

  template <class U>
  Allocator(const Allocator<U, B>& other) noexcept
      : m_instance(other.m_instance), m_where(other.m_where) {}
  // Declared so that a moved-from allocator still works, as the standard requires.
  Allocator(const Allocator&) = default;
  Allocator& operator=(const Allocator&) = default;

  /// The memory is valid until deallocate or finalize. May wait, as described at Pool. Throws
  /// OutOfMemory if the pool cannot serve the request, and Error after finalize.
  T* allocate(std::size_t count) const {
    static_assert(alignof(T) <= detail::block_alignment);
    if (!m_instance->usable()) detail::fail_finalized("tether::Allocator::allocate");
    return static_cast<T*>(
        m_instance->allocate(detail::saturating_product(sizeof(T), count), m_where));
  }
  /// Never waits, and may be called while work on the instance still uses the memory. A pointer
  /// that is not a live allocation is reported to the error handler (see set_error_handler).
  void deallocate(T* data, std::size_t /*count*/) const noexcept { m_instance->deallocate(data); }

  template <class U>
  bool operator==(const Allocator<U, B>& other) const noexcept {
    return m_instance == other.m_instance;
  }

 private:
  template <class, Backend>
  friend class Allocator;
  friend class Instance<B>;

  Allocator(detail::InstanceBase& instance, const detail::Where& where) noexcept
      : m_instance(instance), m_where(where) {}

  detail::Ref<detail::InstanceBase> m_instance;
  detail::Where m_where;
};

}  // namespace tether

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <tether/workspace.hpp>
#include <type_traits>

namespace tether {

/// An instance's workspaces as a standard allocator, for Thrust and CUB. It holds the instance, and
/// threads may share it.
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

  /// Waits and throws as a Pool does. The memory is valid until deallocate or finalize.
  T* allocate(std::size_t count) const {
    static_assert(alignof(T) <= detail::block_alignment);
    if (!m_instance->usable()) detail::fail_finalized("tether::Allocator::allocate");
    return static_cast<T*>(
        m_instance->allocate(detail::saturating_product(sizeof(T), count), m_where));
  }
  /// Never waits: the work that uses the memory may be in flight. A bad pointer goes to the error
  /// handler.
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

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <mutex>
#include <tether/detail/interfaces.hpp>
#include <thread>

namespace tether::detail {

/// The Kokkos records of the Views on a block: one for an allocated View, and one for each call of
/// Workspace::view. Other threads may delete them at any time.
class ViewLinks {
 public:
  void add(ViewInfo& view) noexcept {
    const std::lock_guard held(*this);
    view.next = std::exchange(m_first, &view);
  }
  /// Returns once no visit is under way.
  void remove(const ViewInfo& view) noexcept {
    const std::lock_guard held(*this);
    ViewInfo** link = &m_first;
    while (*link != &view) link = &(*link)->next;
    *link = view.next;
  }
  template <class F>
  void for_each(const F& visit) {
    const std::lock_guard held(*this);
    for (ViewInfo* view = m_first; view != nullptr; view = view->next) visit(*view);
  }

  // Every View takes this lock twice, and it is almost never contended.
  void lock() noexcept {
    while (m_locked.test_and_set(std::memory_order_acquire)) std::this_thread::yield();
  }
  void unlock() noexcept { m_locked.clear(std::memory_order_release); }

 private:
  std::atomic_flag m_locked;
  ViewInfo* m_first = nullptr;
};

}  // namespace tether::detail

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <tether/detail/object.hpp>
#include <utility>

namespace tether::detail {

/// A first-in, first-out list of objects without holders, which never allocates.
class ObjectQueue {
 public:
  ObjectQueue() = default;
  ObjectQueue(ObjectQueue&& other) noexcept { append(other); }

  bool empty() const noexcept { return m_first == nullptr; }
  Object* front() const noexcept { return m_first; }
  static Object* after(const Object* object) noexcept { return object->m_next; }

  void push(Object* object) noexcept {
    object->m_next = nullptr;
    (empty() ? m_first : m_last->m_next) = object;
    m_last = object;
  }
  void push_front(Object* object) noexcept {
    if (empty()) m_last = object;
    object->m_next = std::exchange(m_first, object);
  }
  Object* pop() noexcept { return empty() ? nullptr : std::exchange(m_first, m_first->m_next); }
  /// Leaves `other` empty.
  void append(ObjectQueue& other) noexcept {
    if (other.empty()) return;
    (empty() ? m_first : m_last->m_next) = std::exchange(other.m_first, nullptr);
    m_last = other.m_last;
  }

 private:
  Object* m_first = nullptr;
  Object* m_last = nullptr;
};

/// Where drops go: any thread pushes without a lock, and one reader takes all.
class DropQueue {
 public:
  /// Fails once the queue is closed.
  bool push(Object* object) noexcept {
    Object* top = m_top.load(std::memory_order_acquire);
    do {
      if (top == closed()) return false;
      object->m_next = top;
    } while (!m_top.compare_exchange_weak(top, object, std::memory_order_acq_rel));
    return true;
  }

  bool empty() const noexcept {
    const Object* top = m_top.load(std::memory_order_acquire);
    return top == nullptr || top == closed();
  }
  ObjectQueue take() noexcept { return empty() ? ObjectQueue{} : swap_for(nullptr); }
  ObjectQueue close() noexcept { return swap_for(closed()); }

 private:
  Object* closed() const noexcept {
    return reinterpret_cast<Object*>(const_cast<DropQueue*>(this));
  }

  ObjectQueue swap_for(Object* replacement) noexcept {
    ObjectQueue queue;
    Object* top = m_top.exchange(replacement, std::memory_order_acq_rel);
    while (top != nullptr) queue.push_front(std::exchange(top, top->m_next));
    return queue;
  }

  std::atomic<Object*> m_top{nullptr};
};

}  // namespace tether::detail

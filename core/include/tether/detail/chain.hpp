#pragma once

#include <atomic>
#include <cstdint>
#include <tether/detail/object.hpp>
#include <utility>

namespace tether::detail {

/// A first-in, first-out list of dropped objects that never allocates.
class Chain {
 public:
  Chain() = default;
  Chain(Chain&& other) noexcept { append(other); }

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
  void append(Chain& other) noexcept {
    if (other.empty()) return;
    (empty() ? m_first : m_last->m_next) = std::exchange(other.m_first, nullptr);
    m_last = other.m_last;
  }

 private:
  Object* m_first = nullptr;
  Object* m_last = nullptr;
};

/// Where drops go: any thread pushes without a lock, and one reader takes all.
class Inbox {
 public:
  /// Fails once the inbox is closed.
  bool push(Object* object) noexcept {
    Object* top = m_top.load(std::memory_order_acquire);
    do {
      if (top == closed()) return false;
      object->m_next = top;
    } while (!m_top.compare_exchange_weak(top, object, std::memory_order_acq_rel));
    ++t_pushes;
    return true;
  }

  bool empty() const noexcept {
    const Object* top = m_top.load(std::memory_order_acquire);
    return top == nullptr || top == closed();
  }
  Chain take() noexcept { return empty() ? Chain{} : swap_for(nullptr); }
  Chain close() noexcept { return swap_for(closed()); }

  /// Lets a collector tell the drops that it caused from those of other threads.
  static std::uint64_t pushes_by_this_thread() noexcept { return t_pushes; }

 private:
  Object* closed() const noexcept { return reinterpret_cast<Object*>(const_cast<Inbox*>(this)); }

  Chain swap_for(Object* replacement) noexcept {
    Chain chain;
    Object* top = m_top.exchange(replacement, std::memory_order_acq_rel);
    while (top != nullptr) chain.push_front(std::exchange(top, top->m_next));
    return chain;
  }

  static inline thread_local std::uint64_t t_pushes = 0;
  std::atomic<Object*> m_top{nullptr};
};

}  // namespace tether::detail

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

namespace tether::detail {

/// Notes when this thread drops an object that is older than the watch. Collecting one object
/// often drops the next; a loop on this follows such chains, and ends whatever other threads make.
class DropWatch {
 public:
  DropWatch() noexcept : m_start(++s_clock), m_outer(std::exchange(t_innermost, this)) {}
  ~DropWatch() { t_innermost = m_outer; }
  DropWatch(const DropWatch&) = delete;
  DropWatch& operator=(const DropWatch&) = delete;

  /// Whether there was such a drop since the last call.
  bool take() noexcept { return std::exchange(m_seen, false); }

  static std::uint64_t now() noexcept { return s_clock.load(std::memory_order_relaxed); }
  static void note_drop(std::uint64_t birth) noexcept {
    ++t_drops;
    for (DropWatch* watch = t_innermost; watch != nullptr; watch = watch->m_outer) {
      watch->m_seen = watch->m_seen || birth < watch->m_start;
    }
  }
  /// Counts objects of any age.
  static std::uint64_t drops_by_this_thread() noexcept { return t_drops; }

 private:
  alignas(64) static inline std::atomic<std::uint64_t> s_clock{0};
  static inline thread_local DropWatch* t_innermost = nullptr;
  static inline thread_local std::uint64_t t_drops = 0;

  std::uint64_t m_start;
  DropWatch* m_outer;
  bool m_seen = false;
};

}  // namespace tether::detail

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <string_view>
#include <tether/detail/tools.hpp>

namespace tether::detail {

using Clock = std::chrono::steady_clock;

/// How often and how long the program has waited inside Tether, by label.
class WaitLog {
 public:
  struct Entry {
    std::uint64_t count = 0;
    Clock::duration time{};
  };

  /// Brackets one wait, for this log and for Kokkos Tools. The label must be a literal.
  class Scope {
   public:
    Scope(WaitLog& log, const char* label, std::uint64_t instance = 0)
        : m_event(label, instance), m_log(log.m_enabled ? &log : nullptr), m_label(label) {
      if (m_log != nullptr) m_start = Clock::now();
    }
    ~Scope() {
      if (m_log == nullptr) return;
      const std::lock_guard lock(m_log->m_mutex);
      Entry& entry = m_log->m_entries[m_label];
      ++entry.count;
      entry.time += Clock::now() - m_start;
    }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    tools::FenceEvent m_event;
    WaitLog* m_log;
    const char* m_label;
    Clock::time_point m_start;
  };

  void enable() noexcept { m_enabled = true; }
  bool enabled() const noexcept { return m_enabled; }
  std::map<std::string_view, Entry> entries() {
    const std::lock_guard lock(m_mutex);
    return m_entries;
  }

 private:
  std::atomic<bool> m_enabled{false};
  std::mutex m_mutex;
  std::map<std::string_view, Entry> m_entries;
};

}  // namespace tether::detail

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <cstddef>

namespace tether::detail {

inline void raise_to(std::atomic<std::size_t>& peak, std::size_t value) noexcept {
  std::size_t seen = peak.load(std::memory_order_relaxed);
  while (seen < value && !peak.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
  }
}

/// A count with its peak, which also feeds a total.
class PeakCounter {
 public:
  explicit PeakCounter(PeakCounter* total = nullptr) noexcept : m_total(total) {}

  void add(std::size_t amount) noexcept {
    raise_to(m_peak, m_now.fetch_add(amount) + amount);
    if (m_total != nullptr) m_total->add(amount);
  }
  void subtract(std::size_t amount) noexcept {
    m_now.fetch_sub(amount);
    if (m_total != nullptr) m_total->subtract(amount);
  }

  std::size_t now() const noexcept { return m_now.load(); }
  std::size_t peak() const noexcept { return m_peak.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::size_t> m_now{0};
  std::atomic<std::size_t> m_peak{0};
  PeakCounter* m_total;
};

}  // namespace tether::detail

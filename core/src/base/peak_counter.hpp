#pragma once

#include <atomic>
#include <cstddef>

namespace tether::detail {

/// A count with its peak, which also feeds a total.
class PeakCounter {
 public:
  explicit PeakCounter(PeakCounter* total = nullptr) noexcept : m_total(total) {}

  void add(std::size_t amount) noexcept {
    const std::size_t now = m_now.fetch_add(amount, std::memory_order_relaxed) + amount;
    std::size_t seen = peak();
    while (seen < now && !m_peak.compare_exchange_weak(seen, now, std::memory_order_relaxed)) {
    }
    if (m_total != nullptr) m_total->add(amount);
  }
  void subtract(std::size_t amount) noexcept {
    m_now.fetch_sub(amount, std::memory_order_relaxed);
    if (m_total != nullptr) m_total->subtract(amount);
  }

  std::size_t now() const noexcept { return m_now.load(std::memory_order_relaxed); }
  std::size_t peak() const noexcept { return m_peak.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::size_t> m_now{0};
  std::atomic<std::size_t> m_peak{0};
  PeakCounter* m_total;
};

}  // namespace tether::detail

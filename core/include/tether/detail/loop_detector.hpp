#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <mutex>
#include <utility>

namespace tether::detail {

/// Tells the sizes of a loop, which keep coming back, from mixed ones, which do so by chance.
class LoopDetector {
 public:
  bool repeats(std::size_t size) noexcept {
    constexpr int certain = 6;
    const std::lock_guard lock(m_mutex);
    const bool seen = std::exchange(m_recent[size % m_recent.size()], size) == size;
    m_score = std::clamp(m_score + (seen ? 2 : -1), 0, certain);
    return m_score == certain;
  }

 private:
  std::mutex m_mutex;
  std::array<std::size_t, 31> m_recent{};
  int m_score = 0;
};

}  // namespace tether::detail

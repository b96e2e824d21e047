#pragma once

#include <algorithm>
#include <mutex>
#include <tether/detail/lane.hpp>
#include <vector>

namespace tether::detail {

/// Idle lanes of created streams, kept whole with their Kokkos objects for the next create().
class SpareLanes {
 public:
  static constexpr std::size_t capacity = 16;

  /// Returns false if there is no room.
  bool give(Lane& lane) {
    const std::lock_guard lock(m_mutex);
    if (m_lanes.size() == capacity) return false;
    m_lanes.push_back(&lane);
    return true;
  }

  /// A lane without holders, or null.
  Lane* take(const StreamOptions& options) noexcept {
    const std::lock_guard lock(m_mutex);
    const auto found = std::find_if(m_lanes.rbegin(), m_lanes.rend(), [&](const Lane* lane) {
      return lane->stream().options() == options;
    });
    if (found == m_lanes.rend()) return nullptr;
    Lane* lane = *found;
    m_lanes.erase(std::next(found).base());
    return lane;
  }

  std::vector<Lane*> take_all() noexcept {
    const std::lock_guard lock(m_mutex);
    return std::exchange(m_lanes, {});
  }

 private:
  std::mutex m_mutex;
  std::vector<Lane*> m_lanes;
};

}  // namespace tether::detail

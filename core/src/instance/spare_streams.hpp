// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <algorithm>
#include <mutex>
#include <vector>

#include "instance/stream_resources.hpp"

namespace tether::detail {

/// Idle streams that Tether created, kept whole with their Kokkos objects for the next create().
class SpareStreams {
 public:
  /// Returns false if there is no room.
  bool give(StreamResources& stream) {
    const std::lock_guard lock(m_mutex);
    if (m_streams.size() == tuning::spare_streams) return false;
    m_streams.push_back(&stream);
    return true;
  }

  /// A stream without holders, or null.
  StreamResources* take(const StreamOptions& options) noexcept {
    const std::lock_guard lock(m_mutex);
    const auto found = std::find_if(
        m_streams.rbegin(), m_streams.rend(),
        [&](const StreamResources* stream) { return stream->state().options() == options; });
    if (found == m_streams.rend()) return nullptr;
    StreamResources* stream = *found;
    m_streams.erase(std::next(found).base());
    return stream;
  }

  std::vector<StreamResources*> take_all() noexcept {
    const std::lock_guard lock(m_mutex);
    return std::exchange(m_streams, {});
  }

 private:
  std::mutex m_mutex;
  std::vector<StreamResources*> m_streams;
};

}  // namespace tether::detail

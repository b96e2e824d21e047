// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>

#include "base/sync_counts.hpp"
#include "collect/collector.hpp"

namespace tether::detail {

/// Finds out whether a stream *leads*: whether it has had work since its last synchronisation. No
/// other stream follows that work, so no other stream may use a block that is allocated now.
///
/// Tether sees no launches, but the driver can tell. A stream that is busy although its last event
/// or wait has finished has had work since. An idle stream gives no answer.
class StreamLead {
 public:
  /// The stream's count of synchronisations if it is known to lead, and otherwise nothing.
  std::optional<std::uint32_t> find(const StreamState& stream, const Collector& collector) {
    const std::uint32_t syncs = SyncCounts::of(stream.native());
    if (m_leads_at.load(std::memory_order_relaxed) == syncs) return syncs;
    return ask(stream, collector, syncs) ? std::optional(syncs) : std::nullopt;
  }

  /// Whether the stream has been found idle twice since its last synchronisation. The first time
  /// says little, since a stream is always idle after a fence.
  bool keeps_up(const StreamState& stream) const noexcept {
    return m_keeps_up_at.load(std::memory_order_relaxed) == SyncCounts::of(stream.native());
  }

  /// For a stream that Tether has just made, and that nobody can have waited for.
  void restart(const StreamState& stream) noexcept {
    m_leads_at = SyncCounts::of(stream.native());
    m_keeps_up_at = never;
    note_finished(SyncCounts::markers_of(stream.native()));
  }
  /// The stream has been idle since it had this count of markers.
  void note_finished(std::uint32_t markers) noexcept {
    const std::lock_guard lock(m_mutex);
    m_markers = markers;
    m_epoch_after_markers = 0;
  }

 private:
  bool ask(const StreamState& stream, const Collector& collector, std::uint32_t syncs);

  static constexpr std::uint64_t never = UINT64_MAX;

  // The stream's counts of synchronisations at which each of these was found.
  std::atomic<std::uint64_t> m_leads_at{never};
  std::atomic<std::uint64_t> m_keeps_up_at{never};
  std::uint64_t m_idle_at = never;

  std::mutex m_mutex;
  /// The stream's count of markers when it was last asked, and a mark that comes after them.
  std::uint32_t m_markers = 0;
  std::uint64_t m_epoch_after_markers = 0;
};

}  // namespace tether::detail

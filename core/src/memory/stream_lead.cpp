// SPDX-License-Identifier: Apache-2.0
#include "memory/stream_lead.hpp"

namespace tether::detail {

bool StreamLead::ask(const StreamState& stream, const Collector& collector, std::uint32_t syncs) {
  // The null stream is also busy while any blocking stream is.
  if (stream.native() == nullptr || stream.synchronous()) return false;
  const LateErrors late;
  const std::lock_guard lock(m_mutex);
  const std::uint32_t markers = SyncCounts::markers_of(stream.native());
  if (std::exchange(m_markers, markers) != markers) m_epoch_after_markers = collector.next_epoch();
  // Until the answer is known, the stream's blocks wait for marks. So such a mark soon comes.
  const bool markers_finished = collector.finished_epoch() >= m_epoch_after_markers;
  if (stream.idle()) {
    m_epoch_after_markers = 0;
    if (std::exchange(m_idle_at, syncs) == syncs) m_keeps_up_at = syncs;
    return false;
  }
  m_keeps_up_at = never;
  if (!markers_finished || SyncCounts::markers_of(stream.native()) != markers) return false;
  m_leads_at = syncs;
  return true;
}

}  // namespace tether::detail

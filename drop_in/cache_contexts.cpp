// SPDX-License-Identifier: Apache-2.0
// Notices when a context may be destroyed, and with it its blocks and its mark.

#include <utility>

#include "cache.hpp"

namespace tether::drop_in {

void Cache::note_retained(int device) {
  if (!enabled) return;
  const std::lock_guard lock(m_retains_mutex);
  ++m_retains[device];
}

/// UCX retains and releases the primary context around single copies, so this must be cheap.
Status Cache::release_primary_context(const Call& call, int device) {
  if (!enabled) return call();
  call.function.resolve_once();  // not under the lock, since it waits for the loader
  std::unique_lock lock(m_retains_mutex);
  int& retains = m_retains[device];
  if (retains > 1) {
    // The lock keeps the last release from overtaking this one, which would then be the last.
    const Status status = call();
    if (status == success) --retains;
    return status;
  }
  retains = 0;
  lock.unlock();
  return destroy_context(call);
}

Status Cache::destroy_context(const Call& call) {
  if (!enabled) return call();
  const Pause pause(m_pauses);  // so that nobody makes a new mark
  // An allocation or a free touches only its own context, which the program must keep alive. So
  // there is no need to wait for those. But release() touches every context.
  const Access no_release(m_gate);
  Lock lock(m_mutex);
  // We cannot tell which context will go, and must not touch its event afterwards.
  for (auto& [key, list] : m_lists) {
    if (list.mark != 0) vendor.destroy_event(std::exchange(list.mark, 0));
    list.marked_at = 0;
  }
  lock.unlock();
  const Status status = call();
  lock.lock();
  for (auto& [key, list] : m_lists) {
    while (list.cached_bytes != 0 && !exists(list.oldest())) forget(list.oldest());
  }
  return status;
}

}  // namespace tether::drop_in

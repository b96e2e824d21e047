// SPDX-License-Identifier: Apache-2.0
// Follows the destruction of contexts.

#include <utility>

#include "cache.hpp"

namespace tether::drop_in {

Status Cache::destroy_context(const Call& call) {
  if (!enabled) return call();
  const Pause pause(m_pauses);
  m_gate.lock();  // waits for the threads that are inside
  m_gate.unlock();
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

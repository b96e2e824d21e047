// SPDX-License-Identifier: Apache-2.0
// Pauses the cache while any stream captures a graph.

#include <utility>

#include "cache.hpp"

namespace tether::drop_in {
namespace {

/// Names a stream, with the thread if the handle means another stream on each thread.
std::pair<Word, pthread_t> key_of(Word stream) {
  return {stream, stream == per_thread ? pthread_self() : pthread_t{}};
}

}  // namespace

Status Cache::begin_capture(const Call& call, Word stream) {
  if (!enabled) return call();
  ++m_pauses;
  {
    const std::lock_guard alone(m_gate);
    const Lock lock(m_mutex);
    m_captures.insert(key_of(stream));
  }
  const Status status = call();
  if (status != success) forget_capture(stream);
  return status;
}

Status Cache::end_capture(const Call& call, Word stream) {
  if (!enabled) return call();
  // Asked first, because another thread may get the handle of a stream that the call destroys.
  Lock lock(m_mutex);
  const bool was_capturing = m_captures.contains(key_of(stream));
  lock.unlock();
  const Status status = call();
  if (!was_capturing) return status;
  int capturing = 0;  // most failures end the capture too
  if (status != success) vendor.is_capturing(stream, &capturing);
  if (capturing == 0) forget_capture(stream);
  return status;
}

bool Cache::sees_a_capture() {
  const Lock lock(m_mutex);
  return !m_captures.empty();
}

void Cache::forget_capture(Word stream) {
  const Lock lock(m_mutex);
  const auto found = m_captures.find(key_of(stream));
  if (found == m_captures.end()) return;
  m_captures.erase(found);
  --m_pauses;
}

}  // namespace tether::drop_in

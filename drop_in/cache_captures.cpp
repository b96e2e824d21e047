// SPDX-License-Identifier: Apache-2.0
// Pauses the cache while any stream captures a graph.

#include <utility>

#include "cache.hpp"

namespace tether::drop_in {
namespace {

/// The stream in the first argument, with the thread if the handle means another on each thread.
std::pair<Word, pthread_t> stream_of(const Call& call, Word null_stream) {
  const Word stream = call.arguments[0] != 0 ? call.arguments[0] : null_stream;
  return {stream, stream == per_thread ? pthread_self() : pthread_t{}};
}

}  // namespace

Status Cache::begin_capture(const Call& call, Word null_stream) {
  if (!enabled) return call();
  const auto stream = stream_of(call, null_stream);
  ++m_pauses;
  {
    const std::lock_guard alone(m_gate);
    const Lock lock(m_mutex);
    m_captures.insert(stream);
  }
  const Status status = call();
  const Lock lock(m_mutex);
  if (status != success && m_captures.extract(stream)) --m_pauses;
  return status;
}

Status Cache::end_capture(const Call& call, Word null_stream) {
  const auto stream = stream_of(call, null_stream);
  if (!enabled) return call();
  // Asked first, because another thread may get the handle of a stream that the call destroys.
  Lock lock(m_mutex);
  const bool was_capturing = m_captures.contains(stream);
  lock.unlock();
  const Status status = call();
  if (!was_capturing) return status;
  int capturing = 0;  // most failures end the capture too
  if (status != success) vendor.is_capturing(stream.first, &capturing);
  lock.lock();
  if (capturing == 0 && m_captures.extract(stream)) --m_pauses;
  return status;
}

}  // namespace tether::drop_in

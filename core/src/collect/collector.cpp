// SPDX-License-Identifier: Apache-2.0
#include "collect/collector.hpp"

#include <algorithm>
#include <exception>
#include <thread>

#include "base/drop_watch.hpp"

namespace tether::detail {
namespace {

thread_local int t_disposing = 0;

}  // namespace

/// Returns the finished objects that cannot be disposed of under the lock.
template <class Step>
ObjectQueue Collector::run_locked(const Step& step, std::exception_ptr& error) {
  const LateErrors late;
  const std::lock_guard lock(m_mutex);
  ObjectQueue finished;
  try {
    step(finished);
  } catch (...) {
    error = std::current_exception();
  }
  // Under the lock, so that a thread which finds the mark done also finds its memory.
  ObjectQueue rest;
  while (Object* object = finished.pop()) object->plain() ? object->dispose() : rest.push(object);
  return rest;
}

template <class Step>
void Collector::collect_memory_with(const Step& step) {
  std::exception_ptr error;
  ObjectQueue held_back = run_locked(step, error);
  const std::lock_guard lock(m_mutex);
  m_finished.append(held_back);
  if (error) std::rethrow_exception(error);
}

void Collector::collect_memory(TakeMark when) {
  const CaptureGate::Section section(m_devices.gate);
  if (section) collect_memory_with([&](ObjectQueue& out) { advance(when, nullptr, out); });
}

void Collector::collect(TakeMark when, StreamState* stream) {
  const CaptureGate::Section section(m_devices.gate);
  if (!section) return;
  m_devices.driver.reap();
  for (int round = 0; round < tuning::collection_rounds; ++round) {
    std::exception_ptr error;
    const std::uint64_t drops = DropWatch::drops_by_this_thread();
    ObjectQueue ready = run_locked(
        [&](ObjectQueue& out) {
          out.append(m_finished);
          advance(when, stream, out);
        },
        error);
    ++t_disposing;
    while (Object* object = ready.pop()) object->dispose();
    --t_disposing;
    m_devices.driver.reap();  // finished tasks may be the last holders of Views
    if (error) std::rethrow_exception(error);
    // What has just gone may have been the last holder of more.
    if (drops == DropWatch::drops_by_this_thread() || m_devices.gate.closed()) return;
    when = std::min(when, TakeMark::if_any);
  }
}

void Collector::collect_quietly(TakeMark when, StreamState* stream) noexcept {
  run_or_report("collecting dropped objects", [&] { collect(when, stream); });
}

bool Collector::poll(StreamState* stream) {
  if (!m_devices.process.collecting) return false;
  if (!m_devices.gate.closed()) {
    collect(TakeMark::if_any, stream);
    const std::lock_guard lock(m_mutex);
    if (!m_batches.empty() || !m_stream_waits.empty()) return true;
    // Other threads may hold the rest, unless it is further up this stack or behind a capture.
    return t_disposing == 0 && m_unsorted.empty();
  }
  const bool has_captures = !m_devices.driver.traits().host_memory || !m_devices.marks.native();
  collect_memory_with([&](ObjectQueue& out) {
    has_captures ? advance_only(stream, out) : advance(TakeMark::if_any, nullptr, out);
  });
  const std::lock_guard lock(m_mutex);
  if (has_captures) return m_stream_waits.contains(stream);
  return !m_batches.empty() || !m_stream_waits.empty();
}

std::shared_ptr<const Mark> Collector::oldest_mark() {
  const std::lock_guard lock(m_mutex);
  return m_batches.empty() ? nullptr : m_batches.front().mark;
}

bool Collector::finds_devices_idle() {
  const std::uint64_t epoch = next_epoch();
  // Even an idle device takes a moment to finish a mark. One that is already late gets no more.
  const auto finish_marks = [&](TakeMark when) {
    collect_memory(when);
    const auto deadline = Clock::now() - stalled_for() + m_devices.marks.latency();
    while (oldest_mark() && Clock::now() < deadline) {
      std::this_thread::yield();
      collect_memory(TakeMark::if_full);
    }
    return !oldest_mark();
  };
  if (finish_marks(TakeMark::if_any) && finished_epoch() < epoch) finish_marks(TakeMark::always);
  return finished_epoch() >= epoch;
}

void Collector::advance(TakeMark when, StreamState* stream, ObjectQueue& ready) {
  poll_streams(when >= TakeMark::if_any, stream, ready);
  poll_marks(ready);
  if (!sort(ready)) return;
  if (m_open.empty()) m_weight.store(0, std::memory_order_relaxed);  // none of it needs a mark
  if (!wants_mark(when)) return;
  // The number is spent first, so that whoever read it had submitted their work before the mark.
  const std::uint64_t epoch = m_next_epoch.fetch_add(1);
  m_weight.store(0, std::memory_order_relaxed);  // early, or other threads queue for the lock
  Mark mark = m_devices.marks.take();
  // A later mark answers for an empty batch, so polling beside a long kernel piles up nothing.
  if (m_batches.size() > 1 && m_batches.back().objects.empty()) m_batches.pop_back();
  m_batches.push_back({epoch, std::make_shared<Mark>(std::move(mark)), std::move(m_open)});
  if (m_batches.size() > 1) return;
  poll_marks(ready);  // on an idle device it is done at once
  if (!m_batches.empty()) m_last_progress = Clock::now();
}

/// Touches no stream but the caller's own, which is not capturing.
void Collector::advance_only(StreamState* stream, ObjectQueue& ready) {
  if (stream == nullptr) return;
  ObjectQueue dropped = m_devices.dropped.take();
  m_unsorted.append(dropped);
  while (Object* object = m_unsorted.pop()) {
    (object->dependency().stream == stream ? dropped : m_open).push(object);
  }
  m_unsorted.append(dropped);
  while (!m_unsorted.empty()) sort_front(*stream, ready);
  const auto own = m_stream_waits.find(stream);
  if (own != m_stream_waits.end()) poll_stream(own, ready);
}

/// Returns false on meeting a stream that is capturing, whose capture a mark would spoil.
bool Collector::sort(ObjectQueue& ready) {
  ObjectQueue dropped = m_devices.dropped.take();
  m_unsorted.append(dropped);
  if (one_mark_finds_all_idle()) ready.append(m_unsorted);
  while (Object* object = m_unsorted.front()) {
    const auto [any, stream] = object->dependency();
    if (stream == nullptr) {
      (any ? m_open : ready).push(m_unsorted.pop());
    } else if (stream->capturing()) {
      return false;
    } else {
      sort_front(*stream, ready);
    }
  }
  return true;
}

void Collector::sort_front(StreamState& stream, ObjectQueue& ready) {
  if (!m_stream_waits.contains(&stream) && stream.idle()) return ready.push(m_unsorted.pop());
  Mark event = m_devices.marks.take_on(stream.native(), stream.device());
  m_stream_waits[&stream].push_back({std::move(event), m_unsorted.pop()});
}

/// Asking an idle device costs about as much as asking one of its streams.
bool Collector::one_mark_finds_all_idle() {
  if (!m_devices.marks.native() || !m_batches.empty() || !m_stream_waits.empty()) return false;
  std::size_t streams = 0;
  for (Object* object = m_unsorted.front(); object != nullptr;
       object = ObjectQueue::after(object)) {
    const StreamState* stream = object->dependency().stream;
    if (stream == nullptr) continue;
    if (object->kind() != Kind::stream_resources || stream->capturing()) return false;
    ++streams;
  }
  return streams >= tuning::streams_per_mark / 2 && m_devices.marks.take().done();
}

bool Collector::wants_mark(TakeMark when) const noexcept {
  if (when == TakeMark::always) return true;
  if (m_open.empty()) return false;
  return when == TakeMark::if_any || batch_full() ||
         (when == TakeMark::if_none && m_batches.empty());
}

void Collector::poll_streams(bool all, StreamState* stream, ObjectQueue& ready) {
  if (m_stream_waits.empty()) return;
  if (const auto own = m_stream_waits.find(stream); own != m_stream_waits.end()) {
    poll_stream(own, ready);
  }
  const std::size_t count =
      std::min(all ? SIZE_MAX : tuning::streams_polled_in_turn, m_stream_waits.size());
  for (std::size_t i = 0; i < count; ++i) {
    auto next = m_stream_waits.upper_bound(m_last_polled);
    if (next == m_stream_waits.end()) next = m_stream_waits.begin();
    m_last_polled = next->first;
    poll_stream(next, ready);
  }
}

void Collector::poll_stream(StreamWaits::iterator waits, ObjectQueue& ready) {
  std::deque<Recorded>& queue = waits->second;
  while (!queue.empty() && queue.front().event.done()) {
    ready.push(queue.front().object);
    queue.pop_front();
  }
  if (queue.empty()) m_stream_waits.erase(waits);
}

void Collector::poll_marks(ObjectQueue& ready) {
  while (!m_batches.empty() && m_batches.front().mark->done()) {
    m_finished_epoch = m_batches.front().epoch;
    ready.append(m_batches.front().objects);
    m_batches.pop_front();
    if (!m_batches.empty()) m_last_progress = Clock::now();
  }
}

void Collector::stop() noexcept {
  const LateErrors late;
  const std::lock_guard lock(m_mutex);
  m_devices.marks.stop();
  for (Batch& batch : m_batches) m_open.append(batch.objects);
  m_batches.clear();
  for (const auto& waits : m_stream_waits) {
    for (const Recorded& recorded : waits.second) m_open.push(recorded.object);
  }
  m_stream_waits.clear();
}

void Collector::close() noexcept {
  std::unique_lock lock(m_mutex);
  ObjectQueue retired = m_devices.dropped.close();
  retired.append(m_unsorted);
  retired.append(m_open);
  retired.append(m_finished);
  lock.unlock();
  while (const Object* object = retired.pop()) delete object;
}

}  // namespace tether::detail

#include "collect/collector.hpp"

#include <algorithm>
#include <exception>
#include <tether/detail/stream_state.hpp>
#include <tether/kokkos/tools.hpp>

#include "base/late_errors.hpp"

namespace tether::detail {

void Collector::collect(Close close, StreamState* stream) {
  const CaptureGate::Passage passage(m_gate);
  if (!passage) return;
  m_driver.reap(false);
  while (true) {
    Chain ready;
    std::exception_ptr error;
    const std::uint64_t drops = Inbox::pushes_by_this_thread();
    {
      const LateErrors late;
      const std::lock_guard lock(m_mutex);
      Chain finished;
      try {
        advance(close, stream, finished);
      } catch (...) {
        error = std::current_exception();
      }
      // Under the lock, so that a thread which finds the mark done also finds its memory.
      while (Object* object = finished.pop())
        object->plain() ? object->dispose() : ready.push(object);
    }
    while (Object* object = ready.pop()) object->dispose();
    if (error) std::rethrow_exception(error);
    // What has just gone may have been the last holder of more.
    if (drops == Inbox::pushes_by_this_thread() || m_gate.closed()) return;
    close = std::min(close, Close::if_any);
  }
}

void Collector::collect_quietly(Close close, StreamState* stream) noexcept {
  run_or_report("collecting dropped objects", [&] { collect(close, stream); });
}

void Collector::advance(Close close, StreamState* stream, Chain& ready) {
  poll_streams(close >= Close::if_any, stream, ready);
  poll_marks(ready);
  if (!sort(ready) || !should_close(close)) return;
  // The number is spent first, so that whoever read it had submitted their work before the mark.
  const std::uint64_t epoch = m_next_epoch.fetch_add(1);
  std::shared_ptr<const Mark> mark = m_marks.take();
  // A later mark answers for an empty batch, so polling beside a long kernel piles up nothing.
  if (m_batches.size() > 1 && m_batches.back().objects.empty()) m_batches.pop_back();
  m_batches.push_back({epoch, std::move(mark), std::move(m_open)});
  m_pressure.store(0, std::memory_order_relaxed);
  if (m_batches.size() == 1) poll_marks(ready);  // on an idle device it is done at once
}

/// Returns false on meeting a stream that is capturing, whose capture a mark would spoil.
bool Collector::sort(Chain& ready) {
  Chain dropped = m_inbox.take();
  m_unsorted.append(dropped);
  if (one_mark_finds_all_idle()) ready.append(m_unsorted);
  while (Object* object = m_unsorted.front()) {
    const auto [needed, stream] = object->wait();
    if (stream == nullptr) {
      (needed ? m_open : ready).push(m_unsorted.pop());
    } else if (stream->capturing()) {
      return false;
    } else if (!m_stream_waits.contains(stream) && stream->idle()) {
      ready.push(m_unsorted.pop());
    } else {
      auto event = Mark::on_stream(m_driver, m_events, stream->device(), stream->native());
      m_stream_waits[stream].push_back({std::move(event), m_unsorted.pop()});
    }
  }
  return true;
}

/// Asking an idle device costs about as much as asking one of its streams.
bool Collector::one_mark_finds_all_idle() {
  constexpr int worth_a_mark = 8;
  if (!m_marks.native() || !m_batches.empty() || !m_stream_waits.empty()) return false;
  int lanes = 0;
  for (const Object* object = m_unsorted.front(); object != nullptr;
       object = Chain::after(object)) {
    const StreamState* stream = object->wait().stream;
    if (stream == nullptr) continue;
    if (object->kind() != Kind::lane || stream->capturing()) return false;
    ++lanes;
  }
  return lanes >= worth_a_mark && m_marks.take()->done(false);
}

bool Collector::should_close(Close close) const noexcept {
  if (close == Close::always) return true;
  if (m_open.empty()) return false;
  return close == Close::if_any || ripe() || (close == Close::if_idle && m_batches.empty());
}

void Collector::poll_streams(bool all, StreamState* stream, Chain& ready) {
  if (m_stream_waits.empty()) return;
  if (const auto own = m_stream_waits.find(stream); own != m_stream_waits.end()) {
    poll_stream(own, ready);
  }
  // Taking turns keeps the cost of a call apart from the number of streams.
  constexpr std::size_t few = 4;
  const std::size_t count = all ? m_stream_waits.size() : std::min(few, m_stream_waits.size());
  for (std::size_t i = 0; i < count; ++i) {
    auto next = m_stream_waits.upper_bound(m_last_polled);
    if (next == m_stream_waits.end()) next = m_stream_waits.begin();
    m_last_polled = next->first;
    poll_stream(next, ready);
  }
}

void Collector::poll_stream(StreamWaits::iterator waits, Chain& ready) {
  std::deque<Recorded>& queue = waits->second;
  while (!queue.empty() && queue.front().event->done(false)) {
    ready.push(queue.front().object);
    queue.pop_front();
    ++m_finished_waits;
  }
  if (queue.empty()) m_stream_waits.erase(waits);
}

void Collector::poll_marks(Chain& ready) {
  while (!m_batches.empty() && m_batches.front().mark->done(false)) {
    m_finished_epoch = m_batches.front().epoch;
    ready.append(m_batches.front().objects);
    m_batches.pop_front();
    ++m_finished_waits;
  }
}

bool Collector::wait_for_any(StreamState* stream) {
  if (m_gate.closed()) return false;
  std::unique_lock lock(m_mutex);
  if (const auto own = m_stream_waits.find(stream); own != m_stream_waits.end()) {
    std::shared_ptr<const Mark> event = own->second.front().event;
    lock.unlock();
    std::exchange(event, nullptr)->done(true);
    collect(Close::if_ripe, stream);
    return true;
  }
  if (m_stream_waits.empty()) return lock.unlock(), wait_for_mark();
  // Any one of them may be behind an endless kernel, and no driver waits for the first of many.
  for (const std::uint64_t before = m_finished_waits; before == m_finished_waits; lock.lock()) {
    const Close close = m_batches.empty() ? Close::always : Close::if_any;
    lock.unlock();
    if (m_gate.closed()) return false;
    m_driver.pause();
    collect(close);
  }
  return true;
}

bool Collector::wait_for_mark() {
  const auto oldest = [&] {
    const std::lock_guard lock(m_mutex);
    return m_batches.empty() ? nullptr : m_batches.front().mark;
  };
  if (m_gate.closed()) return false;
  const std::uint64_t finished = finished_epoch();
  std::shared_ptr<const Mark> mark = oldest();
  if (!mark) {
    collect(Close::always);
    mark = oldest();
  }
  if (!mark) return finished_epoch() != finished;
  mark->done(true);
  mark.reset();
  collect(Close::if_ripe);
  return true;
}

bool Collector::finishes_within(std::chrono::microseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  const std::uint64_t epoch = next_epoch();
  collect(Close::always);
  while (finished_epoch() < epoch && std::chrono::steady_clock::now() < deadline) {
    collect(Close::if_ripe);
  }
  return finished_epoch() >= epoch;
}

void Collector::drain() {
  const kokkos::FenceEvent event("Tether::release_unused");
  std::uint64_t drops = 0;
  do {
    drops = Inbox::pushes_by_this_thread();
    const std::uint64_t epoch = next_epoch();
    collect(Close::always);
    while (finished_epoch() < epoch) {
      if (!wait_for_mark()) return;
    }
    collect(Close::if_any);
  } while (drops != Inbox::pushes_by_this_thread());
}

void Collector::stop() noexcept {
  const LateErrors late;
  const std::lock_guard lock(m_mutex);
  m_marks.stop();
  for (Batch& batch : m_batches) m_open.append(batch.objects);
  m_batches.clear();
  for (const auto& waits : m_stream_waits) {
    for (const Recorded& recorded : waits.second) m_open.push(recorded.object);
  }
  m_stream_waits.clear();
}

void Collector::close() noexcept {
  const std::lock_guard lock(m_mutex);
  Chain shells = m_inbox.close();
  shells.append(m_unsorted);
  shells.append(m_open);
  while (const Object* shell = shells.pop()) delete shell;
}

}  // namespace tether::detail

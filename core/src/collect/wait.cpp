// SPDX-License-Identifier: Apache-2.0
#include "collect/wait.hpp"

#include <string>
#include <utility>

#include "base/drop_watch.hpp"

namespace tether::detail {

void Wait::pause() {
  if (!m_start) {
    m_start = Clock::now();
    if (m_label != nullptr) m_logged.emplace(m_collector.devices().process.waits, m_label);
  }
  const Clock::duration waited = Clock::now() - *m_start;
  if (waited > tuning::wait_timeout && !std::exchange(m_overdue, true) && m_cause != nullptr) {
    run_or_report("still waiting after " + std::to_string(tuning::wait_timeout.count()) + " s",
                  [&] { fail(m_label, m_cause); });
  }
  const std::shared_ptr<const Mark> oldest = m_collector.oldest_mark();
  m_collector.devices().driver.pause(oldest ? oldest->only_event() : nullptr, waited);
}

bool Wait::poll(StreamState* stream) {
  if (std::exchange(m_polled, true)) pause();
  return m_collector.poll(stream);
}

bool Wait::for_all_work(Patience patience) {
  const CaptureGate& gate = m_collector.devices().gate;
  const std::uint64_t epoch = m_collector.next_epoch();
  m_collector.collect_memory(TakeMark::always);
  while (m_collector.finished_epoch() < epoch) {
    // A guard, or a stream that is capturing, may have kept the mark from being taken.
    if (gate.closed() || m_collector.next_epoch() == epoch) return false;
    if (patience == until_overdue && m_overdue) return false;
    pause();
    m_collector.collect_memory(TakeMark::if_none);
  }
  return true;
}

void Wait::drain() {
  DropWatch watch;
  do {
    m_collector.collect(TakeMark::if_any);
    if (!for_all_work()) return;
    m_collector.collect(TakeMark::if_any);
  } while (watch.take());
}

}  // namespace tether::detail

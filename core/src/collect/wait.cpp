#include "collect/wait.hpp"

#include <string>
#include <utility>

#include "base/drop_watch.hpp"

namespace tether::detail {

void Wait::pause() {
  if (!m_start) {
    m_start = Clock::now();
    if (m_logs) m_logged.emplace(m_devices.process.waits, m_label);
  }
  const Clock::duration waited = Clock::now() - *m_start;
  if (m_cause != nullptr && waited > tuning::report_wait_after) {
    run_or_report("still waiting after " + std::to_string(tuning::report_wait_after.count()) + " s",
                  [&] { fail(m_label, std::exchange(m_cause, nullptr)); });
  }
  const Driver::Waiter waiter = m_collector.waiter();
  waiter ? waiter(Clock::now() + tuning::longest_host_sleep) : m_devices.driver.pause(waited);
}

bool Wait::step(StreamState* stream) {
  if (std::exchange(m_polled, true)) pause();
  return m_collector.poll(stream);
}

bool Wait::all_work() {
  const std::uint64_t epoch = m_collector.next_epoch();
  m_collector.collect(TakeMark::always);
  while (m_collector.finished_epoch() < epoch) {
    // A guard, or a stream that is capturing, may have kept the mark from being taken.
    if (m_devices.gate.closed() || m_collector.next_epoch() == epoch) return false;
    pause();
    m_collector.collect(TakeMark::if_none);
  }
  return true;
}

void Wait::drain() {
  DropWatch watch;
  do {
    if (!all_work()) return;
    m_collector.collect(TakeMark::if_any);
  } while (watch.take());
}

}  // namespace tether::detail

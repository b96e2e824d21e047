// SPDX-License-Identifier: Apache-2.0
#include "device/marks.hpp"

#include <algorithm>

#include "base/blocked_signals.hpp"
#include "base/tuning.hpp"

namespace tether::detail {

Mark::~Mark() {
  for (const Part& part : m_parts) {
    if (part.event != nullptr) m_events.give(part.event, part.device);
  }
}

bool Mark::done() const {
  return std::ranges::all_of(m_parts, [&](const Part& part) {
    return part.thread != nullptr ? part.thread->done(part.ticket)
                                  : m_driver.event_done(part.event);
  });
}

Marks::Marks(Driver& driver, Events& events, CaptureGate& gate, bool force_threads)
    : m_driver(driver),
      m_events(events),
      m_gate(gate),
      m_native(driver.traits().native_marks && !force_threads),
      m_devices(driver.traits().device_count) {}

std::vector<int> Marks::devices_in_use() const {
  std::vector<int> devices;
  for (int device = 0; device < m_driver.traits().device_count; ++device) {
    if (m_devices[device].used.load()) devices.push_back(device);
  }
  return devices;
}

std::chrono::microseconds Marks::latency() const noexcept {
  return m_native ? m_driver.traits().mark_latency : tuning::thread_mark_latency;
}

Mark Marks::take_on(void* stream, int device) {
  Mark mark(m_driver, m_events);
  mark.m_parts.push_back({.device = device, .event = m_events.record(device, stream)});
  return mark;
}

Mark Marks::take() {
  Mark mark(m_driver, m_events);
  for (const int device : devices_in_use()) {
    if (m_native) {
      mark.m_parts.push_back({.device = device, .event = m_events.record_mark(device)});
      continue;
    }
    std::unique_ptr<MarkThread>& thread = m_devices[device].thread;
    if (!thread) {
      const BlockedSignals blocked;
      thread = std::make_unique<MarkThread>(m_driver, m_gate, device);
    }
    mark.m_parts.push_back({.thread = thread.get(), .ticket = thread->request()});
  }
  return mark;
}

void Marks::stop() noexcept {
  for (const Device& device : m_devices) {
    if (device.thread) device.thread->stop();
  }
}

}  // namespace tether::detail

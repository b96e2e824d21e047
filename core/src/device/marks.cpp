#include "device/marks.hpp"

#include <algorithm>

namespace tether::detail {

Mark::~Mark() {
  for (const Part& part : m_parts) {
    if (part.event != nullptr) m_events.give(part.event, part.device);
  }
}

std::shared_ptr<const Mark> Mark::on_stream(Driver& driver, Events& events, int device,
                                            void* stream) {
  auto mark = std::make_shared<Mark>(driver, events);
  mark->m_parts.push_back({.device = device, .event = events.record(device, stream)});
  return mark;
}

bool Mark::done(bool block) const {
  return std::ranges::all_of(m_parts, [&](const Part& part) {
    if (part.thread != nullptr) return part.thread->done(part.ticket, block);
    if (block) m_driver.synchronize_event(part.event);
    return block || m_driver.event_done(part.event);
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

std::shared_ptr<const Mark> Marks::take() {
  auto mark = std::make_shared<Mark>(m_driver, m_events);
  for (const int device : devices_in_use()) {
    if (m_native) {
      mark->m_parts.push_back({.device = device, .event = m_events.record_mark(device)});
      continue;
    }
    std::unique_ptr<MarkThread>& thread = m_devices[device].thread;
    if (!thread) thread = std::make_unique<MarkThread>(m_driver, m_gate, device);
    mark->m_parts.push_back({.thread = thread.get(), .ticket = thread->request()});
  }
  return mark;
}

void Marks::stop() noexcept {
  for (const Device& device : m_devices) {
    if (device.thread) device.thread->stop();
  }
}

}  // namespace tether::detail

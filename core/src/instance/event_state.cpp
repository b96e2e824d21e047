#include "instance/event_state.hpp"

#include <mutex>
#include <utility>

namespace tether::detail {

EventState::EventState(DeviceContext& devices, StreamState& stream, bool captured,
                       const Where& where)
    : EventBase(devices.domain, Kind::event, stream.device(), where),
      m_devices(devices),
      m_native(devices.events.record(stream.device(), stream.native())),
      m_captured(captured) {
  if (!devices.driver.traits().events_outlive_streams) m_stream = Ref(stream);
}

void EventState::refuse_if_captured(const char* call) const {
  if (!m_captured) return;
  fail(call,
       "the event was recorded during a graph capture, and only orders captured work. Record "
       "another after launching the graph");
}

bool EventState::done() {
  refuse_if_captured("tether::Event::done");
  const std::shared_lock lock(m_mutex);
  return m_native == nullptr || m_devices.driver.event_done(m_native);
}

void EventState::synchronize() {
  refuse_if_captured("tether::Event::wait");
  const auto logged = m_devices.log_wait("Tether::Event::wait");
  const std::shared_lock lock(m_mutex);
  if (m_native != nullptr) m_devices.driver.synchronize_event(m_native);
}

void EventState::order(const StreamState& stream) {
  const LateErrors late;
  const std::shared_lock lock(m_mutex);
  m_devices.wait_on_stream(stream.native(), stream.device(), m_native);
}

void* EventState::native() {
  const std::shared_lock lock(m_mutex);
  return m_native;
}

void EventState::forget(const StreamState& stream) noexcept {
  // By address: without stream ids, each wrap of a stream has a state of its own.
  // The null streams of all devices share one.
  if (m_stream && m_stream->native() == stream.native() && device() == stream.device()) retire();
}

void EventState::retire() noexcept {
  std::unique_lock lock(m_mutex);
  void* event = std::exchange(m_native, nullptr);
  lock.unlock();
  if (event != nullptr) m_devices.events.give(event, device(), !m_captured);
}

}  // namespace tether::detail

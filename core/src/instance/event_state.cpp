// SPDX-License-Identifier: Apache-2.0
#include "instance/event_state.hpp"

#include <mutex>
#include <utility>

namespace tether::detail {

EventState::EventState(DeviceContext& devices, StreamState& stream, bool captured, bool timed,
                       const Where& where)
    : EventBase(devices, Kind::event, stream.device(), where),
      m_devices(devices),
      m_native(devices.events.record(stream.device(), stream.native(), timed)),
      m_captured(captured),
      m_timed(timed) {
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

double EventState::seconds_since(EventBase& earlier) {
  constexpr const char* call = "tether::elapsed_seconds";
  auto& from = static_cast<EventState&>(earlier);
  if (from.device() != device())
    fail(call, "the events are on two devices. Record both on the same device");
  for (EventState* event : {&from, this}) {
    if (!event->m_timed) fail(call, "an event is not timed. Get it from record(tether::timed)");
    event->refuse_if_captured(call);
    if (event->native() == nullptr) {
      fail(call,
           "an event's stream was destroyed or detached, which invalidates the event on this back "
           "end. Call elapsed_seconds before destroying the stream or detaching its instance");
    }
    event->synchronize();
  }
  return m_devices.driver.elapsed_seconds(from.native(), native());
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

void EventState::forget(const void* stream) noexcept {
  // By address, because without stream ids each wrap of a stream has a state of its own.
  if (m_stream && m_stream->native() == stream) retire();
}

void EventState::retire() noexcept {
  std::unique_lock lock(m_mutex);
  void* event = std::exchange(m_native, nullptr);
  lock.unlock();
  if (event != nullptr) m_devices.events.give(event, device(), !m_captured && !m_timed);
}

}  // namespace tether::detail

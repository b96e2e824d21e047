#include <mutex>
#include <tether/detail/event_state.hpp>
#include <tether/error.hpp>
#include <utility>

#include "runtime/runtime.hpp"

namespace tether::detail {

EventState::EventState(Runtime& runtime, StreamState& stream, bool captured, const Where& where)
    : Object(runtime, Kind::event, stream.device(), where),
      m_native(runtime.events.record(stream.device(), stream.native())),
      m_captured(captured) {
  if (!runtime.driver.traits().events_outlive_streams) m_stream = Ref(stream);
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
  return m_native == nullptr || runtime().driver.event_done(m_native);
}

void EventState::synchronize() {
  refuse_if_captured("tether::Event::wait");
  const kokkos::FenceEvent event("Tether::Event::wait");
  const std::shared_lock lock(m_mutex);
  if (m_native != nullptr) runtime().driver.synchronize_event(m_native);
}

void EventState::order(const StreamState& stream) {
  const LateErrors late;
  const std::shared_lock lock(m_mutex);
  wait_on_stream(stream, m_native);
}

void* EventState::native() {
  const std::shared_lock lock(m_mutex);
  return m_native;
}

void EventState::settle(const StreamState& stream) noexcept {
  // By address: without stream ids, each wrap of a stream has a state of its own.
  // The null streams of all devices share one.
  if (m_stream && m_stream->native() == stream.native() && device() == stream.device()) retire();
}

void EventState::retire() noexcept {
  std::unique_lock lock(m_mutex);
  void* event = std::exchange(m_native, nullptr);
  lock.unlock();
  if (event != nullptr) runtime().events.give(event, device(), !m_captured);
}

void wait_on_stream(const StreamState& stream, void* event) {
  if (event == nullptr) return;
  const DeviceScope scope(stream.runtime().driver, stream.device());
  stream.runtime().driver.stream_wait(stream.native(), event);
}

}  // namespace tether::detail

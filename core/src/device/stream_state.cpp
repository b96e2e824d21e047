#include <cstdint>
#include <string>
#include <tether/detail/stream_state.hpp>
#include <tether/error.hpp>

#include "runtime/runtime.hpp"

namespace tether::detail {
namespace {

/// Only the null stream's meaning depends on the current device.
bool ask(Driver& driver, bool (Driver::*question)(void*), void* stream, int device) {
  if (stream != nullptr) return (driver.*question)(stream);
  const DeviceScope scope(driver, device);
  return (driver.*question)(stream);
}

}  // namespace

bool is_capturing(Runtime& runtime, void* stream, int device) {
  return ask(runtime.driver, &Driver::capturing, stream, device);
}

bool StreamState::capturing() const { return is_capturing(runtime(), m_native, device()); }

bool StreamState::idle() const {
  return ask(runtime().driver, &Driver::stream_idle, m_native, device());
}

Wait StreamState::wait() const noexcept {
  return m_finished ? Wait{} : const_cast<StreamState*>(this)->wait_for_own_work();
}

bool StreamState::recycle() noexcept {
  if (m_origin != Origin::created) return false;
  m_cache.release_finished(UINT64_MAX);
  runtime().streams.settle(m_native, device());
  return true;
}

void StreamState::retire() noexcept {
  m_cache.release_finished(UINT64_MAX);
  if (owned()) runtime().streams.give(m_native, m_options, m_origin == Origin::created);
}

void give_to_graph(Object& object, void* stream, int device, const char* call) {
  Driver& driver = object.runtime().driver;
  if (!driver.traits().graph_ownership) {
    fail(call, "this " + std::string(driver.traits().name) +
                   " driver cannot tie a lifetime to a graph that is being captured. Make the "
                   "object before the capture, and hold it as long as the graph");
  }
  const DeviceScope scope(driver, device);
  object.retain();
  driver.give_to_graph(stream, [](void* held) { static_cast<Object*>(held)->release(); }, &object);
}

}  // namespace tether::detail

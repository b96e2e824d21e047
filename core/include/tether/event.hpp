// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <tether/backend.hpp>
#include <tether/detail/handle.hpp>

namespace tether {

/// Pass `timed` to Instance::record to get an event for elapsed_seconds. A timed event is more
/// expensive than a plain one.
inline constexpr struct Timed {
} timed;

/// A point on a stream, from Instance::record. The event is done once the work submitted before it
/// has finished. It stays valid after the stream is destroyed, and threads may share it. An empty
/// (default-constructed) event counts as done. An event recorded during a graph capture can only be
/// passed to Instance::wait_for.
template <Backend B = DefaultBackend>
class Event : public detail::Handle<detail::EventBase> {
 public:
  using native_type = typename B::native_event;

  Event() = default;

  /// Never waits. Throws Error after finalize, if the event was recorded during a graph capture, or
  /// if the device reports a fault.
  bool done() const { return empty() || use("tether::Event::done").done(); }

  /// Waits until the event is done. Throws as done() does.
  void wait() const {
    if (!empty()) use("tether::Event::wait").synchronize();
  }

  /// The driver's event. Returns a null (value-initialised) one if this event is empty and, on AMD
  /// GPUs, once its stream has been destroyed or its instance detached. Throws Error after
  /// finalize.
  native_type native() const {
    if (empty()) return {};
    return detail::Opaque<native_type>::native(use("tether::Event::native").native());
  }
};

/// Waits for both events, and returns the time between them. Thread-safe. Throws Error if the
/// events are on different devices, or if either is empty, was recorded during a graph capture, or
/// was recorded without `timed`. On AMD GPUs it also throws once an event's stream has been
/// destroyed or its instance detached.
template <Backend B>
double elapsed_seconds(const Event<B>& from, const Event<B>& to) {
  constexpr const char* call = "tether::elapsed_seconds";
  return detail::Access::use(to, call).seconds_since(detail::Access::use(from, call));
}

}  // namespace tether

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <tether/backend.hpp>
#include <tether/detail/handle.hpp>

namespace tether {

/// Asks Instance::record for an event that notes the time. Such an event costs more.
inline constexpr struct Timed {
} timed;

/// A point on a stream, from Instance::record. It stays valid after the stream is destroyed, and
/// threads may share it. An empty one is done. One recorded during a graph capture serves only
/// wait_for.
template <Backend B = DefaultBackend>
class Event : public detail::Handle<detail::EventBase> {
 public:
  using native_type = typename B::native_event;

  Event() = default;

  /// Never waits. Throws Error after finalize, for a captured event, and for a device's fault.
  bool done() const { return empty() || use("tether::Event::done").done(); }

  /// Waits until the event is done. Throws as done() does.
  void wait() const {
    if (!empty()) use("tether::Event::wait").synchronize();
  }

  /// Value-initialised for an empty event, and on AMD once its stream is destroyed or detached.
  /// Throws after finalize.
  native_type native() const {
    if (empty()) return {};
    return detail::Opaque<native_type>::native(use("tether::Event::native").native());
  }
};

/// The time from one timed event to another, which it first waits for. Thread-safe. Throws Error
/// for an event that is empty, captured or not timed, and for events of two devices.
template <Backend B>
double elapsed_seconds(const Event<B>& from, const Event<B>& to) {
  constexpr const char* call = "tether::elapsed_seconds";
  return detail::Access::use(to, call).seconds_since(detail::Access::use(from, call));
}

}  // namespace tether

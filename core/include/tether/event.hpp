#pragma once

#include <tether/backend.hpp>
#include <tether/detail/handle.hpp>

namespace tether {

/// A point on a stream, from Instance::record. It stays valid after the stream is gone, and threads
/// may share it. An empty one is done. One recorded during a graph capture serves only wait_for.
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

  /// Null for an empty event, and on AMD after its instance has detached. Throws after finalize.
  native_type native() const {
    return empty() ? nullptr : static_cast<native_type>(use("tether::Event::native").native());
  }
};

}  // namespace tether

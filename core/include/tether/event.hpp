#pragma once

#include <tether/backend.hpp>
#include <tether/detail/event_state.hpp>
#include <tether/detail/handle.hpp>

namespace tether {

/// A point on a stream, from Instance::record. It stays valid after the stream is gone.
/// An empty one is done. One recorded during a graph capture serves only wait_for.
template <Backend B = DefaultBackend>
class Event : public detail::Handle<detail::EventState> {
 public:
  using native_type = typename B::native_event;

  Event() = default;

  bool done() const { return empty() || use("tether::Event::done").done(); }

  /// Blocks the calling thread until the event is done.
  void wait() const {
    if (!empty()) use("tether::Event::wait").synchronize();
  }

  /// Null for an empty event, and on AMD after its instance has detached.
  native_type native() const {
    return empty() ? nullptr : static_cast<native_type>(use("tether::Event::native").native());
  }
};

}  // namespace tether

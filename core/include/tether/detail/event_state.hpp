#pragma once

#include <shared_mutex>
#include <tether/detail/stream_state.hpp>

namespace tether::detail {

class EventState final : public Object {
 public:
  EventState(Runtime& runtime, StreamState& stream, bool captured, const Where& where);

  bool done();
  void synchronize();
  /// Orders the later work of `stream` after this event.
  void order(const StreamState& stream);
  /// Null once settled.
  void* native();

  /// Gives up the native event if it would die with `stream`, whose work has finished.
  void settle(const StreamState& stream) noexcept;
  void retire() noexcept override;

 private:
  void refuse_if_captured(const char* call) const;

  std::shared_mutex m_mutex;
  void* m_native = nullptr;
  Ref<StreamState> m_stream;  // only where events die with their stream
  bool m_captured;
};

/// Orders the later work of `stream` after a native event.
void wait_on_stream(const StreamState& stream, void* event);

}  // namespace tether::detail

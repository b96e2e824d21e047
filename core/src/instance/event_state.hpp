// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <shared_mutex>
#include <utility>

#include "device/stream_state.hpp"

namespace tether::detail {

class EventState final : public EventBase {
 public:
  EventState(DeviceContext& devices, StreamState& stream, bool captured, bool timed,
             const Where& where);

  bool done() override;
  void synchronize() override;
  double seconds_since(EventBase& earlier) override;
  /// Null after forget().
  void* native() override;
  /// Orders the later work of `stream` after this event.
  void order(const StreamState& stream);

  /// Gives up the native event if it would die with `stream`, whose work has finished.
  void forget(const void* stream) noexcept;
  void retire() noexcept override;

  bool captured() const noexcept { return m_captured; }
  /// The stream's handle, only for comparisons: the stream may be gone.
  const void* source() const noexcept { return m_source; }
  /// For a graph's result: makes the event stand for the launch that was just queued on `stream`.
  void record_again(StreamState& stream);

  /// If a graph's function recorded it: which call of such a function, and its number there.
  struct Origin {
    std::uint64_t call = 0;
    std::size_t number = 0;
  } origin;
  /// It belongs to a Future.
  bool is_result = false;

 private:
  void refuse_if_captured(const char* call) const;
  template <class Query>
  void query(const Query& ask);

  DeviceContext& m_devices;
  std::shared_mutex m_mutex;
  void* m_native = nullptr;
  Ref<StreamState> m_stream;  // only where events die with their stream
  std::atomic<const void*> m_source;
  std::atomic<bool> m_captured;
  bool m_timed;
};

}  // namespace tether::detail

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

  /// For an event of Instance::capture: the number of the recording, and the part of it.
  std::pair<std::uint64_t, std::size_t> part;

 private:
  void refuse_if_captured(const char* call) const;

  DeviceContext& m_devices;
  std::shared_mutex m_mutex;
  void* m_native = nullptr;
  Ref<StreamState> m_stream;  // only where events die with their stream
  bool m_captured;
  bool m_timed;
};

}  // namespace tether::detail

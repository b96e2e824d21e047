// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <utility>

#include "device/stream_state.hpp"

namespace tether::detail {

/// Whose work may use an object: one stream's, or any. It holds that stream.
class StreamUsage {
 public:
  StreamUsage() = default;
  explicit StreamUsage(StreamState& stream) noexcept : m_stream(stream) {}

  StreamState* stream() const noexcept { return m_stream.get(); }
  /// Starts over, and returns the stream that it held.
  Ref<StreamState> reset(Ref<StreamState> stream = {}) noexcept {
    m_shared.store(false, std::memory_order_relaxed);
    return std::exchange(m_stream, std::move(stream));
  }

  /// From now on, the object waits for all streams.
  void share() noexcept { m_shared.store(true, std::memory_order_relaxed); }
  bool shared() const noexcept { return !m_stream || m_shared.load(std::memory_order_relaxed); }

  Dependency dependency() const noexcept {
    return shared() ? Dependency{.any = true} : m_stream->own_work();
  }

 private:
  Ref<StreamState> m_stream;
  std::atomic<bool> m_shared{false};
};

}  // namespace tether::detail

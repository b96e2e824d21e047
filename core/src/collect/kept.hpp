#pragma once

#include <memory>
#include <tether/detail/stream_state.hpp>
#include <utility>

namespace tether::detail {

/// Carries any object through collection.
class Kept final : public Object {
 public:
  Kept(Runtime& runtime, std::unique_ptr<Payload> object, StreamState& stream) noexcept
      : Object(runtime, Kind::kept, default_device, {}),
        m_object(std::move(object)),
        m_stream(stream) {}

  /// From now on, the object waits for all streams.
  void share() noexcept { m_stream = {}; }

  Wait wait() const noexcept override {
    return m_stream ? m_stream->wait_for_own_work() : Wait{.needed = true};
  }
  void retire() noexcept override { m_object.reset(); }

 private:
  std::unique_ptr<Payload> m_object;
  Ref<StreamState> m_stream;
};

}  // namespace tether::detail

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <utility>

#include "collect/stream_usage.hpp"

namespace tether::detail {

/// Carries any object through collection.
class KeptObject final : public Object {
 public:
  KeptObject(DeviceContext& devices, std::unique_ptr<Payload> object, StreamState& stream) noexcept
      : Object(devices, Kind::kept, default_device, {}),
        usage(stream),
        m_object(std::move(object)) {}

  Dependency dependency() noexcept override { return usage.dependency(); }
  void retire() noexcept override { m_object.reset(); }

  StreamUsage usage;

 private:
  std::unique_ptr<Payload> m_object;
};

}  // namespace tether::detail

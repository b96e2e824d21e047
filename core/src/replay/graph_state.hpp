// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "instance/instance_state.hpp"

namespace tether::detail {

/// What a Graph holds. A Recorder fills it in.
class GraphState final : public GraphBase {
 public:
  GraphState(DeviceContext& devices, InstanceState& instance, std::unique_ptr<Payload> function,
             const Where& where) noexcept;

  void launch() override;

  Dependency dependency() noexcept override { return m_usage.dependency(); }
  void retire() noexcept override;

 private:
  friend class Recorder;

  DeviceContext& m_devices;
  Ref<InstanceState> m_instance;
  StreamUsage m_usage;
  std::unique_ptr<Payload> m_function;
  /// The driver's executable graphs. There is another each time that the capture was suspended.
  std::vector<void*> m_parts;
  std::vector<Ref<Object>> m_held;
  std::mutex m_launching;  // a driver's graph is not thread-safe
};

}  // namespace tether::detail

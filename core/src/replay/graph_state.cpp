// SPDX-License-Identifier: Apache-2.0
#include "replay/graph_state.hpp"

#include <utility>

namespace tether::detail {

GraphState::GraphState(DeviceContext& devices, InstanceState& instance,
                       std::unique_ptr<Payload> function, const Where& where) noexcept
    : GraphBase(devices, Kind::graph, instance.device(), where),
      m_devices(devices),
      m_instance(instance),
      m_usage(instance.stream()),
      m_function(std::move(function)) {}

void GraphState::launch() {
  constexpr const char* call = "tether::Graph::launch";
  if (!m_instance) fail_finalized(call);
  const StreamState& stream = m_instance->stream();
  if (Recording::current() != nullptr || stream.capturing()) {
    fail(call,
         "a graph cannot be launched during a capture. Inside the capture, call the function that "
         "the graph was recorded from instead");
  }
  if (&stream != m_usage.stream()) m_usage.share();  // the instance has detached
  const DeviceScope scope(m_devices.driver, device());
  {
    const std::lock_guard lock(m_launching);
    for (void* part : m_parts) m_devices.driver.launch_graph(part, stream.native());
  }
}

void GraphState::retire() noexcept {
  for (void* part : std::exchange(m_parts, {})) {
    destroy_on(m_devices.driver, device(), "destroying a graph",
               [&] { m_devices.driver.destroy_graph(part); });
  }
  m_function.reset();
  m_held.clear();
  m_instance = {};
}

}  // namespace tether::detail

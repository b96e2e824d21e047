// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "instance/event_state.hpp"
#include "replay/graph_state.hpp"

namespace tether::detail {

/// Leads one call of Instance::capture.
///
/// A capture consists of parts. Suspending it joins all streams and ends a part, and resuming it
/// begins the next part and forks them again. So everything in a part follows all earlier parts.
class Recorder final : public Recording {
 public:
  Recorder(Runtime& runtime, GraphState& graph) noexcept;
  /// The one that this thread is in, if it belongs to `runtime`.
  static Recorder* of(const Runtime& runtime) noexcept;

  void record(const std::function<void()>& function);

  /// Does the work of Instance::wait_for, and takes `instance` into the capture if `event` is in
  /// it.
  void order(InstanceState& instance, EventState& event);
  /// Notes that `event` belongs to the current part.
  void adopt(EventState& event) const noexcept { event.part = {m_id, m_graph.m_parts.size()}; }

  /// While suspended: makes every launch follow the work that `instance` has by now.
  void launch_after(InstanceState& instance) { follow(origin(), instance); }

  bool is_capturing(const Placement& where) const override;
  void* scratch(const Placement& where, Scratch which, std::size_t bytes) override;
  void suspend() override;
  void resume() override;

 private:
  InstanceState& origin() const noexcept { return *m_instances.front(); }
  bool has_entered(const InstanceState& instance) const noexcept;
  void follow(InstanceState& later, InstanceState& earlier);
  void enter(InstanceState& instance);

  Runtime& m_runtime;
  GraphState& m_graph;
  std::vector<Ref<InstanceState>> m_instances;  // the origin, and then those forked from it
  std::vector<std::shared_ptr<SpaceObject>> m_entered;
  std::map<std::pair<void*, Scratch>, Ref<Block>> m_scratch;  // by stream
};

}  // namespace tether::detail

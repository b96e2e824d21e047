// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <ostream>

#include "replay/watch.hpp"

namespace tether::detail {

/// One launch of a graph that has no recorded work, and calls its function instead.
class DirectRun final : public Watch {
 public:
  /// With `explains`, it looks for obstacles.
  DirectRun(InstanceState& origin, bool explains) : Watch(origin, explains) {}

  /// As after a recorded launch, the origin then waits for the instances that took part.
  void run(GraphFunction& function);
  void print_obstacles(std::ostream& out, const Where& where) const;

  bool records() const noexcept override { return false; }
  void hold(Object& /*object*/) override {}
  Ref<Block> allocate(PoolState& pool, Request request, const char* call) override;
  void add_event(InstanceState& instance, EventState& event, bool result) override;
  void wait_for(InstanceState& instance, EventState& event) override;
  void add_together(std::span<const Ref<InstanceBase>> instances) override;
  void then_host(InstanceState& instance, std::unique_ptr<HostStep> step) override;
  void pause() noexcept override { t_current = nullptr; }
  void resume() noexcept override { t_current = this; }
};

}  // namespace tether::detail

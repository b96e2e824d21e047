// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <vector>

#include "instance/event_state.hpp"
#include "instance/instance_state.hpp"
#include "replay/executables.hpp"
#include "replay/held_view.hpp"
#include "replay/observer.hpp"

namespace tether::detail {

/// What a Capture leaves for its graph.
struct RecordedWork {
  /// Either one of the driver's graphs with its results, or a function from then_host.
  struct Part {
    void* executable = nullptr;
    /// Set if a kernel of the executable uses Kokkos's constant memory.
    ConstantMemoryTurn turn = nullptr;
    /// The events of the Futures whose reductions are in the executable.
    std::vector<Ref<EventState>> results;
    std::unique_ptr<HostStep> host_step;
  };

  std::vector<Part> parts;
  /// The Views from before the capture.
  std::vector<std::shared_ptr<HeldView>> views;
  /// The instances, resources, kept objects and blocks from before the capture.
  std::vector<Ref<Object>> objects;
  /// The other instances that entered through join() or have a host step. A launch is ordered with
  /// their own work too.
  std::vector<Ref<InstanceState>> joined;
};

}  // namespace tether::detail

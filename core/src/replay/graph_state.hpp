// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "replay/recorded_work.hpp"

namespace tether::detail {

/// What a Graph handle points to.
class GraphState final : public GraphBase {
 public:
  GraphState(InstanceState& instance, std::unique_ptr<GraphFunction> function, const Where& where);

  /// Records the function's work. Without this call, each launch calls the function.
  void record();

  void launch() override;
  bool stale() override { return replaced_view() != nullptr; }

  Dependency dependency() noexcept override { return m_usage.dependency(); }
  void retire() noexcept override;

 private:
  void dropped() noexcept override;
  const HeldView* replaced_view();
  /// Throws Error if the graph is stale. `when` ends the message.
  void require_views(const char* when);
  void run_function(InstanceState& instance);
  void replay(InstanceState& instance, const RecordedWork& work);
  void queue(InstanceState& instance, const RecordedWork::Part& part);

  Runtime& m_runtime;
  Ref<InstanceState> m_instance;
  StreamUsage m_usage;
  // A launch shares these two, because the user's code in it may call finalize.
  std::shared_ptr<GraphFunction> m_function;
  std::shared_ptr<RecordedWork> m_work;
  std::shared_ptr<Executables> m_executables;
  std::vector<Ref<Block>> m_temporaries;
  bool m_explains;
  bool m_has_stock_views = false;
  /// Launches share the temporaries, so each must be queued whole.
  std::recursive_mutex m_mutex;
};

}  // namespace tether::detail

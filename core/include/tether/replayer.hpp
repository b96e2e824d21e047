// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <tether/backends.hpp>
#include <tether/graph.hpp>
#include <tether/instance.hpp>
#include <utility>

namespace tether {

/// Runs a step from a graph, which it captures at first use and again whenever the graph is stale.
/// One thread may use it at a time.
template <Backend B = DefaultBackend>
class Replayer {
 public:
  /// For Kokkos's default instance.
  Replayer() = default;
  explicit Replayer(Instance<B> instance) : m_instance(std::move(instance)) {}

  /// Queues the work of `step()`. As in Instance::capture, a replay does not repeat the step's host
  /// code. The step is not kept: where each launch calls it, as in a CPU build, it is this call's
  /// `step` that runs. Throws as Instance::capture and Graph::launch do.
  template <std::invocable Step>
  void operator()(Step step, const detail::Where& where = detail::Where::current()) {
    if (!m_step) m_step = std::make_unique<std::function<void()>>();
    const std::function<void()> previous = std::exchange(*m_step, std::ref(step));
    if (previous.target_type() != m_step->target_type()) reset();  // it is other code
    if (m_graph.stale()) {
      reset();  // its temporaries go first, and a refused capture leaves nothing to launch
      if (!m_instance.valid()) m_instance = Instance<B>::of(typename B::execution_space(), where);
      m_graph = m_instance.capture([latest = m_step.get()] { (*latest)(); }, where);
    }
    m_graph.launch();
  }

  /// Makes the next call capture again, for a change that Graph::stale cannot see.
  void reset() noexcept { m_graph = {}; }

 private:
  Instance<B> m_instance;
  /// On the heap, so that the graph still finds it after a move.
  std::unique_ptr<std::function<void()>> m_step;
  Graph<B> m_graph;
};

}  // namespace tether

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <tether/backends.hpp>
#include <tether/graph.hpp>
#include <tether/instance.hpp>
#include <type_traits>
#include <typeinfo>
#include <utility>

namespace tether {

/// Runs one step from a graph, which it captures at first use and again whenever the graph is
/// stale. One thread may use it at a time.
template <Backend B = DefaultBackend>
  requires detail::HasSpace<B>
class Replayer {
 public:
  /// For Kokkos's default instance.
  Replayer() = default;
  /// Throws Error unless the instance is valid.
  explicit Replayer(Instance<B> instance) : m_instance(std::move(instance)) {
    detail::Access::use(m_instance, "tether::Replayer");
  }

  /// Queues the work of `step()`. As in Instance::capture, the graph keeps the step that it has
  /// recorded, and does not repeat its host code. Where each launch calls the function, as in a CPU
  /// build, it is this call's `step` that runs. Throws as Instance::capture and Graph::launch do.
  template <std::invocable Step>
  void operator()(Step step, const detail::Where& where = detail::Where::current()) {
    static_assert(std::is_class_v<Step>,
                  "tether::Replayer: pass a lambda. A replay would not notice that a pointer now "
                  "names another function");
    if (m_graph.stale() || *m_step_type != typeid(Step)) {
      capture(std::move(step), where);
    } else {
      *m_latest = std::ref(step);
    }
    m_graph.launch();
  }

  /// Makes the next call capture again, for a change that Graph::stale cannot see.
  void reset() noexcept { m_graph = {}; }

 private:
  template <class Step>
  void capture(Step step, const detail::Where& where) {
    reset();  // the old temporaries go first, and a refused capture leaves nothing to launch
    if (!m_instance.valid()) m_instance = Instance<B>::of(typename B::execution_space(), where);
    m_step_type = &typeid(Step);
    m_latest = std::make_unique<std::function<void()>>();
    auto run = [first = std::move(step), &latest = *m_latest]() mutable {
      latest ? latest() : void(first());
    };
    m_graph = m_instance.capture(std::move(run), where);
  }

  Instance<B> m_instance;
  const std::type_info* m_step_type = nullptr;
  /// On the heap, so that the graph still finds it after a move.
  std::unique_ptr<std::function<void()>> m_latest;
  Graph<B> m_graph;
};

}  // namespace tether

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <concepts>
#include <memory>
#include <span>
#include <tether/backend.hpp>
#include <tether/detail/handle.hpp>
#include <tether/kokkos/tracking.hpp>
#include <tether/kokkos/wrap_check.hpp>
#include <utility>

namespace tether {

/// A reference-counted handle to recorded work, from Instance::capture. Threads may share it. The
/// graph keeps alive the instances that took part in the capture, the captured function, the Views
/// that the work uses, and the memory that the function allocated from Tether. The last handle may
/// be destroyed while launches are still running.
template <Backend B = DefaultBackend>
class Graph : public detail::Handle<detail::GraphBase> {
 public:
  Graph() = default;

  /// Queues the recorded work on the instance that captured it. Waits only before each function
  /// from then_host, which it calls on this thread. Throws Error if the graph is stale(), or if
  /// called during a capture.
  void launch() const { use("tether::Graph::launch").launch(); }

  /// True if the program has resized or destroyed a View that the work uses, so that the graph must
  /// be captured again. Also true if the graph is not valid(). Never waits.
  bool stale() const { return !valid() || use("tether::Graph::stale").stale(); }
};

namespace detail {

template <class B, class Function>
class TypedGraphFunction final : public GraphFunction {
 public:
  explicit TypedGraphFunction(Function&& function) : m_function(std::move(function)) {}

  void run(InstanceBase& instance) override {
    kokkos::check_wraps();
    if constexpr (std::invocable<Function&>) {
      m_function();
    } else if constexpr (HasSpace<B>) {
      const typename B::execution_space space = B::space_of(instance);
      m_function(space);
    } else {
      m_function(Opaque<typename B::native_stream>::native(instance.native()));
    }
  }

 private:
  Function m_function;
};

template <class Function>
class TypedHostStep final : public HostStep {
 public:
  /// A graph holds the Views of a recorded function itself. If the function's copies were counted
  /// too, the graph could not tell whether the program still has those Views.
  static std::unique_ptr<HostStep> make(Function& function) {
    if constexpr (std::copy_constructible<Function>) {
      if (is_recording()) {
        const kokkos::Tracking uncounted(false);
        return std::make_unique<TypedHostStep>(Function(function));
      }
    }
    return std::make_unique<TypedHostStep>(std::move(function));
  }

  explicit TypedHostStep(Function&& function) : m_function(std::move(function)) {}

  void run() override { m_function(); }
  std::span<const std::byte> bytes() const noexcept override {
    return std::as_bytes(std::span(std::addressof(m_function), 1));
  }

 private:
  Function m_function;
};

}  // namespace detail
}  // namespace tether

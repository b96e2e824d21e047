// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <tether/backend.hpp>
#include <tether/detail/handle.hpp>

namespace tether {

/// A reference-counted handle to recorded work, from Instance::capture. Threads may share it. The
/// graph keeps alive the instances that took part in the capture, a copy of the captured function,
/// and the memory that the function allocated from Tether. The last handle may be destroyed while
/// launches are still running.
template <Backend B = DefaultBackend>
class Graph : public detail::Handle<detail::GraphBase> {
 public:
  Graph() = default;

  /// Queues the recorded work on the instance that captured it, and does not wait. Throws Error if
  /// the graph is not valid(), or if called during a capture.
  void launch() const { use("tether::Graph::launch").launch(); }
};

}  // namespace tether

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <tether/backend.hpp>
#include <tether/detail/handle.hpp>

namespace tether {

/// Recorded work, from Instance::capture. It is a counted handle, and threads may share it. It
/// holds its instances, a copy of the captured function, and the memory which that function took
/// from Tether. It may be dropped while its launches are still running.
template <Backend B = DefaultBackend>
class Graph : public detail::Handle<detail::GraphBase> {
 public:
  Graph() = default;

  /// Queues the recorded work on the instance that captured it, and does not wait. Throws Error
  /// unless the graph is valid(), and during a capture.
  void launch() const { use("tether::Graph::launch").launch(); }
};

}  // namespace tether

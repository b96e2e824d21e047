// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace tether::detail {

/// Hears what a driver can tell of the work in a finished graph.
class GraphInspector {
 public:
  virtual void has_kernel(std::string_view name) = 0;
  /// Bytes that the work receives, and that may contain addresses.
  virtual void has_arguments(std::span<const std::byte> bytes) = 0;
  virtual void has_copy(const void* to, const void* from) = 0;

 protected:
  ~GraphInspector() = default;
};

struct GraphTraits {
  bool owns_objects = false;        ///< give_to_graph() and capture_id() work.
  bool destroys_in_flight = false;  ///< destroy() is safe while a launch is running.
  /// False on AMD, where a capture crashes if two forked streams wait for each other.
  bool forks_wait_for_forks = true;
};

/// The calls that a back end supplies for graphs. As with Driver, each throws an Error that names
/// the native call, and the core first makes the device current.
class GraphDriver {
 public:
  const GraphTraits& traits() const noexcept { return m_traits; }

  /// The capture forbids unsafe calls on this thread only.
  virtual void begin_capture(void* stream) = 0;
  /// Returns an executable graph, or null if nothing was recorded. The capture has ended even if
  /// this throws.
  virtual void* end_capture(void* stream, GraphInspector& inspector) = 0;
  virtual void launch(void* graph, void* stream) = 0;
  virtual void destroy(void* graph) = 0;

  /// Copies host memory to the device now, without disturbing this thread's capture.
  virtual void upload(void* to, const void* from, std::size_t bytes) = 0;
  /// Whether this is device, pinned or managed memory.
  virtual bool knows_memory(const void* address) = 0;

  // For captures that the user makes with the driver's own calls.

  /// Tells the capture on `stream` from every other in the process. Zero if it has failed.
  virtual std::uint64_t capture_id(void* /*stream*/) { return 0; }
  /// Calls `release(object)` once the graph that `stream` captures and its executables are gone.
  /// If it throws, it has called `release` or will.
  virtual void give_to_graph(void* /*stream*/, void (*release)(void*), void* object) {
    release(object);
  }

 protected:
  ~GraphDriver() = default;

  GraphTraits m_traits;
};

}  // namespace tether::detail

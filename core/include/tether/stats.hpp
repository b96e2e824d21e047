// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <iosfwd>

namespace tether {

struct PoolStats {
  std::size_t bytes_in_use = 0;    ///< Held by a handle, a View or a graph.
  std::size_t bytes_pending = 0;   ///< Dropped, and awaiting the work that may use it.
  std::size_t bytes_reserved = 0;  ///< Taken from the upstream: the two above, and the caches.
  /// Includes the blocks that streams kept for their next workspace.
  std::size_t peak_bytes_in_use = 0;
  std::size_t peak_bytes_pending = 0;
  std::size_t peak_bytes_reserved = 0;
};

/// Totals over all back ends and pools.
struct Stats : PoolStats {
  std::size_t live_instances = 0;  ///< Made, and not yet collected.
  std::size_t live_streams = 0;    ///< Native streams that Tether owns, spare ones included.
  std::size_t live_events = 0;     ///< Native events, spare ones included.
  std::size_t peak_instances = 0;
  std::size_t peak_streams = 0;
  std::size_t peak_events = 0;
  std::size_t resource_hits = 0;    ///< Calls of Instance::cached that found their resource.
  std::size_t resource_misses = 0;  ///< Calls that had to make it.
};

/// Thread-safe. Makes no driver call, never throws, and works before Kokkos starts and after
/// finalize.
Stats stats();

std::ostream& operator<<(std::ostream& out, const PoolStats& stats);
std::ostream& operator<<(std::ostream& out, const Stats& stats);

/// Lists who holds what: labels, sizes and places, largest first. As stats(), at any time.
void print_held(std::ostream& out);

/// Prints Tether's version, back ends and settings. Kokkos::print_configuration includes it.
/// Thread-safe. A bad setting is printed, not thrown.
void print_configuration(std::ostream& out);

}  // namespace tether

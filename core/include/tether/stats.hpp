// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <iosfwd>

namespace tether {

struct PoolStats {
  std::size_t bytes_in_use = 0;    ///< Held by a handle, a View or a graph.
  std::size_t bytes_pending = 0;   ///< Released, but unfinished work may still use it.
  std::size_t bytes_reserved = 0;  ///< All that was allocated: in use, pending or cached.
  /// Unlike bytes_in_use, this includes memory that streams had cached for their next workspace.
  std::size_t peak_bytes_in_use = 0;
  std::size_t peak_bytes_pending = 0;
  std::size_t peak_bytes_reserved = 0;
};

/// Totals over all back ends and pools.
struct Stats : PoolStats {
  std::size_t live_instances = 0;  ///< Created, and not yet destroyed by Tether.
  std::size_t live_streams = 0;    ///< Native streams that Tether owns, spare ones included.
  std::size_t live_events = 0;     ///< Native events, spare ones included.
  std::size_t peak_instances = 0;
  std::size_t peak_streams = 0;
  std::size_t peak_events = 0;
  std::size_t resource_hits = 0;    ///< Calls of Instance::cached that found their resource.
  std::size_t resource_misses = 0;  ///< Calls that had to make it.
};

/// Returns the current totals. Thread-safe. Makes no driver call, never throws, and works before
/// Kokkos::initialize and after finalize.
Stats stats();

std::ostream& operator<<(std::ostream& out, const PoolStats& stats);
std::ostream& operator<<(std::ostream& out, const Stats& stats);

/// Prints the objects that are still held, largest first, with their labels, sizes and the source
/// lines that made them. Like stats(), it may be called at any time.
void print_held(std::ostream& out);

/// Prints Tether's version, back ends and settings. Kokkos::print_configuration prints them too.
/// Thread-safe. If a setting is invalid, prints the error instead of throwing it.
void print_configuration(std::ostream& out);

}  // namespace tether

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <limits>
#include <optional>

namespace tether {

/// Stands for Kokkos's device, or for the current one if Kokkos lacks the back end.
inline constexpr int default_device = -1;

/// Stands for one thread, and in partition() for an equal share of Kokkos's host threads.
inline constexpr int default_threads = -1;

struct StreamOptions {
  int device = default_device;
  /// As the driver counts: lower is more urgent. The host takes -1 and 0, and ignores them.
  int priority = 0;
  /// Whether the stream synchronises with the null stream. The host ignores it.
  bool blocking = false;
  /// Threads that run each host kernel; above 1 needs an OpenMP Kokkos. GPUs ignore it.
  int threads = default_threads;

  bool operator==(const StreamOptions&) const = default;
};

struct PoolOptions {
  int device = default_device;
  /// The most that the pool takes from its upstream.
  std::size_t max_bytes = std::numeric_limits<std::size_t>::max();
  /// The pool reserves at most twice its peak use plus this much, which is 256 MB if unset. If it
  /// is set, the pool also never grows while this much dropped memory awaits its work.
  std::optional<std::size_t> max_pending_bytes = {};
  /// Page-locked host memory, for PinnedSpace. Also set it for an upstream the host can write.
  bool pinned = false;
  /// Unused memory above this is returned at the next fence. It is 1/32 of the device if unset.
  std::optional<std::size_t> max_cached_bytes = {};
  /// Returns no memory until it runs out. A GPU-aware MPI needs this: its peers keep buffers
  /// mapped.
  bool keep_slabs = false;
  /// Managed memory, for SharedSpace.
  bool managed = false;
};

}  // namespace tether

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <limits>
#include <optional>

namespace tether {

/// Selects the device that Kokkos uses or, if Kokkos was built without the back end, the calling
/// thread's current device.
inline constexpr int default_device = -1;

/// Selects one thread or, in partition(), an equal share of Kokkos's host threads.
inline constexpr int default_threads = -1;

struct StreamOptions {
  int device = default_device;
  /// The driver's stream priority: lower is more urgent. The host back end accepts only -1 and 0,
  /// and treats them alike.
  int priority = 0;
  /// Whether the stream synchronises with the null stream. The host ignores it.
  bool blocking = false;
  /// The number of threads that run each host kernel. More than 1 needs a Kokkos with OpenMP. GPU
  /// back ends ignore it.
  int threads = default_threads;

  bool operator==(const StreamOptions&) const = default;
};

struct PoolOptions {
  int device = default_device;
  /// The most memory that the pool takes from its upstream, the allocator underneath it.
  std::size_t max_bytes = std::numeric_limits<std::size_t>::max();
  /// The pool normally reserves at most twice its peak use plus this many bytes (256 MB if unset).
  /// If set, it is also a hard limit: the pool does not grow while this much released memory is
  /// waiting for its work to finish.
  std::optional<std::size_t> max_pending_bytes = {};
  /// Page-locked host memory, for PinnedSpace. Also set this if you supply an upstream whose memory
  /// the host can write.
  bool pinned = false;
  /// Unused memory above this amount is returned to the upstream at the next fence, or when the
  /// pool grows. If unset, it is 1/32 of the device's memory.
  std::optional<std::size_t> max_cached_bytes = {};
  /// If true, the pool returns memory to its upstream only when memory runs out, or in
  /// release_unused. That saves a GPU-aware MPI from registering and mapping its buffers again.
  bool keep_slabs = false;
  /// Managed memory, for SharedSpace.
  bool managed = false;
};

}  // namespace tether

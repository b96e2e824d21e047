// SPDX-License-Identifier: Apache-2.0
#pragma once

// The pool's policy: pure functions of a few counts. pool_search.cpp carries out what they decide.
//
// The rule is that a pool reserves at most twice its peak use, plus max_pending_bytes.

#include <cstddef>
#include <cstdint>

namespace tether::detail {

/// No address space holds more.
inline constexpr std::size_t largest_request = std::size_t{1} << 47U;

/// What is fixed when a pool is made.
struct PoolLimits {
  std::size_t max_bytes = SIZE_MAX;
  std::size_t max_pending = 0;
  /// The user has set max_pending, so the pool never grows while that much is pending.
  bool hard_pending_limit = false;
  bool keep_slabs = false;
  /// Returning a slab waits for the whole device.
  bool frees_wait = true;
};

/// The state of a pool in which no free block fits a request. All sizes are in bytes.
struct PoolCounts {
  /// The slab that the pool would add.
  std::size_t slab = 0;
  std::size_t reserved = 0;
  /// The most that the program has had in use, this request included.
  std::size_t peak_use = 0;
  /// Dropped memory that a wait would bring back.
  std::size_t pending = 0;
  /// Memory that streams cache, and could give up.
  std::size_t evictable = 0;
  /// Slabs that hold no block, and could be returned.
  std::size_t empty = 0;
  bool upstream_refused = false;
  bool timed_out = false;
  bool released_everything = false;
};

enum class PoolStep : std::uint8_t {
  grow,
  wait,
  evict,               ///< Make the streams' cached blocks pending.
  return_slabs,        ///< Give the empty slabs back to the upstream.
  exceed_bound,        ///< Grow all the same, unless a slab that is kept has room.
  release_everything,  ///< Empty all other pools and caches.
  fail                 ///< Take any free range that is large enough, or else throw.
};

std::size_t reserve_bound(const PoolLimits& limits, std::size_t peak_use) noexcept;
/// Whether max_bytes or the upstream stands in the way, and not only the bound.
bool out_of_room(const PoolLimits& limits, const PoolCounts& counts) noexcept;
PoolStep next_step(const PoolLimits& limits, const PoolCounts& counts) noexcept;

/// The smallest slab for a block of `size`.
std::size_t exact_slab(std::size_t size) noexcept;
/// The slab to add for a block of `size`. A pool that has `unused` memory of other sizes is serving
/// temporaries, so it rounds up to a size class, by at most `spare_slack`, for the next to fit too.
std::size_t new_slab(std::size_t size, std::size_t unused, std::size_t spare_slack) noexcept;
/// How much may lie unused behind large blocks. Within this, returning the empty slabs always
/// restores the bound, and costs a full pool only a small part of its `capacity`.
std::size_t slack_budget(std::size_t bound, std::size_t capacity) noexcept;

}  // namespace tether::detail

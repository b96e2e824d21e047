// SPDX-License-Identifier: Apache-2.0
#include "memory/policy.hpp"

#include <algorithm>
#include <bit>

#include "base/tuning.hpp"

namespace tether::detail {
namespace {

std::size_t round_up(std::size_t size, std::size_t unit) noexcept {
  return (size + unit - 1) / unit * unit;
}

}  // namespace

std::size_t reserve_bound(const PoolLimits& limits, std::size_t peak_use) noexcept {
  return (2 * peak_use) + std::min(limits.max_pending, largest_request);
}

bool out_of_room(const PoolLimits& limits, const PoolCounts& counts) noexcept {
  return counts.upstream_refused || counts.reserved + counts.slab > limits.max_bytes;
}

PoolStep next_step(const PoolLimits& limits, const PoolCounts& counts) noexcept {
  if (limits.hard_pending_limit && counts.pending != 0 && counts.pending >= limits.max_pending) {
    return PoolStep::wait;
  }
  const bool full = out_of_room(limits, counts);
  if (!full && counts.reserved + counts.slab <= reserve_bound(limits, counts.peak_use)) {
    return PoolStep::grow;
  }
  if (!full && counts.timed_out) return PoolStep::exceed_bound;

  const bool may_return = counts.empty != 0 && (full || !limits.keep_slabs);
  if (may_return && !limits.frees_wait && counts.empty >= counts.slab)
    return PoolStep::return_slabs;
  if (counts.pending != 0) return PoolStep::wait;
  if (counts.evictable != 0) return PoolStep::evict;
  if (may_return) return PoolStep::return_slabs;
  if (!full) return PoolStep::exceed_bound;
  return counts.released_everything ? PoolStep::fail : PoolStep::release_everything;
}

std::size_t exact_slab(std::size_t size) noexcept {
  if (size <= tuning::largest_small_block) return tuning::shared_slab;
  return round_up(size,
                  std::min(std::bit_floor(size) / tuning::rounding_divisor, tuning::shared_slab));
}

std::size_t new_slab(std::size_t size, std::size_t unused, std::size_t spare_slack) noexcept {
  if (size <= tuning::largest_small_block) return tuning::shared_slab;
  const std::size_t rounded = round_up(size, std::bit_floor(size) / tuning::classes_per_doubling);
  if (unused >= size / 2 && rounded - size <= spare_slack) return rounded;
  return exact_slab(size) - size <= spare_slack ? exact_slab(size) : size;
}

std::size_t slack_budget(std::size_t bound, std::size_t capacity) noexcept {
  // The blocks themselves take up to half of the bound. An eighth is left for the shared slabs.
  return std::min(bound / 8 * 3, capacity / tuning::slack_divisor);
}

}  // namespace tether::detail

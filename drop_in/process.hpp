// SPDX-License-Identifier: Apache-2.0
#pragma once

// What the vendors' caches share: the settings, the report, and the link to Tether's own pools.

#include <array>
#include <atomic>
#include <bit>

#include "base/setting_values.hpp"

namespace tether::drop_in {

class Cache;

/// tether-run sets this to its process id, so that only that process reports having used no GPU.
inline constexpr const char* launched_variable = "_TETHER_RUN_PROCESS";

struct Settings {
  detail::DropInMode mode = detail::DropInMode::fence;
  detail::Amount max_cached = detail::default_max_cached;
  bool stats = false;
  /// Why the mode is off.
  const char* obstacle = nullptr;
};
const Settings& settings();

/// The cache's lock guards the members that are not atomic.
struct Statistics {
  void count_hit(std::size_t size) { ++by_size[std::bit_width(size)].hits; }
  void count_miss(std::size_t size, double seconds) {
    ++by_size[std::bit_width(size)].misses;
    by_size[std::bit_width(size)].seconds_in_misses += seconds;
  }

  struct Row {
    std::size_t hits = 0, misses = 0;
    double seconds_in_misses = 0;
  };
  std::array<Row, 65> by_size{};
  std::atomic<std::size_t> allocations{0};
  std::size_t peak_cached = 0;
};

/// Registers a new cache for the report and for fork, and says whether it may serve.
bool may_serve(Cache& cache);
/// Asks Tether's pools to return their unused memory. False if the program has none.
bool release_pools();

}  // namespace tether::drop_in

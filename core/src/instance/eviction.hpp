// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <random>

namespace tether::detail {

/// Chooses which of `count` cache entries, least recently used first, makes room for a new one.
///
/// Always taking the oldest would make a loop over one key too many miss at every call. A random
/// choice lets the hit rate fall gradually. The newest quarter is safe, so busy keys stay.
inline std::size_t choose_victim(std::size_t count) noexcept {
  thread_local std::minstd_rand random;  // NOLINT(cert-msc51-cpp): runs should be repeatable
  return random() % (count - (count / 4));
}

}  // namespace tether::detail

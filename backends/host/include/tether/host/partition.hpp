// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <algorithm>
#include <array>
#include <tether/host/space.hpp>
#include <type_traits>
#include <vector>

namespace tether::detail {

/// New instances that share the threads of `whole` by weight, with at least one each.
std::vector<HostExecutionSpace> partition_host(const HostExecutionSpace& whole,
                                               const std::vector<double>& weights);

}  // namespace tether::detail

namespace Kokkos::Experimental {

template <class Weight>
std::vector<tether::HostExecutionSpace> partition_space(const tether::HostExecutionSpace& whole,
                                                        const std::vector<Weight>& weights) {
  return tether::detail::partition_host(whole, {weights.begin(), weights.end()});
}

template <class... Weights>
auto partition_space(const tether::HostExecutionSpace& whole, Weights... weights) {
  auto parts = tether::detail::partition_host(whole, {static_cast<double>(weights)...});
#if KOKKOS_VERSION >= 40700
  std::array<tether::HostExecutionSpace, sizeof...(Weights)> fixed;
  std::move(parts.begin(), parts.end(), fixed.begin());
  return fixed;
#else
  return parts;
#endif
}

}  // namespace Kokkos::Experimental

// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <array>
#include <iomanip>
#include <iostream>

namespace app {

/// Times two versions in turns, and prints the median time of a step for each. Both return the
/// number of steps that they took.
template <class Stock, class Replayed>
void compare_times(const char* step, const Stock& stock, const Replayed& replayed,
                   bool prints = true) {
  const auto time = [](const auto& run) {
    Kokkos::fence();
    const Kokkos::Timer timer;
    const int steps = run();
    Kokkos::fence();
    return timer.seconds() * 1e6 / steps;
  };
  constexpr int rounds = 7;
  std::array<double, rounds> before{};
  std::array<double, rounds> after{};
  for (int round = 0; round < rounds; ++round) {
    before[round] = time(stock);
    after[round] = time(replayed);
  }
  std::ranges::sort(before);
  std::ranges::sort(after);
  if (!prints) return;
  std::cout << std::fixed << std::setprecision(1) << "us for " << step << ": " << before[rounds / 2]
            << " without replay, " << after[rounds / 2] << " with it; speed-up "
            << std::setprecision(2) << before[rounds / 2] / after[rounds / 2] << '\n';
}

}  // namespace app

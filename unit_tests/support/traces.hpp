// SPDX-License-Identifier: Apache-2.0
#pragma once

// Seeded allocation traces that are hard on a pool, for the tests and the soak.

#include <array>
#include <cmath>
#include <cstddef>
#include <random>
#include <string_view>
#include <vector>

namespace tether::test {

/// Drops what `slot` holds, and then puts a block of `bytes` there, unless that is 0.
struct TraceStep {
  std::size_t slot;
  std::size_t bytes;
};

inline constexpr std::size_t trace_slots = 64;
inline constexpr std::array<std::string_view, 4> trace_shapes{"grow", "shrink", "peak_early",
                                                              "mixed"};

/// No block is above 1 GB.
inline std::vector<TraceStep> make_trace(std::string_view shape, unsigned seed) {
  std::mt19937 random(seed);
  const auto between = [&](double low, double high) {  // log-uniform, by powers of two
    return static_cast<std::size_t>(
        std::exp2(low + ((high - low) * static_cast<double>(random() % 10000) / 9999)));
  };
  std::vector<TraceStep> steps;
  const auto small_and_lasting = [&] {
    steps.push_back({8 + (random() % (trace_slots - 8)), between(8, 20)});
  };

  if (shape == "grow" || shape == "shrink") {
    const double factor = 1.005 + (0.005 * (seed % 4));
    for (double scale = 1; scale < 16; scale *= factor) {  // NOLINT(bugprone-float-loop-counter)
      const double bytes = 0x1p26 * (shape == "grow" ? scale : 16 / scale);
      for (std::size_t slot = 0; slot <= seed % 3; ++slot) {
        steps.push_back({slot, static_cast<std::size_t>(bytes) / (slot + 1)});
      }
      small_and_lasting();
    }
  } else if (shape == "peak_early") {
    for (std::size_t slot = 0; slot < 8; ++slot) steps.push_back({slot, between(28, 30)});
    for (std::size_t slot = 0; slot < 8; ++slot) steps.push_back({slot, 0});
    for (int i = 0; i < 300; ++i) {
      steps.push_back({random() % 8, between(20, 27)});
      small_and_lasting();
    }
  } else {
    // The first slots change all the time, and the last hardly ever.
    for (int i = 0; i < 1500; ++i) steps.push_back({between(0, 6) - 1, between(8, 28)});
  }
  return steps;
}

}  // namespace tether::test

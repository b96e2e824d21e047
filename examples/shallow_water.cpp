// SPDX-License-Identifier: Apache-2.0
// Takes the same steps with plain Kokkos and with replay, and compares the results and the times.
#include "shallow_water.hpp"

#include <iostream>

#include "timing.hpp"

int main(int argc, char** argv) try {
  using namespace app::water;
  const Kokkos::ScopeGuard guard(argc, argv);
  constexpr int steps = 100;
  Solver stock(32);
  Solver replayed(32);
  const tether::Graph<> two_steps = capture_two_steps(replayed);

  app::compare_times(
      "a step", [&] { return run_stock(stock, steps); },
      [&] { return run_replayed(replayed, two_steps, steps); });
  const double gap = distance(stock, replayed);
  std::cout << std::scientific << "at time " << replayed.time << " the results differ by " << gap
            << '\n';
  return gap < 1e-9 && stock.time > 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

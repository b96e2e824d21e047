// SPDX-License-Identifier: Apache-2.0
// Solves one problem with plain Kokkos and with replay, and compares the results and the times.
#include "conjugate_gradients.hpp"

#include <cstdlib>
#include <iostream>

#include "timing.hpp"

int main(int argc, char** argv) try {
  const Kokkos::ScopeGuard guard(argc, argv);
  app::cg::StockSolver<> stock{app::cg::Problem(32)};
  app::cg::ReplayedSolver replayed{app::cg::Problem(32)};

  const int expected = stock.solve();
  const int iterations = replayed.solve();
  const double distance = app::cg::distance(stock.s, replayed.s);
  std::cout << iterations << " iterations against " << expected << "; the solutions differ by "
            << distance << '\n';

  app::compare_times(
      "an iteration", [&] { return stock.solve(); }, [&] { return replayed.solve(); });
  const bool same = std::abs(iterations - expected) <= 1 && distance < 1e-7;
  return same && expected < app::cg::max_iterations ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

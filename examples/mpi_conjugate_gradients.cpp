// SPDX-License-Identifier: Apache-2.0
// Conjugate gradients with each dot product summed by MPI. Each rank holds one independent block of
// the system, so the dot products are the only communication.
#include <mpi.h>

#include <cstdlib>
#include <iostream>

#include "conjugate_gradients.hpp"
#include "timing.hpp"

namespace {

double sum_over_ranks(double value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return value;
}

bool versions_agree(int rank) {
  const app::cg::StockSolver stock(32 - (rank % 4), sum_over_ranks);
  app::cg::SummingSolver replayed(stock.problem.n, sum_over_ranks);

  const int expected = stock.solve();
  const int iterations = replayed.solve();
  const double distance = sum_over_ranks(app::cg::distance(stock.problem, replayed.problem));
  if (rank == 0) {
    std::cout << iterations << " iterations against " << expected << "; the solutions differ by "
              << distance << '\n';
  }

  app::compare_times(
      "an iteration", [&] { return stock.solve(); }, [&] { return replayed.solve(); }, rank == 0);
  return std::abs(iterations - expected) <= 1 && distance < 1e-6 &&
         expected < app::cg::max_iterations;
}

}  // namespace

int main(int argc, char** argv) try {
  int provided = 0;
  int rank = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  Kokkos::initialize(argc, argv);
  const bool same = versions_agree(rank);
  Kokkos::finalize();
  MPI_Finalize();
  return same ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  MPI_Abort(MPI_COMM_WORLD, 1);
}

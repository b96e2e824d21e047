// SPDX-License-Identifier: Apache-2.0
// Conjugate gradients with each dot product summed by MPI. Each rank holds one independent block of
// the system, so the dot products are the only communication.
#include <mpi.h>

#include <cstdlib>
#include <iostream>
#include <utility>

#include "conjugate_gradients.hpp"
#include "timing.hpp"

namespace {

double sum_over_ranks(double value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return value;
}

using app::cg::axpby;
using app::cg::Vector;

/// This rank's block of the system.
struct Block : app::cg::Problem {
  using Problem::Problem;

  double dot(const Vector& a, const Vector& b) const { return sum_over_ranks(Problem::dot(a, b)); }
  auto local_dot(const Vector& a, const Vector& b) const {
    return tether::reduce_async<double>("dot", size, app::cg::Dot{a, b});
  }
};

/// Each dot product passes through the host, which sums it in a then_host step.
struct SummingSolver {
  int solve() {
    s.start();
    const double initial = s.dot(s.r, s.r);
    rz = s.dot(s.r, s.z);
    factor = 0;  // so that the first direction is z
    for (int iteration = 1; iteration < app::cg::max_iterations; ++iteration) {
      replay([this] { iterate(); });
      if (app::cg::converged(residual, initial)) return iteration;
    }
    return app::cg::max_iterations;
  }

  /// It begins with the new direction and ends on the host, so that it needs only two parts.
  void iterate() {
    axpby(1, s.z, factor, s.p);
    s.multiply();
    const auto pq = s.local_dot(s.p, s.q);
    instance.then_host([this, pq] { factor = rz / sum_over_ranks(pq.get()); });

    axpby(factor, s.p, 1, s.x);
    axpby(-factor, s.q, 1, s.r);
    const auto rr = s.local_dot(s.r, s.r);
    s.precondition();
    const auto new_rz = s.local_dot(s.r, s.z);
    instance.then_host([this, rr, new_rz] {
      residual = sum_over_ranks(rr.get());
      const double old_rz = std::exchange(rz, sum_over_ranks(new_rz.get()));
      factor = rz / old_rz;
    });
  }

  Block s;
  double rz = 0;
  double residual = 0;
  tether::Scalar<> factor{};
  tether::Replayer<> replay{};
  tether::Instance<> instance = tether::Instance<>::of(app::cg::Exec());
};

bool versions_agree(int rank) {
  const int n = 32 - (rank % 4);
  app::cg::StockSolver<Block> stock{Block(n)};
  SummingSolver replayed{Block(n)};

  const int expected = stock.solve();
  const int iterations = replayed.solve();
  const double distance = sum_over_ranks(app::cg::distance(stock.s, replayed.s));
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

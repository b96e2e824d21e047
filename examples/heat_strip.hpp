// SPDX-License-Identifier: Apache-2.0
// One heat problem, cut into strips of rows for the ranks. The MPI and the NCCL example add the
// exchange between neighbours.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iostream>
#include <stdexcept>
#include <tether/tether.hpp>
#include <utility>

#include "class_lambda.hpp"
#include "timing.hpp"

namespace app {

inline constexpr int width = 256;
inline constexpr int height = 240;
inline constexpr int steps = 50;

using Exec = tether::DefaultExecutionSpace;
using Grid = Kokkos::View<double**, Kokkos::LayoutRight, tether::MemorySpace<>>;
using Box = Kokkos::MDRangePolicy<Exec, Kokkos::Rank<2>>;

struct SquaredChange {
  KOKKOS_FUNCTION void operator()(int y, int x, double& sum) const {
    sum += (after(y, x) - before(y, x)) * (after(y, x) - before(y, x));
  }
  Grid before;
  Grid after;
};

/// A rank's rows of the grid, stored between two halo rows.
struct Strip {
  explicit Strip(MPI_Comm communicator) : comm(communicator) {
    int size = 0;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    if (size > height) throw std::runtime_error("there are more ranks than rows: use 240 at most");
    first = height * rank / size;
    rows = (height * (rank + 1) / size) - first;
    neighbours = {rank > 0 ? rank - 1 : MPI_PROC_NULL, rank < size - 1 ? rank + 1 : MPI_PROC_NULL};
    u = Grid("u", rows + 2, width);
    next = Grid("next", rows + 2, width);
  }

  Box rows_between(const Exec& exec, int begin, int end) const {
    return {exec, {begin, 1}, {end, width - 1}};
  }
  auto own_row(int side) const { return Kokkos::subview(u, side == 0 ? 1 : rows, Kokkos::ALL); }
  auto halo_row(int side) const {
    return Kokkos::subview(u, side == 0 ? 0 : rows + 1, Kokkos::ALL);
  }

  void reset(const Exec& exec) const {
    Kokkos::parallel_for(
        "reset", rows_between(exec, 1, rows + 1),
        KOKKOS_CLASS_LAMBDA(int y, int x) { u(y, x) = ((first + y) * 7 + x * 3) % 11; });
  }

  void update(const Exec& exec, int begin, int end) const {
    if (begin >= end) return;
    Kokkos::parallel_for(
        "update", rows_between(exec, begin, end), KOKKOS_CLASS_LAMBDA(int y, int x) {
          next(y, x) = 0.2 * (u(y, x) + u(y - 1, x) + u(y + 1, x) + u(y, x - 1) + u(y, x + 1));
        });
  }

  /// These rows need no halo.
  void update_interior(const Exec& exec) const { update(exec, 2, rows); }
  void update_edges(const Exec& exec) const {
    update(exec, 1, 2);
    update(exec, std::max(2, rows), rows + 1);
  }

  MPI_Comm comm;
  int rank = 0;
  int first = 0;
  int rows = 0;
  std::array<int, 2> neighbours{};
  Grid u;
  Grid next;
};

/// Counts the points of `part`, on all ranks, that differ from the same points of `whole`.
inline int count_differences(const Strip& part, const Strip& whole) {
  const auto ours = Kokkos::create_mirror_view(part.u);
  const auto theirs = Kokkos::create_mirror_view(whole.u);
  Kokkos::fence();
  Kokkos::deep_copy(ours, part.u);
  Kokkos::deep_copy(theirs, whole.u);
  int wrong = ours(1, width / 2) > 0 ? 0 : 1;
  for (int y = 1; y <= part.rows; ++y) {
    for (int x = 0; x < width; ++x)
      wrong += std::abs(ours(y, x) - theirs(part.first - whole.first + y, x)) < 1e-12 ? 0 : 1;
  }
  MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_SUM, part.comm);
  return wrong;
}

/// Takes all steps, and returns how many. A `Solver` has `instance`, `strip`, `step()` and
/// `norm()`.
template <class Solver>
int solve_directly(Solver& solver) {
  solver.strip.reset(solver.instance.space());
  for (int step = 0; step < steps; ++step) solver.step();
  return steps;
}

/// Compares direct steps with replayed ones, and with the same problem solved by one rank `alone`.
template <class Solver>
bool versions_agree(Solver& direct, Solver& replayed, Solver& alone) {
  // A step swaps the two grids, so the graph holds two steps.
  const tether::Graph<> two_steps = replayed.instance.capture([&replayed] {
    replayed.step();
    replayed.step();
  });
  const auto replay = [&] {
    replayed.strip.reset(replayed.instance.space());
    for (int step = 0; step < steps; step += 2) two_steps.launch();
    return steps;
  };
  const bool prints = direct.strip.rank == 0;
  compare_times("a step", [&] { return solve_directly(direct); }, replay, prints);
  solve_directly(alone);

  const int from_direct = count_differences(replayed.strip, direct.strip);
  const int from_alone = count_differences(replayed.strip, alone.strip);
  const double norm = replayed.norm();
  if (prints) {
    std::cout << from_direct << " points differ from the direct steps, and " << from_alone
              << " from one rank's; the last change has the norm " << norm << '\n';
  }
  const double norm_error = std::abs(norm - direct.norm()) + std::abs(norm - alone.norm());
  return from_direct + from_alone == 0 && norm_error < 1e-9 * norm;
}

}  // namespace app

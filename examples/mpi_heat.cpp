// SPDX-License-Identifier: Apache-2.0
// One heat problem across ranks. The halo exchange runs on one instance while another updates
// the interior. With the argument "mpi-first", MPI is finalized before Kokkos.

#include <mpi.h>

#include <array>
#include <cmath>
#include <iostream>
#include <string_view>
#include <tether/tether.hpp>
#include <utility>

namespace app {

constexpr int width = 256;
constexpr int height = 240;
constexpr int steps = 50;

using Exec = tether::DefaultExecutionSpace;
using Grid = Kokkos::View<double**, Kokkos::LayoutRight, tether::MemorySpace<>>;
using Row = Kokkos::View<double*, Kokkos::LayoutRight, tether::PinnedSpace<>>;
using Box = Kokkos::MDRangePolicy<Exec, Kokkos::Rank<2>>;

/// A rank's rows of the grid, stored between two halo rows.
struct Strip {
  explicit Strip(MPI_Comm communicator) : comm(communicator) {
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    first = height * rank / size;
    rows = (height * (rank + 1) / size) - first;
    neighbours = {rank > 0 ? rank - 1 : MPI_PROC_NULL, rank < size - 1 ? rank + 1 : MPI_PROC_NULL};
  }

  MPI_Comm comm;
  int first = 0;
  int rows = 0;
  std::array<int, 2> neighbours{};
};

void update(const Exec& exec, const Grid& from, const Grid& to, int begin, int end) {
  if (begin >= end) return;
  Kokkos::parallel_for(
      "update", Box(exec, {begin, 1}, {end, width - 1}), KOKKOS_LAMBDA(int y, int x) {
        to(y, x) =
            0.2 * (from(y, x) + from(y - 1, x) + from(y + 1, x) + from(y, x - 1) + from(y, x + 1));
      });
}

void exchange(const tether::Instance<>& edges, const Strip& strip, const Grid& u) {
  const Exec exec = edges.space();
  const std::array<int, 2> own{1, strip.rows};
  const std::array<int, 2> halo{0, strip.rows + 1};
  std::array<Row, 2> outgoing;
  std::array<Row, 2> incoming;
  std::array<MPI_Request, 4> requests{};
  for (int side = 0; side < 2; ++side) {
    outgoing[side] = Row(Kokkos::view_alloc(Kokkos::WithoutInitializing, "outgoing"), width);
    incoming[side] = Row(Kokkos::view_alloc(Kokkos::WithoutInitializing, "incoming"), width);
    Kokkos::deep_copy(exec, outgoing[side], Kokkos::subview(u, own[side], Kokkos::ALL));
  }
  edges.fence();
  for (int side = 0; side < 2; ++side) {
    const int other = strip.neighbours[side];
    MPI_Irecv(incoming[side].data(), width, MPI_DOUBLE, other, 0, strip.comm, &requests[side]);
    MPI_Isend(outgoing[side].data(), width, MPI_DOUBLE, other, 0, strip.comm, &requests[2 + side]);
  }
  // MPI is not device work, so the buffers must be held until here.
  MPI_Waitall(4, requests.data(), MPI_STATUSES_IGNORE);
  for (int side = 0; side < 2; ++side) {
    if (strip.neighbours[side] == MPI_PROC_NULL) continue;
    Kokkos::deep_copy(exec, Kokkos::subview(u, halo[side], Kokkos::ALL), incoming[side]);
  }
}  // `incoming` drops with its copies in flight

Grid solve(const Strip& strip) {
  const auto interior = tether::Instance<>::create();
  const auto edges = tether::Instance<>::create({.priority = -1});
  Grid u("u", strip.rows + 2, width);
  Grid next("next", strip.rows + 2, width);
  const int first = strip.first;
  Kokkos::parallel_for(
      "start", Box(interior.space(), {1, 1}, {strip.rows + 1, width - 1}),
      KOKKOS_LAMBDA(int y, int x) { u(y, x) = ((first + y) * 7 + x * 3) % 11; });

  for (int step = 0; step < steps; ++step) {
    edges.wait_for(interior.record());
    interior.wait_for(edges.record());
    update(interior.space(), u, next, 2, strip.rows);
    exchange(edges, strip, u);
    update(edges.space(), u, next, 1, 2);
    update(edges.space(), u, next, std::max(2, strip.rows), strip.rows + 1);
    std::swap(u, next);
  }
  return u;
}

/// Compares this rank's rows with the same problem solved alone.
bool matches_one_rank() {
  const Strip strip(MPI_COMM_WORLD);
  if (strip.rows == 0) throw std::runtime_error("there are more ranks than rows: use 240 at most");
  const auto on_host = [](const Grid& grid) {
    const auto mirror = Kokkos::create_mirror_view(grid);
    Kokkos::fence();
    Kokkos::deep_copy(mirror, grid);
    return mirror;
  };
  const auto part = on_host(solve(strip));
  const auto whole = on_host(solve(Strip(MPI_COMM_SELF)));
  int wrong = whole(height / 2, width / 2) > 1 ? 0 : 1;
  for (int y = 1; y <= strip.rows; ++y) {
    for (int x = 0; x < width; ++x) {
      wrong += std::abs(part(y, x) - whole(strip.first + y, x)) < 1e-12 ? 0 : 1;
    }
  }
  MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (strip.first == 0) std::cout << wrong << " points differ from the one-rank result\n";
  return wrong == 0;
}

}  // namespace app

int main(int argc, char** argv) try {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  Kokkos::initialize(argc, argv);
  const bool mpi_first = argc > 1 && std::string_view(argv[1]) == "mpi-first";
  const auto survivor = tether::Instance<>::create().workspace(1024);  // outlives both
  const bool correct = app::matches_one_rank();
  if (mpi_first) MPI_Finalize();
  Kokkos::finalize();
  if (!mpi_first) MPI_Finalize();
  return correct && tether::stats().bytes_reserved == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  MPI_Abort(MPI_COMM_WORLD, 1);
}

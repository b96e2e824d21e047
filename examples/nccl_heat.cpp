// SPDX-License-Identifier: Apache-2.0
// The heat problem of mpi_heat.cpp, with NCCL. The exchange and the global norm are work on a
// stream, so they are part of the graph and the host never waits. MPI only starts the ranks.
//
// NCCL wants one GPU for each rank. With the argument "share-card", each rank claims to be on a
// host of its own, and the ranks talk through the loopback interface.
#include <mpi.h>
#include <nccl.h>

#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>

#include "heat_strip.hpp"

namespace app {

void check(ncclResult_t status) {
  if (status != ncclSuccess) throw std::runtime_error(ncclGetErrorString(status));
}

using Communicator = std::unique_ptr<ncclComm, decltype(&ncclCommDestroy)>;

Communicator connect(MPI_Comm comm) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  ncclUniqueId id{};
  if (rank == 0) check(ncclGetUniqueId(&id));
  MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, comm);
  ncclComm_t ring = nullptr;
  check(ncclCommInitRank(&ring, size, id, rank));
  return {ring, &ncclCommDestroy};
}

class NcclSolver {
 public:
  NcclSolver(MPI_Comm comm, ncclComm_t ring) : strip(comm), m_ring(ring) {}

  void step() {
    const Exec exec = instance.space();
    m_edges.wait_for(instance.record());
    exchange();
    strip.update_edges(m_edges.space());
    strip.update_interior(exec);  // while the halos travel
    instance.wait_for(m_edges.record());

    Kokkos::parallel_reduce("change", strip.rows_between(exec, 1, strip.rows + 1),
                            SquaredChange{strip.u, strip.next}, m_squared_change);
    check(ncclAllReduce(m_squared_change.data(), m_squared_change.data(), 1, ncclDouble, ncclSum,
                        m_ring, instance.native()));
    std::swap(strip.u, strip.next);
  }

  /// Of the last step's change, over all ranks.
  double norm() const {
    double squared = 0;
    instance.fence();
    Kokkos::deep_copy(squared, m_squared_change);
    return std::sqrt(squared);
  }

  const tether::Instance<> instance = tether::Instance<>::create();
  Strip strip;

 private:
  void exchange() const {
    check(ncclGroupStart());
    for (const int side : {0, 1}) {
      const int other = strip.neighbours[side];
      if (other == MPI_PROC_NULL) continue;
      check(
          ncclSend(strip.own_row(side).data(), width, ncclDouble, other, m_ring, m_edges.native()));
      check(ncclRecv(strip.halo_row(side).data(), width, ncclDouble, other, m_ring,
                     m_edges.native()));
    }
    check(ncclGroupEnd());
  }

  ncclComm_t m_ring;
  tether::Instance<> m_edges = tether::Instance<>::create({.priority = -1});
  Kokkos::View<double, tether::MemorySpace<>> m_squared_change{"squared change"};
};

/// ncclCommDestroy waits for the graphs that use it, so the communicators must outlive them.
bool run() {
  const Communicator all = connect(MPI_COMM_WORLD);
  const Communicator own = connect(MPI_COMM_SELF);
  NcclSolver direct(MPI_COMM_WORLD, all.get());
  NcclSolver replayed(MPI_COMM_WORLD, all.get());
  NcclSolver alone(MPI_COMM_SELF, own.get());
  // NCCL connects two ranks at their first exchange, which a graph cannot record.
  solve_directly(direct);
  direct.instance.fence();
  return versions_agree(direct, replayed, alone);
}

}  // namespace app

int main(int argc, char** argv) try {
  int provided = 0;
  int rank = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (argc > 1 && std::string_view(argv[1]) == "share-card") {
    setenv("NCCL_HOSTID", ("rank " + std::to_string(rank)).c_str(), 1);
    setenv("NCCL_SOCKET_IFNAME", "lo", 1);
    setenv("NCCL_IB_DISABLE", "1", 1);
  }
  Kokkos::initialize(argc, argv);
  const bool correct = app::run();
  Kokkos::finalize();
  MPI_Finalize();
  return correct ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  MPI_Abort(MPI_COMM_WORLD, 1);
}

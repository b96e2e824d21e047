// SPDX-License-Identifier: Apache-2.0
// Tether beside its peers, on every back end present.

#include "handles.hpp"
#include "kernels.hpp"
#include "latency.hpp"
#include "loops.hpp"
#include "replay.hpp"
#include "solvers.hpp"

int main(int argc, char** argv) {
  using namespace tether::bench;
  return run_all(argc, argv, [] {
    for_each_backend([]<class B>(B /*backend*/) {
      add_handle_rows<B>();
      if constexpr (tether::detail::HasSpace<B>) {
        add_kernel_rows<B>();
        add_loop_rows<B>();
        add_replay_rows<B>();
        add_latency_rows<B>();
      }
    });
    add_solver_rows();
  });
}

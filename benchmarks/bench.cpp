// SPDX-License-Identifier: Apache-2.0
// Tether beside its peers, on every back end present.

#include "handles.hpp"
#include "kernels.hpp"
#include "latency.hpp"
#include "library.hpp"
#include "rows.hpp"

int main(int argc, char** argv) {
  using namespace tether::bench;
  return run_all(argc, argv, [] {
    for_each_backend([]<class B>(B /*backend*/) { add_handle_rows<B>(); });
    for_each_space([]<class B>(B /*backend*/) {
      add_kernel_rows<B>();
      add_library_rows<B>();
      add_latency_rows<B>();
    });
    add_call_rows();
    add_step_rows();
#ifdef TETHER_WITH_REPLAY
    add_solver_rows();
#endif
  });
}

// SPDX-License-Identifier: Apache-2.0
// Steps with a temporary: on many layouts of instances and threads, and over a range of sizes.

#include "loops.hpp"
#include "plain_cuda.hpp"
#include "rows.hpp"
#ifdef TETHER_WITH_REPLAY
#include "replay.hpp"
#endif

namespace tether::bench {
namespace {

#ifdef TETHER_WITH_REPLAY
/// Every way to take steps on 8 streams from one thread.
template <class B>
void add_sweep_row(std::size_t kilobytes) {
  constexpr int streams = 8;
  constexpr int per_graph = 16;
  const std::size_t bytes = kilobytes * KiB;
  const long steps = is_gpu<B> && bytes < 8 * MiB ? 1024 : streams * per_graph;
  const Row row{"steps_" + std::to_string(kilobytes) + "KB", steps};
  add<B, Replays<B, GraphKind::tether>>(row, "tether", bytes, streams, per_graph);
  add<B, Steps<B, WithOrderedSpace<B>>>(row, "direct", bytes, streams, 1, Temporary::view);
  if (stock_has_as_many_cores<B>(streams, 1)) {
    // Each of these waits for the device, so a few are enough.
    const Row fewer{row.work, steps / 8};
    add<B, Steps<B, Stock<B>>>(fewer, "kokkos", bytes, streams, 1, Temporary::view);
  }
  if constexpr (has_kokkos_graph<B>)
    add<B, Replays<B, GraphKind::kokkos_graph>>(row, "kokkos_graph", bytes, streams, per_graph);
#ifdef TETHER_BENCH_PLAIN_CUDA
  if constexpr (std::is_same_v<B, Cuda>) {
    add<B, plain_cuda::Steps>(row, "cuda", bytes, streams, 0);
    add<B, plain_cuda::Steps>(row, "cuda_graph", bytes, streams, per_graph);
  }
#endif
}
#endif

}  // namespace

void add_step_rows() {
  for_each_space([]<class B>(B /*backend*/) {
    add_loop_rows<B>();
#ifdef TETHER_WITH_REPLAY
    add_replay_rows<B>();
    for (const std::size_t kilobytes : {10, 60, 300, 1500, 7000}) add_sweep_row<B>(kilobytes);
    if constexpr (is_gpu<B>) {
      for (const std::size_t kilobytes : {35000, 170000}) add_sweep_row<B>(kilobytes);
    }
#endif
  });
}

}  // namespace tether::bench

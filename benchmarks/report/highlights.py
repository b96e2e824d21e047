# SPDX-License-Identifier: Apache-2.0
"""The main rows, in plain words.

As a program, it prints a filter for Google Benchmark: the main rows of the back end that its
argument names, or with "batch" the rows to repeat under tether-run --batch.
"""

import sys

from portability import STREAMING
from ratios import Ratio, ratios
from results import Platform
from sweeps import SWEEPS

GPUS = "Cuda Hip"
ALL = "Cuda Hip Sycl Host"

# Back ends, work, peers, and the words.
Rows = list[tuple[str, str, str, str]]
PROGRAMS: Rows = [
    (ALL, "conjugate_gradients_32", "kokkos cuda_graph", "Ported conjugate gradients, 32³"),
    (GPUS, "conjugate_gradients_32_scalars", "kokkos", "The same with Scalars, but no graph"),
    (ALL, "rk3_32", "kokkos cuda_graph", "Ported shallow water, 32²"),
    (ALL, "step_2MB_8i_1t", "kokkos preallocated", "Steps with a 2 MB temporary, 8 streams"),
    (ALL, "step_2MB_8i_1t_ordered", "preallocated", "Those steps in OrderedSpace"),
    (GPUS, "step_1GB_8i_1t", "preallocated", "Steps with a 1 GB temporary, 8 streams"),
    (f"{GPUS} Host", "replay_128KB_8i_16s", "preallocated kokkos_graph",
     "Replayed steps of 128 KB, 8 streams"),
    (ALL, "small_problems_8i_8t", "kokkos", "Small sorts from 8 threads"),
]
MICRO: Rows = [
    (GPUS, "wrap_stream", "kokkos", "Make and drop an instance on your stream"),
    (ALL, "view_1MB", "kokkos", "Make and drop a 1 MB View"),
    (GPUS, "view_1MB_ordered", "kokkos", "The same in OrderedSpace"),
    (GPUS, "workspace", "rmm malloc_async", "Take and drop 1 MB of scratch"),
    (GPUS, "workspace_idle", "rmm malloc_async", "The same on an idle stream"),
    (GPUS, "scratch_and_fence", "malloc_async", "Take scratch, fill it and fence"),
    (GPUS, "library_call", "preallocated", "Wrap a stream, take scratch and launch"),
    (GPUS, "scratch_mixed_sizes", "malloc_async", "Take and fill scratch of 100 bytes to 30 MB"),
    (GPUS, "capture_3_kernels", "kokkos_graph", "Make a graph of 3 kernels and run it once"),
    (GPUS, "capture_700_kernels", "kokkos_graph", "The same with 700 kernels"),
    (ALL, "launch", "kokkos cuda", "Launch an empty kernel"),
    (f"{GPUS} Sycl", "drop_view_beside_100ms", "kokkos", "Drop a View beside a 100 ms kernel"),
]


def highlights(platform: Platform, rows: Rows) -> list[tuple[str, Ratio]]:
    found = {(ratio.work, ratio.peer): ratio for ratio in ratios(platform)
             if ratio.version == "tether"}
    return [(words, found[work, peer]) for backends, work, peers, words in rows
            for peer in peers.split()
            if platform.backend in backends.split() and (work, peer) in found]


def _filter(choice: str) -> str:
    sweeps = [sweep.pattern.replace(r"\d", "[0-9]") for sweep in SWEEPS]
    if choice == "batch":
        return f"^Cuda/({'|'.join(sweeps)})/kokkos/"
    rows = [f"{work}/(tether|{peers.replace(' ', '|')})"
            for backends, work, peers, _ in PROGRAMS + MICRO if choice in backends.split()]
    return f"^{choice}/({'|'.join([*rows, *sweeps, *STREAMING])})/"


if __name__ == "__main__":
    print(_filter(sys.argv[1]))

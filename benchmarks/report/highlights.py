# SPDX-License-Identifier: Apache-2.0
"""The main rows, in plain words. As a program, it prints the filter that runs just those."""

from ratios import Ratio, ratios
from results import Platform

PEERS = {"kokkos": "Kokkos", "rmm": "RMM's pool", "malloc_async": "cudaMallocAsync",
         "preallocated": "preallocated buffers"}

# Back ends, work, peers, and the words.
ROWS = [
    ("Cuda Hip", "conjugate_gradients_32", "kokkos", "Replayed conjugate gradients, 32³ points"),
    ("Cuda Hip", "rk3_32", "kokkos", "Replayed Runge-Kutta steps, 32² cells"),
    ("Cuda Hip", "wrap_stream", "kokkos", "Make and drop an instance on your stream"),
    ("Cuda Hip Sycl Host", "view_1MB", "kokkos", "Make and drop a 1 MB View"),
    ("Cuda Hip", "view_1MB_ordered", "kokkos", "The same in OrderedSpace"),
    ("Cuda Hip", "workspace", "rmm malloc_async", "Take and drop 1 MB of scratch"),
    ("Cuda Hip Sycl", "drop_view_beside_100ms", "kokkos", "Drop a View beside a 100 ms kernel"),
    ("Cuda Hip Sycl Host", "step_2MB_8i_1t", "kokkos preallocated",
     "Steps with a 2 MB temporary, 8 streams"),
    ("Cuda Hip Sycl Host", "step_2MB_8i_1t_ordered", "preallocated", "Those steps in OrderedSpace"),
    ("Cuda Hip Host", "replay_128KB_8i_16s", "preallocated", "Replayed steps of 128 KB, 8 streams"),
    ("Cuda Hip", "step_1GB_8i_1t", "preallocated", "Steps with a 1 GB temporary, 8 streams"),
    ("Cuda Hip Sycl Host", "small_problems_8i_8t", "kokkos", "Small sorts from 8 threads"),
    ("Cuda Hip Sycl Host", "launch", "kokkos", "Launch an empty kernel"),
]


def highlights(platform: Platform) -> list[tuple[str, str, Ratio]]:
    found = {(ratio.work, ratio.peer): ratio for ratio in ratios(platform)}
    return [(words, PEERS[peer], found[work, peer]) for backends, work, peers, words in ROWS
            for peer in peers.split()
            if platform.backend in backends.split() and (work, peer) in found]


if __name__ == "__main__":
    print("|".join(f"^({backends.replace(' ', '|')})/{work}/(tether|{peers.replace(' ', '|')})/"
                   for backends, work, peers, _ in ROWS))

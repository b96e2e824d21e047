# SPDX-License-Identifier: Apache-2.0
"""Compares Tether with its peers, and holds the targets."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from estimates import Estimate
from results import Figure, Platform

ONE_THREAD = "tether_one_thread"
# The ways to run an unchanged program. They are compared only with that program on its own.
LAUNCHED = ["cache", "no_wait", "batch"]
STOCK = ["kokkos", "stock"]

# Back ends, work, peer, and the least speed-up. Below 1, it is an overhead to stay within.
TARGETS = [
    ("Cuda Hip", "wrap_stream", "kokkos", 100),
    ("Cuda Hip", "create_instance", "kokkos", 100),
    ("Cuda Hip", "view_4KB", "kokkos", 15),
    ("Cuda Hip", "view_1MB", "kokkos", 100),
    ("Cuda Hip", "view_1MB_ordered", "kokkos", 250),
    ("Cuda Hip", "workspace", "rmm", 2),
    ("Cuda Hip", "workspace", "malloc_async", 8),
    ("Cuda Hip", "library_call", "preallocated", 0.89),
    ("Cuda Hip", "workspace_8_threads", "rmm", 20),
    ("Cuda Hip", "workspace_8_threads", ONE_THREAD, 6),
    ("Cuda Hip", "launch", "kokkos", 1 / 1.02),
    ("Cuda Hip", "*_1GB", "kokkos", 1 / 1.02),
    ("Cuda Hip", "step_2MB_8i_1t", "kokkos", 6),
    ("Cuda Hip", "step_*_ordered", "preallocated", 1 / 1.05),
    ("Cuda Hip", "step_*", "preallocated", 1 / 1.1),
    ("Cuda Hip", "replay_128KB_8i_16s", "preallocated", 7),
    ("Cuda Hip", "replay_2MB_8i_16s", "preallocated", 2.5),
    ("Cuda Hip", "replay_128KB_1i_16s", "preallocated", 2.5),
    ("Cuda Hip", "replay_*_16s", "kokkos_graph", 1 / 1.05),
    ("Cuda Hip", "conjugate_gradients_32", "kokkos", 2),
    ("Cuda Hip", "conjugate_gradients_32_scalars", "kokkos", 1.3),
    ("Cuda Hip", "rk3_32", "kokkos", 2),
    ("Cuda", "tealeaf_256", "stock", 1.9),
    ("Cuda", "lulesh_30", "stock", 3),
    ("Cuda Hip", "small_problems_*_8t", "kokkos", 3),
    ("Cuda Hip", "p99_beside_10ms", "alone", 1 / 1.5),
    ("Host", "two_instances", "kokkos", 1.7),
    ("Host", "launch", "kokkos", 1 / 6),
    ("Host", "launch_and_fence", "kokkos", 1 / 10),
    ("Host", "step_*", "kokkos", 1),
    ("Host", "step_*_ordered", "preallocated", 1 / 1.1),
    ("Host", "step_*", "preallocated", 1 / 1.3),
    ("Host", "replay_*", "direct", 1),
    ("Sycl", "view_1MB", "kokkos", 10),
    ("Sycl", "step_*", "preallocated", 1 / 1.1),
]

# Work, and the least speed-up of tether-run --batch over the unchanged program.
BATCH_TARGETS = [("conjugate_gradients_32", 1.35), ("cloverleaf_240", 2), ("tealeaf_256", 1.5),
                 ("*", 0.97)]


@dataclass(frozen=True)
class Ratio:
    work: str
    version: str
    peer: str
    ours: Figure
    theirs: Figure
    target: float | None

    @property
    def speedup(self) -> Estimate:
        return self.ours.speedup_over(self.theirs)

    @property
    def missed(self) -> bool:
        return self.target is not None and self.speedup.value < self.target


def _target(backend: str, work: str, version: str, peer: str) -> float | None:
    if version == "tether":
        found = [least for backends, pattern, name, least in TARGETS
                 if backend in backends.split() and fnmatchcase(work, pattern) and peer == name]
    else:
        found = [least for pattern, least in BATCH_TARGETS
                 if version == "batch" and fnmatchcase(work, pattern)]
    return found[0] if found else None


def ratios(platform: Platform) -> list[Ratio]:
    found = []
    for work, variants in platform.works.items():
        peers = {name: figure for name, figure in variants.items()
                 if name not in ["tether", *LAUNCHED]}
        if work == "workspace_8_threads" and "tether" in platform.works.get("workspace", {}):
            peers[ONE_THREAD] = platform.works["workspace"]["tether"]
        found += [Ratio(work, version, peer, variants[version], figure,
                        _target(platform.backend, work, version, peer))
                  for version in ["tether", *LAUNCHED] if version in variants
                  for peer, figure in peers.items() if version == "tether" or peer in STOCK]
    return found

# SPDX-License-Identifier: Apache-2.0
"""The same work over a range of sizes."""

import re
from dataclasses import dataclass

from estimates import Estimate
from names import variant_name
from results import Figure, Platform


@dataclass(frozen=True)
class Sweep:
    title: str
    pattern: str  # of the works' names; its group is the size
    size_name: str


SWEEPS = [
    Sweep("An iteration of conjugate gradients", r"conjugate_gradients_(\d+)", "Points a side"),
    Sweep("A step of the shallow-water solver", r"rk3_(\d+)", "Cells a side"),
    Sweep("A step with a temporary, on 8 streams", r"steps_(\d+)KB", "KB of the temporary"),
]
VERSIONS = ["batch", "direct", "tether", "cuda", "cuda_graph", "kokkos_graph"]


def version_name(version: str) -> str:
    return "replay" if version == "tether" else variant_name(version)


def sizes(platform: Platform, sweep: Sweep) -> dict[int, dict[str, Figure]]:
    """The variants at each size where stock Kokkos and another were timed."""
    return dict(sorted((int(match[1]), variants) for work, variants in platform.works.items()
                       if (match := re.fullmatch(sweep.pattern, work))
                       and "kokkos" in variants and len(variants) > 1))


def speedups(platform: Platform, sweep: Sweep) -> dict[str, dict[int, Estimate]]:
    """For each version and size, the speed-up over stock Kokkos."""
    curves = {version: {size: variants[version].speedup_over(variants["kokkos"])
                        for size, variants in sizes(platform, sweep).items() if version in variants}
              for version in VERSIONS}
    return {version: curve for version, curve in curves.items() if curve}

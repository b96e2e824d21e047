# SPDX-License-Identifier: Apache-2.0
"""The metric of Pennycook, Sewall and Lee, "A Metric for Performance Portability", 2016.

For one version of one problem, it is the harmonic mean of the efficiencies on a fixed set of
platforms. It is zero if that version does not run on all of them.
"""

from dataclasses import dataclass
from statistics import harmonic_mean

from estimates import Estimate
from results import Figure, Platform

SMALL = {"conjugate_gradients_32": "Conjugate gradients, 32³", "rk3_32": "Shallow water, 32²"}
# These do not fit in a cache, so the memory's bandwidth bounds them.
LARGE = {"conjugate_gradients_200": "Conjugate gradients, 200³", "rk3_1400": "Shallow water, 1400²"}
STREAMING = ["copy_1GB", "triad_1GB", "dot_1GB"]
VERSIONS = ["tether", "kokkos", "batch", "cuda_graph"]

# An efficiency for each platform, or None where the version has no figure.
Efficiencies = list[Estimate | None]


@dataclass(frozen=True)
class Study:
    problem: str
    versions: dict[str, Efficiencies]


def platform_set(platforms: list[Platform]) -> list[Platform]:
    """Every platform that has run one of the problems. Of its files, the last one counts."""
    return list({platform.name: platform for platform in platforms
                 if platform.works.keys() & (SMALL | LARGE)}.values())


def measured_bandwidth(platform: Platform) -> float | None:
    return max((figure.bandwidth.value for work in STREAMING
                for figure in platform.works.get(work, {}).values() if figure.bandwidth),
               default=None)


def pennycook(efficiencies: Efficiencies) -> Estimate:
    known = [each for each in efficiencies if each is not None]
    if len(known) < len(efficiencies):
        return Estimate(0, 0, 0, has_spread=False)
    return Estimate(harmonic_mean([each.value for each in known]),
                    harmonic_mean([each.low for each in known]),
                    harmonic_mean([each.high for each in known]),
                    all(each.has_spread for each in known))


def _against_best(platform: Platform, work: str, figure: Figure) -> Estimate | None:
    best = min(variant.time.value for variant in platform.works[work].values())
    return Estimate.of([min(1, best / seconds) for seconds in figure.seconds])


def _against_bandwidth(platform: Platform, work: str, figure: Figure) -> Estimate | None:
    most = measured_bandwidth(platform)
    return figure.bandwidth.scaled(1 / most) if figure.bandwidth and most else None


def _figure(platform: Platform, work: str, version: str) -> Figure | None:
    """Batching needs no change to the source, and away from CUDA leaves the program as it is."""
    is_stock = version == "batch" and platform.backend != "Cuda"
    return platform.works.get(work, {}).get("kokkos" if is_stock else version)


def studies(platforms: list[Platform], by_bandwidth: bool) -> list[Study]:
    efficiency = _against_bandwidth if by_bandwidth else _against_best
    found = []
    for work, problem in (LARGE if by_bandwidth else SMALL | LARGE).items():
        versions = {
            version: [efficiency(platform, work, figure)
                      if (figure := _figure(platform, work, version)) else None
                      for platform in platform_set(platforms)]
            for version in VERSIONS}
        timed = {version: row for version, row in versions.items()
                 if any(version in platform.works.get(work, {}) for platform in platforms)}
        if any(map(any, timed.values())):
            found.append(Study(problem, timed))
    return found

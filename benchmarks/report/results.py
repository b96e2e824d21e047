# SPDX-License-Identifier: Apache-2.0
"""Reads Google Benchmark JSON into one Platform for each back end."""

import json
import math
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

from estimates import Estimate


class BadResults(Exception):
    """A file is not a usable result of tether_bench."""


@dataclass(frozen=True)
class Figure:
    """The repetitions of one variant, in the order of their runs."""

    seconds: tuple[float, ...]
    cold_seconds: float | None
    peak_bytes: float | None
    item_bytes: float | None  # what the kernels of one item must read and write
    memory: dict[str, Estimate]  # the counters of ./run soak, in MB

    @property
    def time(self) -> Estimate:
        return Estimate.of(self.seconds)

    def speedup_over(self, other: "Figure") -> Estimate:
        return Estimate.quotient(other.seconds, self.seconds)

    @property
    def bandwidth(self) -> Estimate | None:
        """In bytes a second."""
        moved = self.item_bytes
        return Estimate.of([moved / seconds for seconds in self.seconds]) if moved else None


@dataclass
class Platform:
    backend: str
    device: str
    build: str
    first_use_seconds: float | None
    peak_bandwidth: float | None  # by the card's memory clock and the width of its bus
    works: dict[str, dict[str, Figure]] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # why a row has no figure

    @property
    def name(self) -> str:
        return f"{self.backend} on {self.device}"


def read(path: Path) -> list[Platform]:
    mend = "Pass a file that ./run bench wrote"
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise BadResults(f"{path} is not JSON, or is cut short ({error}). {mend}.") from error
    try:
        return _platforms(document)
    except KeyError as error:
        raise BadResults(f"{path} is no result of Tether's: it lacks {error}. {mend}.") from None
    except (TypeError, ValueError, AttributeError) as error:
        raise BadResults(f"{path} is no usable result of Tether's: {error}. {mend}.") from None


def _platforms(document: Any) -> list[Platform]:
    if not isinstance(document, dict):
        raise ValueError("it is not a JSON object")
    context = document["context"]
    build = _build(context)
    platforms: dict[str, Platform] = {}
    for (backend, work, variant), runs in _runs(document["benchmarks"]).items():
        if backend not in platforms:
            platforms[backend] = Platform(backend, str(context[f"device_{backend}"]), build,
                                          _optional([context], f"first_use_s_{backend}"),
                                          _optional([context], f"peak_bandwidth_{backend}"))
        reasons = [str(run.get("error_message", run.get("skip_message", "no reason given")))
                   for run in runs if run.get("error_occurred") or run.get("skipped")]
        if reasons:
            platforms[backend].left_out[f"{work} ({variant})"] = reasons[0]
            continue
        platforms[backend].works.setdefault(work, {})[variant] = Figure(
            tuple(1 / _number(run, "items_per_second") for run in runs),
            _optional(runs, "cold_s"), _optional(runs, "peak_bytes"), _optional(runs, "item_bytes"),
            {key: Estimate.of([_number(run, key) for run in runs])
             for key in ("live_MB", "held_MB", "bound_MB") if key in runs[0]})
    if not platforms:
        raise ValueError("it holds no timings")
    return list(platforms.values())


def _build(context: Any) -> str:
    """Results from before release 1.4 name only the versions."""
    parts = [f"Tether {context['tether_version']}", f"Kokkos {context['kokkos_version']}",
             f"Compiler: {context['compiler']}"]
    for key, words in (("flags", "Flags"), ("kokkos_options", "Kokkos's options"),
                       ("host_threads", "Host threads")):
        parts.append(f"{words}: {context.get(key, 'not recorded') or 'none'}")
    options = context.get("kokkos_options", "").split()
    if "CUDA" in options and "IMPL_CUDA_MALLOC_ASYNC" not in options:
        parts.append("IMPL_CUDA_MALLOC_ASYNC is off")
    return ". ".join(parts)


def _runs(entries: Any) -> dict[tuple[str, ...], list[Any]]:
    """Groups the repetitions, in the order of registration, which interleaving shuffles."""
    repetitions: dict[tuple[str, ...], list[Any]] = defaultdict(list)
    medians = {}  # they serve if a file has only the aggregates
    for entry in sorted(entries, key=lambda entry: int(entry["family_index"])):
        key = tuple(entry["run_name"].split("/")[:3])
        if len(key) != 3:
            raise ValueError(f"{entry['run_name']!r} is not named backend/work/variant")
        if "aggregate_name" not in entry:
            repetitions[key].append(entry)
        elif entry["aggregate_name"] == "median":
            medians[key] = [entry]
    return medians | repetitions


def _optional(runs: list[Any], key: str) -> float | None:
    return median(_number(run, key) for run in runs) if key in runs[0] else None


def _number(run: Any, key: str) -> float:
    value = float(run[key])
    if not math.isfinite(value) or value < 0 or (value == 0 and key == "items_per_second"):
        raise ValueError(f"{key} of {run.get('run_name', 'the context')!r} is {value}")
    return value

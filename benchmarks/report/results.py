# SPDX-License-Identifier: Apache-2.0
"""Reads Google Benchmark JSON into one Platform for each back end."""

import json
import math
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any


class BadResults(Exception):
    """A file is not a usable result of tether_bench."""


@dataclass(frozen=True)
class Figure:
    """The medians over the repetitions of one variant."""

    seconds: float
    cold_seconds: float
    peak_bytes: float


@dataclass
class Platform:
    backend: str
    device: str
    versions: str
    first_use_seconds: float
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
    versions = (f"Tether {context['tether_version']}, Kokkos {context['kokkos_version']}, "
                f"compiler {context['compiler']}")
    platforms: dict[str, Platform] = {}
    for (backend, work, variant), runs in _runs(document["benchmarks"]).items():
        if backend not in platforms:
            platforms[backend] = Platform(backend, str(context[f"device_{backend}"]), versions,
                                          float(context[f"first_use_s_{backend}"]))
        reasons = [str(run.get("error_message", run.get("skip_message", "no reason given")))
                   for run in runs if run.get("error_occurred") or run.get("skipped")]
        if reasons:
            platforms[backend].left_out[f"{work} ({variant})"] = reasons[0]
            continue
        platforms[backend].works.setdefault(work, {})[variant] = Figure(
            1 / median(_number(run, "items_per_second") for run in runs),
            median(_number(run, "cold_s") for run in runs),
            median(_number(run, "peak_bytes") for run in runs))
    if not platforms:
        raise ValueError("it holds no timings")
    return list(platforms.values())


def _runs(entries: Any) -> dict[tuple[str, ...], list[Any]]:
    """Groups the repetitions, in the order of registration, which interleaving shuffles."""
    runs = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: int(entry["family_index"])):
        # A median of the repetitions leaves their median as it is, and serves if they are absent.
        if entry.get("aggregate_name", "median") == "median":
            key = tuple(entry["run_name"].split("/")[:3])
            if len(key) != 3:
                raise ValueError(f"{entry['run_name']!r} is not named backend/work/variant")
            runs[key].append(entry)
    return runs


def _number(run: Any, key: str) -> float:
    value = float(run[key])
    if not math.isfinite(value) or value < 0 or (value == 0 and key == "items_per_second"):
        raise ValueError(f"{key} of {run['run_name']!r} is {value}")
    return value

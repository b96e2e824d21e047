# SPDX-License-Identifier: Apache-2.0
"""Runs benchmark programs in turns, and saves all their timings in one file for the report.

Each program prints Google Benchmark's JSON. The file keeps only what the report reads, and so no
path or host name. A row that has a digest of its result must have the same one in every run.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

CONTEXT = re.compile(r"date|compiler|flags|host_threads|(tether|kokkos|device|first_use|peak)_.*")
NUMBERS = ["items_per_second", "cold_s", "peak_bytes", "item_bytes", "live_MB", "held_MB",
           "bound_MB"]
SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1}
FAILURES = ["error_occurred", "error_message", "skipped", "skip_message"]


class Failure(Exception):
    """A program has failed, or its result is wrong."""


class Results:
    def __init__(self) -> None:
        self.context: dict[str, str] = {}
        self.rows: list[dict[str, Any]] = []
        self.digests: dict[str, str | None] = {}
        self.sources: dict[str, str] = {}

    def add(self, document: Any, variant: str, program: int) -> None:
        for key, value in document.get("context", {}).items():
            if CONTEXT.fullmatch(key):
                self.context.setdefault(key, value)
        for row in document["benchmarks"]:
            if "aggregate_name" in row:
                continue
            if self.digests.setdefault(row["name"], row.get("digest")) != row.get("digest"):
                raise Failure(f"the result of {row['name']} differs as \"{variant}\"")
            if row.get("real_time") and "items_per_second" not in row:
                seconds = row["real_time"] * SECONDS[row.get("time_unit", "ns")]
                row["items_per_second"] = 1 / seconds
            name = self._name(row["name"], variant)
            if self.sources.setdefault(name, row["name"]) != row["name"]:
                raise Failure(f"both {self.sources[name]} and {row['name']} would be {name}")
            self.rows.append({
                "run_name": name,
                "family_index": 10000 * program + row.get("family_index", 0),
                **{key: float(f"{row[key]:.5g}") for key in NUMBERS if key in row},
                **{key: row[key] for key in FAILURES if key in row}})
            if row.get("error_occurred"):
                raise Failure(f"{row['name']}: {row['error_message']}")

    def _name(self, name: str, variant: str) -> str:
        """Rows of tether_bench are named backend/work/variant. Other programs name only work."""
        parts = name.split("/")
        if f"device_{parts[0]}" in self.context:
            return "/".join([*parts[:2], variant or parts[2]])
        backend = next((key for key in self.context if key.startswith("device_")), None)
        if backend is None:
            raise Failure("the first program must name the device, as Tether's benchmarks do")
        work = [part for part in parts if not re.fullmatch(r"\w+_time|iterations:\d+", part)]
        return f"{backend.removeprefix('device_')}/{'.'.join(work)}/{variant}"

    def save(self, path: Path) -> None:
        rows = ",\n".join(map(json.dumps, self.rows))
        context = json.dumps(self.context, indent=1)
        path.write_text(f'{{"context": {context},\n"benchmarks": [\n{rows}\n]}}\n')


def measure(results: Results, programs: list[list[str]], rounds: int) -> None:
    for round_number in range(1, rounds + 1):
        print(f"Round {round_number} of {rounds}", file=sys.stderr)
        for index, (variant, command) in enumerate(programs):
            run = subprocess.run(shlex.split(command), stdout=subprocess.PIPE, check=False)
            try:
                results.add(json.loads(run.stdout), variant, index)
            except ValueError:
                sys.stderr.buffer.write(run.stdout)
                raise Failure(f"{command} gave no timings") from None
            if run.returncode != 0:
                raise Failure(f"{command} ended with status {run.returncode}")
    if not results.rows:
        raise Failure("no program printed the times of its repetitions")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the JSON file to write")
    parser.add_argument("--rounds", type=int, default=3, help="how often each program is started")
    parser.add_argument("--run", nargs=2, action="append", required=True,
                        metavar=("VARIANT", "COMMAND"),
                        help="a shell-quoted command, and the variant that its rows stand for. "
                             "With an empty variant, tether_bench's rows keep their own")
    arguments = parser.parse_args()
    if not arguments.output.parent.is_dir():
        parser.error(f"there is no folder {arguments.output.parent}")
    results = Results()
    try:
        measure(results, arguments.run, arguments.rounds)
        results.save(arguments.output)
    except (Failure, OSError, KeyboardInterrupt) as error:
        print(f"measure: {str(error) or 'interrupted'}", file=sys.stderr)
        if results.rows:
            partial = arguments.output.with_suffix(".partial.json")
            results.save(partial)
            print(f"measure: the timings so far are in {partial}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())

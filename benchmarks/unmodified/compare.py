"""Runs one benchmark program with and without tether-run, in turns, and prints the ratios."""

import json
import subprocess
import sys
from collections import defaultdict
from statistics import median

ROUNDS = 3


def main(launcher: str, *program: str) -> int:
    times: dict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    for _ in range(ROUNDS):
        for side, command in enumerate([list(program), [launcher, *program]]):
            run = subprocess.run([*command, "--benchmark_format=json"],
                                 stdout=subprocess.PIPE, check=False)
            if run.returncode != 0:
                return run.returncode
            for row in json.loads(run.stdout)["benchmarks"]:
                if row.get("error_occurred"):
                    sys.exit(f"{row['name']}: {row['error_message']}")
                times[row["run_name"]][side].append(row["real_time"] / 1000)
    print("| Work | Stock, µs | With tether-run, µs | Speed-up |\n|---|---|---|---|")
    for name, (stock, pooled) in times.items():
        before, after = median(stock), median(pooled)
        print(f"| {name} | {before:,.1f} | {after:,.1f} | {before / after:,.2f} |")
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

# SPDX-License-Identifier: Apache-2.0
"""Turns results of tether_bench into a Markdown report and a chart."""

import argparse
import sys
from pathlib import Path

from results import BadResults, read
from tables import report, summary


def main() -> int:
    parser = argparse.ArgumentParser(prog="report", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE",
                        help="Google Benchmark JSON from ./run bench, one file a machine")
    parser.add_argument("--chart", type=Path, metavar="SVG", help="also write a chart here")
    parser.add_argument("--summary", action="store_true",
                        help="only the main rows, in plain words")
    arguments = parser.parse_args()
    if arguments.chart and arguments.chart.suffix.lower() != ".svg":
        parser.error("the chart's name must end in .svg")  # or a slip would overwrite results
    try:
        platforms = [platform for path in arguments.files for platform in read(path)]
        text = summary(platforms) if arguments.summary else report(platforms)
        sys.stdout.buffer.write(f"{text}\n".encode())
        if arguments.chart:
            from chart import draw  # only a chart needs Matplotlib
            draw(platforms, arguments.chart)
    except (BadResults, OSError, ImportError) as error:
        print(f"report: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())

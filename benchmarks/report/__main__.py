# SPDX-License-Identifier: Apache-2.0
"""Turns results of ./run bench and ./run drop-in into a Markdown report and charts."""

import argparse
import sys
from pathlib import Path

from changes import changes
from results import BadResults, Platform, read
from tables import report


def _svg(name: str) -> Path:
    if not name.lower().endswith(".svg"):  # or a slip would overwrite results
        raise argparse.ArgumentTypeError("a chart's name must end in .svg")
    return Path(name)


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="report", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="results as JSON")
    parser.add_argument("--summary", action="store_true", help="only the main rows, in plain words")
    parser.add_argument("--baseline", type=Path, metavar="FILE",
                        help="print what has changed since these results, in place of the report")
    parser.add_argument("--chart", type=_svg, metavar="SVG", help="draw the main speed-ups")
    parser.add_argument("--sweep", type=_svg, metavar="SVG", help="draw the speed-ups over sizes")
    parser.add_argument("--cascade", type=_svg, metavar="SVG",
                        help="draw the cascade plot of Pennycook's metric")
    return parser.parse_args()


def _draw(arguments: argparse.Namespace, platforms: list[Platform]) -> None:
    import charts  # only a chart needs Matplotlib
    for draw, path in ((charts.speedups, arguments.chart), (charts.sweep, arguments.sweep),
                       (charts.cascade, arguments.cascade)):
        if path:
            charts.save(draw, platforms, path)


def main() -> int:
    arguments = _parse()
    try:
        platforms = [platform for path in arguments.files for platform in read(path)]
        if arguments.baseline:
            text = changes(read(arguments.baseline), platforms)
        else:
            text = report(platforms, arguments.summary)
        sys.stdout.buffer.write(f"{text}\n".encode())
        sys.stdout.flush()
        if arguments.chart or arguments.sweep or arguments.cascade:
            _draw(arguments, platforms)
    except (BadResults, OSError, ImportError) as error:
        print(f"report: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())

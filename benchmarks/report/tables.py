# SPDX-License-Identifier: Apache-2.0
"""The report as Markdown."""

import re

from highlights import highlights
from ratios import Ratio, overall, pennycook, portability, ratios
from results import Platform


def plain(text: str) -> str:
    """One line without control characters."""
    return "".join(character if character.isprintable() else " " for character in text)


def escape(text: str) -> str:
    # An underscore inside a word is no markup.
    return re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", plain(text))


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{number(seconds / size)} {unit}"
    return f"{number(seconds * 1e9)} ns"


def _table(header: list[str], rows: list[list[str]]) -> str:
    rule = ["---"] * len(header)
    return "\n".join("| " + " | ".join(row) + " |" for row in [header, rule, *rows])


def _row(ratio: Ratio) -> list[str]:
    ours, theirs = ratio.ours, ratio.theirs
    target = "" if ratio.target is None else f"{ratio.target:.3g}"
    return [escape(ratio.work), escape(ratio.peer), duration(ours.seconds),
            duration(theirs.seconds), number(ratio.speedup),
            target + (" **missed**" if ratio.missed else ""),
            f"{duration(ours.cold_seconds)} / {duration(theirs.cold_seconds)}",
            f"{ours.peak_bytes / 2**20:.0f} / {theirs.peak_bytes / 2**20:.0f}"]


def _platform(platform: Platform) -> str:
    header = ["Work", "Peer", "Tether's time", "Peer's time", "Speed-up", "Target",
              "Cold: Tether / peer", "Peak MB: Tether / peer"]
    rows = [_row(ratio) for ratio in ratios(platform)]
    parts = [f"### {escape(platform.name)}",
             f"{escape(platform.versions)}. First use: {duration(platform.first_use_seconds)}."]
    if rows:
        parts.append(_table(header, rows))
    alone = [f"{escape(work)} ({escape(variant)}) {duration(figure.seconds)}"
             for work, variants in platform.works.items()
             for variant, figure in variants.items()
             if len(variants) == 1 or "tether" not in variants]
    if alone:
        parts.append("With nothing to compare: " + ", ".join(alone) + ".")
    return "\n\n".join([*parts, *_left_out(platform)])


def _left_out(platform: Platform) -> list[str]:
    return [f"Skipped or failed: {escape(row)}: {escape(reason)}."
            for row, reason in platform.left_out.items()]


def summary(platforms: list[Platform]) -> str:
    parts = []
    for platform in platforms:
        rows = [[work, peer, duration(ratio.ours.seconds), duration(ratio.theirs.seconds),
                 number(ratio.speedup)] for work, peer, ratio in highlights(platform)]
        parts += [f"### {escape(platform.name)}", f"{escape(platform.versions)}.",
                  _table(["Work", "Against", "Tether", "The other", "Speed-up"], rows),
                  *_left_out(platform)]
    return "\n\n".join(parts)


def _portability(platforms: list[Platform]) -> list[str]:
    table = portability(platforms)
    if not table:
        return []
    rows = [[escape(work), *("" if value is None else f"{value:.0%}" for value in row),
             f"{pennycook(row):.0%}"] for work, row in table.items()]
    return ["### Performance portability",
            "Efficiency is the best version's time over Tether's. Pennycook's figure is its "
            "harmonic mean over the platforms that compared the work.",
            _table(["Work", *(escape(platform.name) for platform in platforms), "Pennycook"], rows),
            f"Geometric mean of Pennycook's figure over all work: {overall(table):.0%}."]


def report(platforms: list[Platform]) -> str:
    return "\n\n".join([*map(_platform, platforms), *_portability(platforms)])

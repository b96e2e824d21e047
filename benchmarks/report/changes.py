# SPDX-License-Identifier: Apache-2.0
"""Compares the speed-ups in two sets of results, so that a slip between releases shows."""

from markdown import escape, section
from names import has_no_speedup, variant_name
from ratios import Ratio, ratios
from results import BadResults, Platform

NOTABLE = 0.1


def _row(old: Ratio, new: Ratio) -> list[str]:
    change = new.speedup.value / old.speedup.value
    is_clear = abs(change - 1) > NOTABLE and not old.speedup.overlaps(new.speedup)
    verdict = ("**slower**" if change < 1 else "faster") if is_clear else ""
    return [escape(new.work), variant_name(new.version), escape(variant_name(new.peer)),
            old.ours.time.duration(), new.ours.time.duration(), old.speedup.text(),
            new.speedup.text(), f"{change - 1:+.0%}", verdict]


def _pair(before: Platform, after: Platform) -> list[str]:
    old, new = ({(ratio.work, ratio.version, ratio.peer): ratio for ratio in ratios(platform)
                 if not has_no_speedup(ratio.work)} for platform in (before, after))
    both = sorted(old.keys() & new.keys(),
                  key=lambda key: (new[key].speedup.value / old[key].speedup.value, key))
    lead = (f"Before: {escape(before.name)}. {escape(before.build)}.\n\n"
            f"After: {escape(after.build)}.")
    header = ["Work", "Version", "Against", "Time before", "Time after", "Speed-up before",
              "Speed-up after", "Change", ""]
    parts = section(escape(after.name), header, [_row(old[key], new[key]) for key in both], lead)
    if parts and (gone := sorted({work for work, _, _ in old.keys() - new.keys()})):
        parts.append(f"Compared only before: {escape(', '.join(gone))}.")
    return parts


def changes(baseline: list[Platform], platforms: list[Platform]) -> str:
    parts = []
    for after in platforms:
        alike = [before for before in baseline if before.backend == after.backend]
        for before in [each for each in alike if each.device.startswith(after.device)] or alike:
            parts += _pair(before, after)
    if not parts:
        raise BadResults("the baseline has no comparison in common with the other results")
    return "\n\n".join([
        f"The largest loss comes first. A row is marked if its speed-up has moved by more than "
        f"{NOTABLE:.0%}, and its two ranges do not overlap.", *parts])

# SPDX-License-Identifier: Apache-2.0
"""The report as Markdown."""

import highlights
import portability
import sweeps
from estimates import Estimate
from markdown import escape, section
from names import APPLICATIONS, EXAMPLES, TRACES, UNMODIFIED, has_no_speedup, variant_name
from ratios import LAUNCHED, Ratio, ratios
from results import Figure, Platform

LEGEND = """\
A time is for one item of work, such as a step or a call. It is the median of the repetitions, and
the brackets give the least and the most. A *speed-up* is the other version's time over Tether's,
so above 1 Tether is faster. Its brackets give the least and the most over the repetitions, taken
in pairs. A *target* is the least speed-up that Tether aims for."""

FULL_LEGEND = """\
`step_2MB_8i_1t` is steps with a 2 MB temporary on 8 instances from 1 thread, and `16s` means 16
steps in each graph. `_ordered` and `_workspace` name other kinds of temporary. *Cold* is the first
item after `release_unused()`. *Peak MB* includes the work's arrays. *First use* is the process's
first instance and workspace. On the host, `two_instances` compares two cores with one, and so do
steps from one thread in results from before release 1.4."""


def _speedup(ratio: Ratio) -> str:
    return "" if has_no_speedup(ratio.work) else ratio.speedup.text()


def _target(ratio: Ratio) -> str:
    if ratio.target is None or has_no_speedup(ratio.work):
        return ""
    return f"{round(ratio.target, 2):g}" + (" **missed**" if ratio.missed else "")


def _with_miss(ratio: Ratio) -> str:
    """One cell, for a table without a column of targets."""
    if has_no_speedup(ratio.work):
        return ratio.ours.time.duration()
    return _speedup(ratio) + (f", **below {ratio.target:.3g}**" if ratio.missed else "")


def _comparison(ratio: Ratio) -> list[str]:
    return [escape(variant_name(ratio.peer)), ratio.ours.time.duration(),
            ratio.theirs.time.duration(), _speedup(ratio), _target(ratio)]


COMPARISON = ["Against", "Tether", "The other", "Speed-up", "Target"]


def _once(seconds: float | None) -> str:
    return "" if seconds is None else Estimate.of([seconds]).duration()


def _cold_and_peak(ours: Figure, theirs: Figure) -> list[str]:
    if ours.peak_bytes is None or theirs.peak_bytes is None:
        return ["", ""]
    return [f"{_once(ours.cold_seconds)} / {_once(theirs.cold_seconds)}",
            f"{ours.peak_bytes / 2**20:.0f} / {theirs.peak_bytes / 2**20:.0f}"]


def _all_rows(platform: Platform) -> list[str]:
    compared = ratios(platform)
    rows = [[escape(ratio.work), variant_name(ratio.version), *_comparison(ratio),
             *_cold_and_peak(ratio.ours, ratio.theirs)] for ratio in compared]
    header = ["Work", "Version", *COMPARISON, "Cold: Tether / other", "Peak MB: Tether / other"]
    parts = section("All rows", header, rows)
    works = {ratio.work for ratio in compared}
    alone = [f"{escape(work)} ({escape(variant)}) {figure.time.duration()}"
             for work, variants in platform.works.items() if work not in works
             for variant, figure in variants.items()]
    if alone:
        parts.append("With nothing to compare: " + ", ".join(alone) + ".")
    if platform.first_use_seconds is not None:
        parts.append(f"First use: {_once(platform.first_use_seconds)}.")
    return parts


def _main_rows(platform: Platform) -> list[str]:
    parts = []
    shown = []
    for title, rows in (("Small programs", highlights.PROGRAMS),
                        ("Micro-benchmarks", highlights.MICRO)):
        found = highlights.highlights(platform, rows)
        shown += [ratio for _, ratio in found]
        parts += section(title, ["Work", *COMPARISON],
                         [[words, *_comparison(ratio)] for words, ratio in found])
    missed = [[escape(ratio.work), variant_name(ratio.version), *_comparison(ratio)]
              for ratio in ratios(platform)
              if ratio.missed and ratio not in shown and ratio.peer != "stock"]
    return parts + section("Other missed targets", ["Work", "Version", *COMPARISON], missed)


def _unchanged_programs(platform: Platform) -> list[str]:
    found = {(ratio.work, ratio.version): ratio for ratio in ratios(platform)
             if ratio.peer == "stock"}
    others = {work: escape(work) for work, _ in found
              if work not in APPLICATIONS | EXAMPLES | UNMODIFIED}
    parts = []
    for title, names in (("Applications", APPLICATIONS), ("The examples", EXAMPLES),
                         ("Unchanged libraries and loops", UNMODIFIED | others)):
        versions = [version for version in [*LAUNCHED, "tether"]
                    if any((work, version) in found for work in names)]
        rows = [[words, platform.works[work]["stock"].time.duration(),
                 *(_with_miss(found[work, version]) if (work, version) in found else ""
                   for version in versions)]
                for work, words in names.items() if "stock" in platform.works.get(work, {})]
        header = ["Work", "Unchanged", *(f"With {sweeps.version_name(each)}" for each in versions)]
        lead = "The later columns give speed-ups, unless they have a unit."
        parts += section(title, header, rows, lead)
    return parts


def _sweeps(platform: Platform) -> list[str]:
    parts = []
    for sweep in sweeps.SWEEPS:
        curves = sweeps.speedups(platform, sweep)
        rows = [[f"{size:,}", variants["kokkos"].time.duration(),
                 *(curve[size].text() if size in curve else "" for curve in curves.values())]
                for size, variants in sweeps.sizes(platform, sweep).items()]
        header = [sweep.size_name, "Stock Kokkos",
                  *(f"Speed-up of {sweeps.version_name(version)}" for version in curves)]
        parts += section(sweep.title, header, rows)
    return parts


def _bandwidth(platform: Platform) -> list[str]:
    peak = platform.peak_bandwidth
    rows = [[work.removesuffix("_1GB"), escape(variant_name(variant)),
             figure.bandwidth.scaled(1e-9).text(),
             *([figure.bandwidth.scaled(1 / peak).percentage()] if peak else [])]
            for work in portability.STREAMING
            for variant, figure in platform.works.get(work, {}).items() if figure.bandwidth]
    header = ["Kernel, on arrays of 1 GB", "Version", "10⁹ bytes a second",
              *([f"Of the card's peak, {peak / 1e9:,.0f}"] if peak else [])]
    return section("Memory bandwidth", header, rows)


def _memory(platform: Platform) -> list[str]:
    traces = {TRACES.get(work, escape(work)): variants for work, variants in platform.works.items()
              if "tether" in variants and len(variants["tether"].memory) == 3}
    allocators = list(dict.fromkeys(name for variants in traces.values() for name in variants))
    rows = [[words, *(f"{variants['tether'].memory[key].value:,.0f}"
                      for key in ("live_MB", "bound_MB")),
             *(variants[name].memory["held_MB"].text() if name in variants else ""
               for name in allocators)] for words, variants in traces.items()]
    header = ["Sizes", "Live", "Tether's bound", *map(escape, map(variant_name, allocators))]
    return section("Memory held", header, rows, "The most MB that each allocator took.")


def _portability(platforms: list[Platform]) -> list[str]:
    chosen = portability.platform_set(platforms)
    if len(chosen) < 2:
        return []
    header = ["Problem", "Version", *(escape(each.name) for each in chosen), "Pennycook's metric"]
    parts = ["## Performance portability",
             "Pennycook's metric is the harmonic mean of a version's efficiencies on the "
             f"{len(chosen)} platforms below. It is 0 for a version that lacks one of them."]
    for by_bandwidth, title, lead in (
            (False, "Against the best version",
             "Efficiency is the best version's time on that platform, over this version's."),
            (True, "Against the measured bandwidth",
             "Efficiency is the fewest bytes that the kernels must move in a second, over the "
             "platform's best figure for memory bandwidth.")):
        rows = [[study.problem, sweeps.version_name(version),
                 *(each.percentage() if each else "none" for each in efficiencies),
                 portability.pennycook(efficiencies).percentage()]
                for study in portability.studies(platforms, by_bandwidth)
                for version, efficiencies in study.versions.items()]
        parts += section(title, header, rows, lead)
    return parts


def report(platforms: list[Platform], is_summary: bool) -> str:
    parts = ["# Benchmark results", LEGEND, *([] if is_summary else [FULL_LEGEND])]
    heading: list[str] = []
    for platform in platforms:
        # Several files from one machine and build share a heading.
        previous, heading = heading, [f"## {escape(platform.name)}", f"{escape(platform.build)}."]
        parts += heading if heading != previous else []
        if is_summary:
            parts += _main_rows(platform) + _unchanged_programs(platform)
        else:
            parts += _all_rows(platform)
        parts += _sweeps(platform) + _bandwidth(platform) + _memory(platform)
        parts += [f"Skipped or failed: {escape(row)}: {escape(reason)}."
                  for row, reason in platform.left_out.items()]
    return "\n\n".join(parts + _portability(platforms))

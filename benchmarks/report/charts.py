# SPDX-License-Identifier: Apache-2.0
"""The charts: the main speed-ups, the sweeps over sizes, and the cascade of portability."""

from collections.abc import Callable
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from matplotlib import rc_context  # type: ignore
from matplotlib.figure import Figure  # type: ignore
from matplotlib.ticker import LogLocator, NullLocator  # type: ignore

import portability
import sweeps
from estimates import Estimate
from highlights import MICRO, PROGRAMS, highlights
from markdown import plain
from names import APPLICATIONS, has_no_speedup, variant_name
from ratios import Ratio, ratios
from results import BadResults, Platform

COLORS = {"tether": "#0072b2", "direct": "#56b4e9", "batch": "#009e73", "kokkos": "#555555",
          "cuda": "#e69f00", "cuda_graph": "#d55e00", "kokkos_graph": "#cc79a7"}
MARKERS = dict(zip(COLORS, "osD^vPX"))


def _error_bars(estimates: list[Estimate]) -> list[list[float]]:
    return [[each.value - each.low for each in estimates],
            [each.high - each.value for each in estimates]]


def _plain_log_ticks(axis: Any, steps: tuple[float, ...] = (1, 2, 5)) -> None:
    axis.set_major_locator(LogLocator(subs=steps, numticks=20))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter("{x:,.10g}")


Rows = list[tuple[str, Ratio]]


def _main_groups(platform: Platform) -> dict[str, Rows]:
    applications = [(f"{APPLICATIONS[ratio.work]}, {sweeps.version_name(ratio.version)}", ratio)
                    for ratio in ratios(platform) if ratio.work in APPLICATIONS]
    groups = {"applications": applications}
    for title, rows in (("small programs", PROGRAMS), ("micro-benchmarks", MICRO)):
        groups[title] = [(f"{words}, against {variant_name(ratio.peer)}", ratio)
                         for words, ratio in highlights(platform, rows)]
    return groups


def _all_rows(platform: Platform) -> dict[str, Rows]:
    return {"all rows": [(f"{ratio.work}: {variant_name(ratio.version)}, "
                          f"against {variant_name(ratio.peer)}", ratio)
                         for ratio in ratios(platform)]}


def _panels(platforms: list[Platform],
            groups: Callable[[Platform], dict[str, Rows]]) -> list[tuple[str, Rows]]:
    return [(f"{platform.name}: {title}", shown) for platform in platforms
            for title, rows in groups(platform).items()
            if (shown := [row for row in rows if not has_no_speedup(row[1].work)])]


def _draw_speedups(axes: Any, rows: Rows) -> None:
    for place, (_, ratio) in enumerate(rows):
        speedup = ratio.speedup
        color = COLORS["cuda_graph" if ratio.missed else "tether"]
        axes.errorbar(speedup.value, place, xerr=_error_bars([speedup]), fmt="o", color=color)
        label = speedup.text("×", spread=False) + (", missed" if ratio.missed else "")
        axes.annotate(label, (max(speedup.high, ratio.target or 0), place), xytext=(7, 0),
                      textcoords="offset points", va="center", color=color)
        if ratio.target:
            axes.plot(ratio.target, place, "|", color="black", markersize=13)
    axes.set_yticks(range(len(rows)), [plain(words) for words, _ in rows])
    least = min(1, *(ratio.speedup.low for _, ratio in rows))
    most = max(2, *(max(ratio.speedup.high, ratio.target or 0) for _, ratio in rows))
    axes.set(xscale="log", xlim=(least / 1.2, most * (most / least)**0.3),
             ylim=(len(rows) - 0.5, -0.5))
    _plain_log_ticks(axes.xaxis, (1, 2, 5) if most / least < 100 else (1,))
    axes.axvline(1, color="gray", linewidth=0.8)


def speedups(platforms: list[Platform]) -> Any:
    panels = _panels(platforms, _main_groups) or _panels(platforms, _all_rows)
    if not panels:
        raise BadResults("there is no chart, because no row has a version to compare with")
    heights = [len(rows) + 1 for _, rows in panels]
    figure = Figure(figsize=(11, 0.3 * sum(heights) + 0.5 * len(panels)), layout="constrained")
    column = figure.subplots(len(panels), squeeze=False, gridspec_kw={"height_ratios": heights})
    for axes, (title, rows) in zip(column[:, 0], panels):
        _draw_speedups(axes, rows)
        axes.set_title(plain(title), loc="right", fontsize=11)
    figure.supxlabel("Tether's speed-up, with the range of the repetitions. "
                     "A black tick is the target.", fontsize=10)
    return figure


def _draw_sweep(axes: Any, curves: dict[str, dict[int, Estimate]]) -> None:
    for version, curve in curves.items():
        values = list(curve.values())
        axes.errorbar(list(curve), [each.value for each in values], yerr=_error_bars(values),
                      color=COLORS[version], marker=MARKERS[version], markersize=4,
                      label=sweeps.version_name(version), zorder=3 if version == "tether" else 2)
    axes.axhline(1, color=COLORS["kokkos"], linewidth=1, label="stock Kokkos")
    axes.set(xscale="log")
    sizes = sorted({size for curve in curves.values() for size in curve})
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes], fontsize=8)
    axes.xaxis.set_minor_locator(NullLocator())
    if axes.get_ylim()[1] > 10:
        axes.set(yscale="log")
        _plain_log_ticks(axes.yaxis)
    else:
        axes.set_ylim(bottom=0)


def _one_legend(figure: Any) -> None:
    entries = {label: handle for axes in figure.axes
               for handle, label in zip(*axes.get_legend_handles_labels())}
    figure.legend(entries.values(), entries, loc="lower center", ncol=4, frameon=False)
    figure.get_layout_engine().set(rect=(0, 0.6 / figure.get_figheight(), 1,
                                         1 - 0.6 / figure.get_figheight()))


def sweep(platforms: list[Platform]) -> Any:
    chosen = [platform for platform in platforms
              if any(sweeps.sizes(platform, each) for each in sweeps.SWEEPS)]
    if not chosen:
        raise BadResults("there is no chart of sizes, because the results have no such rows")
    figure = Figure(figsize=(12, 3.3 * len(chosen) + 0.6), layout="constrained")
    for row, platform in zip(figure.subfigures(len(chosen), squeeze=False)[:, 0], chosen):
        row.suptitle(plain(platform.name), fontweight="bold", fontsize=11)
        row.supylabel("Speed-up over stock Kokkos", fontsize=10)
        for axes, each in zip(row.subplots(1, len(sweeps.SWEEPS)), sweeps.SWEEPS):
            axes.set_title(each.title, fontsize=10)
            axes.set_xlabel(each.size_name)
            if curves := sweeps.speedups(platform, each):
                _draw_sweep(axes, curves)
            else:
                axes.set_axis_off()
                axes.text(0.5, 0.5, "not measured", ha="center")
    _one_legend(figure)
    return figure


def _draw_cascade(axes: Any, order: Any, study: portability.Study) -> None:
    """Each version takes the platforms from its best to its worst. `order` shows which they are."""
    for place, (version, efficiencies) in enumerate(study.versions.items()):
        ranked = sorted(zip(efficiencies, ascii_uppercase),
                        key=lambda pair: -pair[0].value if pair[0] else 0)
        best_first = [efficiency for efficiency, _ in ranked]
        counts = range(1, len(ranked) + 1)
        style = {"color": COLORS[version], "marker": MARKERS[version], "markersize": 4}
        axes.plot(counts, [each.value if each else 0 for each in best_first],
                  label=sweeps.version_name(version), **style)
        axes.plot(counts, [portability.pennycook(best_first[:count]).value for count in counts],
                  linestyle="--", **style)
        for count, (efficiency, letter) in zip(counts, ranked):
            order.text(count, place, letter if efficiency else "–", ha="center", va="center",
                       color=COLORS[version], fontweight="bold")
        axes.set_xticks(counts)
        axes.set_xlim(0.7, len(ranked) + 0.3)
    axes.set_ylim(-0.03, max(1.05, axes.get_ylim()[1]))
    axes.yaxis.set_major_formatter("{x:.0%}")
    order.set(xlim=axes.get_xlim(), ylim=(len(portability.VERSIONS) - 0.5, -0.5))
    order.set_axis_off()


def cascade(platforms: list[Platform]) -> Any:
    chosen = portability.platform_set(platforms)
    if len(chosen) < 2:
        raise BadResults("a cascade plot needs the solvers' rows from at least two platforms")
    panels = [(study, words) for by_bandwidth, words in
              ((False, "against the best version"), (True, "against the measured bandwidth"))
              for study in portability.studies(platforms, by_bandwidth)]
    rows = (len(panels) + 1) // 2
    figure = Figure(figsize=(10, 3.4 * rows + 1.5), layout="constrained")
    for cell, (study, words) in zip(figure.subfigures(rows, 2, squeeze=False).flat, panels):
        axes, order = cell.subplots(2, gridspec_kw={"height_ratios": [3, 1]})
        axes.set_title(f"{study.problem}, {words}", fontsize=10)
        _draw_cascade(axes, order, study)
    key = [plain(f"{letter}: {each.name}") for letter, each in zip(ascii_uppercase, chosen)]
    figure.suptitle("\n".join(["Efficiency (solid) and Pennycook's metric (dashed) over the number "
                               "of platforms, each version's best first", *key]), fontsize=10)
    _one_legend(figure)
    return figure


def save(draw: Callable[[list[Platform]], Any], platforms: list[Platform], path: Path) -> None:
    # Labels stay text, and are never read as formulas.
    with rc_context({"svg.fonttype": "none", "text.parse_math": False, "svg.hashsalt": "tether"}):
        draw(platforms).savefig(path, metadata={"Date": None})

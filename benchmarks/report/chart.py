# SPDX-License-Identifier: Apache-2.0
"""The main speed-ups as a bar chart, on a logarithmic axis."""

from pathlib import Path

from matplotlib import rc_context  # type: ignore
from matplotlib.figure import Figure  # type: ignore

from highlights import highlights
from ratios import ratios
from results import Platform
from tables import number, plain


def _bars(platform: Platform) -> list[tuple[str, float]]:
    main = [(f"{work}, against {peer}", ratio.speedup)
            for work, peer, ratio in highlights(platform)]
    return main or [(plain(f"{ratio.work} against {ratio.peer}"), ratio.speedup)
                    for ratio in ratios(platform)]


def draw(platforms: list[Platform], path: Path) -> None:
    bars = [_bars(platform) for platform in platforms]
    heights = [len(each) + 2 for each in bars]
    # Labels stay text, and are never read as formulas.
    with rc_context({"svg.fonttype": "none", "text.parse_math": False, "svg.hashsalt": "tether"}):
        figure = Figure(figsize=(10, 0.3 * sum(heights) + 0.6), layout="constrained")
        panels = figure.subplots(len(bars), sharex=True, squeeze=False,
                                 gridspec_kw={"height_ratios": heights})[:, 0]
        for axes, platform, rows in zip(panels, platforms, bars):
            speedups = [speedup for _, speedup in rows]
            colors = ["#2b6cb0" if speedup >= 1 else "#dd6b20" for speedup in speedups]
            drawn = axes.barh(range(len(rows)), [speedup - 1 for speedup in speedups], left=1,
                              color=colors)
            axes.bar_label(drawn, [f"{number(speedup)}×" for speedup in speedups], padding=3)
            axes.set_yticks(range(len(rows)), [label for label, _ in rows])
            axes.invert_yaxis()
            axes.set(xscale="log", xlim=(0.01, 9e5))
            axes.set_xticks([0.01, 1, 100, 10000])
            axes.xaxis.set_major_formatter("{x:,.10g}")
            axes.axvline(1, color="black", linewidth=0.8)
            axes.set_title(plain(platform.name), loc="left")
        panels[-1].set_xlabel("Tether's speed-up: right of 1 is faster, left is slower")
        figure.savefig(path, metadata={"Date": None})

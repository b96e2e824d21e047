"""The speed-ups as an SVG bar chart, on a logarithmic axis."""

import math
from html import escape

from ratios import Ratio, ratios
from results import Platform
from tables import number, plain

WIDTH, LINE = 900, 15
LABELS_END, ONE, DECADE = 330, 540, 70  # pixels
LEAST, MOST = 10**-2.3, 10**4.2  # longer bars are cut; their labels give the figure


def _x(speedup: float) -> int:
    return round(ONE + DECADE * math.log10(min(max(speedup, LEAST), MOST)))


def _text(x: int, y: int, words: str, anchor: str = "start", weight: str = "normal") -> str:
    return (f'<text x="{x}" y="{y}" text-anchor="{anchor}" font-weight="{weight}">'
            f"{escape(plain(words))}</text>")


def _bar(ratio: Ratio, y: int) -> str:
    end = _x(ratio.speedup)
    faster = ratio.speedup >= 1
    parts = [_text(LABELS_END, y, f"{ratio.work} against {ratio.peer}", "end"),
             f'<rect x="{min(ONE, end)}" y="{y - 9}" width="{max(abs(end - ONE), 1)}" height="10" '
             f'fill="{"#2b6cb0" if faster else "#dd6b20"}"/>']
    if ratio.target is not None:
        parts.append(f'<path d="M{_x(ratio.target)} {y - 11}v14" stroke="black" stroke-width="2"/>')
    label = number(ratio.speedup) + (" (missed)" if ratio.missed else "")
    parts.append(_text(max(end, ONE, _x(ratio.target or 1)) + 6, y, label))
    return "".join(parts)


def chart(platforms: list[Platform]) -> str:
    body = []
    y = 45
    for platform in platforms:
        y += 2 * LINE
        body.append(_text(10, y, platform.name, weight="bold"))
        for ratio in ratios(platform):
            y += LINE
            body.append(_bar(ratio, y))
    axis = [f'<path d="M{_x(10.0**power)} 50V{y + 5}" stroke="#ddd"/>'
            + _text(_x(10.0**power), 45, f"{10.0**power:g}", "middle") for power in range(-2, 5)]
    title = "Tether's speed-up: right of 1 is faster than the peer. A black tick is the target."
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + LINE}" '
        'font-family="sans-serif" font-size="11">',
        '<rect width="100%" height="100%" fill="white"/>',
        _text(10, 20, title, weight="bold"), *axis, *body, "</svg>\n"])

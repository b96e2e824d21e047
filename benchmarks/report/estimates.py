# SPDX-License-Identifier: Apache-2.0
"""A measured number with its spread, printed with no more digits than that spread allows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median


@dataclass(frozen=True)
class Estimate:
    """A median, and the least and the most of the repetitions. One repetition has no spread."""

    value: float
    low: float
    high: float
    has_spread: bool

    @staticmethod
    def of(samples: Sequence[float]) -> "Estimate":
        return Estimate(median(samples), min(samples), max(samples), len(samples) > 1)

    @staticmethod
    def quotient(above: Sequence[float], below: Sequence[float]) -> "Estimate":
        """The quotient of the medians. Its spread is that of the repetitions, taken in pairs."""
        value = median(above) / median(below)
        pairs = [first / second for first, second in zip(above, below)]
        return Estimate(value, min(value, *pairs), max(value, *pairs), len(pairs) > 1)

    def scaled(self, factor: float) -> "Estimate":
        return Estimate(self.value * factor, self.low * factor, self.high * factor, self.has_spread)

    def overlaps(self, other: "Estimate") -> bool:
        return self.low <= other.high and other.low <= self.high

    def text(self, unit: str = "", spread: bool = True) -> str:
        """It has a third digit only if the spread leaves the second one certain."""
        second_digit = math.floor(math.log10(self.value)) - 1 if self.value > 0 else 0
        is_steady = self.has_spread and (self.high - self.low) / 2 < 10.0**second_digit
        decimals = int(is_steady) - second_digit
        value, low, high = (f"{round(number, decimals):,.{max(decimals, 0)}f}"
                            for number in (self.value, self.low, self.high))
        return value + unit + (f" ({low}–{high})" if spread and self.has_spread else "")

    def duration(self) -> str:
        for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
            if self.value >= size:
                return self.scaled(1 / size).text(f" {unit}")
        return self.scaled(1e9).text(" ns")

    def percentage(self) -> str:
        spread = f" ({100 * self.low:.0f}–{100 * self.high:.0f})" if self.has_spread else ""
        return f"{self.value:.0%}{spread}"

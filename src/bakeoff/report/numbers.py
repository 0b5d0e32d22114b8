"""Numbers as they stand in a table: the same decimals down a column, and enough of them to show what differs."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from bakeoff.notes import decimals_for

MISSING = "n/a"
MOST_DECIMALS = 8
# Beyond this a double has no more digits to show.
LARGEST_PLAIN = 1e15


@dataclass(frozen=True)
class NumberFormat:
    """Writes numbers with a fixed count of decimals."""

    decimals: int

    @classmethod
    def for_scores(cls, means: Iterable[float], spreads: Iterable[float] = ()) -> Self:
        """Choose decimals for about three digits of the means, and up to two more where the spread would vanish."""
        size, spread = _typical(means), _typical(spreads)
        decimals = 3 if size == 0 or 0.01 <= size < 10 else decimals_for(size, 3)
        return cls(max(decimals, min(decimals_for(spread, 2), decimals + 2)))

    def for_interval(self, low: float, high: float, margin: float) -> Self:
        """Choose decimals for two digits of an interval, and more if an end would look like zero or the margin."""
        ends = abs(low), abs(high)
        least = max(self.decimals, decimals_for(max(ends), 2))

        def is_clear(decimals: int) -> bool:
            return all(
                end == mark or round(end, decimals) != round(mark, decimals) for end in ends for mark in (0, margin)
            )

        return type(self)(next(filter(is_clear, range(least, least + 3)), least))

    def plain(self, value: float | None, sign: str = "") -> str:
        if value is None or not math.isfinite(value):
            return MISSING
        if self.decimals > MOST_DECIMALS or abs(value) >= LARGEST_PLAIN:
            text = f"{value:{sign}.2e}" if value else "0"
        elif sign and value:
            # A difference that rounds to zero keeps its own sign.
            text = f"{value:+,.{self.decimals}f}"
        else:
            text = f"{value:z,.{self.decimals}f}"
        return true_minus(text)

    def signed(self, value: float | None) -> str:
        return self.plain(value, "+")

    def mean(self, values: np.ndarray) -> str:
        return self.plain(values.mean() if len(values) else None)

    def with_spread(self, values: np.ndarray) -> str:
        """Write the mean ± the standard deviation, or n/a if the metric is undefined on any fold."""
        if not len(values) or not np.isfinite(values).all():
            return MISSING
        return f"{self.plain(values.mean())} ± {self.plain(spread_of(values))}"

    def with_interval(self, value: float | None, low: float | None, high: float | None) -> str:
        """Write a score, followed by its interval if it has one."""
        return self.plain(value) + ("" if low is None else f" {self.interval(low, high, sign='')}")

    def interval(self, low: float | None, high: float | None, sign: str = "+") -> str:
        return MISSING if low is None or high is None else f"[{self.plain(low, sign)}, {self.plain(high, sign)}]"


def spread_of(values: np.ndarray) -> float:
    return float(values.std(ddof=1)) if len(values) > 1 else math.nan


def true_minus(text: str) -> str:
    return f"−{text[1:]}" if text.startswith("-") else text


def p_value(p: float | None) -> str:
    if p is None:
        return MISSING
    return "<0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def percent(share: float | None) -> str:
    return MISSING if share is None else f"{share:.1%}"


def _typical(values: Iterable[float]) -> float:
    sizes = [abs(value) for value in values if math.isfinite(value) and value]
    return float(np.median(sizes)) if sizes else 0.0

"""
Charts laid out for the SVG template.

Every run ends by writing its page, and matplotlib takes over a second to import and draw, so the few marks that we need
are placed here. Positions are per cent of the frame: a chart takes any width, and its text stays the same size.
"""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from bakeoff.notes import figure, size_in_words
from bakeoff.report.numbers import NumberFormat, true_minus
from bakeoff.report.plots.chart import Axis, Chart, IntervalChart, Point, Series

PIXELS_PER_CHARACTER = 8
MOST_STEPS = 7
# Of tick labels, what fits side by side on a phone.
CHARACTERS_ACROSS = 36
MOST_NAMES = 18
PADDING = 0.07
PER_CENT_BETWEEN_TICKS = 17
ROUNDEST_PROBABILITIES = (0, 1, 0.5, 0.1, 0.9)
ROUND_PROBABILITIES = tuple(step / parts for parts in (10, 20, 100, 1000) for step in range(1, parts))
LOGARITHMIC = ("log", "bytes")


@dataclass(frozen=True)
class AxisScale:
    """An axis with the values at its two ends. On a logarithmic axis, `low` and `high` are exponents of ten."""

    axis: Axis
    low: float
    high: float

    @classmethod
    def of(cls, axis: Axis, values: Iterable[float]) -> Self:
        if axis.names:
            return cls(axis, -0.5, len(axis.names) - 0.5)
        places = [_place(axis, value) for value in axis.limits or values] or [0.0]
        low, high = min(places), max(places)
        padding = (high - low) * (0.02 if axis.limits else PADDING)
        if axis.scale in LOGARITHMIC:
            padding = max(padding, (0.8 - (high - low)) / 2)
        elif high - low <= 1e-12 * abs(high):
            padding = PADDING * (abs(high) or 1)
        return cls(axis, low - padding, high + padding)

    def across(self, value: float) -> float:
        return round(100 * (_place(self.axis, value) - self.low) / (self.high - self.low), 2)

    def down(self, value: float) -> float:
        return round(100 - self.across(value), 2)

    def ticks(self, *, side_by_side: bool) -> list[tuple[float, str]]:
        if self.axis.scale == "probability":
            return self._probabilities()
        ticks = self._powers() if self.axis.scale in LOGARITHMIC else self._steps()
        needed = len(ticks) * (1 + max((len(label) for _, label in ticks), default=0))
        every = max(1, math.ceil(needed / CHARACTERS_ACROSS)) if side_by_side else 1
        anchor = next((at for at, (value, _) in enumerate(ticks) if value == 0), 0)
        return list(ticks[anchor % every :: every])

    def names(self) -> list[str]:
        """Label each named position. Where there are too many to read, count back from the last at even steps."""
        names = self.axis.names
        every = math.ceil(len(names) / MOST_NAMES)
        return [name if (len(names) - 1 - at) % every == 0 else "" for at, name in enumerate(names)]

    @property
    def names_fit_across(self) -> bool:
        words = re.split(r"[\s-]", " ".join(self.axis.names))
        return len(self.axis.names) * (2 + max(map(len, words))) <= CHARACTERS_ACROSS

    def _probabilities(self) -> list[tuple[float, str]]:
        """Take the roundest probabilities first, and then any others that have room between them."""
        taken: list[float] = []
        for value in ROUNDEST_PROBABILITIES + ROUND_PROBABILITIES:
            at = self.across(value)
            if 0 <= at <= 100 and all(abs(at - self.across(other)) >= PER_CENT_BETWEEN_TICKS for other in taken):
                taken.append(value)
        return [(value, f"{value:g}") for value in sorted(taken)]

    def _steps(self) -> list[tuple[float, str]]:
        least = max((self.high - self.low) / MOST_STEPS, 1.0 if self.axis.scale == "count" else 0.0)
        power = math.floor(math.log10(least))
        step = next(size * 10.0**power for size in (1, 2, 5, 10) if size * 10.0**power >= least)
        digits = NumberFormat(max(0, -math.floor(math.log10(step) + 1e-9)))
        multiples = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        ticks = [(count * step, digits.plain(count * step) if count else "0") for count in multiples]
        # Four digits need no separator, and may be a year.
        return ticks if max(-self.low, self.high) >= 10_000 else [(at, text.replace(",", "")) for at, text in ticks]

    def _powers(self) -> list[tuple[float, str]]:
        sizes = (1, 2, 5) if self.high - self.low < 1.7 else (1,)
        values = (size * 10.0**power for power in range(math.floor(self.low), math.ceil(self.high)) for size in sizes)
        say = size_in_words if self.axis.scale == "bytes" else figure
        return [(value, true_minus(say(value))) for value in values if self.low <= math.log10(value) <= self.high]


def _place(axis: Axis, value: float) -> float:
    if axis.scale == "probability":
        # The arcsine of the root spreads out both ends, and has a place for 0 and 1, which log odds do not.
        return math.asin(math.sqrt(min(max(value, 0.0), 1.0)))
    return math.log10(value) if axis.scale in LOGARITHMIC else value


@dataclass(frozen=True)
class ChartLayout:
    """A chart's series with the scales that place them."""

    x: AxisScale
    y: AxisScale
    series: list[Series]

    @classmethod
    def of(cls, chart: Chart) -> Self:
        series = [replace(one, points=list(filter(_is_finite, one.points))) for one in chart.series]
        points = [point for one in series for point in one.points]
        across = [x for x, _ in points] + ([chart.limit.x] if chart.limit else [])
        return cls(AxisScale.of(chart.x, across), AxisScale.of(chart.y, (y for _, y in points)), series)

    @property
    def left(self) -> int:
        """The room, in pixels, for the labels of the vertical axis."""
        return 10 + PIXELS_PER_CHARACTER * max((len(label) for _, label in self.y.ticks(side_by_side=False)), default=0)

    def path(self, series: Series) -> str:
        places = [f"{self.x.across(x):.1f} {self.y.down(y):.1f}" for x, y in series.points]
        # A stroke of no length with a round cap is a dot, and stays round however the frame is stretched.
        return "".join(f"M{place}h0" for place in places) if series.shape == "dots" else "M" + "L".join(places)


def interval_scale(chart: IntervalChart) -> AxisScale:
    ends = [end for estimate in chart.estimates for end in (estimate.low, estimate.high)]
    return AxisScale.of(chart.x, [*ends, -chart.margin, chart.margin])


def _is_finite(point: Point) -> bool:
    return math.isfinite(point[0]) and math.isfinite(point[1])

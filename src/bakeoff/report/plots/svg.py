"""
Charts laid out for the SVG template.

Every run ends by writing its page, and matplotlib takes over a second to import and draw, so the few marks that we need
are placed here. Positions are per cent of the frame: a chart takes any width, and its text stays the same size.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

from bakeoff.report.plots.chart import Chart, IntervalChart, Point, Series
from bakeoff.report.plots.scale import AxisScale

PIXELS_PER_CHARACTER = 8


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

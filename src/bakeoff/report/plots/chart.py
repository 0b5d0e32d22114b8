"""Charts as data, in the units of what they show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bakeoff.report.plots.ranks import RankDiagram

Point = tuple[float, float]


@dataclass(frozen=True)
class Axis:
    title: str
    scale: Literal["linear", "log", "bytes", "count", "probability"] = "linear"
    # Fixed ends; otherwise they follow the data.
    limits: tuple[float, float] | None = None
    # Names for the positions 0, 1, 2...
    names: Sequence[str] = ()


@dataclass(frozen=True)
class Series:
    points: Sequence[Point]
    shape: Literal["line", "marks", "line and marks", "dots", "thread", "reference"]
    # Picks the colour, marker and dashes; None is grey.
    style: int | None = None
    # For the legend; a series without a name is left out of it.
    name: str = ""


@dataclass(frozen=True)
class CostLimit:
    """A constraint on a cost. The chart is shaded to the right of `x`."""

    x: float
    label: str


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    limit: CostLimit | None = None


@dataclass(frozen=True)
class IntervalRow:
    label: str
    value: float
    low: float
    high: float
    style: int | None = None
    remark: str = ""


@dataclass(frozen=True)
class IntervalChart:
    """A chart with a row for each estimate and its interval, against a line at zero."""

    title: str
    x: Axis
    estimates: Sequence[IntervalRow]
    # Shades this far to either side of zero.
    margin: float = 0.0


@dataclass(frozen=True)
class Figure:
    title: str
    caption: str
    charts: Sequence[Chart | IntervalChart | RankDiagram]

"""The critical-difference diagram: models along an axis of mean ranks, with bars from the pairwise tests."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self
from xml.etree import ElementTree

from rich.cells import cell_len

from bakeoff.notes import printable
from bakeoff.runs.across import Across

# In pixels. The width of a character is generous, since a file of its own clips whatever overflows.
CHARACTER, ROW, BAR_ROW, AXIS_Y, ELBOW = 8, 20, 11, 40, 14
SHORTEST_AXIS, LEAST_PER_RANK = 200, 24


@dataclass(frozen=True)
class RankDiagram:
    """The models with their mean ranks, the best first, and the positions that each bar joins."""

    models: Sequence[tuple[str, float]]
    bars: Sequence[tuple[int, ...]]
    title: str = ""

    @classmethod
    def of(cls, across: Across) -> Self:
        """Join every undecided pair, by bars that each take in as many models as differ from none of the others."""
        names = [model.name for model in across.models]
        apart = {frozenset((pair.a, pair.b)) for pair in across.pairs if pair.verdict in ("better", "worse")}
        bars: list[tuple[int, ...]] = []
        for pair in combinations(range(len(names)), 2):
            if {names[at] for at in pair} in apart or any(set(pair) <= set(bar) for bar in bars):
                continue
            joined = set(pair)
            for other, name in enumerate(names):
                if all({name, names[at]} not in apart for at in joined):
                    joined.add(other)
            bars.append(tuple(sorted(joined)))
        return cls([(model.name, model.mean_rank) for model in across.models], bars)

    @property
    def svg(self) -> str:
        """The diagram as one element, which serves both in a page and as a file."""
        count, on_left = len(self.models), math.ceil(len(self.models) / 2)
        labels = [f"{printable(name)} ({rank:.2f})" for name, rank in self.models]
        left, right = (
            ELBOW + 6 + CHARACTER * max(map(cell_len, side)) for side in (labels[:on_left], labels[on_left:])
        )
        length = max(SHORTEST_AXIS, LEAST_PER_RANK * (count - 1))
        first_row = AXIS_Y + BAR_ROW * len(self.bars) + ROW
        width, height = left + length + right, first_row + ROW * on_left

        def place(rank: float) -> float:
            return round(left + length * (rank - 1) / (count - 1), 1)

        svg = _canvas(width, height)
        _text(svg, "mean rank", left + length / 2, 13, "middle")
        _path(svg, f"M{left} {AXIS_Y}h{length}")
        for tick in range(1, count + 1):
            _path(svg, f"M{place(tick)} {AXIS_Y}v-5")
            _text(svg, str(tick), place(tick), AXIS_Y - 9, "middle")
        for at, (label, (_, rank)) in enumerate(zip(labels, self.models, strict=True)):
            if at < on_left:
                y, end = first_row + ROW * at, left - ELBOW
                _text(svg, label, end - 4, y + 4, "end")
            else:
                y, end = first_row + ROW * (count - 1 - at), left + length + ELBOW
                _text(svg, label, end + 4, y + 4, "start")
            _path(svg, f"M{place(rank)} {AXIS_Y}V{y}H{end}")
        for row, bar in enumerate(self.bars, 1):
            stops, y = [place(self.models[at][1]) for at in bar], AXIS_Y + BAR_ROW * row
            _path(svg, f"M{stops[0]} {y}H{stops[-1]}", thickness=2)
            for stop in stops:
                ElementTree.SubElement(svg, "circle", cx=str(stop), cy=str(y), r="3.5", fill="currentColor")
        return ElementTree.tostring(svg, encoding="unicode")


def _canvas(width: int, height: int) -> ElementTree.Element:
    attributes = {
        "xmlns": "http://www.w3.org/2000/svg",
        "viewBox": f"0 0 {width} {height}",
        "width": str(width),
        "height": str(height),
        "style": "max-width: 100%; height: auto",
        "font-family": "Helvetica, Arial, sans-serif",
        "font-size": "12",
        "role": "img",
        "aria-label": "The models by mean rank",
    }
    return ElementTree.Element("svg", attributes)


def _path(svg: ElementTree.Element, steps: str, thickness: int = 1) -> None:
    ElementTree.SubElement(svg, "path", {"stroke-width": str(thickness)}, d=steps, fill="none", stroke="currentColor")


def _text(svg: ElementTree.Element, text: str, x: float, y: float, anchor: str) -> None:
    ElementTree.SubElement(svg, "text", {"text-anchor": anchor}, x=str(x), y=str(y)).text = text

"""Whether the choice treats the segments of a column alike: its rates in each, and the largest gap beyond chance."""

import math
from collections.abc import Iterator, Sequence
from itertools import permutations

from bakeoff.decision.rates import EXCESS, SELECTING
from bakeoff.notes import figure
from bakeoff.report.blocks import Paragraph, Section, TableBlock, TableRow
from bakeoff.report.numbers import MISSING, percent
from bakeoff.runs.descriptions import SegmentScore

TITLES = {
    "selected": "share selected",
    "tpr": "true positive rate",
    "fpr": "false positive rate",
    "mean_predicted": "mean predicted",
    "mean_actual": "mean actual",
    EXCESS: "mean of predicted less actual",
}


def rates_by_group(segments: Sequence[SegmentScore]) -> list[Section]:
    """Describe one model's rates in the segments of one column, if it has any."""
    if not segments or not (names := list(segments[0].rates or ())):
        return []

    def cell(segment: SegmentScore, name: str) -> str:
        ends = [_shown(end, segment) for end in (segment.rate_intervals or {}).get(name, ())]
        return _shown(_rate(segment, name), segment) + (f" [{', '.join(ends)}]" if ends else "")

    rows = [TableRow([one.level, *(cell(one, name) for name in names)]) for one in segments]
    column, gap = segments[0].column, largest_gap(segments)
    table = TableBlock([column, *(TITLES[name] for name in names)], rows)
    return [Section(f"Rates by {column}", [Paragraph(gap), table], gist=gap)]


def largest_gap(segments: Sequence[SegmentScore]) -> str:
    column, model = segments[0].column, segments[0].model
    if not (gaps := list(_clear_gaps(segments))):
        return f"No gap in {model}'s rates between the segments of {column} is beyond chance, though one may exist."
    _, name, *sides = max(gaps, key=lambda gap: gap[0])
    more, less = (f"{_shown(_rate(one, name), one)} where {column} is {one.level}" for one in sides)
    return f"The largest gap beyond chance is in {model}'s {TITLES[name]}: {more}, against {less}."


def _clear_gaps(segments: Sequence[SegmentScore]) -> Iterator[tuple[float, str, SegmentScore, SegmentScore]]:
    """Yield each gap that is wider than the two intervals' reaches, added as variances are (Newcombe, 1998)."""
    for name in (*SELECTING, EXCESS):
        known = [(one, _rate(one, name), ends) for one in segments if (ends := (one.rate_intervals or {}).get(name))]
        for (a, more, (low, _)), (b, less, (_, high)) in permutations(known, 2):
            if more - less > math.hypot(more - low, high - less):
                yield more - less, name, a, b


def _rate(segment: SegmentScore, name: str) -> float:
    rates = {key: math.nan if value is None else value for key, value in (segment.rates or {}).items()}
    return rates["mean_predicted"] - rates["mean_actual"] if name == EXCESS else rates[name]


def _shown(value: float, segment: SegmentScore) -> str:
    return MISSING if math.isnan(value) else percent(value) if "selected" in (segment.rates or ()) else figure(value)

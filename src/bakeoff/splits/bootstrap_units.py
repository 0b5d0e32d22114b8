"""How the holdout's rows are resampled, and how they are shown by period."""

import numpy as np
import pandas as pd

from bakeoff.splits.design import Design
from bakeoff.splits.timeline import Timeline

BOOTSTRAP_BLOCKS = 10
# The spread of fewer blocks than this is mostly luck: two give anything from a fifth to five times the right width.
FEWEST_BLOCKS = 5
SPANS_SHOWN = 3


def bootstrap_schemes(design: Design, rows: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """
    The units and strata of each way to resample these rows. The widest of their intervals is the one to give.

    Blocks of time show the noise that neighbouring rows share, but may happen to agree better than their rows allow.
    """
    units, strata = bootstrap_units(design, rows)
    if design.groups is not None or units.max() + 1 == len(rows):
        return [(units, strata)]
    single_rows = np.arange(len(rows)), design.classes_of(rows)
    return [(units, strata), single_rows] if units.max() + 1 >= FEWEST_BLOCKS else [single_rows]


def bootstrap_units(design: Design, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, its unit (numbered from 0 with no holes) and the stratum inside which units are drawn."""
    one_stratum = np.zeros(len(rows), np.intp)
    if design.groups is not None:
        return pd.factorize(design.groups[rows])[0], one_stratum
    if design.times is not None:
        timeline = Timeline.of(design, rows, by_period=False)
        # Rows of one single time show no drift to resample, and are drawn as independent rows are.
        if timeline.step_count > 1:
            return _stretch_of_rows(timeline, rows, _even_blocks(timeline, BOOTSTRAP_BLOCKS)), one_stratum
    return np.arange(len(rows)), design.classes_of(rows)


def periods_of(design: Design, rows: np.ndarray) -> np.ndarray:
    """For each row, the name of its calendar period or, with no --period, of one of three spans of time."""
    timeline = Timeline.of(design, rows)
    cuts = list(range(timeline.step_count)) if timeline.periods else _even_blocks(timeline, SPANS_SHOWN)
    names = [timeline.span(cut, end) for cut, end in zip(cuts, [*cuts[1:], timeline.step_count], strict=True)]
    return np.array(names)[_stretch_of_rows(timeline, rows, cuts)]


def _even_blocks(timeline: Timeline, count: int) -> list[int]:
    """The first steps of `count` blocks of like size; of fewer, where there are fewer steps."""
    count, total, cuts = min(count, timeline.step_count), len(timeline.rows), [0]
    for left in range(count, 1, -1):
        start = timeline.edges[cuts[-1]]
        wanted = timeline.cut_near(start + (total - start) / left)
        cuts.append(min(max(wanted, cuts[-1] + 1), timeline.step_count - left + 1))
    return cuts


def _stretch_of_rows(timeline: Timeline, rows: np.ndarray, cuts: list[int]) -> np.ndarray:
    stretch = np.empty(len(rows), np.intp)
    stretch[np.searchsorted(rows, timeline.rows)] = (
        np.searchsorted(timeline.edges[cuts], np.arange(len(rows)), "right") - 1
    )
    return stretch

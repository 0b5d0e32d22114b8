"""Rows in order of time, in steps (distinct times, or periods) that no split may cut."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from bakeoff.splits.design import Design
from bakeoff.splits.folds import Fold
from bakeoff.splits.periods import STUB, Periods, calendar_periods, span_in_words, time_in_words

# R² needs two rows, and so does any fit.
FEWEST_ROWS = 2


@dataclass(frozen=True, eq=False)
class RequiredRows:
    """A stretch of time must hold `rows` of these places on the timeline: those of one class, or any."""

    places: np.ndarray
    rows: int = 1
    class_code: int | None = None


@dataclass(frozen=True, eq=False)
class Timeline:
    """Rows in order of time. A place is a row's position, and a cut is the step at which the test rows start."""

    rows: np.ndarray
    times: np.ndarray
    # For each cut, and one more for the end: the place where its step starts.
    edges: np.ndarray
    # For each cut: how many rows are early enough, given the gap, to train on.
    trainable: np.ndarray
    # What the training rows of every fold must hold: enough rows, and then each class.
    needs: tuple[RequiredRows, ...]
    periods: Periods | None

    @classmethod
    def of(cls, design: Design, rows: np.ndarray, *, by_period: bool = True) -> Self:
        assert design.times is not None
        rows = rows[np.argsort(design.times[rows], kind="stable")]
        times = design.times[rows]
        periods = calendar_periods(times, design.period) if design.period and by_period else None
        steps = periods.steps if periods else times
        starts = np.flatnonzero(np.concatenate([[True], steps[1:] != steps[:-1]]))
        sizes = np.diff(starts, append=len(rows))
        if by_period and len(starts) > 2 and sizes[-1] < STUB * np.median(sizes):
            # Snapshots and numbered weeks are periods too, and an export is often taken early in the last one.
            starts = starts[:-1]
        trainable = np.searchsorted(times, times[starts] - design.gap, "right") if design.gap else starts
        needs = [RequiredRows(np.arange(len(rows)), FEWEST_ROWS)]
        if design.classes is not None:
            classes = design.classes_of(rows)
            codes = np.flatnonzero(np.bincount(classes)).tolist()
            needs += [RequiredRows(np.flatnonzero(classes == code), 1, code) for code in codes]
        return cls(rows, times, np.append(starts, len(rows)), np.minimum(trainable, starts), tuple(needs), periods)

    @property
    def step_count(self) -> int:
        return len(self.edges) - 1

    @property
    def earliest_cut(self) -> int:
        """The first cut whose training rows meet the needs; step_count when there is none."""
        return int(np.searchsorted(self.trainable, self._filled_at(0, self.needs)))

    def rows_to_split(self, test_needs: Sequence[RequiredRows]) -> int:
        """How many of the earliest rows it takes to make one fold."""
        return self._filled_at(self.earliest_cut, test_needs)

    def latest_cuts(self, count: int, test_needs: Sequence[RequiredRows]) -> list[int]:
        """Up to `count` cuts, each as late as the needs allow. No other choice of cuts gives more folds."""
        earliest, cuts = self.earliest_cut, [self.step_count]
        while len(cuts) <= count and (cut := self._latest_start(cuts[-1], test_needs)) >= earliest:
            cuts.append(cut)
        return cuts[:0:-1]

    def even_cuts(self, latest: Sequence[int], test_needs: Sequence[RequiredRows]) -> list[int]:
        """As many cuts as `latest`, moved so that the first training part and the test parts are of like size."""
        count, total = len(latest), len(self.rows)
        wanted = int(np.abs(self.trainable * count - (total - self.edges[:-1])).argmin())
        # As far as the later folds can spare it, the first training part is long enough to be split again for tuning.
        roomy = int(np.searchsorted(self.trainable, self.rows_to_split(test_needs)))
        cuts = [min(max(wanted, self.earliest_cut, roomy), latest[0])]
        for number in range(1, count):
            start = self.edges[cuts[-1]]
            wanted = self.cut_near(start + (total - start) / (count - number + 1))
            earliest = int(np.searchsorted(self.edges, self._filled_at(cuts[-1], test_needs)))
            cuts.append(min(max(wanted, earliest), latest[number]))
        return cuts

    def cut_near(self, place: float) -> int:
        after = min(max(int(np.searchsorted(self.edges, place)), 1), self.step_count)
        return after if self.edges[after] - place <= place - self.edges[after - 1] else after - 1

    def folds(self, cuts: Sequence[int]) -> tuple[Fold, ...]:
        return tuple(
            Fold(self.rows_before(cut), self.rows_between(cut, end), 0, number, self.span(cut, end))
            for number, (cut, end) in enumerate(pairwise([*cuts, self.step_count]))
        )

    def rows_before(self, cut: int) -> np.ndarray:
        return np.sort(self.rows[: self.trainable[cut]])

    def rows_between(self, cut: int, end: int) -> np.ndarray:
        return np.sort(self.rows[self.edges[cut] : self.edges[end]])

    def span(self, cut: int, end: int) -> str:
        if self.periods:
            return span_in_words(self.periods.names[cut], self.periods.names[end - 1])
        first, last = self.times[self.edges[cut]], self.times[self.edges[end] - 1]
        if self.times.dtype.kind == "M" and last - first >= np.timedelta64(7, "D"):
            first, last = first.astype("datetime64[D]"), last.astype("datetime64[D]")
        return span_in_words(time_in_words(first), time_in_words(last))

    def _filled_at(self, cut: int, needs: Sequence[RequiredRows]) -> int:
        """The place by which the rows from this cut on have met the needs; past the end when they never do."""
        ends = []
        for need in needs:
            last = np.searchsorted(need.places, self.edges[cut]) + need.rows - 1
            ends.append(need.places[last] + 1 if last < len(need.places) else len(self.rows) + 1)
        return max(ends)

    def _latest_start(self, end: int, needs: Sequence[RequiredRows]) -> int:
        """The last cut from which the rows up to `end` meet the needs; -1 when there is none."""
        starts = []
        for need in needs:
            first = np.searchsorted(need.places, self.edges[end]) - need.rows
            starts.append(need.places[first] if first >= 0 else -1)
        return int(np.searchsorted(self.edges, min(starts), "right")) - 1


def levels_recur(levels: np.ndarray, times: np.ndarray) -> bool:
    """Tell whether most rows of the later half are of levels that the earlier half has."""
    earlier, later = np.array_split(levels[np.argsort(times, kind="stable")], 2)
    return bool(2 * np.isin(later, earlier).sum() > len(later))

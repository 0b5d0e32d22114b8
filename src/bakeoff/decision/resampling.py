"""How the scores were sampled: what the tests need to know about the folds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from bakeoff.errors import InputError
from bakeoff.metrics.metric import Scorer
from bakeoff.metrics.prediction import Prediction
from bakeoff.plan.plan import Plan
from bakeoff.runs.descriptions import BLOCKS, FOLDS, FoldTerms
from bakeoff.splits.design import Design
from bakeoff.splits.folds import Fold, Folds
from bakeoff.splits.timeline import levels_recur

# One split has one fit, whose luck no block shows. A training row is taken to add this many times the variance that a
# test row does. For a smooth learner it is at most 1; benchmarks/large measures what unsteady ones need.
TRAINING_LUCK = 2


def forward_ratio(tested: np.ndarray, trained: np.ndarray) -> float:
    """Test rows over training rows for folds that follow time: the mean over folds, but no less than k-fold's."""
    return max(float((tested / trained).mean()), 1 / (len(tested) - 1))


@dataclass(frozen=True, eq=False)
class Resampling:
    """The folds behind the scores, as positions in `y`, `weights` and `design`. Imported scores have none."""

    repeat_of_fold: np.ndarray
    test_train_ratio: float
    # Every fold trains on the past and tests on what follows.
    forward: bool = False
    folds: tuple[Fold, ...] = ()
    y: np.ndarray | None = None
    weights: np.ndarray | None = None
    design: Design = field(default_factory=Design)
    # Only for one split in blocks, which cannot show it: how far the luck of training widens the row-wise interval.
    known_pull: float | None = None

    @classmethod
    def bare(cls, folds: int, repeats: int = 1, test_train_ratio: float | None = None) -> Self:
        """Describe scores of which only the number of folds is known."""
        return cls(np.repeat(np.arange(repeats), folds), test_train_ratio or 1 / (folds - 1))

    @classmethod
    def of(
        cls,
        folds: Sequence[Fold],
        y: np.ndarray | None = None,
        weights: np.ndarray | None = None,
        design: Design | None = None,
    ) -> Self:
        if len(folds) < 2:
            raise InputError("One split gives one score for each model, and no spread.", "Use at least 2 folds.")
        design = design or Design()
        tested, trained = np.array([(len(fold.test), len(fold.train)) for fold in folds]).T
        forward = design.times is not None or all(fold.train.max() < fold.test.min() for fold in folds)
        ratio = forward_ratio(tested, trained) if forward else tested.sum() / trained.sum()
        repeats = np.unique([fold.repeat for fold in folds], return_inverse=True)[1]
        pull = None
        if Folds(np.empty(0), tuple(folds)).is_one_split:
            luck = TRAINING_LUCK * tested.sum() / trained[0]
            ratio, pull = max(ratio, luck / len(folds)), float(np.sqrt(1 + luck) - 1)
        return cls(repeats, float(ratio), forward, tuple(folds), y, weights, design, pull)

    def __len__(self) -> int:
        return len(self.repeat_of_fold)

    @property
    def repeats(self) -> int:
        return int(self.repeat_of_fold.max()) + 1

    @property
    def terms(self) -> FoldTerms:
        return FOLDS if self.known_pull is None else BLOCKS

    @cached_property
    def tested(self) -> np.ndarray:
        """The rows that some fold tests, in order."""
        return np.flatnonzero(np.bincount(np.concatenate([np.empty(0, int), *(fold.test for fold in self.folds)])))

    @cached_property
    def tests(self) -> list[np.ndarray]:
        """Each fold's test rows, as positions in `tested`."""
        return [np.searchsorted(self.tested, fold.test) for fold in self.folds]

    @cached_property
    def units(self) -> np.ndarray:
        """For each tested row, a code for the independent unit that it belongs to."""
        groups, times, rows = self.design.groups, self.design.times, self.tested
        # Where the folds test the future of the groups that they train on, those groups are no sample of others.
        if groups is None or not self.folds or (times is not None and levels_recur(groups[rows], times[rows])):
            return np.arange(len(rows))
        return np.unique(groups[rows], return_inverse=True)[1]

    @cached_property
    def df(self) -> int:
        if self.design.groups is None or self.forward or not self.folds:
            return len(self) - 1
        return max(1, min(len(self) - 1, int(self.units.max())))

    @cached_property
    def rowwise_obstacle(self) -> str | None:
        """Why the rowwise test cannot decide on these folds, as a clause; None when it can."""
        if self.folds and self.forward:
            return "it needs repeated k-fold, and these folds follow time"
        if self.folds and self.repeats < 2:
            return "it needs at least 2 repeats of the folds (--repeats 2)"
        return self.cross_check_obstacle

    @cached_property
    def cross_check_obstacle(self) -> str | None:
        """Why these folds cannot have a cross-check, as a clause; None when they can."""
        if not self.folds or self.y is None:
            return "it needs each row's prediction, and there are only fold scores"
        divisions = [self._division(repeat) for repeat in range(self.repeats)]
        if None in divisions or len(set(np.bincount(self.repeat_of_fold))) > 1:
            return "it needs repeated k-fold, in which each repeat tests every row once"
        if len(set(divisions)) < self.repeats:
            return "it needs repeats that differ, and some of these are the same"
        if min(map(len, self.tests)) < 2 or self.units.max() < 1:
            return "it needs at least 2 rows in each fold, and more than one group"
        return None

    def truth_of(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        assert self.y is not None
        return self.y[rows], None if self.weights is None else self.weights[rows]

    def left_out(self, scorer: Scorer, position: int, prediction: Prediction) -> np.ndarray | None:
        """One fold's score without each of its rows in turn."""
        y, weights = self.truth_of(self.folds[position].test)
        return scorer.leave_one_out(y, prediction, weights)

    def _division(self, repeat: int) -> bytes | None:
        """Encode one repeat's folds regardless of their order. Return None unless they test every row once."""
        tests = [self.tests[position] for position in np.flatnonzero(self.repeat_of_fold == repeat)]
        first_of_fold = np.full(len(self.tested), -1)
        for rows in tests:
            first_of_fold[rows] = rows.min()
        whole = sum(map(len, tests)) == len(self.tested) and first_of_fold.min() >= 0
        return first_of_fold.tobytes() if whole else None


def resampling_of(plan: Plan) -> Resampling:
    return Resampling.of(plan.folds.folds, plan.dataset.y, plan.dataset.weights, plan.dataset.design)

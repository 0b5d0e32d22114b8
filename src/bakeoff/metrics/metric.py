"""Metric, which a user declares, and Scorer, through which every metric is computed."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from bakeoff.errors import InputError, nearest
from bakeoff.metrics.prediction import Output, Prediction

# Row weights of shape (rows,) or (draws, rows) in, a score or one score for each draw out.
ByWeights = Callable[[np.ndarray], np.ndarray]

# The other columns of the table of scores, where a metric's name becomes a column too.
DESIGN_COLUMNS = ("model", "round", "repeat", "fold")
COST_COLUMNS = ("fit_seconds", "ms_per_1k_rows", "model_bytes")

RELATIVE_MARGIN = 0.02
NARROW_MARGIN, WIDE_MARGIN = 0.01, 0.02
CELLS_PER_BATCH = 2**18
# Where a metric of the positive class is undefined.
NO_POSITIVE, ONE_CLASS = "there is no positive row", "only one class is present"
OUTPUTS_THAT_GIVE: dict[Output, tuple[Output, ...]] = {
    "probability": ("probability",),
    "ranking": ("probability", "ranking"),
    "label": ("probability", "ranking", "label"),
    "value": ("value",),
}


@dataclass(frozen=True)
class Metric:
    """
    A metric of your own, to pass as `metric=` or among `secondary=`.

    Parameters
    ----------
    name
        What the metric is called in reports and in the table of scores.
    function
        Takes `(y_true, prediction)` and returns one number, or NaN where the score is undefined. Classes arrive as
        0..k-1, with the positive class as 1. If it has a `sample_weight` parameter, it receives the rows' weights.
    needs
        What `prediction` holds: "probability", "ranking", "label" or, for regression, "value". Probabilities and
        rankings have one number for each row where there are two classes, and otherwise one column for each class.
    higher_is_better
        True for a score, and False for a loss.

    Returns
    -------
    Metric
        The declaration. A mistake in it raises InputError at once, before anything is fitted.

    Examples
    --------
    >>> from sklearn.metrics import median_absolute_error
    >>> typical_miss = Metric("typical_miss", median_absolute_error, needs="value", higher_is_better=False)
    >>> float(typical_miss.function([1, 2, 3], [1, 4, 9]))
    2.0
    """

    name: str
    function: Callable[..., Any]
    needs: Output = "probability"
    higher_is_better: bool = True

    def __post_init__(self) -> None:
        usage = 'Write Metric("name", function), where function(y_true, prediction) returns a number.'
        if not isinstance(self.name, str) or not self.name.strip():
            raise InputError(f"A metric's name is a text, not {self.name!r}.", usage)
        if self.name in DESIGN_COLUMNS + COST_COLUMNS:
            raise InputError(f"{self.name!r} is already a column of the scores.", "Give the metric another name.")
        if not callable(self.function):
            raise InputError(f"The function of metric {self.name!r} is {self.function!r}, not a function.", usage)
        if self.needs not in get_args(Output):
            cause = f"Metric {self.name!r} cannot have needs={self.needs!r}."
            raise InputError(cause, nearest(str(self.needs), get_args(Output)))
        if not isinstance(self.higher_is_better, bool | np.bool_):
            cause = f"Metric {self.name!r} cannot have higher_is_better={self.higher_is_better!r}."
            raise InputError(cause, "Give True for a score, or False for a loss.")


@dataclass(frozen=True)
class ScriptFormula:
    """
    How the standalone script computes a metric without bakeoff.

    The expression may use `y`, the weights `w`, the model's answer `said` (with `values`, `labels` and `thresholds`),
    `CLASSES`, `np`, `pd` and scikit-learn's `metrics`. `helpers` holds the source of the functions that it calls.
    """

    expression: str
    helpers: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Scorer(ABC):
    """A metric made ready for one task. A row of weight 0 is the same as no row, in every method."""

    name: str
    # What a report calls it. The default is its name.
    title: str = ""
    needs: Output
    # One sentence for a reader with no statistics. A user's own metric has neither this nor a formula.
    explanation: str | None = None
    script: ScriptFormula | None = None
    higher_is_better: bool = True
    bounds: tuple[float, float] = (0.0, 1.0)
    # None stands for a share of the leader's value.
    margin: float | None = None
    # Whether it moves in steps, as one row after another is called rightly or wrongly.
    counts_rows: bool = False
    takes_weights: bool = True
    is_row_mean: bool = False
    # Whether its value is a profit or a cost for each row, so that it can be given for each 1,000 rows.
    is_amount_per_row: bool = False
    # Whether it scores a threshold that must first be chosen on inner folds.
    chooses_threshold: bool = False
    # Completes "It is undefined where ...", for whoever has to explain a NaN.
    undefined_where: str = "no row has any weight"

    def __post_init__(self) -> None:
        object.__setattr__(self, "title", self.title or self.name)

    @property
    def sign(self) -> int:
        """What a score is multiplied by so that higher is better: 1, or -1 for a loss."""
        return 1 if self.higher_is_better else -1

    @property
    def best(self) -> float:
        """The score of a perfect prediction, which is infinite where the metric declares no bound."""
        return self.bounds[1] if self.higher_is_better else self.bounds[0]

    def default_margin(self, leader_value: float) -> float:
        return RELATIVE_MARGIN * abs(leader_value) if self.margin is None else self.margin

    def accepts(self, output: Output) -> bool:
        return output in OUTPUTS_THAT_GIVE[self.needs]

    def score(self, y: np.ndarray, prediction: Prediction, weights: np.ndarray | None = None) -> float:
        """Score these rows. It is NaN where the metric is undefined, or needs another kind of output."""
        y, prediction, weights = rows_that_count(y, prediction, weights)
        if not len(y) or not self.accepts(prediction.output):
            return math.nan
        with np.errstate(all="ignore"):
            value = float(self._by_weights(y, prediction)(weights))
        return value if math.isfinite(value) else math.nan

    def probe(self, y: np.ndarray, prediction: Prediction, weights: np.ndarray | None = None) -> float:
        """Score a prediction that bakeoff made up. A user's function may rightly refuse it, which gives NaN."""
        try:
            return self.score(y, prediction, weights)
        except InputError:
            return math.nan

    def score_draws(self, y: np.ndarray, prediction: Prediction, draws: np.ndarray) -> np.ndarray:
        """Score each bootstrap draw, where draws[d, i] is the weight of row i in draw d."""
        scores = np.full(len(draws), math.nan)
        drawn = np.flatnonzero(draws.any(axis=0))
        if not len(drawn) or not self.accepts(prediction.output):
            return scores
        step = max(1, CELLS_PER_BATCH // len(y))
        with np.errstate(all="ignore"):
            by_weights = self._by_weights(y[drawn], prediction.take(drawn))
            for start in range(0, len(draws), step):
                batch = draws[start : start + step].take(drawn, axis=1)
                scores[start : start + step] = by_weights(batch.astype(float, copy=False))
        return np.where(np.isfinite(scores) & draws.any(axis=1), scores, math.nan)

    def leave_one_out(
        self, y: np.ndarray, prediction: Prediction, weights: np.ndarray | None = None
    ) -> np.ndarray | None:
        """Score the rows with each one left out in turn. Return None where that gives no valid jackknife."""
        counting = rows_that_count(y, prediction, weights)
        if len(counting[0]) < 2 or not self.accepts(prediction.output):
            return None
        with np.errstate(all="ignore"):
            scores = self._leave_one_out(*counting)
        if scores is None or not np.isfinite(scores).all():
            return None
        if weights is None or len(scores) == len(y):
            return scores
        every_row = np.full(len(y), self.score(*counting))
        every_row[weights > 0] = scores
        return every_row

    @property
    def has_operating_point(self) -> bool:
        return type(self).choose_threshold is not Scorer.choose_threshold

    def choose_threshold(
        self, y: np.ndarray, prediction: Prediction, weights: np.ndarray | None = None
    ) -> float | None:
        """Find the finite threshold that serves the metric best on these rows, if it has an operating point."""
        return None

    @abstractmethod
    def _by_weights(self, y: np.ndarray, prediction: Prediction) -> ByWeights:
        """Do the work that no weighting changes, such as the sort, and return the rest as a function."""

    def _leave_one_out(self, y: np.ndarray, prediction: Prediction, weights: np.ndarray) -> np.ndarray | None:
        return None


def rows_that_count(
    y: np.ndarray, prediction: Prediction, weights: np.ndarray | None
) -> tuple[np.ndarray, Prediction, np.ndarray]:
    if weights is None:
        return y, prediction, np.ones(len(y))
    weights = np.asarray(weights, dtype=float)
    if weights.all():
        return y, prediction, weights
    kept = weights > 0
    return y[kept], prediction.take(kept), weights[kept]


def numbers_of(prediction: Prediction) -> np.ndarray:
    """Return the values in double precision, so that a library's choice of float32 changes no score."""
    return np.asarray(prediction.values, dtype=float)


def labels_of(prediction: Prediction) -> np.ndarray:
    """Return each row's class: the model's own answer where there is one, or else the most likely class."""
    values = prediction.values
    if prediction.labels is not None:
        labels = prediction.labels
    elif prediction.output == "label":
        labels = values
    elif values.ndim == 2:
        labels = values.argmax(axis=1)
    else:
        labels = values > (0.5 if prediction.output == "probability" else 0.0)
    return labels.astype(np.intp, copy=False)

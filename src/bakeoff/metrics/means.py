"""Metrics that are a weighted mean over rows, or a function of a few such means."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bakeoff.metrics.forms import MetricSettings, join_name, percent
from bakeoff.metrics.losses import Loss
from bakeoff.metrics.metric import NARROW_MARGIN, ByWeights, Scorer, ScriptFormula, labels_of, numbers_of
from bakeoff.metrics.prediction import Output, Prediction

BINS = 10
# scikit-learn's bound, which keeps one confident mistake from making the loss infinite.
SMALLEST_PROBABILITY = float(np.finfo(float).eps)
# A variance this far under the mean square is rounding error.
NO_VARIANCE = 1e-13


@dataclass(frozen=True, kw_only=True)
class MeanScorer(Scorer):
    """A metric that takes the weighted mean of `terms` over the rows, and then applies `finish`."""

    # One number for each row, or several such arrays stacked.
    terms: Callable[[np.ndarray, Prediction], np.ndarray]
    finish: Callable[[np.ndarray], np.ndarray] = np.asarray

    def _by_weights(self, y: np.ndarray, prediction: Prediction) -> ByWeights:
        terms = self.terms(y, prediction)
        return lambda weights: self.finish(terms @ weights.T / weights.sum(axis=-1))

    def _leave_one_out(self, y: np.ndarray, prediction: Prediction, weights: np.ndarray) -> np.ndarray:
        return self.finish(_sum_of_others(self.terms(y, prediction) * weights) / _sum_of_others(weights))


@dataclass(frozen=True, kw_only=True)
class LossScorer(MeanScorer):
    """A mean of errors, for which 0 is perfect."""

    needs: Output = "value"
    higher_is_better: bool = False
    bounds: tuple[float, float] = (0.0, math.inf)


def _sum_of_others(terms: np.ndarray) -> np.ndarray:
    # The total minus a row would lose every digit of the others to one huge error.
    others = np.zeros(terms.shape)
    others[..., 1:] = terms[..., :-1].cumsum(axis=-1)
    others[..., :-1] += terms[..., :0:-1].cumsum(axis=-1)[..., ::-1]
    return others


def log_losses(y: np.ndarray, prediction: Prediction) -> np.ndarray:
    chances = numbers_of(prediction)
    if chances.ndim == 1:
        of_truth = np.where(y == 1, chances, 1 - chances)
    else:
        of_truth = chances[np.arange(len(y)), y.astype(np.intp, copy=False)]
    return -np.log(np.minimum(np.maximum(of_truth, SMALLEST_PROBABILITY), 1 - SMALLEST_PROBABILITY))


def brier_losses(y: np.ndarray, prediction: Prediction) -> np.ndarray:
    chances = numbers_of(prediction)
    if chances.ndim == 1:
        return (chances - y) ** 2
    return ((chances - (y[:, None] == np.arange(chances.shape[1]))) ** 2).sum(axis=1)


def hits(y: np.ndarray, prediction: Prediction) -> np.ndarray:
    return (labels_of(prediction) == y).astype(float)


def squared_errors(y: np.ndarray, prediction: Prediction) -> np.ndarray:
    return (numbers_of(prediction) - y) ** 2


def absolute_errors(y: np.ndarray, prediction: Prediction) -> np.ndarray:
    return np.abs(numbers_of(prediction) - y)


def squared_log_errors(y: np.ndarray, prediction: Prediction) -> np.ndarray:
    # A linear model may predict below 0 for a target that cannot be, and would otherwise get no score at all.
    errors = np.log1p(np.maximum(numbers_of(prediction), 0)) - np.log1p(y)
    return np.where(y < 0, np.nan, errors**2)


def relative_errors(y: np.ndarray, prediction: Prediction) -> np.ndarray:
    return absolute_errors(y, prediction) / np.abs(y)


def own_scores(y: np.ndarray, prediction: Prediction) -> np.ndarray:
    return numbers_of(prediction)


def r2_terms(y: np.ndarray, prediction: Prediction) -> np.ndarray:
    # Centred on a middle value, so that neither a large offset nor an outlier cancels the variance's digits.
    centred = y - float(np.partition(y, len(y) // 2)[len(y) // 2])
    return np.array([squared_errors(y, prediction), centred, centred**2])


def r2_from_means(means: np.ndarray) -> np.ndarray:
    squared_error, mean, mean_square = means
    variance = mean_square - mean**2
    return np.where(variance > NO_VARIANCE * mean_square, 1 - squared_error / variance, np.nan)


LOG_LOSS = LossScorer(
    name="log_loss",
    title="log loss",
    explanation="Log loss says how far the predicted chances are from what happened, "
    "and punishes confident mistakes most: lower is better.",
    needs="probability",
    is_row_mean=True,
    terms=log_losses,
    script=ScriptFormula("metrics.log_loss(y, said.values, labels=range(len(CLASSES)), sample_weight=w)"),
)
BRIER = LossScorer(
    name="brier",
    title="Brier",
    explanation="The Brier score says how far the predicted chances are from what happened: lower is better.",
    needs="probability",
    bounds=(0.0, 1.0),
    is_row_mean=True,
    terms=brier_losses,
    script=ScriptFormula(
        "metrics.brier_score_loss(y, said.values.clip(0, 1), labels=range(len(CLASSES)), sample_weight=w)"
    ),
)
MULTICLASS_BRIER = replace(BRIER, bounds=(0.0, 2.0))
ACCURACY = MeanScorer(
    name="accuracy",
    explanation="Accuracy is the share of rows that are labelled rightly: 1 is perfect.",
    needs="label",
    margin=NARROW_MARGIN,
    counts_rows=True,
    is_row_mean=True,
    terms=hits,
    script=ScriptFormula("metrics.accuracy_score(y, said.labels, sample_weight=w)"),
)
RMSE = LossScorer(
    name="rmse",
    title="RMSE",
    explanation="RMSE is the typical miss in the target's units, with large misses counting extra: lower is better.",
    terms=squared_errors,
    finish=np.sqrt,
    script=ScriptFormula("metrics.root_mean_squared_error(y, said.values, sample_weight=w)"),
)
RMSLE = LossScorer(
    name="rmsle",
    title="RMSLE",
    explanation="RMSLE is the typical miss in proportion to the true value, so 0.1 is about 10%: lower is better.",
    undefined_where="a target is negative",
    terms=squared_log_errors,
    finish=np.sqrt,
    script=ScriptFormula("metrics.root_mean_squared_log_error(y, said.values.clip(0), sample_weight=w)"),
)
MAE = LossScorer(
    name="mae",
    title="MAE",
    explanation="MAE is the average miss in the target's units: lower is better.",
    is_row_mean=True,
    terms=absolute_errors,
    script=ScriptFormula("metrics.mean_absolute_error(y, said.values, sample_weight=w)"),
)
R2 = MeanScorer(
    name="r2",
    title="R²",
    explanation="R² is how much of the target's variation is predicted: "
    "1 is perfect, and 0 is no better than the average.",
    needs="value",
    bounds=(-math.inf, 1.0),
    margin=NARROW_MARGIN,
    undefined_where="the target has only one value",
    terms=r2_terms,
    finish=r2_from_means,
    script=ScriptFormula("metrics.r2_score(y, said.values, sample_weight=w)"),
)
MAPE = LossScorer(
    name="mape",
    title="MAPE",
    explanation="MAPE is the average miss as a share of the true value, so 0.1 is 10%: lower is better.",
    undefined_where="a target is 0",
    is_row_mean=True,
    terms=relative_errors,
    script=ScriptFormula("metrics.mean_absolute_percentage_error(y, said.values, sample_weight=w)"),
)


def _mean_of(loss: Loss, y: np.ndarray, prediction: Prediction) -> np.ndarray:
    return loss.by_row(y, numbers_of(prediction))


def _deviance(name: str, title: str, suits: str) -> LossScorer:
    loss = Loss.of(name)
    formula = f"metrics.mean_tweedie_deviance(y, said.values, power={loss.power}, sample_weight=w)"
    return LossScorer(
        name=name,
        title=title,
        explanation=f"{title} says how far the predicted means are from {suits}: lower is better.",
        undefined_where="a prediction is 0 or less",
        is_row_mean=True,
        terms=partial(_mean_of, loss),
        script=ScriptFormula(f"{formula} if said.values.min() > 0 else np.nan"),
    )


POISSON = _deviance("poisson_deviance", "Poisson deviance", "counts")
GAMMA = _deviance("gamma_deviance", "Gamma deviance", "positive amounts, in proportion to their size")


def tweedie_deviance(settings: MetricSettings) -> LossScorer:
    if (power := settings.number("power")) < 1:
        raise settings.refusal("power must be 1 or more", "Give one between 1 and 2 for amounts with zeros.")
    return _deviance(join_name("tweedie_deviance", power=power), f"Tweedie deviance (power {power:g})", "amounts")


def pinball(settings: MetricSettings) -> LossScorer:
    if not 0 < (q := settings.number("q")) < 1:
        raise settings.refusal("q must lie between 0 and 1", f"Write it as a share, as in {settings.example}.")
    return LossScorer(
        name=join_name("pinball", q=q),
        title=f"pinball loss at {percent(q)}",
        explanation=f"Pinball loss rewards a prediction that {percent(q)} of outcomes stay under: lower is better.",
        is_row_mean=True,
        terms=partial(_mean_of, Loss("quantile", q)),
        script=ScriptFormula(f"metrics.mean_pinball_loss(y, said.values, alpha={q}, sample_weight=w)"),
    )


MEAN_OF_OWN_SCORES = ScriptFormula("np.average(said.values, weights=w)")


@dataclass(frozen=True, kw_only=True)
class OwnScoreScorer(LossScorer):
    """The mean of predictions that are themselves each row's score, as they are without a target."""

    terms: Callable[[np.ndarray, Prediction], np.ndarray] = own_scores
    is_row_mean: bool = True
    script: ScriptFormula | None = MEAN_OF_OWN_SCORES


RECONSTRUCTION_ERROR = OwnScoreScorer(
    name="reconstruction_error",
    title="reconstruction error",
    explanation="Reconstruction error is how much of a row is lost when it is compressed and rebuilt: lower is better.",
)
SQUARED_DISTANCE = OwnScoreScorer(
    name="squared_distance",
    title="squared distance",
    explanation="Squared distance says how far new rows lie from the centre of their cluster: lower is better.",
)
LOG_LIKELIHOOD = OwnScoreScorer(
    name="log_likelihood",
    title="log-likelihood",
    explanation="Log-likelihood says how well the model expected the rows that it had not seen: higher is better.",
    higher_is_better=True,
    bounds=(-math.inf, math.inf),
)


def gaps_by_bin(y: np.ndarray, prediction: Prediction) -> np.ndarray:
    """Give [bin, row]: the outcome less its chance in the row's own bin, and 0 in the others."""
    chances = numbers_of(prediction)
    if chances.ndim == 1:
        came_true = y == 1
    else:
        came_true, chances = chances.argmax(axis=1) == y, chances.max(axis=1)
    bins = np.searchsorted(np.arange(1, BINS) / BINS, chances)
    return np.where(bins == np.arange(BINS)[:, None], came_true - chances, 0.0)


def total_gap(mean_gaps: np.ndarray) -> np.ndarray:
    return np.abs(mean_gaps).sum(axis=0)


CALIBRATION_ERROR = f'''
def calibration_error(y, chances, w):
    """With several classes, it judges the chance of the most likely one."""
    if chances.ndim == 2:
        y, chances = chances.argmax(axis=1) == y, chances.max(axis=1)
    bins = np.searchsorted(np.arange(1, {BINS}) / {BINS}, chances)
    return np.abs(np.bincount(bins, w * (y - chances))).sum() / w.sum()
'''
ECE = LossScorer(
    name="ece",
    title="calibration error",
    explanation="Calibration error is the average gap between a predicted chance and how often it comes true: "
    "lower is better.",
    needs="probability",
    bounds=(0.0, 1.0),
    margin=NARROW_MARGIN,
    terms=gaps_by_bin,
    finish=total_gap,
    script=ScriptFormula("calibration_error(y, said.values, w)", (CALIBRATION_ERROR,)),
)

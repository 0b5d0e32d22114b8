"""The warning for a score that is all but perfect, which a leak explains more often than a good model does."""

import math
from collections.abc import Mapping

import numpy as np

from bakeoff.decision.standings import Evaluation
from bakeoff.metrics.metric import Scorer
from bakeoff.metrics.prediction import Prediction
from bakeoff.notes import Note, listed
from bakeoff.options import UNSUPERVISED
from bakeoff.plan.plan import Plan

# The share of dummy's distance from a perfect score that may be left. This one is a ROC-AUC of 0.99.
LEFT_OF_A_SCORE = 0.02
# A loss on probabilities stays above 0 even when every row is called rightly.
LEFT_OF_A_PROBABILITY_LOSS = 0.05
# An R² of 0.99 leaves a tenth of the error in the target's own units.
LEFT_OF_R2, LEFT_OF_AN_ERROR = 0.01, 0.1


def near_perfect_notes(plan: Plan, evaluation: Evaluation) -> list[Note]:
    """Warn of each model, the incumbent included, that is all but perfect on the primary metric in its last round."""
    dummy = evaluation.defaults.dummy
    if plan.target.task in UNSUPERVISED or dummy is None:
        return []
    scores = {entry.name: entry.scores for standings in evaluation.standings for entry in standings.entries}
    found = all_but_perfect(plan.metric, scores, dummy.scores, _perfect_score(plan))
    if not found:
        return []
    each = listed(f"{name!r} ({score:.4g})" for name, score in found.items())
    message = f"The {plan.metric.title} of {each} is all but perfect, where dummy's is {dummy.mean:.4g}."
    if plan.options.incumbent_column in found:
        message += f" Check that {plan.options.incumbent_column!r} was written before the outcome was known."
    if found.keys() - {plan.options.incumbent_column}:
        message += (
            " Unless the task is that easy, the table has a leak, which the holdout shares. Look for columns that are "
            "recorded after the outcome (--drop), and for rows that belong together (--group)."
        )
    return [Note.warning("near_perfect", message)]


def all_but_perfect(
    metric: Scorer, scores: Mapping[str, np.ndarray], dummy: np.ndarray, perfect: float
) -> dict[str, float]:
    """Give the mean score of each model that covers nearly all of the way from dummy's to a perfect one."""
    whole_way = metric.sign * (perfect - float(dummy.mean()))
    if not 0 < whole_way < math.inf:
        return {}
    means = {name: float(folds.mean()) for name, folds in scores.items()}
    near = _share_left(metric) * whole_way
    return {name: mean for name, mean in means.items() if metric.sign * (perfect - mean) <= near}


def _share_left(metric: Scorer) -> float:
    if metric.needs == "value":
        return LEFT_OF_R2 if metric.higher_is_better else LEFT_OF_AN_ERROR
    return LEFT_OF_A_PROBABILITY_LOSS if metric.needs == "probability" else LEFT_OF_A_SCORE


def _perfect_score(plan: Plan) -> float:
    """Take the metric's bound or, if it declares none, its score for the true answers."""
    metric, dataset = plan.metric, plan.dataset
    if math.isfinite(metric.best):
        return metric.best
    scores = []
    for fold in plan.folds.folds:
        y = answers = dataset.y[fold.test]
        if metric.needs in ("probability", "ranking"):
            # Short of certainty, so that a metric may take logarithms.
            certain = np.eye(dataset.class_count)[y].clip(1e-12, 1 - 1e-12)
            answers = certain[:, 1] if dataset.task == "binary" else certain
        scores.append(metric.probe(y, Prediction(metric.needs, answers), dataset.weights_of(fold.test)))
    return float(np.mean(scores))

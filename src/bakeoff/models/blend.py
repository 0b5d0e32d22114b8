"""The built-in `blend`: a weighted average of the run's other candidates, which are its members."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from bakeoff.metrics.prediction import Prediction, row_losses
from bakeoff.models.candidate import Candidate
from bakeoff.models.custom.origin import prior_training
from bakeoff.models.fitted import FittedModel
from bakeoff.models.model import BLEND
from bakeoff.models.steps import Step
from bakeoff.options import Task
from bakeoff.preprocessing.preparation import TargetCoding
from bakeoff.preprocessing.treatments import Preparation
from bakeoff.version import core_versions

STEPS = 20
# Giving one member all the weight costs as much as the loss of this many rows. Chosen on the tuning tables.
DOUBTED_ROWS = 50

# By member, its share of the average. The shares sum to 1.
Weights = Mapping[str, float]


@dataclass(frozen=True, eq=False, kw_only=True)
class Blend(Candidate):
    """A candidate whose estimator is its fitted members, each with its weight. See fitting/blending.py."""

    # The candidates that may be averaged, should they get a verdict.
    members: tuple[str, ...] = ()
    # The blend of the default list stays out of a run that it cannot join. One that was asked for fails in its row.
    is_optional: bool = False
    # Why the plan's folds leave no way to learn weights, if they do not.
    obstacle: str | None = None
    doubts_luck: bool = True

    @classmethod
    def named(cls, name: str, task: Task, *, is_optional: bool) -> Self:
        return cls(
            name=name,
            source=BLEND,
            fixed={},
            space=None,
            simplicity=BLEND,
            explainable=False,
            takes_weights=True,
            takes_seed=False,
            output="value" if task == "regression" else "probability",
            preparation=Preparation("by_member", "text"),
            # Which members join, and which of them are tuned, is settled by the run, so it is known by its predictions.
            fingerprint=None,
            versions=core_versions(),
            cost=0.0,
            is_optional=is_optional,
        )

    def ask(self, estimator: Mapping[FittedModel, float], X: pd.DataFrame, coding: TargetCoding) -> Prediction:
        return average([member.predict(X) for member in estimator], list(estimator.values()))

    def for_export(self, estimator: Mapping[FittedModel, float], served: Callable[[FittedModel], Any]) -> Any:
        """Put the members in one of scikit-learn's voting ensembles."""
        from sklearn.ensemble import VotingClassifier, VotingRegressor
        from sklearn.preprocessing import LabelEncoder
        from sklearn.utils import Bunch

        members, weights = {member.candidate.name: served(member) for member in estimator}, list(estimator.values())
        if self.output == "value":
            voting = VotingRegressor(list(members.items()), weights=weights)
        else:
            voting = VotingClassifier(list(members.items()), voting="soft", weights=weights)
            voting.le_ = LabelEncoder()
            voting.classes_ = voting.le_.classes_ = next(iter(members.values()))[-1].class_order_
        voting.estimators_, voting.named_estimators_ = list(members.values()), Bunch()
        voting.named_estimators_.update(members)
        return voting


def can_be_member(candidate: Candidate) -> bool:
    """Tell whether a candidate may be chosen, and learns probabilities or values from a fold's training rows alone."""
    if candidate.is_dummy or isinstance(candidate, Blend) or candidate.output not in ("probability", "value"):
        return False
    training = prior_training(candidate)
    return not candidate.breach and (training is None or not training.is_kept)


def with_weight(weights: Weights) -> dict[str, float]:
    """Leave out the members whose weight is 0, which are neither asked nor served."""
    return {name: weight for name, weight in weights.items() if weight > 0}


def assembled(fits: Sequence[FittedModel], weights: Weights | None, steps: tuple[Step, ...] = ()) -> FittedModel:
    """Give the blend of these fits, with steps of its own, or else the only fit where there are no weights."""
    from sklearn.preprocessing import FunctionTransformer

    if weights is None:
        [fitted] = fits
        return fitted
    coding, members = fits[0].coding, {fit: weights[fit.candidate.name] for fit in fits}
    blend = Blend.named(BLEND, coding.task, is_optional=False)
    converged = all(fit.converged is not False for fit in fits)
    # The rows reach the members as they are, since each prepares its own.
    return FittedModel(
        blend, FunctionTransformer(), coding, members, converged=converged, steps=steps, members=tuple(fits)
    )


def average(predictions: Sequence[Prediction], weights: Sequence[float]) -> Prediction:
    """Average the members' values or probabilities. A row's label is its most probable class."""
    values = np.average([prediction.values for prediction in predictions], axis=0, weights=weights)
    if predictions[0].output == "value":
        return Prediction("value", values)
    labels = (values > 0.5).astype(int) if values.ndim == 1 else values.argmax(axis=1)
    return Prediction("probability", values, labels)


def learn_weights(
    predictions: Sequence[Prediction],
    y: np.ndarray,
    row_weights: np.ndarray | None,
    metric: str,
    *,
    shrink: bool = True,
) -> list[float]:
    """
    Weigh the members by greedy selection with replacement (Caruana and others, 2004).

    Each step adds the member that makes the average so far best, and a member's weight is its share of the steps. A
    penalty on the squared weights draws them towards equal, and fades as the rows grow.
    """

    def loss(weights: np.ndarray) -> float:
        blended = Prediction(predictions[0].output, np.tensordot(weights, values, axes=1))
        return float(np.average(row_losses(blended, y, metric), weights=row_weights))

    values, alone = np.array([prediction.values for prediction in predictions]), np.eye(len(predictions))
    penalty, times_chosen = min(map(loss, alone)) * shrink * DOUBTED_ROWS / len(y), np.zeros(len(predictions))
    for step in range(1, STEPS + 1):
        choices = (times_chosen + alone) / step
        times_chosen[np.argmin([loss(weights) + penalty * weights @ weights for weights in choices])] += 1
    return (times_chosen / STEPS).tolist()

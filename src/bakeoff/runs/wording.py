"""Plain words for what a decision holds: a model's name, a chance and a gap."""

import math

from bakeoff.metrics.catalogue import stored_metric
from bakeoff.metrics.metric import Scorer
from bakeoff.notes import figure
from bakeoff.runs.results import ComparisonResult, RunResult

SPELT_OUT = {
    "logreg": "logistic regression",
    "ridge": "ridge regression",
    "gam": "the generalised additive model",
    "ebm": "the explainable boosting machine",
    "rf": "the random forest",
    "lightgbm": "LightGBM's boosted trees",
    "xgboost": "XGBoost's boosted trees",
    "catboost": "CatBoost's boosted trees",
    "hgb": "scikit-learn's boosted trees",
    "mlp": "the neural network",
    "blend": "the average of the other models",
}


def model_in_words(result: ComparisonResult, name: str) -> str:
    """Spell out a built-in model, with the name that the tables give it. A user's own model has only its name."""
    source = result.model(name).source if isinstance(result, RunResult) else name
    return f"{SPELT_OUT[source]} ({name})" if source in SPELT_OUT else name


def chance_in_words(chance: float) -> str:
    """Write a chance that is never certain. It is rounded down, so that one just short of settled does not read 95%."""
    whole = math.floor(round(100 * chance, 9))
    if whole < 1:
        return "under 1%"
    return "over 99%" if chance > 0.99 else f"{whole}%"


def built_in_metric(result: ComparisonResult) -> Scorer | None:
    """Look up the primary metric, unless it is the user's own."""
    labels = result.data.labels if isinstance(result, RunResult) else ()
    found = stored_metric(result.metric.name, result.plan.task, [str(label) for label in labels])
    return found if found and found.higher_is_better == result.metric.higher_is_better else None


def gap_in_words(result: ComparisonResult, gap: float) -> str:
    scorer = built_in_metric(result)
    if scorer and scorer.is_amount_per_row:
        return f"{figure(1000 * gap, 2)} in {scorer.name.partition('@')[0]} for each 1,000 rows"
    return f"{figure(gap, 2)} {result.metric.title}"

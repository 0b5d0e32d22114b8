"""The built-in metrics by name, the tasks that each suits, and the defaults."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bakeoff.errors import InputError, nearest
from bakeoff.metrics import areas, counts, means
from bakeoff.metrics.areas import Area
from bakeoff.metrics.counts import Counted
from bakeoff.metrics.custom import Custom
from bakeoff.metrics.means import Mean
from bakeoff.metrics.metric import Metric, Scorer
from bakeoff.metrics.point_names import EXAMPLES, operating_point
from bakeoff.notes import listed
from bakeoff.options import CLASSIFICATION, Task

RARE_POSITIVES = 0.2
NARROW_MARGIN, WIDE_MARGIN = 0.01, 0.02


def _loss(name: str, title: str, **fields: Any) -> Mean:
    usual: dict[str, Any] = {"needs": "value", "bounds": (0.0, math.inf), "is_row_mean": "finish" not in fields}
    return Mean(name=name, title=title, higher_is_better=False, **usual | fields)


def _by_name(*scorers: Scorer) -> dict[str, Scorer]:
    return {scorer.name: scorer for scorer in scorers}


_counted = partial(Counted, needs="label", margin=WIDE_MARGIN)

FOR_CLASSES = _by_name(
    Area(
        name="pr_auc",
        title="PR-AUC",
        needs="ranking",
        margin=WIDE_MARGIN,
        undefined_where="there is no positive row",
        area=areas.pr_auc,
        area_without_each=areas.pr_auc_without_each,
    ),
    Area(
        name="roc_auc",
        title="ROC-AUC",
        needs="ranking",
        margin=NARROW_MARGIN,
        undefined_where="only one class is present",
        area=areas.roc_auc,
        area_without_each=areas.roc_auc_without_each,
    ),
    _loss("log_loss", "log loss", needs="probability", terms=means.log_losses),
    _loss("brier", "Brier", needs="probability", bounds=(0.0, 1.0), terms=means.brier_losses),
    Mean(
        name="accuracy",
        title="accuracy",
        needs="label",
        margin=NARROW_MARGIN,
        counts_rows=True,
        is_row_mean=True,
        terms=means.hits,
    ),
    _counted(
        name="balanced_accuracy", title="balanced accuracy", margin=NARROW_MARGIN, formula=counts.balanced_accuracy
    ),
    _counted(name="macro_f1", title="macro-F1", formula=counts.macro_f1),
    _counted(name="mcc", title="MCC", bounds=(-1.0, 1.0), formula=counts.mcc),
)
BY_TASK: dict[Task, dict[str, Scorer]] = {
    "binary": FOR_CLASSES | _by_name(_counted(name="f1", title="F1", formula=counts.f1)),
    "multiclass": FOR_CLASSES | _by_name(replace(FOR_CLASSES["brier"], bounds=(0.0, 2.0))),
    "regression": _by_name(
        _loss("rmse", "RMSE", terms=means.squared_errors, finish=np.sqrt),
        _loss("mae", "MAE", terms=means.absolute_errors),
        Mean(
            name="r2",
            title="R²",
            needs="value",
            bounds=(-math.inf, 1.0),
            margin=NARROW_MARGIN,
            undefined_where="the target has only one value",
            terms=means.r2_terms,
            finish=means.r2_from_means,
        ),
        _loss("mape", "MAPE", undefined_where="a target is 0", terms=means.relative_errors),
    ),
    "reconstruction": _by_name(_loss("reconstruction_error", "reconstruction error", terms=means.own_scores)),
    "clustering": _by_name(_loss("squared_distance", "squared distance", terms=means.own_scores)),
    "density": _by_name(
        Mean(
            name="log_likelihood",
            title="log-likelihood",
            needs="value",
            bounds=(-math.inf, math.inf),
            is_row_mean=True,
            terms=means.own_scores,
        )
    ),
}
# The names that scikit-learn gives to the same metrics.
OTHER_NAMES = {
    "average_precision": "pr_auc",
    "auc": "roc_auc",
    "roc_auc_ovr": "roc_auc",
    "logloss": "log_loss",
    "brier_score": "brier",
    "f1_macro": "macro_f1",
    "matthews_corrcoef": "mcc",
    "root_mean_squared_error": "rmse",
    "mean_absolute_error": "mae",
    "mean_absolute_percentage_error": "mape",
}


def scorer_for(metric: str | Metric, task: Task, class_names: Sequence[str] = (), feature_count: int = 1) -> Scorer:
    if isinstance(metric, Metric):
        return _custom(metric, task)
    if not isinstance(metric, str):
        cause = f"A metric is a name or a bakeoff.Metric, not {metric!r}."
        raise InputError(cause, 'Wrap a function as bakeoff.Metric("name", function, needs="probability").')
    if of_class := re.fullmatch(r"\s*recall\s*\[(.*)\]\s*", metric, re.IGNORECASE | re.DOTALL):
        _require_task(metric, task, CLASSIFICATION)
        return _recall(of_class[1], class_names)
    if "@" in metric:
        point = operating_point(metric)
        _require_task(point.name, task, ("binary",))
        return point
    name = plain_name(metric)
    if not (suited := tasks_of(name)):
        known = [*BY_TASK[task], *(EXAMPLES.values() if task == "binary" else ())]
        raise InputError(f"There is no metric {metric!r}.", nearest(name, known))
    _require_task(name, task, suited)
    scorer = BY_TASK[task][name]
    return replace(scorer, margin=WIDE_MARGIN * feature_count) if task == "density" else scorer


def plain_name(text: str) -> str:
    """'ROC-AUC' is roc_auc, and 'average_precision' is pr_auc."""
    name = re.sub(r"[\s-]+", "_", text.strip().lower()).replace("²", "2")
    return OTHER_NAMES.get(name, name)


def tasks_of(name: str) -> list[Task]:
    return [task for task, scorers in BY_TASK.items() if name in scorers]


def default_metric(task: Task, positive_share: float | None, parity: bool = False) -> str:
    if task not in CLASSIFICATION:
        return next(iter(BY_TASK[task]))
    if parity or task == "multiclass":
        return "log_loss"
    return "pr_auc" if positive_share is not None and positive_share < RARE_POSITIVES else "roc_auc"


def default_secondary(task: Task, class_names: Sequence[str]) -> list[str]:
    """What is shown beside the primary metric, which may be among them."""
    if task not in CLASSIFICATION:
        return ["rmse", "mae", "r2"] if task == "regression" else []
    by_label = ["accuracy", "macro_f1", *(f"recall[{name}]" for name in class_names)]
    return ["roc_auc", "pr_auc", "log_loss", "brier", *(by_label if task == "multiclass" else ())]


def _require_task(name: str, task: Task, suited: Sequence[str]) -> None:
    if task not in suited:
        raise InputError(
            f"The metric {name!r} is for {listed(suited)} tasks, and this task is {task}.",
            f"Choose from {', '.join(BY_TASK[task])}, or set the task with --task.",
        )


def _recall(class_name: str, class_names: Sequence[str]) -> Scorer:
    if class_name not in class_names:
        raise InputError(f"There is no class {class_name!r} to give the recall of.", nearest(class_name, class_names))
    return _counted(
        name=f"recall[{class_name}]",
        title=f"recall[{class_name}]",
        undefined_where=f"there is no row of class {class_name!r}",
        class_count=len(class_names),
        formula=partial(counts.recall_of, class_names.index(class_name)),
    )


def _custom(metric: Metric, task: Task) -> Scorer:
    if (metric.needs == "value") == (task in CLASSIFICATION):
        suitable = '"probability", "ranking" or "label"' if task in CLASSIFICATION else '"value"'
        cause = f"Metric {metric.name!r} has needs={metric.needs!r}, which a {task} task does not give."
        raise InputError(cause, f"Declare it with needs={suitable}, or set the task with --task.")
    return Custom.of(metric)

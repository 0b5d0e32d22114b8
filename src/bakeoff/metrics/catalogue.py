"""The built-in metrics by name, the tasks that each suits, and the defaults."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bakeoff.errors import InputError, nearest
from bakeoff.metrics import areas, counts, means, operating, prices, top_share
from bakeoff.metrics.custom import CustomScorer, is_sklearn_scorer, with_labels
from bakeoff.metrics.forms import MetricForm, MetricSettings, split_name
from bakeoff.metrics.metric import WIDE_MARGIN, Metric, Scorer
from bakeoff.notes import listed
from bakeoff.options import CLASSIFICATION, Task

FORMS = (
    MetricForm("precision@recall=0.8", operating.precision_at_recall),
    MetricForm("recall@precision=0.9", operating.recall_at_precision),
    MetricForm("recall@fpr=0.01", operating.recall_at_false_positive_rate),
    MetricForm("precision@top=0.1", top_share.precision_at_top),
    MetricForm("recall@top=0.1", top_share.recall_at_top),
    MetricForm("lift@top=0.1", top_share.lift_at_top),
    MetricForm("f1@threshold=0.3", operating.f1_at_threshold),
    MetricForm("cost@fp=1,fn=5", prices.cost),
    MetricForm("profit@tp=180,fp=-20", prices.profit, optional_keys=("fn", "tn", "top")),
    MetricForm("tweedie_deviance@power=1.5", means.tweedie_deviance),
    MetricForm("pinball@q=0.9", means.pinball),
)
EXAMPLES = tuple(form.example for form in FORMS)
RARE_POSITIVES = 0.2


def _by_name(*scorers: Scorer) -> dict[str, Scorer]:
    return {scorer.name: scorer for scorer in scorers}


# A new metric is one entry here or, if its name holds numbers, in FORMS.
FOR_CLASSES = _by_name(
    areas.PR_AUC,
    areas.ROC_AUC,
    means.LOG_LOSS,
    means.BRIER,
    means.ACCURACY,
    counts.BALANCED_ACCURACY,
    counts.MACRO_F1,
    counts.MCC,
    means.ECE,
)
BY_TASK: dict[Task, dict[str, Scorer]] = {
    "binary": FOR_CLASSES | _by_name(counts.F1),
    "multiclass": FOR_CLASSES | _by_name(means.MULTICLASS_BRIER),
    "regression": _by_name(means.RMSE, means.MAE, means.R2, means.MAPE, means.RMSLE, means.POISSON, means.GAMMA),
    "reconstruction": _by_name(means.RECONSTRUCTION_ERROR),
    "clustering": _by_name(means.SQUARED_DISTANCE),
    "density": _by_name(means.LOG_LIKELIHOOD),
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
    "root_mean_squared_log_error": "rmsle",
    "mean_absolute_error": "mae",
    "mean_absolute_percentage_error": "mape",
    "mean_poisson_deviance": "poisson_deviance",
    "mean_gamma_deviance": "gamma_deviance",
}


def scorer_for(metric: str | Metric, task: Task, class_names: Sequence[str] = (), feature_count: int = 1) -> Scorer:
    if isinstance(metric, Metric):
        return _custom(with_labels(metric, class_names) if is_sklearn_scorer(metric.function) else metric, task)
    if not isinstance(metric, str):
        cause = f"A metric is a name or a bakeoff.Metric, not {metric!r}."
        raise InputError(cause, 'Wrap a function as bakeoff.Metric("name", function, needs="probability").')
    if of_class := re.fullmatch(r"\s*recall\s*\[(.*)\]\s*", metric, re.IGNORECASE | re.DOTALL):
        _require_task(metric, task, CLASSIFICATION)
        return _recall(of_class[1], class_names)
    if "@" in metric:
        point = operating_point(metric)
        _require_task(point.name, task, ("regression" if point.needs == "value" else "binary",))
        return point
    name = plain_name(metric)
    if not (suited := tasks_of(name)):
        known = [*BY_TASK[task], *{"binary": EXAMPLES[:-2], "regression": EXAMPLES[-2:]}.get(task, ())]
        raise InputError(f"There is no metric {metric!r}.", nearest(name, known))
    _require_task(name, task, suited)
    scorer = BY_TASK[task][name]
    return replace(scorer, margin=WIDE_MARGIN * feature_count) if task == "density" else scorer


def stored_metric(name: str, task: Task | None, class_names: Sequence[str] = ()) -> Scorer | None:
    """
    Look up a metric by its name in a stored result, to get its `explanation`, `is_amount_per_row` or prices.

    A user's own metric gives None. Imported scores have no task, and then any task that knows the name will do.
    """
    try:
        return scorer_for(name, task or next(iter(tasks_of(plain_name(name))), "binary"), class_names)
    except InputError:
        return None


def plain_name(text: str) -> str:
    """Give a metric its own name, so that 'ROC-AUC' becomes roc_auc, and 'average_precision' pr_auc."""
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
    """List the metrics that are shown beside the primary metric, which may be among them."""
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
    return counts.class_recall(class_name, class_names.index(class_name), len(class_names))


def _custom(metric: Metric, task: Task) -> Scorer:
    if (metric.needs == "value") == (task in CLASSIFICATION):
        suitable = '"probability", "ranking" or "label"' if task in CLASSIFICATION else '"value"'
        cause = f"Metric {metric.name!r} has needs={metric.needs!r}, which a {task} task does not give."
        raise InputError(cause, f"Declare it with needs={suitable}, or set the task with --task.")
    return CustomScorer.of(metric)


def operating_point(text: str) -> Scorer:
    """Make the metric that this text names, whatever its spaces, its capitals and the order of its keys."""
    measure, settings = split_name(re.sub(r"\s*([@=,])\s*", r"\1", text.strip().lower()))
    for form in FORMS:
        if form.fits(measure, [key for key, _ in settings]):
            return form.build(MetricSettings(text, form.example, dict(settings)))
    raise InputError(f"There is no metric {text!r}.", nearest(text, EXAMPLES))

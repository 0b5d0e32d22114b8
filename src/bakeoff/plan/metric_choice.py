"""The metrics of a plan: the one that decides, and those shown beside it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bakeoff.data.columns.target import Target, resolve_target
from bakeoff.data.dataset import Dataset
from bakeoff.data.table import Table
from bakeoff.errors import InputError
from bakeoff.metrics.catalogue import default_metric, default_secondary, scorer_for
from bakeoff.metrics.custom import as_metric
from bakeoff.metrics.losses import Loss
from bakeoff.metrics.means import ECE, POISSON, RMSLE
from bakeoff.metrics.metric import Metric, Scorer
from bakeoff.metrics.prediction import Prediction
from bakeoff.models.custom.refs import load_ref
from bakeoff.models.shortlist import regressor_among
from bakeoff.notes import Note, counted, flag
from bakeoff.options import Options

# These only shape advice, and the default under --exposure. Larger whole numbers are more often money than events.
LARGEST_USUAL_COUNT, MANY_ZEROS = 50, 0.2


@dataclass(frozen=True)
class PlanMetrics:
    # The primary one first.
    scorers: tuple[Scorer, ...]
    # As the user would type each; a Python object has only its name.
    spellings: tuple[str, ...]
    python_objects: tuple[str, ...]
    # Of the primary one; None for a Python object, which has no reliable hash.
    fingerprint: str | None
    notes: tuple[Note, ...]


def choose_metrics(options: Options, own: Mapping[str, Metric], rows: Dataset, *, parity: bool) -> PlanMetrics:
    share = float(rows.y.mean()) if rows.task == "binary" else None
    suited = suited_deviance(rows.y) if options.exposure else None
    primary = options.metric or suited or default_metric(rows.task, share, parity)
    chosen: dict[str, tuple[Scorer, str, str | None]] = {}
    notes = []
    for spelling in (primary, *(options.secondary or default_secondary(rows.task, rows.design.class_names))):
        metric, fingerprint = _look_up(spelling, own)
        scorer = scorer_for(metric, rows.task, rows.design.class_names, len(rows.kinds))
        if obstacle := _obstacle(scorer, rows, options.target):
            if not chosen:
                raise InputError(obstacle, f"Choose another --metric, such as {_substitute(rows)}.")
            notes.append(Note.info("metric_undefined", f"{obstacle} It is left out."))
        elif scorer.name not in chosen:
            # A built-in goes by its own name, however that was typed.
            built_in = isinstance(metric, str)
            chosen[scorer.name] = (scorer, scorer.name, scorer.name) if built_in else (scorer, spelling, fingerprint)
    scorers, spellings, fingerprints = zip(*chosen.values(), strict=True)
    if options.metric is None:
        why = "" if share is None or parity else f" with {share:.0%} positives"
        why = " for this target under --exposure" if suited else why
        notes.append(
            Note.info("metric", f"The primary metric is {primary}, the default{why}. --metric overrides that.")
        )
        notes += _deviance_advice(rows, primary)
    if scorers[0] is ECE:
        message = (
            "Calibration error is near 0 for a model that gives every row the same chance, so it is a poor judge "
            "alone. log_loss or brier can decide, with ece among --secondary."
        )
        notes.append(Note.warning("metric_ignores_skill", message))
    for scorer in scorers:
        if rows.weights is not None and not scorer.takes_weights:
            message = f"The metric {scorer.name!r} ignores the weights: its function has no sample_weight parameter."
            notes.append(Note.warning("metric_unweighted", message))
    python_objects = tuple(spelling for spelling in spellings if spelling in own)
    return PlanMetrics(scorers, spellings, python_objects, fingerprints[0], tuple(notes))


def suited_deviance(y: np.ndarray) -> str | None:
    """Name the metric for counts, or for amounts with many zeros, if the target is either: mostly low, and often 0."""
    if y.min() != 0 or not np.median(y) < y.mean():
        return None
    if (y == y.round()).all() and np.median(y[y > 0]) <= LARGEST_USUAL_COUNT:
        return POISSON.name
    return "tweedie_deviance@power=1.5" if np.mean(y == 0) >= MANY_ZEROS else None


def _deviance_advice(rows: Dataset, primary: str) -> list[Note]:
    names = rows.design.class_names
    are_counts = rows.task == "multiclass" and all(map(str.isdecimal, names))
    # Classes that are only numbered do not each have fewer rows than the one before.
    are_counts = are_counts and bool((np.diff(np.bincount(rows.y)[:3]) < 0).all())
    if rows.task != "regression" and not are_counts:
        return []
    suited = suited_deviance(np.array(names, dtype=float)[rows.y] if are_counts else rows.y)
    if suited in (None, primary):
        return []
    kind = "counts" if suited == POISSON.name else "amounts with many zeros"
    message = f"The target looks like {kind}. If so, {flag('metric', suited)} suits it, and the models learn by that."
    return [Note.info("suggested_loss", message)]


def target_for(
    table: Table, options: Options, own: Mapping[str, Metric], models: Mapping[str, object] | None = None
) -> Target:
    """Resolve the target. A few whole numbers are a quantity, and not classes, if the metric or a model needs one."""
    target = resolve_target(table, options)
    if options.task is None and options.exposure:
        return resolve_target(table, options, "--exposure")
    if options.task or target.task == "regression":
        return target
    # Claims may be 0 or 1 in every row.
    if target.task != "multiclass" and "deviance" not in str(options.metric).lower():
        return target
    if options.metric:
        return resolve_target(table, options, options.metric) if _is_for_regression(options.metric, own) else target
    return resolve_target(table, options, regressor_among(options, models))


def _is_for_regression(spelling: str, own: Mapping[str, Metric]) -> bool:
    try:
        metric = _look_up(spelling, own)[0]
        return (metric if isinstance(metric, Metric) else scorer_for(metric, "regression")).needs == "value"
    except InputError:
        return False  # Choosing the metrics refuses it again if it suits no task.


def is_ref(spelling: str) -> bool:
    return ":" in spelling and not spelling.endswith("]")


def _look_up(spelling: str, own: Mapping[str, Metric]) -> tuple[str | Metric, str | None]:
    if spelling in own:
        return own[spelling], None
    if not is_ref(spelling):
        return spelling, spelling
    loaded = load_ref(spelling)
    if not isinstance(metric := as_metric(loaded.value), Metric):
        remedy = 'Wrap the function: my_metric = bakeoff.Metric("name", function, needs="probability").'
        raise InputError(f"{spelling} is a {type(loaded.value).__name__}, not a bakeoff.Metric.", remedy)
    return metric, f"{metric.name} {loaded.fingerprint}"


def _obstacle(scorer: Scorer, rows: Dataset, target: str | None) -> str | None:
    """Say why no model could be scored on this target, as a percentage error cannot where it is 0."""
    if rows.task != "regression":
        return None
    zero, negative = rows.y == 0, rows.y < 0
    if (power := Loss.of(scorer.name).power) and (low := negative | (zero & (power >= 2))).any():
        needed = "above 0" if power >= 2 else "of 0 or more"
        return f"{scorer.title} needs a target {needed}, and {target!r} is lower in {_development_rows(low)}."
    if _is_undefined_for(scorer, rows.y, zero):
        return f"{scorer.title} divides by the target, and {target!r} is 0 in {_development_rows(zero)}."
    if scorer is RMSLE and negative.any():
        return f"RMSLE takes the log of the target, and {target!r} is negative in {_development_rows(negative)}."
    return None


def _is_undefined_for(scorer: Scorer, y: np.ndarray, suspects: np.ndarray) -> bool:
    """Tell whether predicting the mean has no score with these rows, but has one without them."""
    if not suspects.any():
        return False
    # A perfect prediction would be 0 in these rows, which a deviance rightly refuses.
    mean, others = Prediction("value", np.full(len(y), y.mean())), ~suspects
    return bool(np.isnan(scorer.probe(y, mean)) and np.isfinite(scorer.probe(y[others], mean.take(others))))


def _development_rows(which: np.ndarray) -> str:
    return counted(int(which.sum()), "development row")


def _substitute(rows: Dataset) -> str:
    return "mae" if rows.task == "regression" else default_metric(rows.task, None)

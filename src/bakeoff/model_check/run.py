"""A check from start to end: load the models, leave out the rows that they know, score the rest, and judge."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, get_args

import numpy as np

from bakeoff.data.dataset import Dataset
from bakeoff.decision.segmenting import segments_by
from bakeoff.errors import InputError, nearest
from bakeoff.handoff.confirmed import load_model
from bakeoff.holdout.scores import coverage_of, heavy_tail_note
from bakeoff.metrics.catalogue import stored_metric
from bakeoff.metrics.metric import Scorer
from bakeoff.model_check.predictions import best_guess, prediction_of, ready_for
from bakeoff.model_check.rows import LabelledRows
from bakeoff.model_check.sealed import SealedRows, record_looks
from bakeoff.model_check.training import drifted_columns, rows_trained_on, training_notes
from bakeoff.model_check.verdict import ScoredRows, judge_alone, judge_pair, judge_segments, next_step
from bakeoff.notes import Note, listed
from bakeoff.options import Options, flag_of, options_for
from bakeoff.plan.metric_choice import choose_metrics
from bakeoff.plan.sources import PythonObjects
from bakeoff.runs.checks import CANDIDATE, CURRENT, CheckedRows, CheckScore, Requirement
from bakeoff.runs.descriptions import MetricSummary, SegmentScore
from bakeoff.runs.results import CheckResult
from bakeoff.runs.stored_run import StoredRun
from bakeoff.stats.estimate import Interval, agreement
from bakeoff.trained.model import TrainedModel

MOST_ROWS_LISTED = 1000


def run_check(
    data: Any,
    options: Options,
    objects: PythonObjects,
    current: object,
    candidate: object = None,
    require: Requirement = "no_worse",
    sealed: Sequence[SealedRows] = (),
) -> StoredRun:
    """Check the candidate against the current model, or that model alone. `sealed` is of runs with no folder."""
    models = _load(current, candidate, require)
    options, notes = _without_ignored(options)
    rows = LabelledRows.read(data, options, objects, list(models.values()))
    typed = {}
    for role, model in models.items():
        if model.column is None:
            typed[role], on_reading = rows.for_model(model, rows.scores)
            notes += on_reading
    trained_on = rows_trained_on(models, typed, rows.declared.usable)
    used = _rows_to_use(rows, trained_on)
    notes += training_notes(models, typed, trained_on, used)

    target, declared = rows.target, rows.declared
    dataset = Dataset(rows.table.frame, {}, target.y, target.task, declared.design, declared.weights).take(used)
    scorer, predictions = _scorer(models, dataset, rows.options, objects, notes), {}
    for role, model in models.items():
        prediction, on_labels = prediction_of(model, rows, typed.get(role), used)
        predictions[role], on_threshold = ready_for(scorer, model, prediction, target.positive)
        notes += [*model.notes, *on_labels, *on_threshold]
    scored = ScoredRows(predictions, scorer, dataset.y, dataset.weights, dataset.design, options.alpha, options.seed)
    folders = [model.folder for model in models.values() if model.folder]
    notes += record_looks(rows, used, listed(model.source for model in models.values()), folders, sealed)

    margin = scorer.default_margin(scored.value(CURRENT)) if options.margin is None else options.margin
    covered = {
        role: coverage_of(ranges, predictions[role].values, typed[role].iloc[used], dataset.y, dataset.weights)
        for role, model in models.items()
        if (ranges := model.ranges)
    }
    scores = tuple(
        replace(_summed_up(model, scored, rows, margin), interval=covered.get(role)) for role, model in models.items()
    )
    guess = best_guess(scorer, dataset, rows.options.exposure)
    segments = dict(part for column in options.by for part in _segments(column, rows, used, scored))
    if CANDIDATE in models:
        check = replace(judge_pair(scored, scores, margin, require), segments=tuple(judge_segments(segments, margin)))
    else:
        check = judge_alone(scored, scores[0], margin, guess)
    guessing = scorer.score(scored.y, guess, scored.weights) if guess else None
    if any(map(scored.bootstrap.has_heavy_tail, models)):
        notes.append(heavy_tail_note(scorer.title))

    filled = {"task": target.task, "positive": target.positive, "metric": scorer.name, "margin": margin}
    result = CheckResult(
        plan=rows.options.model_copy(update=filled | {"trials": 0, "holdout": 0}),
        metrics=(MetricSummary(scorer.name, scorer.title, scorer.higher_is_better),),
        notes=tuple(dict.fromkeys([*notes, *rows.notes])),
        data=_described(rows, used, trained_on, scored.bootstrap.units),
        check=replace(check, guessing=guessing, next_step=next_step(check)),
        drift=tuple(drifted_columns(models, typed, used)),
        segments=tuple(
            SegmentScore(column, level, role, len(part.y), value, *part.interval(role))
            for (column, level), part in segments.items()
            for role, value in part.bootstrap.values.items()
        ),
        judged_on=datetime.now(UTC).date().isoformat(),
    )
    return StoredRun.of(result)


def _load(current: object, candidate: object, require: Requirement) -> dict[str, TrainedModel]:
    if require not in get_args(Requirement):
        raise InputError(f"--require cannot be {require!r}.", nearest(str(require), get_args(Requirement)))
    if current is None:
        raise InputError("A check needs a trained model.", "Name the one in production with --current.")
    if candidate is None and require == "better":
        raise InputError("--require better needs a second model.", "Name it with --candidate.")
    given = {CURRENT: current, CANDIDATE: candidate}
    return {role: replace(load_model(model), role=role) for role, model in given.items() if model is not None}


def _without_ignored(options: Options) -> tuple[Options, list[Note]]:
    given, taken = options.model_dump(exclude_defaults=True), options_for("check")
    if not (ignored := [flag_of(name) for name in given if name not in taken]):
        return options, []
    note = Note.warning("ignored_options", f"Ignored: {listed(ignored)}. A check fits nothing, and chooses nothing.")
    return Options.of({name: value for name, value in given.items() if name in taken}), [note]


def _rows_to_use(rows: LabelledRows, trained_on: Mapping[str, np.ndarray]) -> np.ndarray:
    used = np.flatnonzero(rows.declared.usable & ~np.any([*trained_on.values()], axis=0))
    if not len(used):
        cause = f"Every one of these rows was used to train the {' or the '.join(trained_on)} model."
        raise InputError(cause, "Check on labelled rows that came later, or that were kept aside.")
    return used


def _scorer(
    models: Mapping[str, TrainedModel], dataset: Dataset, options: Options, objects: PythonObjects, notes: list[Note]
) -> Scorer:
    """Find the metric: the one that was asked for, or that a model was confirmed on, or else the default."""
    confirmed = (model.confirmation.holdout.metric for model in models.values() if model.confirmation)
    known = (name for name in confirmed if stored_metric(name, dataset.task, dataset.design.class_names))
    metric = options.metric or next(known, None)
    chosen = choose_metrics(options.model_copy(update={"metric": metric}), objects.metrics, dataset, parity=False)
    notes += [note for note in chosen.notes if note.code != "metric_undefined"]
    return chosen.scorers[0]


def _summed_up(model: TrainedModel, scored: ScoredRows, rows: LabelledRows, margin: float) -> CheckScore:
    """Give a model's score and, if it was confirmed by the same measure, how that stands to its holdout's."""
    run = model.confirmation
    score = CheckScore(model.role, model.source, scored.value(model.role), *scored.interval(model.role))
    if run is None or not run.is_of(scored.scorer.name, rows.target.positive):
        return score
    if "weight" in run.options and not rows.options.weight:
        return score
    then = run.holdout
    if then.value is None or then.low is None or then.high is None or score.low is None or score.high is None:
        return replace(score, holdout=then.value)
    now, before = Interval(score.value, score.low, score.high), Interval(then.value, then.low, then.high)
    return replace(score, holdout=then.value, agreement=agreement(now, before, margin, scored.sign))


def _described(rows: LabelledRows, used: np.ndarray, trained_on: Mapping[str, np.ndarray], units: int) -> CheckedRows:
    left_out = rows.target.rows_left_out | rows.declared.rows_left_out
    if known := int(rows.declared.usable.sum()) - len(used):
        left_out["trained on"] = known
    listed_rows = {role: tuple(np.flatnonzero(one)[:MOST_ROWS_LISTED].tolist()) for role, one in trained_on.items()}
    return CheckedRows(
        source=rows.name,
        rows=len(rows.table),
        rows_used=len(used),
        rows_left_out=left_out,
        trained_on=listed_rows,
        units=units,
    )


def _segments(
    given: str, rows: LabelledRows, used: np.ndarray, scored: ScoredRows
) -> Iterator[tuple[tuple[str, str], ScoredRows]]:
    column = rows.table.column(given, "by")
    segments = segments_by(rows.table.frame[column].iloc[used], rows.options)
    for code, level in enumerate(segments.categories):
        yield (column, level), scored.take(np.flatnonzero(segments.codes == code))

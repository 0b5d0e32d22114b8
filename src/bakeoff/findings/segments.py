"""Score every model in each segment of some columns, from the stored out-of-fold predictions alone."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, groupby

import numpy as np

from bakeoff.data.dataset import Dataset
from bakeoff.data.table import Table
from bakeoff.decision.bootstrap import FEWEST_UNITS, Bootstrap, RepeatPredictions
from bakeoff.decision.rates import as_used, rate_fields, rates_of
from bakeoff.decision.segmenting import segments_by
from bakeoff.errors import InputError
from bakeoff.metrics.metric import Scorer, numbers_of
from bakeoff.metrics.prediction import Prediction, pool_predictions
from bakeoff.notes import Note, counted, figure
from bakeoff.plan.metric_choice import choose_metrics, is_ref
from bakeoff.runs.descriptions import SegmentScore
from bakeoff.runs.results import BakeoffResult, RunResult
from bakeoff.runs.stored_plan import StoredPlan
from bakeoff.runs.stored_run import StoredRun
from bakeoff.splits.folds import Fold

SEGMENT_LOSS = "segment_loss"
# A large table gets fewer bootstrap draws, so that the work stays near that of scoring this many rows.
ROWS_DRAWN = 4_000_000
FEWEST_DRAWS, MOST_DRAWS = 20, 200


@dataclass(frozen=True, eq=False)
class Segment:
    column: str
    level: str
    rows: int
    scores: Bootstrap
    rates: Mapping[str, Bootstrap]


def with_segments(run: StoredRun, columns: Sequence[str], table: Table, dataset: Dataset, scorer: Scorer) -> StoredRun:
    """Give the run its scores by these columns, in place of any that it had, and warn where the choice loses."""
    if not columns:
        return run
    result = run.run_result
    segments = list(_segments(run, columns, table, dataset, scorer))
    alpha, pairs = result.plan.alpha, sum(a.column == b.column for a, b in combinations(segments, 2))
    scores = [
        replace(score, **rate_fields(one.rates, score.model, alpha / max(pairs, 1)))
        for one in segments
        for score in _scores(one, scorer, alpha / len(segments))
    ]
    notes = [note for note in result.notes if note.code != SEGMENT_LOSS]
    notes += _losses(segments, result, scorer)
    return run.updated(segments=scores, notes=notes, plan=result.plan.model_copy(update={"by": tuple(columns)}))


def segmented_later(run: StoredRun, typed_columns: Sequence[str]) -> StoredRun:
    """Score a finished run by columns of its folder's table, and store that as the same plan's latest result."""
    if not isinstance(run.result, BakeoffResult):
        raise InputError("--by is for a bake-off, and this folder holds a parity check.", "Leave it out.")
    stored = StoredPlan.of(run)
    table, dataset = stored.rows.table, stored.rows.dataset
    columns = list(dict.fromkeys(table.column(name, "by") for name in typed_columns))
    segmented = with_segments(run, columns, table, dataset, _primary_metric(stored))
    return run if segmented.result == run.result else segmented.save()


def _primary_metric(stored: StoredPlan) -> Scorer:
    run, spelling = stored.run, stored.options.metric or ""
    if spelling in stored.python_objects:
        cause = f"The metric {spelling!r} was a Python object, which a run folder cannot hold."
        raise InputError(cause, "Make the same call again with by=[...].")
    options, dataset = stored.options.model_copy(update={"secondary": (spelling,)}), stored.rows.dataset
    scorer = choose_metrics(options, {}, dataset.take(run.rows["development"]), parity=False).scorers[0]
    if is_ref(spelling):
        for then in run.run_result.scores[:1]:
            again = scorer.score(*next(run.scored_folds(then.model, then.round)))
            if (value := then.metrics.get(scorer.name)) is None or not math.isclose(again, value):
                raise InputError("The metric's code has changed since this result was made.", stored.rerun)
    return scorer


def _segments(
    run: StoredRun, columns: Sequence[str], table: Table, dataset: Dataset, scorer: Scorer
) -> Iterator[Segment]:
    repeats, options = _repeats(run, lambda folds: _pooled([one for _, one in folds], scorer)), run.result.plan
    if not repeats[0].by_model:
        return
    tested = np.flatnonzero(np.bincount(np.concatenate([repeat.rows for repeat in repeats])))
    has_rates = dataset.task in ("binary", "regression")
    in_use = _repeats(run, partial(as_used, scorer, dataset)) if has_rates else []
    draws = min(max(ROWS_DRAWN // len(tested), FEWEST_DRAWS), MOST_DRAWS)
    for column in columns:
        labels = segments_by(table.frame[column].iloc[tested], options)
        for code, level in enumerate(labels.categories):
            rows, members = tested[labels.codes == code], np.zeros(len(dataset), bool)
            members[rows] = True
            design = dataset.design.take(rows)
            if column in options.group and design.groups is not None and len(np.unique(design.groups)) == 1:
                # The question is then about this one group, so its rows are what is sampled.
                design = replace(design, groups=None)
            own = [repeat.among(members) for repeat in repeats]
            y, weights = dataset.y[rows], dataset.weights_of(rows)
            scores = Bootstrap(own, scorer, y, weights, design, options.seed, draws, is_segment=True)
            calls = [repeat.among(members) for repeat in in_use]
            rates = rates_of(calls, y, weights, design, options.seed, draws) if has_rates else {}
            yield Segment(column, level, len(rows), scores, rates)


def _repeats(run: StoredRun, pool: Callable[[list[tuple[Fold, Prediction]]], Prediction]) -> list[RepeatPredictions]:
    """Pool the folds of each repeat, for every model that has a verdict, in its last round up to the deciding one."""
    result = run.run_result
    rows = [
        np.concatenate([fold.test for fold in folds]) for _, folds in groupby(run.folds.folds, lambda one: one.repeat)
    ]
    pooled = {}
    for model in result.models:
        round = min(model.round, result.decision.round)
        if result.is_judged(model.name, round):
            by_repeat = groupby(run.predictions(model.name, round), lambda pair: pair[0].repeat)
            pooled[model.name] = [pool(list(pairs)) for _, pairs in by_repeat]
    return [
        RepeatPredictions(tested, {name: each[repeat] for name, each in pooled.items()})
        for repeat, tested in enumerate(rows)
    ]


def _pooled(parts: Sequence[Prediction], scorer: Scorer) -> Prediction:
    if not scorer.chooses_threshold:
        return pool_predictions(parts)
    # Each fold has its own threshold, so what is pooled is each row's call.
    called = np.concatenate([numbers_of(part) >= part.thresholds[scorer.name] for part in parts])
    return Prediction(parts[0].output, called.astype(float), thresholds={scorer.name: 0.5})


def _scores(segment: Segment, scorer: Scorer, alpha: float) -> Iterator[SegmentScore]:
    for model, value in segment.scores.values.items():
        low, high = segment.scores.interval(model, alpha / len(segment.scores.values))
        remark = None
        if math.isnan(value):
            remark = f"{scorer.title} is undefined where {scorer.undefined_where}."
        elif low is None:
            remark = f"No interval: it rests on fewer than {FEWEST_UNITS} rows, groups or cases of a class."
        defined = None if math.isnan(value) else value
        yield SegmentScore(segment.column, segment.level, model, segment.rows, defined, low, high, remark)


def _losses(segments: Sequence[Segment], result: RunResult, scorer: Scorer) -> Iterator[Note]:
    """Warn of each segment in which another model beats the choice detectably, and by more than the margin."""
    choice, sign = result.decision.model, scorer.sign
    if choice is None:
        return
    for segment in segments:
        values = segment.scores.values
        rivals = [name for name in values if name != choice]
        leads = {}
        for rival in rivals:
            gap = segment.scores.difference(rival, choice, result.plan.alpha / (len(segments) * len(rivals)))
            if gap and min(sign * gap.low, sign * gap.high) > 0 and abs(gap.difference) > (result.plan.margin or 0):
                leads[rival] = abs(gap.difference)
        if leads:
            best = max(leads, key=leads.__getitem__)
            message = (
                f"{choice!r} clearly loses to {best!r} where {segment.column!r} is {segment.level!r} "
                f"({counted(segment.rows, 'row')}): {scorer.title} is {figure(values[choice], 4)} against "
                f"{figure(values[best], 4)}. If those rows matter most, run a bake-off on them alone."
            )
            yield Note.warning(SEGMENT_LOSS, message)

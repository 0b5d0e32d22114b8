"""A benchmark: check every table, run an ordinary bake-off on each, and compare the models over them all."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bakeoff.benchmarking.suite import Suite, folder_for
from bakeoff.decision.across import compare_across, perfect_score, share_a_scale
from bakeoff.errors import InputError
from bakeoff.notes import AUDIT_OVERRULED, Note, listed
from bakeoff.options import BENCHMARK_DEFAULTS, Options, flag_of
from bakeoff.plan.plan import Plan
from bakeoff.plan.sources import PythonObjects
from bakeoff.report.sections.overview import folds_in_words
from bakeoff.report.view import PlanView
from bakeoff.request import Request
from bakeoff.runs.across import DatasetScores, TableRun, TableScore
from bakeoff.runs.descriptions import Environment
from bakeoff.runs.results import AcrossResult, RunResult
from bakeoff.runs.stored_run import StoredRun
from bakeoff.workflow import publish_into, require_own_folder

# Each of these would keep some model out of the tuned round.
NARROWING = ("finalists", "max_latency", "max_size", "max_fit_seconds", "explainable")
LINEAR, LINEAR_MODELS = "linear", {"logreg", "ridge"}
# A failure has a place of its own in the report, and these would say it again.
FAILURE_NOTES = ("failed", "timed_out", "unconverged")


def table_request(data: Any, values: Mapping[str, Any], objects: PythonObjects, **rest: Any) -> Request:
    """Make the request for one table of a benchmark, whose run folder is placed later."""
    for name in NARROWING:
        if values.get(name):
            cause = f"{flag_of(name)} narrows the models that are tuned, and a benchmark tunes them all."
            raise InputError(cause, "Leave it out.")
    options = Options.of({**BENCHMARK_DEFAULTS, "as_is": True, **values, "out": None})
    return Request(data, options, objects, given=tuple(values), **rest)


def run_benchmark(
    requests: Mapping[str, Callable[[], Request]],
    options: Options,
    label: str,
    *,
    log: bool,
    notes: Sequence[Note] = (),
) -> StoredRun:
    """Run each table's request and judge them together. `options` are those that the tables share."""
    root = None if options.out is None else Path(options.out).expanduser().absolute()
    require_own_folder(root, "benchmark")
    suite = Suite(label, log)
    for name, make_request in requests.items():
        suite.add(name, partial(_placed, make_request, name, root))
        suite.plans[name] = _tuning_all(suite.plans[name])
    renamed = _linear_as_one(suite.plans)
    _require_same_models(suite.plans, renamed)

    runs = dict(suite.run())
    tables = [_scores_of(name, run, suite.plans[name], renamed) for name, run in runs.items()]
    found = [*notes, *_warnings_of(runs), *_copies(suite.plans), *_unequal_budgets(tables)]
    if renamed:
        found.append(Note.info("linear_by_task", f"{LINEAR!r} is logreg for classes, and ridge for numbers."))
    versions = {name: one for run in runs.values() for name, one in run.run_result.environment.versions.items()}
    filled = {"models": tuple(tables[0].scores), "finalists": len(tables[0].scores), "out": root and str(root)}
    unset = {name: value for name, value in BENCHMARK_DEFAULTS.items() if name not in options.model_fields_set}
    result = AcrossResult(
        plan=options.model_copy(update=filled | unset),
        metrics=tuple(dict.fromkeys(table.metric for table in tables)),
        notes=tuple(found),
        across=compare_across(tables, options.alpha, relative=not share_a_scale([one.metric.name for one in tables])),
        tables=tuple(tables),
        environment=Environment(versions=versions),
    )
    return publish_into(root, StoredRun.of(result))


def _placed(make_request: Callable[[], Request], name: str, root: Path | None) -> Request:
    return replace(make_request(), default_folder=folder_for(name, root) if root else None)


def _tuning_all(plan: Plan) -> Plan:
    return replace(plan, options=plan.options.model_copy(update={"finalists": len(_models_of(plan))}))


def _models_of(plan: Plan) -> list[str]:
    names = [candidate.name for candidate in plan.candidates if not candidate.is_dummy]
    return [*names, plan.options.incumbent_column] if plan.options.incumbent_column else names


def _linear_as_one(plans: Mapping[str, Plan]) -> dict[str, str]:
    """Give logreg and ridge one name, where each table has the one that suits its task."""
    names = [set(_models_of(plan)) for plan in plans.values()]
    everywhere = set().union(*names)
    if everywhere >= LINEAR_MODELS and LINEAR not in everywhere and all(len(own & LINEAR_MODELS) == 1 for own in names):
        return dict.fromkeys(LINEAR_MODELS, LINEAR)
    return {}


def _require_same_models(plans: Mapping[str, Plan], renamed: Mapping[str, str]) -> None:
    names = {table: [renamed.get(name, name) for name in _models_of(plan)] for table, plan in plans.items()}
    first, expected = next(iter(names.items()))
    for table, own in names.items():
        if set(own) != set(expected):
            raise InputError(
                f"{first!r} has the models {listed(expected)}, but {table!r} has {listed(own)}.",
                'Name the same models for every table. A name can stand for another model in each: "mine=ridge".',
            )
    if len(expected) < 2:
        raise InputError(f"A benchmark needs two models, and has only {expected[0]!r}.", "Name more with models.")


def _scores_of(name: str, run: StoredRun, plan: Plan, renamed: Mapping[str, str]) -> DatasetScores:
    result = run.run_result
    return DatasetScores(
        name=name,
        metric=result.metric,
        perfect=perfect_score(plan.metric),
        scores={renamed.get(model, model): _score_of(model, result) for model in _models_of(plan)},
        run=TableRun(
            rows=result.data.rows_used,
            sealed_rows=result.design.sealed_rows,
            folds=folds_in_words(PlanView(result)),
            folder=run.folder.name if run.folder else None,
        ),
    )


def _score_of(name: str, result: RunResult) -> TableScore:
    """Take a model's mean from the last round that it reached."""
    if (model := next((one for one in result.models if one.name == name), None)) is None:
        # The blend of the default list has no row in a run that it cannot join.
        return TableScore(mean=None, failure="No blend could be made: it needs two members, and rows to weigh them on.")
    if not result.is_judged(name, model.round):
        return TableScore(mean=None, failure=model.reason or model.status)
    folds = result.folds_of(name, model.round)
    values = np.array([score.metrics[result.metric.name] for score in folds], dtype=float)
    if not len(values) or not np.isfinite(values).all():
        return TableScore(mean=None, failure=f"Its {result.metric.title} is undefined in some fold.")
    seconds = [score.fit_seconds for score in folds if score.fit_seconds is not None]
    return TableScore(
        mean=float(values.mean()), fit_seconds=float(np.median(seconds)) if seconds else None, trials=model.trials
    )


def _warnings_of(runs: Mapping[str, StoredRun]) -> Iterator[Note]:
    """Repeat each warning of the tables' own runs once, with the tables that it is about."""
    tables: dict[Note, list[str]] = {}
    for name, run in runs.items():
        for note in run.result.notes:
            if note.level == "warning" and note.code not in (*FAILURE_NOTES, AUDIT_OVERRULED):
                tables.setdefault(note, []).append(name)
    for note, names in tables.items():
        where = "every data set" if len(names) == len(runs) else listed(map(repr, names))
        yield replace(note, message=f"In {where}: {note.message}")


def _copies(plans: Mapping[str, Plan]) -> Iterator[Note]:
    by_rows: dict[str, list[str]] = {}
    for name, plan in plans.items():
        by_rows.setdefault(plan.data_digest, []).append(name)
    for names in by_rows.values():
        if len(names) > 1:
            message = f"{listed(map(repr, names))} are the same table. Counting it again overstates the evidence."
            yield Note.warning("same_table", message)


def _unequal_budgets(tables: Sequence[DatasetScores]) -> Iterator[Note]:
    tuned = [table.name for table in tables if any(score.trials for score in table.scores.values())]
    if 0 < len(tuned) < len(tables):
        message = f"The models were tuned in {listed(map(repr, tuned))} only, and stand at their defaults elsewhere."
        yield Note.warning("partly_tuned", message)

"""Fit the confirmed model again with its stored settings: on a newer table, or on the run's own with the holdout."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.data.columns.target import resolve_target
from bakeoff.data.dataset import Dataset
from bakeoff.data.table import Table
from bakeoff.data.words import matching_labels
from bakeoff.engine.job import Job
from bakeoff.engine.local import LocalPool
from bakeoff.engine.runner import Engine
from bakeoff.errors import InputError, RunError
from bakeoff.findings.summaries import versions
from bakeoff.fitting.blending import blend_facts
from bakeoff.fitting.ranges import learnt_ranges, require_rangeable
from bakeoff.fitting.training import Trainer, settings_from
from bakeoff.fitting.tuning import Budget
from bakeoff.handoff.confirmed import ConfirmedModel, Refit
from bakeoff.holdout.confirmation import about_fit
from bakeoff.holdout.final_fit import FinalFit, HoldoutWork, final_threshold_metrics, stored_preparation
from bakeoff.models.blend import with_weight
from bakeoff.models.candidate import Learner
from bakeoff.models.steps import AtLeastZero
from bakeoff.notes import Note, listed
from bakeoff.options import Options
from bakeoff.plan.declaration import declare
from bakeoff.plan.plan import Plan
from bakeoff.runs import migrations
from bakeoff.runs.store import Store
from bakeoff.runs.stored_plan import StoredPlan
from bakeoff.serving.pipeline import Serving, complete_columns

# A model whose output cannot be scored must fail on these many rows, and not in production.
TRIAL_ROWS = 1000
NEW_RUN = "Mend the table or, if it has really changed, run a new bake-off on it."


def on_all_rows(confirmed: ConfirmedModel) -> ConfirmedModel:
    """Include the holdout, and keep the confirmed threshold and any blend's weights."""
    plan = _stored_plan(confirmed)
    return _fitted(confirmed, plan, plan.dataset.take(np.flatnonzero(plan.target.usable)), is_new_table=False)


def on_new_table(
    confirmed: ConfirmedModel, source: object, given: Mapping[str, Any], plan: Plan | None = None
) -> ConfirmedModel:
    """Learn all but the settings from a newer table. `given` holds the reading options that the user typed."""
    plan, features = plan or _stored_plan(confirmed), list(confirmed.reading.columns)
    options = plan.options.model_copy(update={"incumbent_column": None})
    roles = filter(None, (options.target, options.time, options.weight, *options.group, *options.also_group))
    needed, reading = list(dict.fromkeys([*features, *roles])), plan.sources.table.reading
    reading = replace(reading, columns={**reading.columns, **confirmed.reading.columns})
    table, _ = confirmed.confirmation.read(source, reading, needed, {"target": options.target, **given})
    rows, notes = _rows_like(plan, table, options, features)
    earlier = confirmed.trained(plan.dataset)
    notes += [*table.notes_about(needed), *earlier.unlike_training(earlier.typed(rows.features))]
    if 2 * len(rows) < len(plan.development):
        message = f"The confirmed fit had {len(plan.development):,} rows, and this one learns from {len(rows):,} alone."
        notes.append(Note.warning("fewer_rows", f"{message} Put the old rows in the table too, if they still count."))
    warnings = [note for note in notes if note.level == "warning"]
    confirmed = replace(confirmed, notes=(*confirmed.notes, *warnings))
    return _fitted(confirmed, plan, rows, is_new_table=True)


def _stored_plan(confirmed: ConfirmedModel) -> Plan:
    return StoredPlan.of(confirmed.run).plan_of([*(confirmed.weights or ()), confirmed.name])


def _rows_like(plan: Plan, table: Table, options: Options, features: list[str]) -> tuple[Dataset, list[Note]]:
    """Take a table's usable rows as the plan took its own, and refuse them if the model no longer fits."""
    old = plan.dataset

    def other_classes(found: Sequence[str]) -> InputError:
        now, then = (listed(map(repr, names), most=10) for names in (found, old.design.class_names))
        return InputError(f"{options.target!r} has the classes {now}, and the model was confirmed on {then}.", NEW_RUN)

    values = [str(value) for value in table.frame[options.target].dropna().unique()] if old.design.class_names else []
    still_there = tuple(name for name in options.drop_class if matching_labels(name, values))
    try:
        target = resolve_target(table, options.model_copy(update={"drop_class": still_there}))
        declared = declare(table, target, options, allow_blank_groups=True)
    except InputError as refusal:
        # It speaks of the options of a run.
        is_other_task = old.task == "binary" and len(values) - len(still_there) > 2
        raise other_classes(values) if is_other_task else InputError(str(refusal).splitlines()[0], NEW_RUN) from None
    if target.class_names != old.design.class_names:
        raise other_classes(target.class_names)
    rows = replace(old, features=table.frame[features], kinds={name: old.kinds[name] for name in features})
    rows = replace(rows, y=target.y, design=declared.design, weights=declared.weights)
    rows = rows.take(np.flatnonzero(declared.usable))
    for name in features:
        _require_same_kind(old.features[name].dropna(), rows.features[name].dropna())
    return rows, [*target.notes, *declared.notes]


def _require_same_kind(old: pd.Series, new: pd.Series) -> None:
    """Refuse what reading lets through, since a column may have blanks and any cell can be a level."""

    def are_numbers(column: pd.Series) -> bool:
        return bool(pd.to_numeric(pd.Series(column.unique(), dtype=object), errors="coerce").notna().all())

    if len(old) and not len(new):
        raise InputError(f"The model learnt from {old.name!r}, which the new table leaves blank.", NEW_RUN)
    if old.dtype.kind == "O" and not (are_numbers(old) or new.isin(old.unique()).any()) and are_numbers(new):
        cause = f"{old.name!r} held words such as {old.iloc[0]!r}, and now holds only numbers such as {new.iloc[0]}."
        raise InputError(cause, NEW_RUN)


def _fitted(confirmed: ConfirmedModel, plan: Plan, rows: Dataset, *, is_new_table: bool) -> ConfirmedModel:
    """Take the way of a confirmation: a final fit of the model or of each member, and then its pipeline."""
    run, is_blend, store = confirmed.run, confirmed.weights is not None, Store(None)
    plan = replace(plan, dataset=rows, development=np.arange(len(rows)))
    require_rangeable(plan)
    candidates = {one.name: migrations.as_judged(one, confirmed.result) for one in plan.candidates}
    chosen, thresholds = candidates[confirmed.name], final_threshold_metrics(plan) if is_new_table else ()
    trainers = {}
    for name in confirmed.weights or [confirmed.name]:
        one, then = candidates[name].exactly(stored_preparation(run, name)), confirmed.fits[name]
        assert isinstance(one, Learner)
        if AtLeastZero() in one.steps and is_new_table and rows.y.min() < 0:
            raise InputError(f"The target is as low as {rows.y.min():g}, and {name!r} predicts none below 0.", NEW_RUN)
        trainer = Trainer(one, plan.metric, Budget.of(plan.options), False, () if is_blend else thresholds, then.seed)
        trainers[name] = replace(trainer, stored=(settings_from(then.params, one),), keeps_inner=is_blend)
    engine = Engine(store, LocalPool(1), plan.options.timeout, log=False)

    def run_jobs(title: str, dataset: Dataset, jobs: list[Job]) -> None:
        with engine.on(dataset) as runner:
            for name, outcome in runner.run(title, jobs).items():
                raise RunError(f"{name!r} could not be fitted again. {outcome.reason}", "Nothing was written.")

    run_jobs("Fitting again", rows, [Job(name, name, partial(FinalFit, one)) for name, one in trainers.items()])
    if not is_blend:
        facts = store.facts(chosen.name)
    elif is_new_table:
        facts = blend_facts(plan, store, chosen, {name: name for name in trainers}, thresholds)
    else:
        facts = replace(run.store.facts(str(run.keys.model)), params=confirmed.fits[chosen.name].params)
    threshold = facts.thresholds.get(plan.metric.name) if is_new_table else confirmed.threshold
    weights = with_weight(facts.params) if is_blend else None
    serving = Serving(_columns(confirmed, rows), plan.target.labels, threshold, complete_columns(rows.features))
    pickles = [(trainers[name].candidate, store.pickled_model(name)) for name in weights or trainers]
    by_model = {name: store.facts(name) for name in trainers} | {chosen.name: facts}
    ranges = learnt_ranges(plan, engine, chosen.name, by_model, chosen.name)
    work = partial(HoldoutWork, pickles, weights, facts, serving, ranges)
    run_jobs("Saving", rows.take(plan.development[:TRIAL_ROWS]), [Job("", chosen.name, work)])
    fits = {name: about_fit(one) for name, one in by_model.items()}
    libraries = versions() | {key: value for one in trainers.values() for key, value in one.candidate.versions.items()}
    return replace(confirmed, refit=Refit(store.pickled_model(""), fits, threshold, rows, libraries, is_new_table))


def _columns(confirmed: ConfirmedModel, rows: Dataset) -> dict[str, Any]:
    """Read the columns as the confirmed model does, with the levels that are new in these rows."""
    columns = dict(confirmed.reading.columns)
    for name, how in columns.items():
        if how.kind == "category" and how.levels:
            columns[name] = replace(how, levels=tuple(dict.fromkeys((*how.levels, *rows.features[name].dropna()))))
    return columns

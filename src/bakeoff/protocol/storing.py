"""Run a saved plan on its development rows, and store the result with the keys of all that belongs to it."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from uuid import uuid4

from bakeoff.decision.evaluation import Evaluation
from bakeoff.engine.runner import Engine, Runner
from bakeoff.findings.segments import with_segments
from bakeoff.findings.summaries import versions
from bakeoff.hashing import digest
from bakeoff.holdout.openings import decision_key, identities, with_holdout
from bakeoff.notes import Note
from bakeoff.plan.plan import Plan
from bakeoff.protocol import time_limit
from bakeoff.protocol.overruling import with_standing_choice
from bakeoff.protocol.run import conclude, run_bakeoff
from bakeoff.runs.results import RunResult
from bakeoff.runs.store import PlanRow, Store, pack
from bakeoff.runs.stored_run import UNFINISHED, ArtifactKeys, StoredRun, how_to_resume

Steps = Callable[[Plan, Runner], tuple[RunResult, Evaluation]]

# What follows round 2 takes up to this many times as long as it took to judge round 1: scoring, judging and reports.
WRAP_UP = 4


def run_and_store(steps: Steps, plan: Plan, saved: PlanRow, engine: Engine) -> StoredRun:
    """Carry out `steps`, such as `run_parity`, with workers that are given no holdout row."""
    with _runner_for(plan, engine) as runner:
        result, evaluation = steps(plan, runner)
    return _store(plan, saved, result, evaluation, engine.store)


def run_in_stages(plan: Plan, saved: PlanRow, engine: Engine) -> StoredRun:
    """Carry out a bake-off, and store the result of round 1 on the way, in case round 2 is stopped."""
    with _runner_for(plan, engine) as runner:

        def keep_round_1(first: Evaluation) -> None:
            if plan.options.trials and engine.store.path and not _was_finished(saved, engine.store):
                _store_round_1(plan, saved, first, runner)

        result, evaluation = run_bakeoff(plan, runner, keep_round_1)
    return _store(plan, saved, result, evaluation, engine.store)


def run_in_time(
    asked: Plan, saved: PlanRow, engine: Engine, clock: time_limit.Clock, save: Callable[[Plan], PlanRow]
) -> StoredRun:
    """Do the same within the time limit. The plan is saved again whenever the limit changes it."""
    with _runner_for(asked, engine) as runner:
        plan, first = time_limit.first_round(replace(asked, call_id=uuid4().hex), runner, clock)
        started = time.monotonic()
        if plan.options.trials and not _was_finished(saved, engine.store):
            _store_round_1(time_limit.with_warnings(plan, asked), saved, first, runner)
        kept = WRAP_UP * (time.monotonic() - started)
        kept += time_limit.seconds_for_extras(plan, first) / runner.pool.worker_count
        is_set = asked.allotment is not None
        plan, evaluation = time_limit.second_round(plan, first, runner, clock, kept, save, is_set=is_set)
        plan = time_limit.with_warnings(plan, asked)
        result = time_limit.conclude_in_time(evaluation, plan, runner, clock)
    return _store(plan, engine.store.latest_plan() or saved, result, evaluation, engine.store)


@contextmanager
def _runner_for(plan: Plan, engine: Engine) -> Iterator[Runner]:
    version_warnings = engine.pool.version_warnings(list(versions(plan)))

    engine.store.add_training(plan.digest, plan.development)
    with engine.on(plan.development_set, version_warnings) as runner:
        yield runner


def _was_finished(saved: PlanRow, store: Store) -> bool:
    """Whether the latest result is the whole result of the same plan, which round 1 alone must not hide."""
    latest = next(StoredRun.every(store), None)
    return latest is not None and store.plan(latest.plan_id).digest == saved.digest


def _store_round_1(plan: Plan, saved: PlanRow, first: Evaluation, runner: Runner) -> None:
    """Store what round 1 found as an unfinished result. It has no key for its decision, so none can be confirmed."""
    store = runner.store
    message = (
        "Tuning was not finished: this is round 1, with every model at its defaults. The choice may yet change, and "
        f"cannot be confirmed. {how_to_resume(store)}"
    )
    untuned = plan.without_extras().with_options(trials=0)
    untuned = replace(untuned, notes=(Note.warning(UNFINISHED, message), *plan.notes))
    run = StoredRun.of(conclude(first, untuned, runner), store, saved.id, _store_rows_and_folds(plan, first, store))
    with_holdout(plan, replace(run, keys=replace(run.keys, identities=identities(plan, run)))).save()


def _store(plan: Plan, saved: PlanRow, result: RunResult, evaluation: Evaluation, store: Store) -> StoredRun:
    run = StoredRun.of(result, store, saved.id, _store_rows_and_folds(plan, evaluation, store))
    run = with_segments(run, plan.options.by, plan.sources.table, plan.dataset, plan.metric)
    models = identities(plan, run)
    keys = replace(run.keys, identities=models, decision=decision_key(plan, result.decision, models))
    return with_standing_choice(plan, with_holdout(plan, replace(run, keys=keys)).save())


def _store_rows_and_folds(plan: Plan, evaluation: Evaluation, store: Store) -> ArtifactKeys:
    dataset = plan.dataset
    rows = digest(plan.development, dataset.y, dataset.weights)
    store.add_arrays(rows, pack(development=plan.development, y=dataset.y, weights=dataset.weights))
    store.add_arrays(plan.folds.digest, plan.folds.to_npz())
    jobs: dict[str, dict[str, Sequence[str]]] = {}
    for model in evaluation.results:
        # A list, so that these keys equal those that are read back from the store's JSON.
        jobs.setdefault(str(model.round), {})[model.name] = list(model.keys)
    return ArtifactKeys(plan.folds.digest, rows, jobs)

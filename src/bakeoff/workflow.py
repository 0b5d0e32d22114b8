"""From a request to a run folder: save the plan, run it, confirm it, and keep the derived files up to date."""

import json
import math
import os
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from bakeoff.engine.job import Pool
from bakeoff.engine.local import LocalPool
from bakeoff.engine.pace import Clock
from bakeoff.engine.runner import Engine
from bakeoff.errors import InputError
from bakeoff.findings.segments import segmented_later
from bakeoff.findings.summaries import summarise_plan, versions
from bakeoff.holdout import confirmation
from bakeoff.holdout.openings import decision_key, holdout_notes
from bakeoff.parity_check.verdict import run_parity
from bakeoff.plan import saved
from bakeoff.plan.build import make_plan
from bakeoff.plan.plan import Plan
from bakeoff.plan.saved import Allotment
from bakeoff.plan.sources import PythonObjects
from bakeoff.protocol.evaluation import require_runnable
from bakeoff.protocol.overruling import overrule
from bakeoff.protocol.run import run_bakeoff
from bakeoff.report.formats import ACROSS_FILES, REPORT_FILES, report_files
from bakeoff.request import Request
from bakeoff.runs.folder import CHOOSE_ANOTHER, claimed, make_folder, save_plan, write
from bakeoff.runs.results import AcrossResult
from bakeoff.runs.store import Store
from bakeoff.runs.stored_plan import StoredPlan
from bakeoff.runs.stored_run import StoredRun
from bakeoff.trained.model import MODEL_FILE


def plan_for(request: Request) -> Plan:
    plan = make_plan(request.data, request.options, request.objects, request.purpose)
    require_runnable(plan)
    out = request.options.out
    if out is None and request.default_folder:
        out = str(request.default_folder(plan.target.name, plan.sources.target_hash))
    sources = replace(plan.sources, name=request.source or None) if request.source is not None else plan.sources
    notes = (*plan.notes, *request.notes_for(plan))
    if (
        request.options.time_limit or plan.is_large or plan.is_wide
    ) and "trials" not in request.options.model_fields_set:
        plan = replace(plan, guessed=(*plan.guessed, "trials"))
        # On a large or wide table a search costs more than it gains, so it gets only the time that a limit leaves over.
        plan = plan if request.options.time_limit else plan.with_options(trials=0)
    return replace(plan, sources=sources, notes=notes, options=plan.options.model_copy(update={"out": out}))


def plan_only(plan: Plan) -> StoredRun:
    """Fix the evaluation and save it, without fitting anything."""
    with _store_for(plan) as store:
        stored = save_plan(plan, store)
        return StoredRun.of(summarise_plan(plan, holdout_notes(plan, store)), store, stored.id)


def run(request: Request, plan: Plan, after: StoredRun | None = None) -> StoredRun:
    """Save the plan, carry it out, and write any folder's reports. A run that comes `after` one shares its store."""
    with _store_of(after) if after else _store_for(plan) as store, engine_for(request, store) as engine:
        if earlier := _earlier_allotment(request, plan, store):
            plan = replace(plan, allotment=earlier)
        save_plan(plan.allotted(plan.allotment), store)
        version_warnings = engine.pool.version_warnings(list(versions(plan)))
        store.add_training(plan.digest, plan.development)
        # The workers are given no holdout row.
        with engine.on(plan.development_set, version_warnings) as runner:
            finished = run_parity(plan, runner) if plan.purpose == "parity" else run_bakeoff(plan, runner)
        return publish(finished)


def _earlier_allotment(request: Request, plan: Plan, store: Store) -> Allotment | None:
    """Find what the time limit allowed this same plan before, in its folder or in the plan.toml that was given."""
    wanted = plan.whole_allotment().plan
    stored = (Allotment.read(tomllib.loads(toml)) for toml in store.plans_with(wanted))
    return next((one for one in (*stored, request.allotment) if one and one.plan == wanted), None)


def confirm(
    request: Request,
    plan: Plan,
    finished: StoredRun,
    reopen: str | None,
    choose: str | None = None,
    reason: str | None = None,
) -> StoredRun:
    """Score the decision on the holdout, or else the model that the user chose in its place."""
    finished.require_finished()
    with _store_of(finished) as store, engine_for(request, store) as engine:
        plan = plan.allotted(finished.allotment)
        finished = overrule(plan, replace(finished, store=store), choose, reason)
        confirmation.require_confirmable(finished.result)
        latest = store.latest_plan()
        if latest is None or latest.digest != store.plan(finished.plan_id).digest:
            finished = replace(finished, plan_id=save_plan(plan, store).id)
        # A confirmation that was asked for afterwards is outside the time limit.
        engine = engine if request.confirms else replace(engine, clock=Clock())
        return publish(confirmation.confirm(plan, finished, engine, reopen))


def restore(finished: StoredRun, objects: PythonObjects, **values: Any) -> tuple[Request, Plan]:
    """Rebuild the plan of a stored run from its folder's copy of the table, so that it can be confirmed."""
    finished.require_finished()
    stored = StoredPlan.of(finished)
    stored.require_latest()
    if stored.saved.cv:
        # The folds come from the store, so a damaged folds.npz does not matter.
        objects = replace(objects, cv=list(finished.folds))
    # Only the primary metric is needed again, and the others may have been Python objects.
    request = Request.of_saved(stored.saved, {"secondary": (), "out": stored.folder} | values, objects)
    plan = stored.rebuild(request.options, request.objects)
    if decision_key(plan, finished.run_result.decision, finished.keys.identities) != finished.keys.decision:
        cause = "The metric's code or the holdout's rows have changed since this result was made."
        raise InputError(cause, stored.rerun)
    return request, plan


def rewrite_report(folder: Path, by: Sequence[str] = ()) -> StoredRun:
    with claimed(folder) as store:
        finished = StoredRun.latest(store)
        _restore_plan_files(finished)
        return publish(segmented_later(finished, by) if by else finished)


def _restore_plan_files(finished: StoredRun) -> None:
    """Write folds.npz from the store, and plan.toml only if it is gone, since its owner may have edited it."""
    folder, latest = finished.folder, finished.store.latest_plan()
    assert folder is not None and latest is not None
    if not (folder / saved.PLAN_FILE).exists():
        write(folder / saved.PLAN_FILE, latest.toml)
    if latest.digest == finished.store.plan(finished.plan_id).digest:
        write(folder / saved.FOLDS_FILE, finished.store.arrays(finished.keys.folds))


def publish(finished: StoredRun) -> StoredRun:
    if (folder := finished.folder) is not None:
        for name, content in report_files(finished).items():
            write(folder / name, content)
        if (model := finished.pickled_model) is not None:
            write(folder / MODEL_FILE, model)
    return finished


def publish_into(out: str | os.PathLike[str] | None, finished: StoredRun) -> StoredRun:
    """Write the reports of a result that has no run folder, if a folder for them was asked for."""
    if folder := require_own_folder(out, _command_of(finished.record)):
        make_folder(folder)
        for name, content in report_files(finished).items():
            write(folder / name, content)
    return finished


def require_own_folder(out: str | os.PathLike[str] | None, command: str) -> Path | None:
    """Refuse a folder in which a command's reports would replace anything but its own earlier ones."""
    if out is None:
        return None
    if (folder := Path(out).expanduser()).is_file():
        raise InputError(f"{folder} is a file, and not a folder.", CHOOSE_ANOTHER)
    with suppress(OSError, ValueError, LookupError, TypeError):
        if _command_of(json.loads((folder / "result.json").read_bytes())) == command:
            return folder
    for name in (saved.STORE_FILE, *(REPORT_FILES if command == "check" else ACROSS_FILES)):
        if (folder / name).exists():
            raise InputError(f"{folder} holds {name!r}, which this command did not write.", CHOOSE_ANOTHER)
    return folder


def _command_of(record: Mapping[str, Any]) -> str:
    if record["kind"] != AcrossResult.kind:
        return record["kind"]
    return "benchmark" if record["tables"][0]["run"] else "scores"


@contextmanager
def engine_for(request: Request, store: Store) -> Iterator[Engine]:
    options = request.options
    with ExitStack() as stack:
        pool: Pool = LocalPool(options.jobs)
        if scheduler := request.client or options.scheduler:
            try:
                from bakeoff.engine.cluster import cluster_pool
            except ModuleNotFoundError:
                cause = "--scheduler needs Dask, which is not installed."
                raise InputError(cause, "Install it: pip install distributed") from None
            pool = stack.enter_context(cluster_pool(scheduler, options.jobs))
        clock = Clock(request.started + (options.time_limit or math.inf), request.confirms)
        yield Engine(store, pool, options.timeout, request.log, clock)


def _store_for(plan: Plan) -> AbstractContextManager[Store]:
    out = plan.options.out
    return nullcontext(Store(None)) if out is None else claimed(Path(out).expanduser(), plan.sources.target_hash)


def _store_of(finished: StoredRun) -> AbstractContextManager[Store]:
    """Claim the run's store. A deleted folder is not made again, since the record of its holdout went with it."""
    return nullcontext(finished.store) if finished.folder is None else claimed(finished.folder)

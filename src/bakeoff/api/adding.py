"""Add models and questions to a bake-off, on its own rows and folds, so that only what is new is fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bakeoff.errors import InputError
from bakeoff.fitting.blending import is_member
from bakeoff.fitting.jobs import fold_jobs
from bakeoff.hashing import digest
from bakeoff.holdout.openings import was_opened_for
from bakeoff.models.candidate import Candidate, Learner
from bakeoff.models.model import Model
from bakeoff.options import Options
from bakeoff.plan.audits.advice import SKEWED_TARGET
from bakeoff.plan.build import RowsAndColumns, make_plan
from bakeoff.plan.plan import Plan
from bakeoff.plan.saved import STORE_FILE, Allotment, placed_ref
from bakeoff.plan.sources import PythonObjects
from bakeoff.protocol.evaluation import require_runnable
from bakeoff.protocol.questions import definition_in, definition_of
from bakeoff.request import Request, merged_variants, named_models
from bakeoff.runs.descriptions import Round
from bakeoff.runs.folder import open_store
from bakeoff.runs.results import BakeoffResult
from bakeoff.runs.stored_plan import StoredPlan
from bakeoff.runs.stored_run import StoredRun
from bakeoff.workflow import plan_for

# The options that may speak of a model which is being added.
OF_AN_ADDITION = ("param", "variant", "question")
# Notes that depend on the shortlist, and so are made afresh.
OF_THE_SHORTLIST = (SKEWED_TARGET, "prepare_unused", "unweighted_model")


def require_open(run: StoredRun) -> None:
    """Refuse to add to anything but a bake-off whose decision has not been scored on the holdout."""
    if not isinstance(run.result, BakeoffResult):
        raise InputError("Only a bake-off can be added to.", "Use `bakeoff run` or bakeoff.compare.")
    if run.result.confirmation is not None or was_opened_for(run):
        raise InputError(
            "This result is confirmed: its holdout has been opened, so a model added now would have no fair test.",
            "Nothing was changed. To go on regardless, run the comparison again with the whole list of models; "
            "confirming another decision on the same rows needs --reopen.",
        )


def latest_run(out: str | None) -> StoredRun | None:
    """Find the latest result in a plan's folder, if it has one."""
    folder = Path(out or "").expanduser()
    if not out or not (folder / STORE_FILE).is_file():
        return None
    return next(StoredRun.every(open_store(folder)), None)


def plan_of_loaded(run: StoredRun, objects: PythonObjects) -> tuple[Request, Plan]:
    """Make the plan of a stored run again, from its folder's copy of the table."""
    stored = StoredPlan.of(run, guess_again=True)
    saved = stored.saved
    values: dict[str, Any] = {"out": stored.folder}
    if set(stored.options.secondary) & set(saved.python_objects):
        # `load` takes only the metric that decides.
        values["secondary"] = [name for name in stored.options.secondary if name not in saved.python_objects]
    if saved.cv:
        objects = replace(objects, cv=list(run.folds))
    request = Request.of_saved(saved, values, objects)
    plan = plan_for(request)
    if not _has_same_rows(plan, run):
        stored.require_latest()
    return request, plan


def extend(
    request: Request, plan: Plan, run: StoredRun | None, models: Mapping[str, object], values: Mapping[str, Any]
) -> tuple[Request, Plan]:
    """Make the plan that has these models too. `run` is its result so far, and `values` are OF_AN_ADDITION."""
    objects = replace(request.objects, models=_with_models(plan.options.models, request.objects.models or {}, models))
    options = _with_options(plan, Options.of(values))
    if run is not None and "by" not in request.given:
        # `bakeoff report --by` adds columns to a result, and leaves its plan as it was.
        since = (column for column in run.result.plan.by if column in plan.sources.table.kinds)
        options = options.model_copy(update={"by": tuple(dict.fromkeys((*options.by, *since)))})
    notes = tuple(note for note in plan.notes if note.code not in OF_THE_SHORTLIST)
    guesses: dict[str, Any] = {
        name: getattr(plan.options, name)
        for name in ("group", "also_group", "group_duplicates")
        if name in plan.guessed
    }
    layout = RowsAndColumns(plan.development, plan.folds, plan.left_out, notes, guesses, plan.is_large)
    # The table is not read again, since its file or frame may have changed.
    longer = make_plan(plan.sources, options, objects, plan.purpose, layout)
    require_runnable(longer)
    _refuse_redefinition(plan, longer)

    # An estimator may have been given other settings since, and the earlier candidate holds a copy from before.
    copies = {one.name: one for one in plan.candidates if not one.source and one.reuse_key}
    longer = replace(
        longer,
        candidates=tuple(copies.get(one.name, one) for one in longer.candidates),
        guessed=(*longer.guessed, "trials") if "trials" in plan.guessed else longer.guessed,
        allotment=_allotment_of(plan, run),
    )
    return replace(request, options=options, objects=objects), longer


def _refuse_redefinition(plan: Plan, longer: Plan) -> None:
    def definitions(of: Plan) -> dict[str, str]:
        return {one.name: digest(one.variant.in_words, of.options.fixed_for(one.name)) for one in of.candidates}

    now = definitions(longer)
    for name, before in definitions(plan).items():
        if now.get(name, before) != before:
            cause = f"This run already has a model named {name!r}, with another variant or other settings."
            raise InputError(cause, "Nothing was changed. Give the new one a name of its own.")


def _allotment_of(plan: Plan, run: StoredRun | None) -> Allotment | None:
    """Find what the time limit allowed the run, which is the most that a newcomer gets, unless the plan has changed."""
    allotment = run.allotment if run else None
    return allotment if allotment and allotment.plan == plan.whole_allotment().plan else None


def with_fits_of(run: StoredRun, plan: Plan, longer: Plan) -> Plan:
    """Hand the longer plan the fits that `run` made for `plan`. Those of a Python object have no other way to it."""
    if not _has_same_rows(longer, run):
        return longer
    # A blend needs its members' inner predictions, which a fit from before it joined did not keep.
    in_same_role = (one for one in longer.candidates if is_member(longer, one) == is_member(plan, one))
    same = {one.name for one in in_same_role if _is_as_fitted(one, longer, run)}
    # A model that is no finalist in `run` may have been tuned earlier in the chain.
    fits = dict(plan.earlier_fits)
    for round, by_model in run.keys.jobs.items():
        trials = run.result.plan.trials if int(round) == Round.TUNED else 0
        fits |= {(trials, name): tuple(keys) for name, keys in by_model.items() if keys}
    return replace(longer, earlier_fits={(trials, name): keys for (trials, name), keys in fits.items() if name in same})


def _with_models(entries: Sequence[str], own: Mapping[str, object], added: Mapping[str, object]) -> dict[str, object]:
    models = named_models([entry for entry in entries if entry not in own]) | dict(own)
    for name, model in added.items():
        # Adding the same again is how an interrupted command resumes.
        if name in models and not _is_same_entry(models[name], model):
            raise InputError(f"This run already has a model named {name!r}.", "Give the new one a name of its own.")
    return models | dict(added)


def _is_same_entry(earlier: object, model: object) -> bool:
    if isinstance(earlier, str) and isinstance(model, str):
        return placed_ref(earlier, Path.resolve) == placed_ref(model, Path.resolve)
    if isinstance(model, Model) and isinstance(model.build, str):
        return earlier == model
    return earlier is model


def _with_options(plan: Plan, given: Options) -> Options:
    """Join the new options to the plan's. What was guessed is guessed again, so that the report still says so."""
    earlier = plan.options
    update = {name: Options.model_fields[name].default for name in plan.guessed} | {
        "trials": earlier.trials,
        "param": earlier.param | given.param,
        "variant": merged_variants(earlier.variant, given.variant),
        "question": tuple(dict.fromkeys((*earlier.question, *given.question))),
    }
    return earlier.model_copy(update=update)


def _has_same_rows(plan: Plan, run: StoredRun) -> bool:
    folds = plan.allotted(run.allotment).folds
    return (plan.data_digest, folds.digest) == (run.run_result.environment.data_hash, run.keys.folds)


def _is_as_fitted(candidate: Candidate, plan: Plan, run: StoredRun) -> bool:
    """Tell whether a model is the one that the run fitted. Of a user's own code, only its settings can be checked."""
    if not (keys := run.keys.jobs[str(Round.DEFAULTS)].get(candidate.name)):
        return False
    if isinstance(candidate, Learner) and candidate.reuse_key:
        return fold_jobs(plan, candidate, tuned=False, keeps_inner=is_member(plan, candidate))[0].key == keys[0]
    return definition_in(plan, candidate.name) == definition_of(run.run_result.model(candidate.name), run.result.plan)

"""The record of who has seen the holdout. It is kept by row, and guards against slips, not fraud."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from itertools import chain

from bakeoff.errors import InputError
from bakeoff.fitting.tuning import Budget
from bakeoff.hashing import digest
from bakeoff.holdout.earlier_use import EarlierUse, Look, earlier_use, keep_holdout_file
from bakeoff.holdout.scores import StoredConfirmation, heavy_tail_note
from bakeoff.notes import Note, counted, listed
from bakeoff.plan.plan import Plan
from bakeoff.runs.descriptions import Round
from bakeoff.runs.evidence import ConfirmedHoldout, Decision, Holdout, HoldoutOpening
from bakeoff.runs.next_step import next_step
from bakeoff.runs.results import BakeoffResult, reader_of
from bakeoff.runs.store import Opening, Store
from bakeoff.runs.stored_run import StoredRun
from bakeoff.runs.wording import HOLDOUT_DISAGREES, with_disagreement

HOLDOUT_NOTES = (
    "holdout_opened",
    "holdout_reopened",
    "holdout_trained_on",
    "holdout_other_rivals",
    "heavy_tails",
    HOLDOUT_DISAGREES,
)


def identities(plan: Plan, run: StoredRun) -> dict[str, str]:
    """Hash each model. A Python object has no hash of its own, so it is known by its predictions."""
    found = {}
    for name in (model.name for model in run.run_result.models):
        candidate = plan.candidate(name)
        predictions = (prediction for round in Round for _, prediction in run.predictions(name, round))
        model = (candidate and candidate.fingerprint) or [digest(prediction.values) for prediction in predictions]
        found[name] = digest(name, model)
    return found


def decision_key(plan: Plan, decision: Decision, models: Mapping[str, str]) -> str:
    """Hash the chosen model with its code, features, rows, metric, budget and seed."""
    if decision.model is None:
        return ""
    budget = asdict(Budget.of(plan.options)) if decision.round == Round.TUNED else None
    metric = plan.metrics.fingerprint or plan.metric.name
    return digest(models[decision.model], plan.data_digest, plan.holdout_digest, metric, budget, plan.options.seed)


def confirmation_key(run: StoredRun) -> str:
    """Name a decision's look at the holdout. With other ranges it is stored apart, but is no second opening."""
    level = run.result.plan.interval
    return digest(run.keys.decision, level) if level else run.keys.decision


def require_permission(plan: Plan, run: StoredRun, reopen: str | None) -> None:
    if reopen is not None and not reopen.strip():
        raise InputError("--reopen needs a reason, which every later report will show.", 'Write --reopen "why".')
    if reopen is not None or was_opened_for(run):
        return
    if looks := _other_looks(earlier_use(plan, run.store), run.keys.decision):
        opening, rows = looks[-1].opening, looks[-1].rows
        cause = (
            f"The holdout was already opened for another decision ({opening.model!r}, {opening.at[:10]})"
            f"{_place(looks[-1])}: "
            f"{rows:,} of these {counted(len(plan.folds.holdout), 'row')} have been seen. "
            "A second look turns a test into a search."
        )
        raise InputError(cause, 'Keep that result, or give --reopen "your reason"; every later report will show it.')


def record_opening(plan: Plan, run: StoredRun, reopen: str | None) -> None:
    """Record the look, unless this finishes an interrupted confirmation of the same decision."""
    if not was_opened_for(run):
        source, rows = plan.sources.identify(plan.folds.holdout)
        keep_holdout_file(plan, run.store)
        model = run.run_result.decision.model
        assert model is not None
        run.store.add_opening(Opening(run.keys.decision, model, source, rows, reopen))


def was_opened_for(run: StoredRun) -> bool:
    return any(opening.decision == run.keys.decision for opening in run.store.openings())


def with_holdout(plan: Plan, run: StoredRun) -> StoredRun:
    """Bring the run up to date with what the store knows about its holdout and the plans before it."""
    use = earlier_use(plan, run.store)
    openings = _openings(run.store, use, run.keys.decision)
    holdout = Holdout(rows=len(plan.folds.holdout), opened=len(openings), openings=openings)
    notes = [note for note in run.result.notes if note.code not in HOLDOUT_NOTES]
    notes += _notes(holdout.rows, run.store, use, run.keys.decision)
    stored, model_key = run.store.confirmation(confirmation_key(run)) or (None, None)
    if stored is not None:
        confirmation = reader_of(StoredConfirmation).validate_python(stored)
        kept = _still_in_the_run(confirmation, run)
        holdout = _confirmed(holdout, confirmation, kept)
        if confirmation.heavy_tailed:
            notes.append(heavy_tail_note(f"the holdout's {plan.metric.title}"))
        if gone := [score.model for score in confirmation.scores if score.model not in kept]:
            notes.append(_about_other_rivals(run.run_result.decision, gone))
    run = replace(run, keys=replace(run.keys, model=model_key))
    run = run.updated(notes=notes, holdout=holdout, plans_tried=_plans_tried(run))
    result = with_disagreement(run.run_result)
    step = next_step(result) if isinstance(result, BakeoffResult) else None
    return run.updated(notes=result.notes, decision=replace(result.decision, next_step=step))


def _still_in_the_run(confirmation: StoredConfirmation, run: StoredRun) -> set[str]:
    """
    Name the models of the deciding round that are the same as when the holdout was scored.

    The same decision may come from another shortlist, which lacks a rival of then or has given its name away.
    """
    result, then, now = run.run_result, confirmation.identities, run.keys.identities
    judged = {score.model for score in result.scores if score.round == result.decision.round}
    return {name for name in judged if then.get(name) == now[name]}


def _confirmed(holdout: Holdout, confirmation: StoredConfirmation, models: set[str]) -> ConfirmedHoldout:
    """Add to the holdout what the confirmation found about these models."""
    return ConfirmedHoldout(
        rows=holdout.rows,
        opened=holdout.opened,
        openings=holdout.openings,
        scores=tuple(score for score in confirmation.scores if score.model in models),
        differences=tuple(pair for pair in confirmation.differences if {pair.a, pair.b} <= models),
        periods=tuple(
            replace(period, values={name: value for name, value in period.values.items() if name in models})
            for period in confirmation.periods
        ),
        units=confirmation.units,
        agrees=confirmation.agrees,
        operating_point=confirmation.operating_point,
        fits={name: fit for name, fit in confirmation.fits.items() if name in models},
        interval=confirmation.interval,
    )


def _about_other_rivals(decision: Decision, gone: list[str]) -> Note:
    message = (
        f"The holdout result is the stored one, from when {decision.model!r} was confirmed beside "
        f"{listed(map(repr, gone))} of an earlier plan. "
        "No new rival is scored on it, since that would be a second look."
    )
    return Note.info("holdout_other_rivals", message)


def _plans_tried(run: StoredRun) -> int:
    """Count the plans that were run. One digest counts once for each set of Python objects that it has had."""
    runs = chain([run], StoredRun.every(run.store))
    tried = {(run.store.plan(one.plan_id).digest, digest(one.keys.identities)) for one in runs}
    return sum(1 for _ in run.store.trainings()) + len(tried) - len({plan for plan, _ in tried})


def holdout_notes(plan: Plan, store: Store) -> Iterator[Note]:
    """Warn of what was done before with the sealed rows of a plan that has no decision yet."""
    return _notes(len(plan.folds.holdout), store, earlier_use(plan, store), None)


def _notes(sealed_rows: int, store: Store, use: EarlierUse, decision: str | None) -> Iterator[Note]:
    openings, looks = _openings(store, use, decision), _other_looks(use, decision)
    if reasons := [repr(one.reason) for one in openings[1:] if one.reason]:
        message = f"The holdout has been opened {len(openings)} times. The reasons given: {'; '.join(reasons)}."
        yield Note.warning("holdout_reopened", message)
    if looks and all(opening.decision != decision for opening in store.openings()):
        look = looks[-1]
        message = (
            f"{look.rows:,} of these holdout rows were opened on {look.opening.at[:10]}{_place(look)} "
            f"to confirm {look.opening.model!r}. "
            'Confirming another decision on them needs --reopen "reason".'
        )
        yield Note.warning("holdout_opened", message)
    if use.trained_on:
        sealed = counted(sealed_rows, "holdout row")
        message = (
            f"An earlier plan trained on {use.trained_on:,} of these {sealed}. "
            "Choices made since then have seen them, so the holdout score may be too kind."
        )
        yield Note.warning("holdout_trained_on", message)


def _other_looks(use: EarlierUse, decision: str | None) -> list[Look]:
    """Keep the looks of other decisions. The same decision scores the same in any folder, so it is no new look."""
    return [look for look in use.looks if look.opening.decision != decision]


def _openings(store: Store, use: EarlierUse, decision: str | None) -> tuple[HoldoutOpening, ...]:
    """List this folder's openings and those that saw the same rows in another, oldest first."""

    def described(opening: Opening, folder: str | None = None) -> HoldoutOpening:
        return HoldoutOpening(opening.model, opening.reason, opening.at, folder)

    looks = _other_looks(use, decision)
    elsewhere = [described(look.opening, look.folder.name) for look in looks if look.folder]
    return tuple(sorted([*elsewhere, *map(described, store.openings())], key=lambda one: one.at))


def _place(look: Look) -> str:
    return f" in the folder {look.folder.name}" if look.folder else ""

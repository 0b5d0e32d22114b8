"""The ways in which comparisons go wrong, each checked against this run."""

from bakeoff.notes import counted, listed
from bakeoff.report.blocks import Checklist, ChecklistItem, Mark, Section
from bakeoff.report.sections.budget import why_untuned
from bakeoff.report.sections.holdout import times_in_words, where_opened
from bakeoff.report.sections.overview import QUESTIONS
from bakeoff.report.sections.pairs import TESTS
from bakeoff.report.view import BakeoffView, RunView
from bakeoff.runs.descriptions import Round

LEAKS = (
    "leak",
    "leak_by_missing",
    "leak_by_value",
    "leak_by_sum",
    "leak_by_pair",
    "duplicates",
    "oversampled",
    "repeated_entity",
    "near_perfect",
)
# Whether a claim is met, and the evidence.
Check = tuple[Mark, str]


def checklist(view: RunView) -> Section:
    checks = {
        f"Identical {view.terms.fold}s": _same_folds,
        "Preparation on training rows": _preparation,
        "No sign of a leak": _audits,
        "Equal budget": _equal_budget,
        "Nested tuning": _nested,
        "Convergence": _convergence,
        "A test that allows for shared rows": _test,
        "Verdicts cross-checked": _cross_check,
        **({"Holdout opened at most once": _holdout} if isinstance(view, BakeoffView) else {}),
        "One plan": _plans,
    }
    items = [ChecklistItem(claim, *check(view)) for claim, check in checks.items()]
    return Section("Checklist", [Checklist(items)], folded=True)


def _same_folds(view: RunView) -> Check:
    planned = [(fold.repeat, fold.fold) for fold in view.design.folds]
    played = [view.folds_of(name, round) for round in view.rounds for name in view.scored(round)]
    if not played:
        return "n/a", "No model has scores."
    if any([(row.repeat, row.fold) for row in rows] != planned for rows in played):
        return "no", f"Some model's scores do not cover the planned {view.terms.fold}s."
    whose = "you gave" if view.design.split == "given" else "were saved before any fit"
    return "yes", f"Every score comes from the same {counted(len(planned), view.terms.fold)}, which {whose}."


def _preparation(view: RunView) -> Check:
    models = view.models.items()
    said = f"Imputing, encoding and scaling were fitted inside {view.terms.training}."
    if raw := [name for name, model in models if model.preparation == "raw"]:
        said = f"Preparation was fitted inside {view.terms.training}; {listed(raw)} took raw columns."
    if recorded := [name for name, model in models if not model.fitted]:
        return "no", f"{said} But the scores of {listed(recorded)} were made elsewhere, and are on trust."
    return "yes", f"{said} What was done to the table beforehand cannot be seen."


def _audits(view: RunView) -> Check:
    kept = f" --keep holds on to {listed(map(repr, view.plan.keep))}." if view.plan.keep else ""
    if found := view.notes(*LEAKS):
        return "no", f"The audits raised {counted(len(found), 'warning')}, shown at the top.{kept}"
    if asked := view.notes(*QUESTIONS):
        return "n/a", f"The audits left {counted(len(asked), 'question')} that only you can answer.{kept}"
    return "yes", f"The audits of the columns and rows found none.{kept}"


def _equal_budget(view: RunView) -> Check:
    fixed = f" Fixed by hand: {listed(view.plan.param)}." if view.plan.param else ""
    if not view.tuned:
        return "yes", f"Nobody was tuned: {why_untuned(view)}.{fixed}"
    fits = {name: view.tuned[name].fits for name in view.tuned}
    if len(set(fits.values())) > 1:
        each = listed(f"{name} had {count:,}" for name, count in fits.items())
        return "no", f"The numbers of fits differ: {each}.{fixed}"
    said = (
        f"{listed(fits)} had {counted(view.plan.trials, 'trial')} in {view.terms.training}, {max(fits.values()):,} fits"
    )
    said += " each." if len(fits) > 1 else "."
    if untuned := [name for name in view.scored(Round.TUNED) if name not in fits and not view.is_blend(name)]:
        return "no", f"{said} The incumbent, {listed(untuned)}, joined as deployed, untuned.{fixed}"
    return "yes", said + fixed


def _nested(view: RunView) -> Check:
    if not view.tuned:
        return "n/a", "There was no tuning."
    return "yes", f"Settings were chosen inside {view.terms.training}, without its test rows."


def _convergence(view: RunView) -> Check:
    fitted = [name for name, model in view.models.items() if model.fitted and not view.is_dummy(name)]
    flags = {name: {row.converged for row in view.result.scores if row.model == name} for name in fitted}
    said: list[str] = []
    if stopped := [name for name, found in flags.items() if False in found]:
        is_allowed = view.plan.allow_unconverged
        then = "--allow-unconverged gave a verdict all the same" if is_allowed else "such fits get no verdict"
        said.append(f"{listed(stopped)} did not converge; {then}.")
    if unknown := [name for name, found in flags.items() if None in found and name not in stopped]:
        said.append(f"It cannot be told for {listed(unknown)}.")
    if said or not any(flags.values()):
        return "no" if stopped else "n/a", " ".join(said) or "No model has scores."
    return "yes", "Every fit that was scored converged."


def _test(view: RunView) -> Check:
    if (test := view.plan.test) == "plain":
        return "no", f"--test plain treats the {view.terms.fold}s as independent, and its intervals are too narrow."
    return "yes", f"The {TESTS[test]} decided, at the {view.level} level."


def _cross_check(view: RunView) -> Check:
    pairs = [pair for pair in view.result.comparisons if pair.cross_check]
    if fragile := sum(pair.fragile for pair in pairs):
        return "no", f"The row-wise cross-check disagrees on {fragile} of {counted(len(pairs), 'pair')}."
    if pairs:
        return "yes", f"The row-wise cross-check contradicts no verdict on {counted(len(pairs), 'pair')}."
    why = view.result.no_cross_check
    return "n/a", f"There is no cross-check: {why or 'there is no pair to compare'}."


def _holdout(view: RunView) -> Check:
    held = view.result.holdout
    if not held.rows:
        return "no", "No rows were sealed, so nothing independent confirms the decision."
    state = f"were opened {times_in_words(held.opened)} {where_opened(held)}" if held.opened else "are still sealed"
    said = f"The {counted(held.rows, 'row')} {state}."
    doubts = {
        "holdout_opened": "They were opened for another decision.",
        "holdout_trained_on": "An earlier plan trained on some of them.",
    }
    spoilt = [doubt for code, doubt in doubts.items() if view.notes(code)]
    return "no" if spoilt or held.opened > 1 else "yes", " ".join([said, *spoilt])


def _plans(view: RunView) -> Check:
    if (plans := view.result.plans_tried) == 1:
        return "yes", "No other plan has been run in this folder."
    return "no", f"{plans} plans were tried. The best of several looks better than it is."

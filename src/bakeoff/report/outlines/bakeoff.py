"""The reports that choose a model: of a bake-off, and of fold scores that another tool made."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path

from bakeoff.notes import counted, shell_word
from bakeoff.report.blocks import Bullets, LabelledValues, Report, Section
from bakeoff.report.plots import of_curves, of_predictions
from bakeoff.report.sections import breakdowns, overview, pairs, pricing, scores, standings
from bakeoff.report.sections.answer import answer, questions
from bakeoff.report.sections.budget import budget
from bakeoff.report.sections.checklist import checklist
from bakeoff.report.sections.holdout import holdout
from bakeoff.report.sections.methods import methods
from bakeoff.report.sections.provenance import provenance, software
from bakeoff.report.sections.segments import segments
from bakeoff.report.view import BakeoffView, ComparisonView
from bakeoff.runs.results import BakeoffResult, ScoresResult
from bakeoff.runs.stored_run import StoredRun


def bakeoff_report(result: BakeoffResult, run: StoredRun) -> Report:
    view = BakeoffView(result)
    sections = [
        overview.decision(view),
        scores.means(view),
        _variants(view),
        pairs.comparisons(view),
        holdout(view),
        scores.by_period(view),
        *segments(view),
        breakdowns.gains(view, run),
        pricing.actual_against_expected(view, run),
        pricing.multipliers(view, run),
        breakdowns.learning_curve(view),
        of_curves.section(run, view),
        breakdowns.importance(view),
        of_predictions.section(run, view),
        scores.against_costs(view),
        overview.remarks(view),
        budget(view),
        scores.by_fold(view),
        checklist(view),
        methods(view),
        provenance(view),
    ]
    return Report(
        overview.title("Bake-off", view),
        overview.design_line(view, "held out" if result.holdout.opened else "sealed"),
        sections,
        answer=[*answer(view, run), *questions(view), *overview.setup(view)],
        warnings=overview.warnings(view),
        alarm=_alarm(view),
        digest=standings.table(view),
        notes=overview.further_notes(view),
        onward=[*overview.where_the_page_is(run.folder), *_command(view, run.folder)],
    )


def _variants(view: BakeoffView) -> Section:
    varied = (model for model in view.result.models if model.variant)
    said = [f"{model.name} is {model.source or model.built_as or 'your model'} {model.variant}." for model in varied]
    return Section("Variants", [Bullets(said)] if said else [])


def _alarm(view: BakeoffView) -> str:
    against_dummy, decision = view.result.against_dummy, view.decision
    wins = [pair for pair in against_dummy if pair.verdict == "better"]
    if decision.beats_dummy and wins and all(pair.fragile for pair in wins):
        return "Nothing surely beats dummy, which ignores the features: the lead over it may be luck."
    if not against_dummy or decision.beats_dummy or (decision.model is None and wins):
        return ""
    if decision.grounds and decision.grounds.skill == "too_few_folds":
        too_few = f"the {view.terms.fold}s are too few to tell"
        return f"Nothing is shown to beat dummy yet, which ignores the features: {too_few}."
    scope = " that can be chosen" if wins else ""
    return f"Nothing beats dummy: no model{scope} is detectably better than one that ignores the features."


def _command(view: BakeoffView, folder: Path | None) -> Iterator[tuple[str, str]]:
    """Give the terminal's last line: what to type for the step that follows, with its label."""
    model, holdout = view.decision.model, view.result.holdout
    if folder is not None and view.notes("tuning_unfinished"):
        yield "To resume", f"bakeoff run {shell_word(folder)}"
    elif model and holdout.rows and view.result.confirmation is None:
        command = "result.confirm()" if folder is None else f"bakeoff confirm {shell_word(folder)}"
        reopen = 'reopen="why"' if folder is None else '--reopen "why"'
        when = f"again; needs {reopen}" if view.notes("holdout_opened") else "once"
        yield "To confirm", f"{command} (opens the holdout {when})"
    elif model and holdout.rows and folder and view.models[model].fitted and not view.decision.holdout_warning:
        if view.result.plan.time:
            yield "To refit", f"bakeoff refit {shell_word(folder)} ALL_ROWS.csv --out MODEL"
        else:
            yield "To predict", f"bakeoff predict {shell_word(folder)} NEW_ROWS.csv"


def scores_report(result: ScoresResult, run: StoredRun) -> Report:
    view = ComparisonView(result)
    sections = [
        overview.decision(view),
        scores.means(view),
        pairs.comparisons(view),
        overview.remarks(view),
        scores.by_fold(view),
        Section("Provenance", [LabelledValues([software(result.environment)])], folded=True),
    ]
    design = f"{counted(len(view.models), 'model')}, {overview.count_of_folds(view)}, {view.direction}"
    title = f"Scores: {view.title}" + (f" in {result.source}" if result.source else "")
    if result.judged_on:
        title = overview.dated(title, date.fromisoformat(result.judged_on))
    warnings, notes = overview.warnings(view), overview.further_notes(view)
    return Report(title, design, sections, answer(view, run), warnings, digest=standings.table(view), notes=notes)

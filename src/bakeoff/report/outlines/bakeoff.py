"""The reports that choose a model: of a bake-off, and of fold scores that another tool made."""

from datetime import date
from pathlib import Path

from bakeoff.notes import counted, shell_word
from bakeoff.report.blocks import LabelledValues, Report, Section
from bakeoff.report.outlines import shared
from bakeoff.report.sections import breakdowns, overview, pairs, scores
from bakeoff.report.sections.answer import answer, questions, variants
from bakeoff.report.sections.holdout import holdout
from bakeoff.report.sections.provenance import software
from bakeoff.report.view import BakeoffView, ComparisonView
from bakeoff.runs.results import BakeoffResult, ScoresResult
from bakeoff.runs.stored_run import StoredRun


def bakeoff_report(result: BakeoffResult, run: StoredRun) -> Report:
    view = BakeoffView(result)
    sections = [
        questions(view),
        answer(view),
        overview.cautions(view),
        overview.decision(view),
        _scores(view),
        variants(view),
        shared.comparisons(view),
        shared.periods(view),
        *breakdowns.segments(view),
        breakdowns.gains(view, run),
        breakdowns.learning_curve(view),
        holdout(view),
        shared.importance(view),
        overview.remarks(view),
        shared.costs_and_predictions(view, run),
        shared.tuning_budget(view),
        shared.each_fold(view),
        *shared.for_review(view),
    ]
    design = overview.design_line(view, "held out" if result.holdout.opened else "sealed")
    onward = [shared.where_the_rest_is(run.folder)]
    if command := _command(view, run.folder):
        onward.append(command)
    return Report(shared.title("Bake-off", view), design, sections, _alarm(view), onward)


def _alarm(view: BakeoffView) -> str:
    against_dummy, decision = view.result.against_dummy, view.decision
    wins = [pair for pair in against_dummy if pair.verdict == "better"]
    if decision.beats_dummy and wins and all(pair.fragile for pair in wins):
        return "Nothing surely beats dummy, which ignores the features: the lead over it may be luck."
    if not against_dummy or decision.beats_dummy or (decision.model is None and wins):
        return ""
    if decision.grounds and decision.grounds.skill == "too_few_folds":
        return "Nothing is shown to beat dummy yet, which ignores the features: the folds are too few to tell."
    scope = " that meets the constraints" if wins else ""
    return f"Nothing beats dummy: no model{scope} is detectably better than one that ignores the features."


def _scores(view: BakeoffView) -> Section:
    """Tabulate the mean scores. The gaps to dummy reach the terminal only when nothing surely beats it."""
    first, more = scores.means(view)
    if _alarm(view):
        return Section("Scores", [*first, *pairs.against_dummy(view)], more)
    return Section("Scores", first, [*more, *pairs.against_dummy(view)])


def _command(view: BakeoffView, folder: Path | None) -> tuple[str, str] | None:
    """Give the terminal's last line: what to type for the step that follows, with its label."""
    if folder is not None and view.notes("tuning_unfinished"):
        return "Next", f"bakeoff run {shell_word(folder)} (resumes the tuning)"
    if (model := view.decision.model) is None or not view.result.holdout.rows:
        return None
    if view.result.confirmation is None:
        command = "result.confirm()" if folder is None else f"bakeoff confirm {shell_word(folder)}"
        reopen = 'reopen="why"' if folder is None else '--reopen "why"'
        when = f"again; needs {reopen}" if view.notes("holdout_opened") else "once"
        return "To confirm", f"{command} (opens the holdout {when})"
    if view.decision.holdout_warning:
        return "Next", f"find out why the holdout disagrees, before you use {model} on new rows"
    if folder is not None and view.models[model].fitted:
        return "To predict", f"bakeoff predict {shell_word(folder)} NEW_ROWS.csv"
    return None


def scores_report(result: ScoresResult, run: StoredRun) -> Report:
    view = ComparisonView(result)
    sections = [
        answer(view),
        overview.cautions(view),
        overview.decision(view),
        shared.mean_scores(view),
        shared.comparisons(view),
        overview.remarks(view),
        shared.each_fold(view),
        Section("Provenance", more=[LabelledValues([software(view)])]),
    ]
    design = f"{counted(len(view.models), 'model')} · {overview.count_of_folds(view)} · {view.direction}"
    onward = [("More", "--format md prints the whole report, with the score on each fold")]
    title = f"Scores: {view.title}" + (f" in {result.source}" if result.source else "")
    if result.judged_on:
        title = shared.dated(title, date.fromisoformat(result.judged_on))
    return Report(title, design, sections, onward=onward)

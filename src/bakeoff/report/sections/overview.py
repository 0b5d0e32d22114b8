"""The top of a report: the design in a line, the guesses, the warnings and the decision."""

from bakeoff.notes import counted, figure, flag, listed, size_in_words
from bakeoff.options import read_size
from bakeoff.report.blocks import Block, Bullets, Paragraph, Section
from bakeoff.report.view import ComparisonView, PlanView, ResultView
from bakeoff.runs.disagreement import HOLDOUT_DISAGREES

GUESSES = ("task", "positive", "metric", "margin", "folds", "repeats")
# Notes that ask the reader something, and so stand beside the decision.
QUESTIONS = ("strong_column", "date_without_time")
# Notes that the line of guesses sums up.
GUESS_NOTES = ("task", "positive", "metric")
SAID_ELSEWHERE = (*QUESTIONS, *GUESS_NOTES)
# By the reason for which the audits leave a column out, the notes in which they say so.
NOTES_BY_REASON = {
    "identifier": ["identifier"],
    "row counter": ["identifier"],
    "empty": ["empty_column"],
    "constant": ["constant_column"],
}


def design_line(view: PlanView, holdout_state: str = "sealed") -> str:
    plan, sealed = view.plan, view.design.sealed_rows
    rows = counted(view.result.data.rows_used, "row")
    if sealed:
        rows += f" ({sealed:,} {'more ' if plan.holdout_file else ''}{holdout_state})"
    folds = f"{folds_in_words(view)}, seed {plan.seed}"
    weights = [f"weighted by {plan.weight}"] if plan.weight else []
    weights += [f"exposure {plan.exposure}"] if plan.exposure else []
    return " · ".join([rows, folds, *weights, f"primary {view.title}"])


def count_of_folds(view: ResultView) -> str:
    return counted(view.folds, "fold") + (f" × {view.repeats}" if view.repeats > 1 else "")


def folds_in_words(view: PlanView) -> str:
    plan, folds = view.plan, count_of_folds(view)
    split = view.design.split
    if view.design.is_one_split:
        along = {"time": f" in {plan.time}", "group": f" by {group_key(view)}"}.get(split, "")
        return f"one split{along}, tested in {counted(view.folds, 'block')}"
    if split == "time":
        each = f", by {plan.period}" if plan.period else ""
        return f"{folds} forward in {plan.time}{each}" + (f", gap {plan.gap}" if plan.gap else "")
    if split == "group":
        return f"{folds} grouped by {group_key(view)}"
    return f"your own {folds}" if split == "given" else f"{split} {folds}"


def group_key(view: PlanView) -> str:
    parts = list(view.plan.group)
    if view.plan.group_duplicates:
        parts.append("identical rows")
    return listed(parts or ["group"])


def warnings(view: ResultView) -> Section:
    notes = [note for note in view.result.notes if note.code != HOLDOUT_DISAGREES]
    said = [note.message for note in notes if note.level == "warning"]
    guesses = _guesses(view) if isinstance(view, PlanView) else []
    return Section("", [*guesses, *(Paragraph(message, "warning", "Warning:") for message in said)])


def questions(view: ResultView) -> list[Block]:
    return [Paragraph(message, "warning", "Check:") for message in view.notes(*QUESTIONS)]


def cautions(view: ComparisonView) -> Section:
    """Gather the guesses, the warnings and the questions, which stand between the answer and its detail."""
    doubts = [Paragraph(message, "warning", "Warning:") for message in view.notes(HOLDOUT_DISAGREES)]
    return Section("", [*doubts, *warnings(view).blocks, *questions(view)])


def decision(view: ComparisonView) -> Section:
    chosen = view.decision
    state = "settled" if chosen.settled else "provisional"
    blocks: list[Block]
    if chosen.model is None:
        blocks = [Paragraph(chosen.reason, lead="No decision.")]
    elif chosen.holdout_warning:
        lead = f"Decision (in doubt: the holdout disagrees): {chosen.model}."
        blocks = [Paragraph(f"On the folds alone it was {state}. {chosen.reason}", lead=lead)]
    else:
        blocks = [Paragraph(chosen.reason, lead=f"Decision ({state}): {chosen.model}.")]
    if limits := constraints(view):
        blocks.append(Paragraph(f"{listed(limits)}.", "aside", "Constraints:"))
    return Section("In detail", blocks, [_terms(view)] if chosen.model else [])


def constraints(view: ResultView) -> list[str]:
    plan, limits = view.plan, []
    if plan.max_latency:
        limits.append(f"at most {figure(plan.max_latency)} ms to predict 1,000 rows")
    if plan.max_size:
        limits.append(f"at most {size_in_words(read_size(plan.max_size))} in size")
    if plan.max_fit_seconds:
        limits.append(f"at most {figure(plan.max_fit_seconds)} s to fit")
    if plan.explainable:
        limits.append("explainable models only")
    return limits + [f"predictions that only go {way} with {name}" for name, way in plan.monotone.items()]


def remarks(view: ResultView) -> Section:
    """List the notes that are not warnings, and any column that was left out without a note."""
    said = plain_notes(view)
    if isinstance(view, PlanView):
        said = [*_unexplained_columns(view), *said]
    guesses = view.notes(*GUESS_NOTES)
    return Section("Notes", [Bullets(said)] if said else [], [Bullets(guesses)] if guesses else [])


def plain_notes(view: ResultView) -> list[str]:
    return [note.message for note in view.result.notes if note.level == "info" and note.code not in SAID_ELSEWHERE]


def _unexplained_columns(view: PlanView) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in view.result.data.left_out.items():
        if not view.notes(*NOTES_BY_REASON.get(reason, ())):
            by_reason.setdefault(reason, []).append(repr(name))
    each = "; ".join(f"{listed(names)} ({reason})" for reason, names in by_reason.items())
    return [f"Not used as features: {each}."] if each else []


def _guesses(view: PlanView) -> list[Block]:
    values = {name: getattr(view.plan, name) for name in GUESSES}
    if view.plan.margin:
        values["margin"] = figure(view.plan.margin).replace(",", "")
    if view.is_timed:
        values["repeats"] = None
    guessed = [flag(name, values[name]) for name in GUESSES if name in view.design.guessed and values[name]]
    return [Paragraph(" ".join(guessed), "aside", "Guessed:")] if guessed else []


def _terms(view: ComparisonView) -> Paragraph:
    margin = f"the margin of {figure(view.margin)} {view.title}, a gap too small to matter"
    if view.plan.within == "none":
        rule = f"The rule takes the leader, however small its lead, and judges it against {margin}."
    else:
        noise = "one standard error" if view.plan.within == "se" else f"the {view.level} interval"
        bound = f" (up to {figure(grounds.bound)})" if (grounds := view.decision.grounds) else ""
        rule = (
            "The rule takes the simplest model that is within noise of the leader: behind it by no more than "
            f"{noise}{bound}, or than {margin}."
        )
        if any(model.role == "incumbent" for model in view.models.values()):
            rule += " Before that, it keeps the incumbent unless a model is shown to beat it."
    if view.decision.settled:
        state = "Settled means that the choice is shown to give up no more than the margin to any rival."
    else:
        state = "Provisional means that the evidence for the choice leaves room for doubt."
    return Paragraph(f"{rule} {state}", "aside")

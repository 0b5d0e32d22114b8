"""The top of a report: its title and design, what was guessed or left out, the warnings, notes and decision."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path

from bakeoff.models.variant import columns_in_words
from bakeoff.notes import counted, figure, flag, listed, size_in_words
from bakeoff.options import read_size
from bakeoff.report.blocks import Block, Bullets, Paragraph, Section
from bakeoff.report.page import PAGE_FILE
from bakeoff.report.view import ComparisonView, PlanView, ResultView
from bakeoff.runs.wording import HOLDOUT_DISAGREES

GUESSES = ("task", "positive", "metric", "margin", "folds", "repeats")
# Notes that ask the reader something, and so stand beside the decision.
QUESTIONS = ("strong_column", "date_without_time")
# Notes that the first screen sums up in its own words.
SUMMED_UP = (
    "task",
    "positive",
    "metric",
    "identifier",
    "empty_column",
    "constant_column",
    "blend_members",
    "left_early",
)


def title(kind: str, view: PlanView) -> str:
    table = f" in {source}" if (source := view.result.data.source) else ""
    return f"{kind}: {view.plan.target or view.plan.task}{table}"


def dated(title: str, day: date) -> str:
    return f"{title}, {day.day} {day:%B %Y}"


def where_the_page_is(folder: Path | None) -> list[tuple[str, str]]:
    return [] if folder is None else [("Report", str(folder / PAGE_FILE))]


def design_line(view: PlanView, holdout_state: str = "sealed") -> str:
    plan, sealed = view.plan, view.design.sealed_rows
    rows = counted(view.result.data.rows_used, "row")
    if sealed:
        rows += f" ({sealed:,} {'more ' if plan.holdout_file else ''}{holdout_state})"
    if left_out := sum(view.result.data.rows_left_out.values()):
        rows += f", after leaving out {left_out:,}"
    folds = f"{folds_in_words(view)}, seed {plan.seed}"
    weights = [f"weighted by {plan.weight}"] if plan.weight else []
    weights += [f"exposure {plan.exposure}"] if plan.exposure else []
    return "; ".join([rows, folds, *weights])


def count_of_folds(view: ResultView) -> str:
    return counted(view.folds, view.terms.fold) + (f" × {view.repeats}" if view.repeats > 1 else "")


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


def warnings(view: ResultView) -> list[Paragraph]:
    """List what may invalidate the result, with the holdout's doubt first and the questions for the user last."""
    notes = sorted(view.result.notes, key=lambda note: note.code != HOLDOUT_DISAGREES)
    said = [Paragraph(note.message, "warning", "Warning:") for note in notes if note.level == "warning"]
    return [*said, *(Paragraph(message, "warning", "Check:") for message in view.notes(*QUESTIONS))]


def decision(view: ComparisonView) -> Section:
    chosen = view.decision
    state = "settled" if chosen.settled else "provisional"
    blocks: list[Block]
    if chosen.model is None:
        blocks = [Paragraph(chosen.reason, lead="No decision.")]
    elif chosen.holdout_warning:
        lead = f"Decision (in doubt: the holdout disagrees): {chosen.model}."
        blocks = [Paragraph(f"On the {view.terms.fold}s alone it was {state}. {chosen.reason}", lead=lead)]
    else:
        blocks = [Paragraph(chosen.reason, lead=f"Decision ({state}): {chosen.model}.")]
    if limits := constraints(view):
        blocks.append(Paragraph(f"{listed(limits)}.", "aside", "Constraints:"))
    return Section("The decision", [*blocks, _terms(view)] if chosen.model else blocks)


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
    said = [note.message for note in view.result.notes if note.level == "info" and note.code not in QUESTIONS]
    return Section("Notes", [Bullets(said)] if said else [], folded=True)


def further_notes(view: ResultView) -> list[str]:
    """List the notes that say something which the first screen does not."""
    said_already = (*QUESTIONS, *SUMMED_UP)
    return [note.message for note in view.result.notes if note.level == "info" and note.code not in said_already]


def setup(view: PlanView) -> Iterator[Block]:
    """Give each guess as the option that overrides it, and name the columns and the rows that were left out."""
    values = {name: getattr(view.plan, name) for name in GUESSES}
    if view.plan.margin:
        values["margin"] = figure(view.plan.margin).replace(",", "")
    if view.is_timed:
        values["repeats"] = None
    # Given as options, these would ask for cross-validation.
    if view.design.is_one_split:
        values["folds"] = values["repeats"] = None
    if guessed := [flag(name, values[name]) for name in GUESSES if name in view.design.guessed and values[name]]:
        yield Paragraph(" ".join(guessed), "aside", "Guessed:")
    by_reason: dict[str, list[str]] = {}
    for name, reason in view.result.data.left_out.items():
        by_reason.setdefault(reason, []).append(repr(name))
    each = [f"{listed(columns_in_words(names))} ({reason})" for reason, names in by_reason.items()]
    if each := [*each, *rows_left_out(view)]:
        yield Paragraph(f"{'; '.join(each)}.", "aside", "Left out:")


def rows_left_out(view: PlanView) -> list[str]:
    return [f"{counted(count, 'row')} ({reason})" for reason, count in view.result.data.rows_left_out.items()]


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
        state = (
            "Settled means that the choice is shown to give up no more than the margin to any rival. That is one claim "
            "in one direction, so it can hold where a two-sided interval that allows for every pair passes the margin."
        )
    else:
        state = "Provisional means that the evidence for the choice leaves room for doubt."
    return Paragraph(f"{rule} {state}", "aside")

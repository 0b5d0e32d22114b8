"""What the reader came for: which model, how sure, the final check, what to do next, and the answers to questions."""

from collections.abc import Iterator

from bakeoff.notes import counted, listed
from bakeoff.report.blocks import Block, Bullets, Paragraph, Section
from bakeoff.report.view import BakeoffView, ComparisonView, RunView
from bakeoff.runs.descriptions import Round
from bakeoff.runs.disagreement import HOLDOUT_DISAGREES, clear_losses
from bakeoff.runs.evidence import Answer
from bakeoff.runs.next_step import next_step
from bakeoff.runs.results import RunResult
from bakeoff.runs.wording import Scale, in_brief, model_in_words


def answer(view: ComparisonView) -> Section:
    decision, result = view.decision, view.result
    blocks: list[Block] = [_headline(view)]
    if decision.model is not None and isinstance(result, RunResult):
        blocks.append(Paragraph(_final_check(result), lead="Final check:"))
        if result.holds_rows(decision.model):
            blocks.append(Paragraph(_about_rows(result), lead="It holds training rows:"))
    blocks.append(Paragraph(decision.next_step or next_step(result), lead="Next:"))
    return Section("", [*blocks, about_the_metric(view)])


def _headline(view: ComparisonView) -> Paragraph:
    decision, text = view.decision, " ".join([*in_brief(view.result), *_heed(view)])
    if decision.model is None:
        why = "None meets your constraints." if decision.nearest_miss else "None could be scored on every fold."
        return Paragraph(f"{why} {text}".strip(), "verdict unmet", "No model can be recommended.")
    model = model_in_words(view.result, decision.model)
    is_incumbent = view.models[decision.model].role == "incumbent"
    if decision.holdout_warning:
        text = f"The final check has put it in doubt. Before that, this was the case for it. {text}"
        lead = f"Keeping {model} is in doubt." if is_incumbent else f"Do not use {model} yet."
        return Paragraph(text, "verdict unmet", lead)
    if decision.grounds and decision.grounds.skill == "too_few_folds":
        text = f"The best model looks better than guessing, but the folds are too few to show it. {text}"
        return Paragraph(text, "verdict unmet", f"The choice so far is {model}.")
    if decision.beats_dummy is False:
        text = f"None is shown to do better than guessing. {text}"
        return Paragraph(text, "verdict unmet", f"Do not rely on {model}, or on any of these models.")
    if decision.overruled:
        return Paragraph(text, "verdict", f"You chose {model}.")
    if decision.caveats:
        return Paragraph(text, "verdict unmet", f"The choice is {model}, on flawed evidence.")
    if decision.cut:
        return Paragraph(text, "verdict unmet", f"The choice so far is {model}.")
    if is_incumbent and decision.grounds and decision.grounds.behind > decision.grounds.bound:
        return Paragraph(text, "verdict", f"Keep {model} for now.")
    return Paragraph(text, "verdict", f"{'Keep' if is_incumbent else 'Use'} {model}.")


def _heed(view: ComparisonView) -> Iterator[str]:
    if count := sum(note.level == "warning" and note.code != HOLDOUT_DISAGREES for note in view.result.notes):
        yield f"Read the {'warning' if count == 1 else counted(count, 'warning')} below before you rely on this."


def _about_rows(result: RunResult) -> str:
    other = f" The best model that holds none is {best}." if (best := result.best_without_rows()) else ""
    return f"Whoever has the model can read them back, so export and mlflow need --with-rows.{other}"


def _final_check(result: RunResult) -> str:
    held, rows = result.confirmation, counted(result.holdout.rows, "row")
    if not result.holdout.rows:
        return "None is possible, since no rows were set aside for it."
    if held is None:
        if any(note.code == "holdout_opened" for note in result.notes):
            return f"Not done. The {rows} set aside for it were already looked at for another decision."
        return f"Not done yet. It scores the model once on {rows} that were set aside."
    done = f"Done on {rows} set aside"
    if held.opened > 1:
        done += f" (which have been looked at {held.opened} times, so it counts for less)"
    if losses := clear_losses(result):
        rivals = listed(model_in_words(result, pair.b) for pair in losses)
        return f"{done}, where {rivals} did clearly better than the choice."
    if result.decision.holdout_warning:
        return f"{done}, and it disagrees: the model did worse there than expected."
    if ahead := [pair.b for pair in held.differences if pair.a == result.decision.model and pair.verdict == "worse"]:
        is_barred = any(result.decision.set_aside_for.get(name) == "constraint" for name in ahead)
        but = "breaks your constraints" if is_barred else "by too little to matter"
        return f"{done}, where {listed(model_in_words(result, name) for name in ahead)} did better, but {but}."
    if held.agrees is None:
        return f"{done}, which are too few to tell whether it agrees."
    return f"{done}, and {'it agrees' if held.agrees else 'the model did better there than expected'}."


def about_the_metric(view: ComparisonView) -> Paragraph:
    scorer = Scale.of(view.result).scorer
    if scorer and scorer.explanation:
        return Paragraph(scorer.explanation, "aside")
    return Paragraph(f"The models are judged by {view.title}, where {view.direction}.", "aside")


def questions(view: BakeoffView) -> Section:
    blocks: list[Block] = []
    for answer in view.result.questions:
        blocks.append(Paragraph(answer.sentence, "verdict", f"{answer.a} vs {answer.b}:"))
        if answer.round is not None:
            blocks.append(Paragraph(_basis(view, answer), "aside"))
    return Section("", blocks)


def variants(view: RunView) -> Section:
    varied = (model for model in view.result.models if model.variant)
    said = [f"{model.name} is {model.source or model.built_as or 'your model'} {model.variant}." for model in varied]
    return Section("Variants", [Bullets(said)] if said else [])


def _basis(view: BakeoffView, answer: Answer) -> str:
    settings = "Both are tuned." if answer.round == Round.TUNED else "Neither is tuned."
    interval = f"its {view.level} interval allows for"
    if not answer.planned:
        return f"Asked after both scores were seen, so {interval} every pair of models. {settings}"
    if others := sum(one.planned for one in view.result.questions) - 1:
        return f"A planned question: {interval} {counted(others, 'other question')}, and no other model. {settings}"
    return f"A planned question: other models do not widen its {view.level} interval. {settings}"

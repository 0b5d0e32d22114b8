"""What the reader came for: which model, how good it is, how sure that is, and what to do next."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from bakeoff.metrics.metric import labels_of
from bakeoff.metrics.top_share import precision, top_deciles
from bakeoff.notes import counted, figure
from bakeoff.report.blocks import Block, LabelledValues, Paragraph, Plot
from bakeoff.report.sections import standings
from bakeoff.report.sections.holdout import final_check
from bakeoff.report.sections.overview import constraints, warnings
from bakeoff.report.view import BakeoffView, ComparisonView, ResultView
from bakeoff.runs.descriptions import Round
from bakeoff.runs.evidence import Answer
from bakeoff.runs.next_step import next_step
from bakeoff.runs.stored_run import StoredRun
from bakeoff.runs.wording import HOLDOUT_DISAGREES, Scale, how_sure_in_brief, model_in_words, why_in_brief


def answer(view: ComparisonView, run: StoredRun) -> list[Block]:
    findings, picture = LabelledValues(list(_findings(view, run))), Plot(partial(standings.picture, view))
    return [_headline(view), findings, picture, *_in_use(view), about_the_metric(view)]


def _headline(view: ComparisonView) -> Paragraph:
    decision, fold = view.decision, view.terms.fold
    text = " ".join([*why_in_brief(view.result), *pointer_to_warnings(view)])
    if decision.model is None:
        barred = "None meets your constraints." if constraints(view) else f"None suits {view.title}."
        why = barred if decision.nearest_miss else f"None could be scored on every {fold}."
        return Paragraph(f"{why} {text}".strip(), "verdict unmet", "No model can be recommended.")
    model = model_in_words(view.result, decision.model)
    is_incumbent = view.models[decision.model].role == "incumbent"
    if decision.holdout_warning:
        text = " ".join(
            [f"It was chosen on the {fold}s, and the final check has put it in doubt.", *pointer_to_warnings(view)]
        )
        lead = f"Keeping {model} is in doubt." if is_incumbent else f"Do not use {model} yet."
        return Paragraph(text, "verdict unmet", lead)
    if decision.grounds and decision.grounds.skill == "too_few_folds":
        text = f"The best model looks better than guessing, but the {fold}s are too few to show it. {text}"
        return Paragraph(text, "verdict unmet", f"The choice so far is {model}.")
    if decision.beats_dummy is False:
        text = " ".join(["None is shown to do better than guessing.", *pointer_to_warnings(view)])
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


def pointer_to_warnings(view: ResultView) -> Iterator[str]:
    """Point to the lines that follow the answer. The holdout's warning needs no pointer, as the answer gives it."""
    leads = [one.lead for one in warnings(view)]
    if count := leads.count("Warning:") - len(view.notes(HOLDOUT_DISAGREES)):
        yield f"Read the {'warning' if count == 1 else 'warnings'} below first."
    elif count := leads.count("Check:"):
        yield f'Read the "Check" {"line" if count == 1 else "lines"} below first.'


def _findings(view: ComparisonView, run: StoredRun) -> Iterator[tuple[str, str]]:
    """Give the labelled lines under the headline. Each costs words that the first screen is short of."""
    decision, result = view.decision, view.result
    if (model := decision.model) is not None:
        in_unit = _in_the_targets_unit(view, run, model) if isinstance(view, BakeoffView) else ""
        yield "How good", f"{_score(view, model)} {in_unit}".strip()
        yield "How sure", " ".join(how_sure_in_brief(result))
    if model is not None and isinstance(view, BakeoffView):
        yield "Final check", final_check(view)
    yield "Next", decision.next_step or next_step(result)


def _in_use(view: ComparisonView) -> Iterator[Paragraph]:
    """Say what else whoever uses the choice must know."""
    if not isinstance(view, BakeoffView) or (model := view.decision.model) is None:
        return
    if (held := view.result.confirmation) and held.interval:
        yield Paragraph(held.interval.in_words, lead="Ranges:")
    if view.result.holds_rows(model):
        other = f" The best model that holds none is {best}." if (best := view.result.best_without_rows()) else ""
        yield Paragraph(f"It holds training rows, so an export needs --with-rows.{other}", lead="Privacy:")


def _score(view: ComparisonView, model: str) -> str:
    """Give the choice's final score beside that of guessing: on the holdout once it is opened, or else on the folds."""
    digits, dummy = view.digits(), next(filter(view.is_dummy, view.scored(Round.DEFAULTS)), None)
    judged = f" {view.terms.where}"
    score, there = f"{digits.with_spread(view.values(model, view.decision.round))}{judged}", ""
    held = view.result.holdout.scores if isinstance(view, BakeoffView) else ()
    if held and (final := held[0]).value is not None:
        score, there = f"{digits.with_interval(final.value, final.low, final.high)} on the holdout", judged
    name = f"MAE, the average miss in {view.plan.target}," if view.metric.name == "mae" and dummy else view.title
    if Scale.of(view.result).is_amount:
        name = f"For each row, {name}"
    if dummy is None:
        return f"{name} is {score} ({view.direction})."
    return f"{name} is {score}, against {digits.mean(view.values(dummy, Round.DEFAULTS))} for guessing{there}."


def _in_the_targets_unit(view: BakeoffView, run: StoredRun, model: str) -> str:
    """Say what the score means for the target itself, from the out-of-fold predictions."""
    task, target = view.plan.task, view.plan.target
    if not target or view.decision.holdout_warning or view.metric.name in ("mae", "accuracy"):
        return ""
    by_fold = []
    for y, prediction, weights in run.scored_folds(model, view.decision.round):
        if task == "regression":
            by_fold.append(np.average([abs(y - prediction.values), y], axis=1, weights=weights))
        elif task == "multiclass":
            by_fold.append(np.average([y == labels_of(prediction)], axis=1, weights=weights))
        elif tops := top_deciles(y, prediction, weights):
            by_fold.append(np.array([precision(tops)[0], np.average(y, weights=weights)]))
    if not by_fold:
        return ""
    ours, *usual = np.mean(by_fold, axis=0)
    there = f"In those {view.terms.fold}s," if view.result.confirmation else ""
    it, of = (f"{there} it", f"{there} of") if there else ("It", "Of")
    if task == "regression":
        return f"{it} misses {target} by {figure(ours)} on average; its mean is {figure(usual[0])}."
    if task == "multiclass":
        return f"{it} labels {_share(ours)} of rows rightly."
    top = f"{_share(ours)} are {view.plan.positive!r}"
    return f"{of} the tenth of rows that it ranks highest, {top}, against {_share(usual[0])} overall."


def _share(share: float) -> str:
    """Write a share to two digits, or to more where that would round it up to 100%."""
    return f"{figure(100 * share, 2 if share < 0.995 else 4)}%"


def about_the_metric(view: ComparisonView) -> Paragraph:
    scorer = Scale.of(view.result).scorer
    if scorer and scorer.explanation:
        return Paragraph(scorer.explanation, "aside")
    return Paragraph(f"The models are judged by {view.title}, where {view.direction}.", "aside")


def questions(view: BakeoffView) -> Iterator[Block]:
    for one in view.result.questions:
        yield Paragraph(one.sentence, lead=f"{one.a} vs {one.b}:")
        if one.round is not None:
            yield Paragraph(_basis(view, one), "aside")


def _basis(view: BakeoffView, answer: Answer) -> str:
    settings = "Both are tuned." if answer.round == Round.TUNED else "Neither is tuned."
    interval = f"its {view.level} interval allows for"
    if not answer.planned:
        return f"Asked after both scores were seen, so {interval} every pair of models. {settings}"
    if others := sum(one.planned for one in view.result.questions) - 1:
        return f"A planned question: {interval} {counted(others, 'other question')}, and no other model. {settings}"
    return f"A planned question: other models do not widen its {view.level} interval. {settings}"

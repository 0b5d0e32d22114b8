"""The report of a parity check: the verdict, the scores, the two sides, and what would help."""

from collections.abc import Iterator

import numpy as np

from bakeoff.report.blocks import Block, Bullets, LabelledValues, Paragraph, Report, Section
from bakeoff.report.numbers import NumberFormat
from bakeoff.report.outlines import shared
from bakeoff.report.sections import overview
from bakeoff.report.sections.answer import about_the_metric
from bakeoff.report.sections.provenance import code_in_words, settings_in_words
from bakeoff.report.sections.scores import column_name, fold_table, timing_in_words
from bakeoff.report.view import ParityView
from bakeoff.runs.evidence import PARITY_HEADLINES
from bakeoff.runs.results import ParityResult
from bakeoff.runs.stored_run import StoredRun

CONVERGED = {True: "converged", False: "did not converge", None: "convergence unknown"}
MEANINGS = {
    "holds": "The two models score alike, and any gap between them is too small to matter.",
    "differs": "One of the two models scores better than the other, by more than luck explains.",
    "not_shown": "These rows cannot tell whether the two models score alike. They may, but it is not shown.",
    "no_verdict": "The two models could not be compared fairly, so this says nothing about whether they match.",
}
INPUTS = {"numeric": "standardised", "unscaled": "unscaled", "raw": "raw"}


def parity_report(result: ParityResult, run: StoredRun) -> Report:
    view = ParityView(result)
    sections = [
        overview.warnings(view),
        _verdict(view),
        Section(shared.fold_title(view), _by_fold(view)),
        shared.mean_scores(view),
        shared.comparisons(view),
        _two_sides(view),
        _advice(view),
        shared.periods(view),
        shared.importance(view),
        overview.remarks(view),
        shared.costs_and_predictions(view, run),
    ]
    if view.tuned:
        sections.append(shared.tuning_budget(view))
    sections += shared.for_review(view)
    onward = [shared.where_the_rest_is(run.folder)]
    return Report(shared.title("Parity", view), overview.design_line(view), sections, onward=onward)


def _by_fold(view: ParityView) -> list[Block]:
    """Tabulate both sides and their difference on each fold, with enough decimals to show that difference."""
    round, digits = view.decision.round, view.digits()
    scores = {name: view.values(name, round) for name in view.scored(round)}
    if len(scores) < 2:
        alone = {column_name(view, name, round): list(map(digits.plain, values)) for name, values in scores.items()}
        return fold_table(view, alone)
    a, b = scores
    gaps = scores[a] - scores[b]
    size = float(np.abs(gaps).mean())
    fine = digits.for_interval(size, size, 0.0)
    both = NumberFormat(min(fine.decimals, digits.decimals + 3))
    columns = {name: list(map(both.plain, values)) for name, values in scores.items()}
    return fold_table(view, columns | {f"{a} − {b}": list(map(fine.signed, gaps))})


def _verdict(view: ParityView) -> Section:
    parity = view.result.parity
    verdict = Paragraph(
        parity.finding, "verdict" if parity.holds else "verdict unmet", PARITY_HEADLINES[parity.outcome]
    )
    is_fragile = any(pair.fragile for pair in view.pairs(view.decision.round))
    doubt = " A second estimate is less sure of that." if is_fragile else ""
    meaning = Paragraph(MEANINGS[parity.outcome] + doubt, lead="In plain words:")
    return Section("", [verdict, meaning, about_the_metric(view), *overview.questions(view)])


def _two_sides(view: ParityView) -> Section:
    return Section("The two sides", [LabelledValues(list(_sides(view)))])


def _advice(view: ParityView) -> Section:
    parity = view.result.parity
    return Section("What would help", [Bullets(parity.advice)] if parity.advice else [])


def convergence_in_words(view: ParityView, name: str) -> str:
    model = view.models[name]
    return model.status.replace("_", " ") if model.status in ("failed", "timed_out") else CONVERGED[model.converged]


def _sides(view: ParityView) -> Iterator[tuple[str, str]]:
    code = view.result.environment.code
    for name, model in view.models.items():
        columns = f"{INPUTS[model.preparation]} columns; " if model.preparation in INPUTS else ""
        yield name, f"{settings_in_words(view, name)}; {columns}{convergence_in_words(view, name)}"
    yield from ((f"code of {name}", code_in_words(about)) for name, about in code.items())
    yield "timings", timing_in_words(view)

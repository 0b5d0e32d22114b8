"""The report of a parity check: the verdict, the scores, the two sides, and what would help."""

from functools import partial

import numpy as np

from bakeoff.report.blocks import Block, Bullets, LabelledValues, Paragraph, Plot, Report, Section, Tone
from bakeoff.report.numbers import NumberFormat
from bakeoff.report.plots import of_curves, of_predictions
from bakeoff.report.sections import breakdowns, overview, pairs, scores, standings
from bakeoff.report.sections.answer import about_the_metric
from bakeoff.report.sections.budget import budget
from bakeoff.report.sections.checklist import checklist
from bakeoff.report.sections.methods import methods
from bakeoff.report.sections.provenance import provenance, settings_in_words
from bakeoff.report.view import ParityView
from bakeoff.runs.evidence import PARITY_HEADLINES
from bakeoff.runs.results import ParityResult
from bakeoff.runs.stored_run import StoredRun

CONVERGED = {True: "converged", False: "did not converge", None: "convergence unknown"}
MEANINGS = {
    "holds": "Your model (mine) scores like the baseline, and any gap between them is too small to matter.",
    "differs": "Your model (mine) scores {verdict} than the baseline, by more than luck explains.",
    "not_shown": "These rows cannot tell whether your model (mine) scores like the baseline. It may.",
    "no_verdict": "Your model (mine) and the baseline could not be compared fairly, so they may or may not match.",
}
INPUTS = {"numeric": "standardised", "unscaled": "unscaled", "raw": "raw"}


def parity_report(result: ParityResult, run: StoredRun) -> Report:
    view = ParityView(result)
    advice = result.parity.advice
    sections = [
        Section(f"Each fold: {view.title}", _by_fold(view)),
        scores.means(view),
        pairs.comparisons(view),
        Section("What would help", [Bullets(advice)] if advice else []),
        scores.by_period(view),
        of_curves.section(run, view),
        breakdowns.importance(view),
        of_predictions.section(run, view),
        scores.against_costs(view),
        overview.remarks(view),
        *([budget(view)] if view.tuned else []),
        checklist(view),
        methods(view),
        provenance(view),
    ]
    return Report(
        overview.title("Parity", view),
        overview.design_line(view),
        sections,
        answer=[*_verdict(view), Plot(partial(standings.picture, view)), about_the_metric(view), *overview.setup(view)],
        warnings=overview.warnings(view),
        digest=standings.table(view),
        notes=[*advice[1:], *overview.further_notes(view)],
        onward=overview.where_the_page_is(run.folder),
    )


def _by_fold(view: ParityView) -> list[Block]:
    """Tabulate both sides and their difference on each fold, with enough decimals to show that difference."""
    round, digits = view.decision.round, view.digits()
    sides = {name: view.values(name, round) for name in view.scored(round)}
    if len(sides) < 2:
        return list(scores.by_fold(view).blocks)
    a, b = sides
    gaps = sides[a] - sides[b]
    size = float(np.abs(gaps).mean())
    fine = digits.for_interval(size, size, 0.0)
    both = NumberFormat(min(fine.decimals, digits.decimals + 3))
    columns = {name: list(map(both.plain, values)) for name, values in sides.items()}
    return scores.fold_table(view, columns | {f"{a} − {b}": list(map(fine.signed, gaps))})


def _verdict(view: ParityView) -> list[Block]:
    parity, pair = view.result.parity, view.pair
    lines = [("In plain words", MEANINGS[parity.outcome].format(verdict=pair and pair.verdict))]
    if pair and pair.fragile:
        lines.append(("How sure", f"Fragile: for mine − baseline, {pairs.cross_check_in_words(view, pair)}."))
    lines += [(name, _side(view, name)) for name in view.models]
    lines.append(("Next", parity.advice[0] if parity.advice else "Report the match, with its margin and these folds."))
    tone: Tone = "verdict" if parity.holds else "verdict unmet"
    return [Paragraph(parity.finding, tone, PARITY_HEADLINES[parity.outcome]), LabelledValues(lines)]


def convergence_in_words(view: ParityView, name: str) -> str:
    model = view.models[name]
    return model.status.replace("_", " ") if model.status in ("failed", "timed_out") else CONVERGED[model.converged]


def _side(view: ParityView, name: str) -> str:
    preparation = view.models[name].preparation
    columns = f"{INPUTS[preparation]} columns; " if preparation in INPUTS else ""
    return f"{settings_in_words(view, name)}; {columns}{convergence_in_words(view, name)}"

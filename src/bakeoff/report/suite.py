"""Several parity checks in one results table."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from bakeoff.notes import counted, figure
from bakeoff.parity_check.verdict import BASELINE, MINE
from bakeoff.report.blocks import Block, LabelledValues, Paragraph, Report, Section, TableBlock, TableRow
from bakeoff.report.formats import Format, as_json, formatted
from bakeoff.report.numbers import MISSING, spread_of
from bakeoff.report.outlines.parity import convergence_in_words
from bakeoff.report.sections.overview import folds_in_words
from bakeoff.report.sections.pairs import TESTS, cross_check_in_words, difference_digits
from bakeoff.report.sections.provenance import code_in_words, settings_in_words
from bakeoff.report.sections.scores import timing_in_words
from bakeoff.report.view import ParityView
from bakeoff.runs.results import BaseResult, ParityResult
from bakeoff.runs.stored_run import StoredRun

SIDES = (MINE, BASELINE)
VERDICTS = {
    "holds": "parity holds",
    "differs": "the two differ",
    "not_shown": "no detectable difference",
    "no_verdict": "no verdict",
}


def suite_table(results: Mapping[str, BaseResult]) -> pd.DataFrame:
    """Make a table with a row for each parity check, and its figures as numbers."""
    return pd.DataFrame([_figures(name, _view_of(result)) for name, result in results.items()])


def render_suite(runs: Mapping[str, StoredRun], format: Format) -> str:
    if format == "json":
        return as_json({name: run.record for name, run in runs.items()})
    views = {name: _view_of(run.result) for name, run in runs.items()}
    held = sum(view.result.parity.holds for view in views.values())
    sections = [
        Section("Scores", [_means(views), _differences(views), *_method(views)]),
        *(Section(name, [LabelledValues(list(_about(view)))]) for name, view in views.items()),
    ]
    warnings = [
        Paragraph(f"In {name!r}: {note.message}", "warning", "Warning:")
        for name, view in views.items()
        for note in view.result.notes
        if note.level == "warning"
    ]
    advice = [f"For {name!r}: {first}" for name, view in views.items() for first in view.result.parity.advice[:1]]
    folders = dict.fromkeys(str(run.folder.parent) for run in runs.values() if run.folder)
    onward = [("Reports", f"each pair's report.html is under {folder}") for folder in folders]
    outcome = f"parity holds for {held} of {counted(len(views), 'pair')}"
    digest: list[Block] = [_differences(views), _method(views)[0]]
    report = Report("Parity suite", outcome, sections, warnings=warnings, digest=digest, notes=advice, onward=onward)
    return formatted(report, format)


def _view_of(result: BaseResult) -> ParityView:
    assert isinstance(result, ParityResult)
    return ParityView(result)


def _figures(name: str, view: ParityView) -> dict[str, Any]:
    round, parity, pair = view.decision.round, view.result.parity, view.pair
    row: dict[str, Any] = {"pair": name, "data": view.result.data.source, "metric": view.metric.name}
    for side in SIDES:
        values = view.values(side, round)
        row |= {side: values.mean() if len(values) else math.nan, f"{side}_sd": spread_of(values)}
    row |= {key: getattr(pair, key) if pair else math.nan for key in ("difference", "low", "high")}
    row |= {"margin": parity.margin, "verdict": VERDICTS[parity.outcome], "holds": parity.holds}
    row["fragile"] = pair is not None and pair.fragile
    row |= {f"{side}_converged": view.models[side].converged for side in SIDES}
    return row | {f"{side}_fit_seconds": view.cost(side, round, "fit_seconds") for side in SIDES}


def _means(views: Mapping[str, ParityView]) -> TableBlock:
    rows = []
    for name, view in views.items():
        round, digits = view.decision.round, view.digits()
        means = [digits.with_spread(view.values(side, round)) for side in SIDES]
        seconds = (view.cost(side, round, "fit_seconds") for side in SIDES)
        times = " / ".join(MISSING if value is None else figure(1000 * value, 2) for value in seconds)
        rows.append(TableRow([name, view.title, *means, times]))
    return TableBlock(["pair", "metric", f"{MINE} ± sd", f"{BASELINE} ± sd", "fit ms"], rows, words=(0, 1))


def _differences(views: Mapping[str, ParityView]) -> TableBlock:
    rows = []
    for name, view in views.items():
        parity, pair = view.result.parity, view.pair
        cells, notes = [MISSING] * 3, []
        if pair:
            digits = difference_digits(view, pair)
            cells = [digits.signed(pair.difference), digits.interval(pair.low, pair.high)]
            cells.append(f"±{figure(parity.margin, 2)}")
            if pair.fragile:
                notes.append(f"This verdict is fragile: {cross_check_in_words(view, pair)}.")
        if parity.outcome == "not_shown" and pair:
            notes.append(f"Parity is not shown: gaps under {figure(pair.detectable_gap, 2)} could be missed.")
        rows.append(TableRow([name, *cells, VERDICTS[parity.outcome], _converged(view)], notes))
    return TableBlock(["pair", "difference", "interval", "margin", "verdict", "converged"], rows, words=(0, 4, 5))


def _converged(view: ParityView) -> str:
    mine, baseline = ({True: "yes", False: "no", None: "unknown"}[view.models[side].converged] for side in SIDES)
    return "both" if mine == baseline == "yes" else f"{mine} / {baseline}"


def _method(views: Mapping[str, ParityView]) -> list[Paragraph]:
    tests = dict.fromkeys(f"{view.level}, by the {TESTS[view.plan.test]}" for view in views.values())
    reading = (
        f"The difference is {MINE} − {BASELINE}, and paired figures read {MINE} / {BASELINE}. Parity holds when the "
        f"whole interval ({' or '.join(tests)}, which is approximate) lies inside the margin."
    )
    timings = dict.fromkeys(map(timing_in_words, views.values()))
    return [Paragraph(text, "aside") for text in (reading, *timings)]


def _about(view: ParityView) -> Iterator[tuple[str, str]]:
    data = view.result.data
    source = f"{data.source}, " if data.source else ""
    yield "data", f"{source}{counted(data.rows_used, 'row')}, {folds_in_words(view)}"
    for side in SIDES:
        unusual = "" if view.models[side].converged else f"; {convergence_in_words(view, side)}"
        yield side, settings_in_words(view, side) + unusual
    yield from (("code", code) for code in dict.fromkeys(map(code_in_words, view.result.environment.code.values())))
    if advice := view.result.parity.advice:
        yield "advice", " ".join(advice)

"""What a pricing analyst reads: actual against expected totals, and the multipliers of `glm`."""

import numpy as np

from bakeoff.metrics.losses import Loss
from bakeoff.metrics.top_share import DECILES
from bakeoff.notes import figure
from bakeoff.report.blocks import Block, Paragraph, Section, TableBlock, TableRow
from bakeoff.report.numbers import NumberFormat
from bakeoff.report.plots.of_curves import Curve, curves_by_fold
from bakeoff.report.view import BakeoffView
from bakeoff.runs.stored_run import StoredRun

VALUES_OF_A_NUMBER = 5


def actual_against_expected(view: BakeoffView, run: StoredRun) -> Section:
    """Total the first repeat's out-of-fold predictions in ten groups of equal exposure, from the lowest rate up."""
    title, choice = "Actual against expected", view.decision.model
    if choice is None or not run.keys.jobs or not (view.plan.exposure or Loss.of(view.metric.name).power):
        return Section(title)
    parts = [(fold.test, one.values) for fold, one in run.predictions(choice, view.decision.round) if fold.repeat == 0]
    rows, expected = map(np.concatenate, zip(*parts, strict=True))
    y = run.rows["y"]
    exposure, weights = (run.rows.get(name, np.ones(len(y)))[rows] for name in ("exposure", "weights"))
    order = np.argsort(expected / exposure, kind="stable")
    amounts = (np.array([exposure, y[rows], expected]) * weights)[:, order]
    deciles = ((amounts[0].cumsum() - amounts[0] / 2) / amounts[0].sum() * DECILES).astype(int)
    totals = {str(decile + 1): amounts[:, deciles == decile].sum(axis=1) for decile in np.unique(deciles)}
    totals["all"] = amounts.sum(axis=1)
    digits = NumberFormat.for_scores(total[2] for total in totals.values())
    table = [
        TableRow([name, f"{size:,.0f}" if size >= 10 else figure(size), *map(digits.plain, sums), _ratio(*sums)])
        for name, (size, *sums) in totals.items()
    ]
    header = ["decile", "exposure" if view.plan.exposure else "rows", "actual", "expected", "actual / expected"]
    text = f"By decile of the rate that {choice} predicts for rows it did not learn from, the lowest first."
    return Section(title, [TableBlock(header, table), Paragraph(text, "aside")])


def _ratio(actual: float, expected: float) -> str:
    return NumberFormat(2).plain(actual / expected if expected else None)


def multipliers(view: BakeoffView, run: StoredRun) -> Section:
    """Tabulate the first `glm` of the run. It is fine print unless it was chosen."""
    names = sorted(view.models, key=lambda name: name != view.decision.model)
    name = next((name for name in names if view.models[name].source == "glm"), None)
    if name is None or not (folds := curves_by_fold(run, view, name)):
        return Section("Multipliers")
    curves = sorted(folds[0], key=lambda curve: -np.ptp(curve["effects"]))
    text = (
        f"What {name} multiplies its prediction by, against a column's commonest level or middle value, in one of the "
        "fits that were judged. The export has every weight of the confirmed fit."
    )
    table = TableBlock(["column", "value", "multiplier"], [row for one in curves for row in _rows(one)], words=(0, 1))
    blocks: list[Block] = [table, Paragraph(text, "aside")]
    return Section("Multipliers", blocks, folded=name != view.decision.model)


def _rows(curve: Curve) -> list[TableRow]:
    values, [heights] = curve["x"], np.add(curve["effects"], curve["mean"])
    shown, base = np.arange(len(values)), 0
    if curve["kind"] != "category":
        shown = np.unique(np.linspace(0, len(values) - 1, VALUES_OF_A_NUMBER).round().astype(int))
        base = shown[(len(shown) - 1) // 2]
    cells = [f"{value:.7g}" if curve["kind"] == "number" else value.removesuffix("T00:00:00") for value in values]
    return [TableRow([curve["column"], cells[at], f"×{_ratio(heights[at], heights[base])}"]) for at in shown]

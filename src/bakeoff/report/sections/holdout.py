"""What the holdout said, and how often it has been asked."""

from bakeoff.notes import counted, figure, listed
from bakeoff.report.blocks import Block, Bullets, Paragraph, Section, TableBlock, TableRow
from bakeoff.report.numbers import MISSING, percent, true_minus
from bakeoff.report.sections.pairs import pair_cells, pair_table
from bakeoff.report.view import RunView
from bakeoff.runs.evidence import ConfirmedHoldout, Holdout, HoldoutDifference
from bakeoff.runs.wording import clear_losses

AGREEMENT = {"agrees": "like", "better": "better than", "worse": "worse than"}


def final_check(view: RunView) -> str:
    """Say in a line whether the holdout has been opened for this decision, and what it made of it."""
    result, decision = view.result, view.decision
    held, rows = result.confirmation, counted(result.holdout.rows, "row")
    if not result.holdout.rows:
        return "None is possible, since no rows were set aside for it."
    if held is None:
        if view.notes("holdout_opened"):
            return f"Not done. The {rows} set aside for it were already looked at for another decision."
        return f"Not done yet: {rows} are sealed for it."
    done = f"Done on {rows} set aside"
    if held.opened > 1:
        why = f", last for {reason!r}" if (reason := held.openings[-1].reason) else ""
        done += f" (which have been looked at {held.opened} times{why}, so it counts for less)"
    folds = view.values(decision.model or "", decision.round)
    whose = "the test blocks'" if view.design.is_one_split else "cross-validation's"
    expected = f"{whose} {view.digits().with_spread(folds)}"
    if losses := clear_losses(result):
        return f"{done}, where {listed(pair.b for pair in losses)} did clearly better than the choice."
    if decision.holdout_warning:
        against = expected if held.scores[0].agreement == "worse" else f"the {view.terms.fold}s showed, against a rival"
        return f"{done}, and it disagrees: the model did worse than {against}."
    if ahead := [pair.b for pair in held.differences if pair.a == decision.model and pair.verdict == "worse"]:
        is_barred = any(decision.set_aside_for.get(name) == "constraint" for name in ahead)
        but = "cannot be chosen" if is_barred else "by too little to matter"
        return f"{done}, where {listed(ahead)} did better, but {but}."
    if held.agrees is None:
        return f"{done}, which are too few to tell whether it agrees."
    sign, score = view.metric.sign, held.scores[0].value
    if view.is_timed and score is not None and sign * score < min(sign * folds):
        return f"{done}. It is worse than in every earlier period, though within noise of {expected}: watch for decay."
    return f"{done}, and {'it agrees with' if held.agrees else 'the model did better than expected from'} {expected}."


def holdout(view: RunView) -> Section:
    held, plans = view.result.holdout, view.result.plans_tried
    tried = f"{plans} plans were tried here, and the best of several looks better than it is." if plans > 1 else ""
    if not isinstance(held, ConfirmedHoldout):
        said = f"{final_check(view)} {_looks(view) if held.rows else ''}"
        return Section("Holdout", [Paragraph(said.strip()), *_openings(held)], folded=True, gist=tried)
    blocks: list[Block] = [Paragraph(f"{final_check(view)} {_looks(view)}"), _scores(view)]
    if held.differences:
        blocks.append(pair_table(view, [_difference(view, pair) for pair in held.differences]))
    blocks += [*_without_spread(view), *_periods(view, held)]
    if threshold := _operating_point(view, held):
        blocks.append(Paragraph(threshold))
    if unconverged := [name for name, fit in held.fits.items() if fit.converged is False]:
        blocks += [
            Paragraph(f"The final fit of {name!r} did not converge.", "warning", "Warning:") for name in unconverged
        ]
    method = (
        f"Models were fitted on all {counted(view.design.development_rows, 'development row')}. The intervals "
        f"come from a paired bootstrap over {_units(view, held)}. The holdout never changes the decision."
    )
    return Section("Holdout", [*blocks, Paragraph(method, "aside"), *_openings(held)], gist=threshold)


def times_in_words(count: int) -> str:
    return "once" if count == 1 else f"{count} times"


def where_opened(held: Holdout) -> str:
    """Say how far the count of openings reaches, since a look from an unrelated folder cannot be known."""
    if any(one.folder for one in held.openings):
        return "in this folder and those beside it"
    return "in this folder"


def _looks(view: RunView) -> str:
    opened = view.result.holdout.opened
    openings = f"Opened {times_in_words(opened)}" if opened else "Never opened"
    return f"{openings} {where_opened(view.result.holdout)}; {counted(view.result.plans_tried, 'plan')} tried."


def _openings(held: Holdout) -> list[Block]:
    said = [
        f"Opened on {one.at[:10]} for {one.model}"
        + (f" in the folder {one.folder}" if one.folder else "")
        + (f", with the reason {one.reason!r}." if one.reason else ".")
        for one in held.openings
    ]
    return [Bullets(said)] if said else []


def _scores(view: RunView) -> TableBlock:
    digits, round, folds = view.digits(), view.decision.round, f"{view.terms.fold}s"
    rows = [
        TableRow(
            [
                view.label(score.model, round),
                digits.plain(score.value),
                digits.interval(score.low, score.high, sign=""),
                digits.with_spread(view.values(score.model, round)),
                f"{AGREEMENT[score.agreement]} the {folds}" if score.agreement else MISSING,
            ],
            chosen=score.model == view.decision.model,
        )
        for score in view.result.holdout.scores
    ]
    return TableBlock(["model", view.title, f"{view.level} interval", f"{folds} ± sd", "agreement"], rows, words=(0, 4))


def _without_spread(view: RunView) -> list[Block]:
    scores = view.result.holdout.scores
    if not (flat := [one.model for one in scores if one.low is not None and one.low == one.high]):
        return []
    text = (
        f"An interval of no width is not certainty: {listed(flat)} scored the same on every resample of these rows, "
        "as a model does that makes no mistake on a few. New rows may score differently."
    )
    return [Paragraph(text, "warning", "Warning:")]


def _difference(view: RunView, pair: HoldoutDifference) -> TableRow:
    at_odds = pair.agreement in ("better", "worse")
    notes = (
        [f"Against {pair.b}, {pair.a} does {pair.agreement} here than on the {view.terms.fold}s."] if at_odds else []
    )
    return TableRow(pair_cells(view, pair), notes)


def _periods(view: RunView, held: ConfirmedHoldout) -> list[Block]:
    periods, digits = held.periods, view.digits()
    if len(periods) < 2:
        return []
    rows = [TableRow([one.period, f"{one.rows:,}", *map(digits.plain, one.values.values())]) for one in periods]
    return [TableBlock([f"{view.title} in", "rows", *periods[0].values], rows)]


def _operating_point(view: RunView, held: ConfirmedHoldout) -> str:
    if (point := held.operating_point) is None:
        return ""
    threshold = MISSING if point.threshold is None else true_minus(figure(point.threshold))
    return (
        f"Threshold: {threshold}, set without the holdout. On the holdout it calls "
        f"{percent(point.share_called_positive)} of rows {view.plan.positive!r}, with precision "
        f"{percent(point.precision)}, recall {percent(point.recall)} and a false positive rate of "
        f"{percent(point.false_positive_rate)}."
    )


def _units(view: RunView, held: ConfirmedHoldout) -> str:
    units = held.units
    if view.design.groups is not None:
        return counted(units, "whole group")
    in_blocks = view.is_timed and units < held.rows
    return counted(units, "block of time", "blocks of time") if in_blocks else counted(units, "row")

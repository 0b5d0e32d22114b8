"""Every model beside the choice, once each: as the first screen's table, and as the page's first picture."""

from collections.abc import Iterator
from dataclasses import dataclass

from bakeoff.notes import figure
from bakeoff.report.blocks import Block, Paragraph, TableBlock, TableRow
from bakeoff.report.plots.chart import Axis, Figure, IntervalChart, IntervalRow
from bakeoff.report.sections.overview import constraints
from bakeoff.report.sections.pairs import cross_check_in_words, pair_cells, qualified_verdict
from bakeoff.report.sections.scores import COSTS, about_missing, cost_cell, costs_known, status_in_words
from bakeoff.report.view import BakeoffView, ComparisonView, ParityView
from bakeoff.runs.descriptions import Round
from bakeoff.runs.evidence import Comparison

SETTLED_ALL_THE_SAME = (
    "The intervals are wide enough for every pair at once, so one may pass the margin although the choice is settled."
)


@dataclass(frozen=True)
class Standing:
    """A model in its last round, up to the one that decided. `pair` compares it with the reference, in either order."""

    name: str
    round: Round
    pair: Comparison | None
    verdict: str


def table(view: ComparisonView) -> list[Block]:
    """Tabulate the score with its spread, a second metric, the timings and the verdict, over the test that matters."""
    reference, others = _reference(view), view.result.metrics[1:2]
    timings, rows = [cost for cost in costs_known(view) if cost != "model_bytes"], []
    for one in _standings(view):
        cells = [view.digits().with_spread(view.values(one.name, one.round))]
        cells += [view.digits(other.name).mean(view.values(one.name, one.round, other.name)) for other in others]
        cells += [cost_cell(view, one.name, one.round, cost) for cost in timings]
        cells = cells if view.folds_of(one.name, one.round) else [""] * len(cells)
        rows.append(TableRow([view.label(one.name, one.round), *cells, one.verdict], group=view.round_name(one.round)))
    header = ["model", f"{view.title} ± sd", *(other.title for other in others), *(COSTS[cost][0] for cost in timings)]
    header.append(f"against {reference}" if reference else "")
    block = TableBlock(header, rows, words=(0, len(header) - 1))
    return [block, *about_missing(block), *_deciding_test(view)]


def picture(view: ComparisonView) -> Figure | None:
    reference, bars = _reference(view), []
    standings = [one for one in _standings(view) if one.pair or one.name == reference]
    # Far behind, as it should be, dummy would squeeze the other intervals together.
    if view.decision.beats_dummy and len(standings) > 2:
        standings = [one for one in standings if not view.is_dummy(one.name)]
    for one in standings:
        gap, low, high = (one.pair.difference, one.pair.low, one.pair.high) if one.pair else (0.0, 0.0, 0.0)
        if one.pair and one.pair.a == reference:
            gap, low, high = -gap, -high, -low
        score = view.digits().with_spread(view.values(one.name, one.round))
        untuned = ", both untuned" if one.round < view.decision.round else ""
        label, remark = view.label(one.name, one.round), f"{score}, {one.verdict}{untuned}"
        bars.append(IntervalRow(label, gap, low, high, 0 if one.name == reference else None, remark))
    if len(bars) < 2:
        return None
    caption = (
        f"Each line is a {view.level} interval for a model's gap to {reference}; the "
        f"{'right' if view.metric.higher_is_better else 'left'} is better. The shaded band is the margin, "
        f"±{figure(view.margin)}: a gap too small to matter."
    )
    if any(_passes_margin(view, one.pair) for one in standings if one.pair):
        caption += f" {SETTLED_ALL_THE_SAME} Settled means only that no rival is likely to be ahead by that much."
    chart = IntervalChart("", Axis(f"difference in {view.title}"), bars, view.margin)
    return Figure(f"Each model against {reference}, {view.terms.where}", caption, [chart])


def _reference(view: ComparisonView) -> str | None:
    if isinstance(view, ParityView):
        return list(view.models)[-1]
    return view.decision.model or view.decision.leader


def _standings(view: ComparisonView) -> Iterator[Standing]:
    decision, reference = view.decision, _reference(view)
    pairs = [*view.result.comparisons, *(view.result.against_dummy if isinstance(view, BakeoffView) else ())]
    for round in (round for round in view.rounds if round <= decision.round):
        for name in view.entrants(round):
            if min(view.models[name].round, decision.round) != round:
                continue
            own = (one for one in pairs if {one.a, one.b} == {name, reference})
            pair = next((one for one in own if one.round == round or view.is_dummy(name)), None)
            if name == decision.model:
                verdict = "chosen"
            elif (cause := decision.set_aside_for.get(name)) == "constraint":
                # A deviance bars some models, though the user has set no constraint.
                verdict = "breaks a constraint" if constraints(view) else "set aside"
            elif cause:
                verdict = cause
            elif pair is None:
                verdict = status_in_words(view, name, round) or ("reference" if name == reference else "")
            else:
                verdict = qualified_verdict(pair, name)
            yield Standing(name, round, pair, verdict)


def _deciding_test(view: ComparisonView) -> Iterator[Paragraph]:
    """Quote the choice's difference from the rival that it has most to fear from."""
    decision = view.decision
    rival = next(iter(decision.fragile), None) or decision.gives_up_to or decision.closest_rival
    if pair := next((one.pair for one in _standings(view) if one.name == rival), None):
        name, gap, interval, *_ = pair_cells(view, pair)
        text = f"Against the main rival, {name} is {gap}, with a {view.level} interval of {interval}."
        if pair.fragile or decision.fragile:
            text += f" That is fragile: {cross_check_in_words(view, pair)}."
        yield Paragraph(f"{text} {SETTLED_ALL_THE_SAME}" if _passes_margin(view, pair) else text, "aside")


def _passes_margin(view: ComparisonView, pair: Comparison) -> bool:
    """Tell whether the decision is settled although this interval lets a rival lead by more than the margin."""
    decision, favours_high = view.decision, view.metric.higher_is_better == (pair.b == view.decision.model)
    is_barred = any(decision.set_aside_for.get(name) == "constraint" for name in (pair.a, pair.b))
    return decision.settled and not is_barred and (pair.high if favours_high else -pair.low) > view.margin

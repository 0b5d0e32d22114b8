"""The paired comparisons, and what stands beside each without deciding anything."""

from collections.abc import Sequence

from bakeoff.notes import counted, figure
from bakeoff.report.blocks import Block, Paragraph, Section, TableBlock, TableRow
from bakeoff.report.numbers import NumberFormat, p_value
from bakeoff.report.view import BakeoffView, ComparisonView
from bakeoff.runs.descriptions import Round
from bakeoff.runs.evidence import Comparison, HoldoutDifference, Verdict

TESTS = {
    "corrected": "corrected resampled t-test",
    "plain": "plain paired t-test",
    "rowwise": "row-wise test",
}
OPPOSITE = {"better": "worse", "worse": "better"}

Pair = Comparison | HoldoutDifference


def comparisons(view: ComparisonView) -> Section:
    """Tabulate every pair, starting in each round with planned questions, and then with the choice or the leader."""
    named = {view.decision.model, view.decision.leader}
    rows = [
        TableRow(pair_cells(view, pair), _beside(view, pair), view.round_name(round))
        for round in view.rounds
        for pair in sorted(view.pairs(round), key=lambda pair: (not pair.planned, not named & {pair.a, pair.b}))
    ]
    blocks: list[Block] = [pair_table(view, rows), _how_to_read(view)] if rows else []
    blocks += _against_dummy(view) if isinstance(view, BakeoffView) else []
    return Section("Paired differences", blocks, folded=True)


def _how_to_read(view: ComparisonView) -> Paragraph:
    models = len(view.judged(Round.DEFAULTS))
    allowing = f", allowing for {counted(models, 'model')}" if models > 2 else ""
    said = [
        f"By the {TESTS[view.plan.test]}, which is approximate{allowing}. The margin is ±{figure(view.margin)}.",
        f"The verdict speaks of the first model; for {view.title}, {view.direction}.",
        "It is read off the interval alone: equivalent if that lies wholly inside the margin, and otherwise better or "
        f"worse if it excludes zero. The figures under a pair never decide; Wilcoxon uses {view.terms.first_repeat}.",
    ]
    if obstacle := view.result.no_cross_check:
        said.append(f"There is no row-wise cross-check: {obstacle}.")
    return Paragraph(" ".join(said), "aside")


def _against_dummy(view: BakeoffView) -> list[Block]:
    said = []
    for pair in view.result.against_dummy:
        _, gap, interval, *_ = pair_cells(view, pair)
        said.append(f"{pair.a} {gap} {interval}, {qualified_verdict(pair, pair.a)}")
        said[-1] += f", since {cross_check_in_words(view, pair)}" if pair.fragile else ""
    allowing = "This allows for the number of models, and for the luck of a random ranking where that applies."
    return [Paragraph(f"{'; '.join(said)}. {allowing}", "aside", "Against dummy:")] if said else []


def verdict_in_words(verdict: Verdict) -> str:
    return "no detectable difference" if verdict == "inconclusive" else verdict


def qualified_verdict(pair: Comparison, of: str) -> str:
    """Give the verdict as it speaks of one of the two models."""
    verdict = verdict_in_words(pair.verdict)
    return (verdict if of == pair.a else OPPOSITE.get(verdict, verdict)) + (" (fragile)" if pair.fragile else "")


def cross_check_in_words(view: ComparisonView, pair: Comparison) -> str:
    interval = difference_digits(view, pair).interval(pair.rowwise_low, pair.rowwise_high)
    return f"the row-wise cross-check gives {interval}"


def difference_digits(view: ComparisonView, pair: Pair) -> NumberFormat:
    return view.digits().for_interval(pair.low, pair.high, view.margin)


def pair_cells(view: ComparisonView, pair: Pair) -> list[str]:
    digits = difference_digits(view, pair)
    gap, interval = digits.signed(pair.difference), digits.interval(pair.low, pair.high)
    return [f"{pair.a} − {pair.b}", gap, interval, p_value(pair.p), verdict_in_words(pair.verdict)]


def pair_table(view: ComparisonView, rows: Sequence[TableRow]) -> TableBlock:
    return TableBlock(["pair", "difference", f"{view.level} interval", "p", "verdict"], rows, words=(0, 4))


def _beside(view: ComparisonView, pair: Comparison) -> list[str]:
    if pair.verdict == "identical":
        return []
    digits, notes = difference_digits(view, pair), []
    if pair.planned:
        notes.append("A planned question: its interval allows only for the other questions.")
    if pair.verdict == "inconclusive":
        notes.append(f"Gaps under {figure(pair.detectable_gap, 2)} could be missed.")
    # The doubt may be about the choice's one-sided claim alone, and leave the table's verdict as it is.
    doubts_choice = any({pair.a, pair.b} == {view.decision.model, rival} for rival in view.decision.fragile)
    if pair.fragile or (doubts_choice and pair.cross_check):
        what = "This verdict" if pair.fragile else "That the choice gives up no more than the margin"
        notes.append(f"{what} is fragile: {cross_check_in_words(view, pair)}.")
    facts = [f"won {pair.won}, lost {pair.lost}" + (f", tied {pair.tied}" if pair.tied else "")]
    if pair.repeat_low is not None:
        facts.append(f"repeats {digits.signed(pair.repeat_low)} to {digits.signed(pair.repeat_high)}")
    facts += [f"unadjusted p {p_value(pair.unadjusted_p)}", f"Wilcoxon p {p_value(pair.wilcoxon_p)}"]
    return [*notes, " · ".join(facts)]

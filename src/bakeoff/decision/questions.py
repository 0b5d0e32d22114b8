"""A question about two models: its test, and its answer in the user's own terms."""

from dataclasses import dataclass, replace

from bakeoff.decision.standings import ComparisonRules, Standings
from bakeoff.fitting.model_result import ModelResult
from bakeoff.models.variant import columns_in_words
from bakeoff.notes import decimals_for, figure, listed
from bakeoff.runs.evidence import Comparison


def pair_alone(standings: Standings, a: str, b: str, rules: ComparisonRules, questions: int) -> Standings:
    """Set two models apart from the rest, so that only the number of planned questions widens their interval."""
    return replace(standings, entries=[standings[a], standings[b]], rules=replace(rules, alpha=rules.alpha / questions))


def planned_comparison(alone: Standings, questions: int) -> Comparison:
    """Compare the two models that `pair_alone` set apart."""
    pair = alone.compare(*(entry.name for entry in alone.entries))
    return replace(pair, p=min(1.0, pair.p * questions), planned=True)


def answer_in_words(pair: Comparison, standings: Standings) -> str:
    """Say what the extra columns or steps of a variant do, or else which of two models is the better."""
    a, b = standings[pair.a], standings[pair.b]
    if extra := _extra_of(a, b):
        sentence = _about_extra(extra, pair, standings, towards=1)
    elif extra := _extra_of(b, a):
        sentence = _about_extra(extra, pair, standings, towards=-1)
    else:
        sentence = _about_models(pair, standings)
    if pair.fragile:
        return f"{sentence} This is fragile: it does not hold under the row-wise cross-check."
    return sentence


@dataclass(frozen=True)
class _Extra:
    """All that one variant has and another lacks, as the subject of a sentence."""

    words: str
    is_plural: bool

    def does(self, verb: str) -> str:
        return f"{self.words} {verb}" if self.is_plural else f"{self.words} {verb}s"


def _extra_of(entry: ModelResult, other: ModelResult) -> _Extra | None:
    """Name what `entry` has beyond `other`, if that is the only difference between them."""
    if entry.parts is None or other.parts is None or not entry.parts.is_variant_of(other.parts):
        return None
    if any(other.parts.beyond(entry.parts)):
        return None
    columns, steps = entry.parts.beyond(other.parts)
    parts = [*columns_in_words(columns), *steps]
    words = listed(parts)
    if not columns:
        words = words.capitalize()
    return _Extra(words, is_plural=len(parts) > 1)


def _about_extra(extra: _Extra, pair: Comparison, standings: Standings, towards: int) -> str:
    """`towards` is 1 where the pair's a has the extra, and -1 where its b has."""
    title = standings.metric.title
    if pair.verdict == "identical":
        return f"{extra.does('change')} nothing: {title} is the same on every {standings.resampling.terms.fold}."
    if pair.verdict in ("better", "worse"):
        size, interval = _size(pair)
        goes_up = towards * pair.difference > 0
        if standings.metric.higher_is_better:
            return f"{extra.does('add' if goes_up else 'cost')} {size} {title} {interval}."
        return f"{extra.does('raise' if goes_up else 'cut')} {title} by {size} {interval}."
    change, inside = f"{title} changes by {_change(pair, towards)}", _within_margin(standings)
    if pair.verdict == "equivalent":
        return f"{extra.does('make')} no difference that matters: {change}, {inside}."
    most_gained, most_lost = _extremes(pair, towards * standings.sign)
    if most_gained <= standings.margin:
        return f"{extra.does('bring')} no gain that matters, and may do harm: {change}, so any gain is {inside}."
    if most_lost <= standings.margin:
        return f"{extra.words} may help, and would do no harm that matters: {change}, so any loss is {inside}."
    return f"{extra.words} may or may not help: {change}, and that interval includes zero."


def _about_models(pair: Comparison, standings: Standings) -> str:
    title, both = standings.metric.title, f"{pair.a} and {pair.b}"
    if pair.verdict == "identical":
        return f"{both} have the same {title} on every {standings.resampling.terms.fold}."
    if pair.verdict in ("better", "worse"):
        size, interval = _size(pair)
        return f"{pair.a} is {pair.verdict} than {pair.b} by {size} {title} {interval}."
    gap = f"{pair.a} minus {pair.b} is {_change(pair, 1)} in {title}"
    if pair.verdict == "equivalent":
        return f"{both} are equivalent: {gap}, {_within_margin(standings)}."
    most_gained, most_lost = _extremes(pair, standings.sign)
    if min(most_gained, most_lost) <= standings.margin:
        safe, other = (pair.a, pair.b) if most_lost <= standings.margin else (pair.b, pair.a)
        return f"{safe} may be better than {other}, and is no worse by more than the margin: {gap}."
    return f"Either of {both} may be the better: {gap}, and that interval includes zero."


def _extremes(pair: Comparison, sign: int) -> tuple[float, float]:
    """Give the largest gain and loss that the interval allows, where `sign` times a difference is a gain."""
    return (pair.high, -pair.low) if sign > 0 else (-pair.low, pair.high)


def _within_margin(standings: Standings) -> str:
    return f"within the margin of {figure(standings.margin)}"


def _size(pair: Comparison) -> tuple[str, str]:
    """Write a difference whose interval excludes zero, and that interval, without their sign."""
    low, high = sorted((abs(pair.low), abs(pair.high)))
    decimals = max(decimals_for(high, 2), decimals_for(low, 1))
    return f"{abs(pair.difference):,.{decimals}f}", f"({low:,.{decimals}f} to {high:,.{decimals}f})"


def _change(pair: Comparison, towards: int) -> str:
    low, high = sorted((towards * pair.low, towards * pair.high))
    style = f"+,.{decimals_for(max(-low, high), 2)}f"
    return f"{towards * pair.difference:{style}} ({low:{style}} to {high:{style}})".replace("-", "−")

"""Every claim in a reason, held against the scores that it was made from."""

import re
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from bakeoff.decision.constraints import Constraints
from bakeoff.decision.fading import Fade
from bakeoff.decision.rule import decide, decide_for
from bakeoff.fitting.model_result import SIMPLEST_FIRST
from bakeoff.runs.descriptions import Round
from bakeoff.runs.evidence import Overruled
from tests.decision.judging import bare, entry

MARGIN = 0.01
MODELS = st.fixed_dictionaries(
    {
        "mean": st.sampled_from([0.7, 0.78, 0.793, 0.797, 0.8]),
        "se": st.sampled_from([0.0, 0.001, 0.03]),
        "simplicity": st.sampled_from(["linear", "trees", None]),
        "ms_per_1k_rows": st.sampled_from([1, 10]),
        "model_bytes": st.sampled_from([100, 400, 9000]),
    }
)
WITHIN = st.sampled_from(["se", "se", "none"])
OVERRULED_FOR = st.sampled_from([None, None, None, 0, -1])


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(MODELS, min_size=1, max_size=4), st.sampled_from([1, -1]), *[st.booleans()] * 4, WITHIN, OVERRULED_FOR)
def test_every_claim_of_a_reason_agrees_with_the_scores(
    models, sign, limited, fades, has_incumbent, two_rounds, within, overruled_for
):
    entries = [entry(f"m{at}", **one, incumbent=has_incumbent and at == 1) for at, one in enumerate(models)]
    first = bare(*entries, higher_is_better=sign > 0, margin=MARGIN, within=within)
    last = first.next_round([replace(one, round=Round.TUNED) for one in entries[:2]]) if two_rounds else first

    def leader_fades(standings, among, seed):
        return [Fade(among[0].name, among[1].name, (), 0.5, 0.6, improving=False)] if fades and len(among) > 1 else []

    with patch("bakeoff.decision.rule.fading", leader_fades):
        decision = decide(last, Constraints(max_bytes=1000 if limited else None), earlier=first if two_rounds else None)
    if overruled_for is not None and (name := entries[overruled_for].name) != decision.model:
        by_rule = decision
        decision = decide_for(name, Overruled(by_rule.model, "why"), by_rule, [first, last] if two_rounds else [first])
        assert decision.model == name and f"the rule chose {by_rule.model or 'no model'}" in decision.reason
    reason = decision.reason
    for name, why in decision.set_aside.items():
        subject = "The rule set it aside" if name == decision.model else name
        assert re.search(rf"{subject}\b[^.]*{re.escape(why)}", reason)
    if decision.model is None:
        return
    chosen, merit = first[decision.model], {one.name: sign * one.mean for one in entries}
    others = [one for one in last.entries if one.name != chosen.name and one.name not in decision.set_aside]
    close = [first[name] for name in decision.within_noise if name != chosen.name]
    compared = others if "that can be chosen" in reason else [one for one in last.entries if one.name != chosen.name]
    rivals = [one.name for one in entries if one is not chosen and decision.set_aside_for.get(one.name) != "constraint"]

    def noise(a, b):
        return np.sqrt(np.var(a.scores - b.scores, ddof=1) * (1 / 15 + 1 / 4))

    def worst_loss(rival):
        pair = first.compare(chosen.name, rival)
        return max(-sign * pair.low, -sign * pair.high)

    def chance_against(rival):
        room, se = MARGIN + merit[chosen.name] - merit[rival], noise(chosen, first[rival])
        return stats.t.cdf(room / se, 14) if se > 1e-12 else float(room >= 0)

    assert ("is the only" in reason) == (not others and not decision.overruled)
    assert ("is your choice" in reason) == bool(decision.overruled)
    assert ("--within none" in reason) == (within == "none" and bool(others) and not decision.overruled)
    if "--within none" in reason:
        assert all(merit[chosen.name] >= merit[one.name] for one in others) and "noise" not in reason
    assert ("is held against the finalists" in reason) == (chosen.name not in [one.name for one in last.entries])
    if "by more than the margin" in reason:
        second = max(compared, key=lambda one: merit[one.name])
        gap = merit[chosen.name] - merit[second.name]
        assert gap > MARGIN and (gap > min(noise(chosen, second), 2 * MARGIN) or second.incumbent)
    if not (chosen.incumbent or decision.overruled):
        assert merit[decision.leader] - merit[chosen.name] <= 2 * MARGIN + 1e-12
    if "no model is shown to beat the incumbent" in reason:
        beyond = [one for one in others if merit[one.name] > merit[chosen.name] + MARGIN]
        assert all(last.compare(one.name, chosen.name).verdict != "better" for one in beyond)
    if leader := re.match(r"(m\d) leads", reason):
        assert all(merit[leader[1]] >= merit[one.name] for one in [chosen, *compared])
    if lead := re.match(r"(m\d) leads[a-z ]* by ([\d.]+) score, which is within (the margin|noise)", reason):
        gap = merit[lead[1]] - merit[chosen.name]
        assert float(lead[2]) == pytest.approx(gap, rel=0.05)
        assert gap <= (MARGIN if lead[3] == "the margin" else noise(first[lead[1]], chosen)) + 1e-12
    for name in decision.set_aside.keys() - {chosen.name}:
        assert (f"{name} scores better on average" in reason) == (merit[name] > merit[chosen.name])
    if re.search(r"is the simplest", reason):
        assert all(SIMPLEST_FIRST.index(chosen.simplicity) < SIMPLEST_FIRST.index(one.simplicity) for one in close)
    if "fastest" in reason:
        assert all(chosen.latency < one.latency for one in close)
    if saving := re.search(r"as simple as (m\d) and (predicts faster|smaller)", reason):
        cost = "size" if saving[2] == "smaller" else "latency"
        assert chosen.simplicity == first[saving[1]].simplicity
        assert getattr(chosen, cost) < getattr(first[saving[1]], cost)
    if "the incumbent" in reason:
        assert chosen.incumbent
    if "shown to be better" in reason:
        assert all(worst_loss(rival) < 0 for rival in rivals)
    if stake := re.search(r"as much as ([\d.]+) score to (m\d)", reason):
        assert float(stake[1]) == pytest.approx(decision.gives_up, rel=0.05) and decision.gives_up > MARGIN
        bounds = [
            [merit[one] - merit[chosen.name] + stats.t.isf(tail, 14) * noise(chosen, first[one]) for one in rivals]
            for tail in (0.05, 0.045 / len(rivals))
        ]
        assert max(bounds[0]) - 1e-9 <= decision.gives_up <= max(bounds[1]) + 1e-9
    assert (decision.chance is None) == (not rivals)
    if rivals:
        doubts = [1 - chance_against(rival) for rival in rivals]
        assert max(doubts) - 1e-9 <= 1 - decision.chance <= len(rivals) * max(doubts) + 0.01
    assert decision.settled == (not rivals or decision.chance >= 0.95)
    assert ("is shown to" in reason) == (decision.settled and bool(rivals))


def test_only_a_frozen_choice_is_unsettled_by_being_frozen():
    standings = bare(entry("forest", 0.85), entry("line", 0.7, 0.01))
    assert decide(standings, frozen=["line"]).settled
    decision = decide(standings, frozen=["forest"])
    assert decision.chance is None and not decision.settled
    assert "may have seen these rows" in decision.reason and "shown" not in decision.reason

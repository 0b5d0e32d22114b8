"""Parity: the opposite burden of proof. It holds only when the whole interval lies inside the margin."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from bakeoff.engine.runner import Runner
from bakeoff.options import UNSUPERVISED
from bakeoff.plan.plan import Plan
from bakeoff.protocol.comparisons import Comparison
from bakeoff.protocol.contest import Contest
from bakeoff.protocol.decision import Decision
from bakeoff.protocol.figures import figure
from bakeoff.protocol.rounds import play
from bakeoff.protocol.standings import Standings

MINE, BASELINE, RESEEDED = "mine", "baseline", "baseline reseeded"
OUTCOMES = {"identical": "holds", "equivalent": "holds", "better": "differs", "worse": "differs"}
SAME_OBJECTIVE = (
    "Check that both sides minimise the same objective (the same penalty, scaled the same way, and an intercept), "
    "and that both run to convergence."
)


def judge_parity(plan: Plan, runner: Runner, contest: Contest) -> dict[str, Any]:
    standings = contest.standings[-1]
    parity = _no_verdict(plan, contest) if len(standings.entries) < 2 else _verdict(plan, runner, standings)
    decision = Decision(None, None, False, (), parity["summary"])
    return {
        "comparisons": [one.compare(MINE, BASELINE).to_dict() for one in contest.standings if len(one.entries) == 2],
        "decision": decision.to_dict() | {"round": standings.round},
        "parity": {"holds": parity["outcome"] == "holds", "margin": standings.margin} | parity,
        "no_cross_check": standings.rowwise_obstacle,
    }


def _no_verdict(plan: Plan, contest: Contest) -> dict[str, Any]:
    out = [one for one in contest.latest if not one.gets_verdict(plan)]
    words = {"unconverged": "did not converge", "failed": "failed", "timed_out": "timed out"}
    summary = f"No verdict: {' and '.join(f'{one.name} {words[one.status]}' for one in out)}."
    if any(one.status == "unconverged" for one in out):
        summary += " A model that stopped early can match, or miss, by accident."
    return {"outcome": "no_verdict", "summary": summary, "advice": [f"{one.name}: {one.reason}" for one in out]}


def _verdict(plan: Plan, runner: Runner, standings: Standings) -> dict[str, Any]:
    pair, margin = standings.compare(MINE, BASELINE), standings.margin
    outcome = OUTCOMES.get(pair.verdict, "not_shown")
    reseeded = _against_itself(plan, runner, standings) if outcome == "not_shown" else None
    smallest = _rounded_up(max(abs(pair.low), abs(pair.high)))
    apart = _prediction_gap(plan, standings)
    advice = []
    if outcome == "not_shown":
        advice.append(
            f"The smallest margin that would hold is {figure(smallest)}. Widen it only if such a gap is harmless."
        )
    if outcome != "holds":
        advice += [apart["in_words"]] if apart else []
        advice += _what_would_help(reseeded, outcome, margin)
    return {
        "outcome": outcome,
        "summary": _summary(pair, margin, plan.metric.title),
        "advice": advice,
        "smallest_margin": smallest,
        "prediction_gap": apart,
        "reseeded": reseeded and reseeded.to_dict(),
    }


def _summary(pair: Comparison, margin: float, metric: str) -> str:
    interval, limit = _interval(pair), f"the margin of ±{figure(margin)}"
    if pair.verdict == "identical":
        return f"Parity holds: mine and baseline have the same {metric} on every fold."
    if pair.verdict == "equivalent":
        said = f"Parity holds: the whole interval for the difference in {metric}, {interval}, lies inside {limit}."
    elif pair.verdict == "inconclusive":
        return (
            f"No detectable difference, but parity is not shown: the interval for the difference in {metric}, "
            f"{interval}, holds zero but passes {limit}. A gap of up to {figure(pair.detectable_gap, 2)} could have been missed."
        )
    else:
        said = (
            f"The two differ: mine is {pair.verdict} than baseline by {figure(abs(pair.difference))} in {metric}. "
            f"The interval, {interval}, excludes zero and passes {limit}."
        )
    return said + " That is fragile: the row-wise cross-check does not confirm it." * pair.fragile


def _what_would_help(reseeded: Comparison | None, outcome: str, margin: float) -> list[str]:
    if outcome == "differs":
        return [SAME_OBJECTIVE]
    narrower = "More rows narrow the interval; more --repeats narrow it only a little."
    if reseeded is None:
        return ["The baseline takes no seed, so it was not compared with itself.", SAME_OBJECTIVE, narrower]
    if reseeded.verdict == "identical":
        return [
            "The baseline against itself reseeded is identical: its seed is not the cause.",
            SAME_OBJECTIVE,
            narrower,
        ]
    itself = f"The baseline against itself reseeded gives {_interval(reseeded)}"
    starts = "Give both sides more starts, or a shared initialisation."
    if reseeded.verdict == "equivalent":
        return [f"{itself}, which is inside the margin: it can be met.", SAME_OBJECTIVE, starts]
    return [f"{itself}: even the library does not match itself within ±{figure(margin)}.", starts]


def _against_itself(plan: Plan, runner: Runner, standings: Standings) -> Comparison | None:
    baseline = plan.candidate(BASELINE)
    if baseline is None or not baseline.takes_seed:
        return None
    untimed = replace(plan, options=plan.options.model_copy(update={"timing_runs": 1}))
    [again] = play(untimed, runner, "Baseline reseeded", [baseline.reseeded(RESEEDED)], standings.round)
    if not again.gets_verdict(plan):
        return None
    return standings.compare_entries(again.entry(plan, runner.store), standings[BASELINE], plan.options.alpha, 2)


def _prediction_gap(plan: Plan, standings: Standings) -> dict[str, Any] | None:
    mine, baseline = standings[MINE].predictions, standings[BASELINE].predictions
    if mine is None or baseline is None or (output := mine(0).output) != baseline(0).output:
        return None
    gaps = [np.abs(mine(fold).values - baseline(fold).values) for fold in range(len(plan.folds))]
    if output == "label":
        share = float(np.mean([(gap > 0).mean() for gap in gaps]))
        return {"mean": share, "largest": None, "in_words": f"Their labels differ on {share:.1%} of rows."}
    mean, largest = float(np.mean([gap.mean() for gap in gaps])), float(max(gap.max() for gap in gaps))
    what = "scores for single rows" if plan.target.task in UNSUPERVISED else "predictions"
    what = "probabilities" if output == "probability" else what
    words = f"Their {what} differ by {figure(mean, 2)} on average, and by {figure(largest, 2)} at most."
    return {"mean": mean, "largest": largest, "in_words": words}


def _interval(pair: Comparison) -> str:
    return f"[{figure(pair.low)}, {figure(pair.high)}]"


def _rounded_up(value: float) -> float:
    """To two digits, upwards, so that the margin as printed does hold."""
    if not value:
        return 0.0
    places = 1 - math.floor(math.log10(value))
    return round((math.floor(value * 10**places) + 1) / 10**places, places)

"""A parity check, on the same rounds as a bake-off. It holds only when the whole interval lies inside the margin."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bakeoff.decision.standings import Evaluation, Standings
from bakeoff.engine.runner import Runner
from bakeoff.findings.summaries import store_result, summarise_run, with_importance
from bakeoff.fitting.rounds import evaluate
from bakeoff.models.candidate import Candidate
from bakeoff.models.custom.origin import sample_of
from bakeoff.models.families import comes_from, final_step
from bakeoff.notes import figure, listed
from bakeoff.options import UNSUPERVISED
from bakeoff.plan.plan import Plan
from bakeoff.protocol.evaluation import evaluate_defaults, tune
from bakeoff.runs.evidence import Comparison, Decision, Parity, ParityOutcome, PredictionGap
from bakeoff.runs.results import ParityResult
from bakeoff.runs.stored_run import StoredRun

MINE, BASELINE, RESEEDED = "mine", "baseline", "baseline reseeded"
OUTCOMES: dict[str, ParityOutcome] = {
    "identical": "holds",
    "equivalent": "holds",
    "better": "differs",
    "worse": "differs",
}
STATUSES = {"unconverged": "did not converge", "failed": "failed", "timed_out": "timed out"}
# Predictions that differ by less than this share of the target's spread are the same.
ROUNDING = 1e-11
TINY_MARGIN = 1e-9
NO_ERROR = (
    "The default margin is a share of the better side's loss, which is almost zero here. "
    "Use data with some noise in it, or give a --margin."
)
MORE_STARTS = "Give both sides more starts, or a shared initialisation."
SAME_OBJECTIVE = "Check that both sides have the same loss, penalty and intercept, and that neither stops early."
SAME_WITHOUT_TARGET = {
    "reconstruction": "Check that both sides centre the rows, and keep the components of largest variance.",
    "clustering": "Check that both sides have the same number of starts, and move their centres until they settle.",
    "density": "Check that both sides have the same kind of covariance, number of starts and tolerance.",
}
ROWS = "n is the number of training rows, and w leaves out the intercept"
BATCH = "n is the number of rows in a batch, and w leaves out the biases"


def run_parity(plan: Plan, runner: Runner) -> StoredRun:
    """Score both sides on the same folds, tune both if there are trials, and judge whether they match."""
    plan, evaluation = evaluate_defaults(plan, runner)
    if has_both_sides(evaluation.defaults):
        plan, evaluation = tune([side.name for side in evaluation.defaults.entries], evaluation, plan, runner)
    comparisons = [compare_sides(plan, standings) for standings in evaluation.standings if has_both_sides(standings)]
    parity = judge_parity(plan, runner, evaluation)

    last = evaluation.standings[-1]
    # Parity chooses no model, but every result.json has a decision.
    no_choice = Decision(None, None, settled=False, within_noise=(), reason=parity.summary, round=last.round)
    run = summarise_run(plan, runner, evaluation, comparisons, no_choice, last)
    result = with_importance(ParityResult(**vars(run), parity=parity), evaluation, plan, runner)
    return store_result(result, evaluation, plan, runner.store)


def judge_parity(plan: Plan, runner: Runner, evaluation: Evaluation) -> Parity:
    """Say whether the two sides match in the last round, and what to try if they do not."""
    if has_both_sides(evaluation.standings[-1]):
        return _verdict(plan, runner, evaluation)
    return _no_verdict(plan, evaluation)


def has_both_sides(standings: Standings) -> bool:
    return len(standings.entries) == 2


def compare_sides(plan: Plan, standings: Standings) -> Comparison:
    """Compare mine with the baseline. Predictions that differ only by rounding count as identical."""
    # On a target with no noise, the error of two exact fits is all rounding, and so is a margin taken from it.
    apart = _prediction_gap(plan, standings) if plan.target.task == "regression" else None
    if apart and apart.largest is not None and apart.largest <= ROUNDING * plan.development_set.y.std():
        same = replace(standings[BASELINE], name=MINE)
        return standings.compare_entries(same, standings[BASELINE], plan.options.alpha, standings.models)
    return standings.compare(MINE, BASELINE)


def _no_verdict(plan: Plan, evaluation: Evaluation) -> Parity:
    out = {one.name: one for one in evaluation.latest if not one.gets_verdict}
    finding = f"{listed(f'{name} {STATUSES[one.status]}' for name, one in out.items())}."
    advice = [f"{name}: {one.reason}" for name, one in out.items()]
    if any(one.status == "unconverged" for one in out.values()):
        finding += " A model that stopped early can match, or miss, by accident."
    if MINE in out and out[MINE].status == "unconverged":
        advice += _same_penalty(plan)
    margin = evaluation.standings[-1].margin
    return Parity(holds=False, outcome="no_verdict", margin=margin, finding=finding, advice=tuple(advice))


def _verdict(plan: Plan, runner: Runner, evaluation: Evaluation) -> Parity:
    standings = evaluation.standings[-1]
    pair, margin = compare_sides(plan, standings), standings.margin
    outcome = OUTCOMES.get(pair.verdict, "not_shown")
    reseeded = _against_itself(plan, runner, standings) if outcome == "not_shown" else None
    smallest = _rounded_up(max(abs(pair.low), abs(pair.high)))
    apart = _prediction_gap(plan, standings)
    advice = []
    if outcome != "holds":
        # Where the library cannot match itself, looking for a fault in the model is not the place to start.
        is_noise = reseeded is not None and OUTCOMES.get(reseeded.verdict) != "holds"
        likely = [NO_ERROR] if plan.options.margin is None and margin < TINY_MARGIN else []
        likely += [*_show_convergence(evaluation), *_same_problem(plan)]
        itself = [_about_reseeding(plan, reseeded, margin)] if outcome == "not_shown" else []
        advice = [*itself, *likely] if is_noise else [*likely, *itself]
        advice += [apart.in_words] if apart else []
    if outcome == "not_shown":
        advice.append(
            f"The smallest margin that would hold is {figure(smallest)}: use it only if such a gap is harmless. "
            "More rows narrow the interval; more --repeats narrow it only a little."
        )
    return Parity(
        holds=outcome == "holds",
        outcome=outcome,
        margin=margin,
        finding=_finding(pair, margin, plan.metric.title),
        advice=tuple(advice),
        smallest_margin=smallest,
        prediction_gap=apart,
        reseeded=reseeded,
    )


def _finding(pair: Comparison, margin: float, metric: str) -> str:
    interval, limit = _interval(pair), f"the margin of ±{figure(margin)}"
    if pair.verdict == "identical":
        return f"mine and baseline have the same {metric} on every fold."
    if pair.verdict == "inconclusive":
        return (
            f"the interval for the difference in {metric}, {interval}, includes zero but reaches beyond {limit}. "
            f"A gap of up to {figure(pair.detectable_gap, 2)} could have been missed."
        )
    if pair.verdict == "equivalent":
        said = f"the whole interval for the difference in {metric}, {interval}, lies inside {limit}."
    else:
        said = (
            f"mine is {pair.verdict} than baseline by {figure(abs(pair.difference))} in {metric}. "
            f"The interval, {interval}, excludes zero and reaches beyond {limit}."
        )
    if pair.fragile:
        said += " That is fragile: the row-wise cross-check does not confirm it."
    return said


def _show_convergence(evaluation: Evaluation) -> Iterator[str]:
    for one in evaluation.latest:
        if any(facts.converged is None for facts in one.facts):
            yield (
                f"Nothing shows whether {one.name} converged. If it learns step by step, have fit keep the training "
                "loss of each step in a list named loss_curve_, and run again."
            )


def _same_problem(plan: Plan) -> list[str]:
    if plan.target.task in UNSUPERVISED:
        return [SAME_WITHOUT_TARGET[plan.target.task]]
    return [*_same_penalty(plan), SAME_OBJECTIVE]


def _same_penalty(plan: Plan) -> list[str]:
    penalty = penalty_of(_side(plan, BASELINE))
    if penalty in (None, penalty_of(_side(plan, MINE))):
        return []
    return [f"The baseline is penalised: {penalty}. Check that mine has the same term."]


def _about_reseeding(plan: Plan, reseeded: Comparison | None, margin: float) -> str:
    if reseeded is None and not _side(plan, BASELINE).takes_seed:
        return "The baseline takes no seed, so it was not compared with itself reseeded."
    if reseeded is None:
        return f"Reseeded, the baseline failed or did not converge, so its result depends on its seed. {MORE_STARTS}"
    if reseeded.verdict == "identical":
        return "The baseline against itself reseeded is identical, so its seed is not the cause."
    itself = f"The baseline against itself reseeded gives {_interval(reseeded)}"
    if reseeded.verdict == "equivalent":
        return f"{itself}, so the margin can be met. {MORE_STARTS}"
    return f"{itself}: it does not match even itself within ±{figure(margin)}. {MORE_STARTS}"


def _side(plan: Plan, name: str) -> Candidate:
    candidate = plan.candidate(name)
    assert candidate is not None
    return candidate


def _against_itself(plan: Plan, runner: Runner, standings: Standings) -> Comparison | None:
    baseline = _side(plan, BASELINE)
    if not baseline.takes_seed:
        return None
    untimed = replace(plan, options=plan.options.model_copy(update={"timing_runs": 1}))
    [again] = evaluate(untimed, runner, "Baseline reseeded", [baseline.reseeded(RESEEDED)], standings.round)
    if not again.gets_verdict:
        return None
    return standings.compare_entries(again, standings[BASELINE], plan.options.alpha, 2)


def _prediction_gap(plan: Plan, standings: Standings) -> PredictionGap | None:
    mine, baseline = standings[MINE].predictions, standings[BASELINE].predictions
    # Two rankings may agree on every row's place and share no scale.
    if mine is None or baseline is None or (output := mine(0).output) != baseline(0).output or output == "ranking":
        return None
    gaps = [np.abs(mine(fold).values - baseline(fold).values) for fold in range(len(plan.folds))]
    if output == "label":
        share = float(np.mean([(gap > 0).mean() for gap in gaps]))
        return PredictionGap(share, None, f"The two sides' labels differ on {share:.1%} of rows.")
    mean, largest = float(np.mean([gap.mean() for gap in gaps])), float(max(gap.max() for gap in gaps))
    what = "scores for single rows" if plan.target.task in UNSUPERVISED else "predictions"
    what = "probabilities" if output == "probability" else what
    words = f"The two sides' {what} differ by {figure(mean, 2)} on average, and by {figure(largest, 2)} at most."
    return PredictionGap(mean, largest, words)


def _interval(pair: Comparison) -> str:
    return f"[{figure(pair.low)}, {figure(pair.high)}]"


def _rounded_up(value: float) -> float:
    """Round up to two digits, so that the margin as printed does hold."""
    if not value:
        return 0.0
    places = 1 - math.floor(math.log10(value))
    return round((math.floor(value * 10**places) + 1) / 10**places, places)


def penalty_of(candidate: Candidate) -> str | None:
    """Describe in words the penalty that the model adds to its loss, or return None if none is known."""
    estimator = final_step(sample_of(candidate))
    if candidate.space or not comes_from(estimator, "sklearn.") or not (penalty := _penalty(estimator)):
        return None
    setting, term = penalty
    return f"{type(estimator).__name__} with {setting}={getattr(estimator, setting)} adds {term}"


def _penalty(estimator: Any) -> tuple[str, str] | None:
    name = type(estimator).__name__
    if name == "LogisticRegression":
        kind = getattr(estimator, "penalty", "deprecated")
        ratio = {"l2": 0, "l1": 1}.get(kind, estimator.l1_ratio or 0)
        term = {0: "sum(w**2) / (2 * C * n)", 1: "sum(abs(w)) / (C * n)"}.get(ratio)
        is_off = kind is None or math.inf == estimator.C
        return None if is_off or not term else ("C", f"{term} to the mean log loss ({ROWS})")
    terms = {
        "Ridge": f"alpha * sum(w**2) / n to the mean squared error ({ROWS})",
        "Lasso": "2 * alpha * sum(abs(w)) to the mean squared error (w leaves out the intercept)",
        "MLPClassifier": f"alpha * sum(w**2) / (2 * n) to the mean log loss ({BATCH})",
        "MLPRegressor": f"alpha * sum(w**2) / n to the mean squared error ({BATCH})",
    }
    return ("alpha", terms[name]) if name in terms and estimator.alpha else None

"""On a large table, every model meets the same growing samples of the training rows, and the hopeless ones leave."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from bakeoff.decision.standings import MOST_MARGINS
from bakeoff.engine.pace import InOrder
from bakeoff.engine.runner import Runner
from bakeoff.fitting.blending import is_member
from bakeoff.fitting.jobs import limits_costs, look_job
from bakeoff.fitting.model_result import SIMPLEST_FIRST
from bakeoff.models.builtin.catalogue import RECIPES
from bakeoff.models.candidate import Candidate, Learner
from bakeoff.notes import figure
from bakeoff.plan.plan import Plan, questions_of
from bakeoff.protocol.first_look import saving
from bakeoff.runs.store import Store
from bakeoff.splits.folds import Folds
from bakeoff.splits.large import growing_samples
from bakeoff.stats.estimate import estimate

# The share of a time limit after which one look is stopped. A fit on all the rows would take ten times as long.
SLOWEST_LOOK = 0.2
# The share of the blend's loss that a model must save to stay for the blend's sake.
LEAST_SAVING = 0.01
# A curve may bend upwards, so a gap is taken to close this many times as fast as it last did. See benchmarks/large.
SLOW_START = 2


@dataclass(frozen=True)
class RaceResult:
    # By model, why it left.
    left: Mapping[str, str] = field(default_factory=dict)
    # For each model that stayed, with the likeliest winner first: the seconds that its last look took for each row.
    rates: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Look:
    """One model on one sample: where that is stored, its loss on each block, and its gain since the last sample."""

    key: str
    losses: np.ndarray
    gain: float


def race(plan: Plan, runner: Runner, entrants: Sequence[Candidate], seconds_left: Callable[[], float]) -> RaceResult:
    """Race inside the first fold's training rows. The first look is always taken, and later ones as time allows."""
    # An object whose fit was handed on could not be looked at again for nothing.
    running = [one for one in entrants if isinstance(one, Learner) and (one.reuse_key or not _is_fitted(plan, one))]
    left, rates, outlook, looks = dict[str, str](), dict[str, float](), dict[str, float](), dict[str, Look]()
    limit, rows_before = plan.options.time_limit or math.inf, 0
    for sample in growing_samples(plan.dataset.design, plan.folds, plan.options.seed):
        rows, jobs = sample.most_rows, {one.name: look_job(plan, one, sample.fits[0]) for one in running}
        order = sorted(jobs, key=lambda name: (outlook.get(name, 0), jobs[name].cost))
        forecasts = {name: rates.get(name, 0) * rows for name in order}
        is_needless = math.isinf(limit) and not any(_may_leave(plan, one, looks) for one in running)
        if is_needless or not order or (forecasts[order[0]] > seconds_left() and rates):
            break
        pace = InOrder(seconds_left if rates else runner.clock.seconds_left(0), forecasts, SLOWEST_LOOK * limit)
        # A model that fails on a sample may yet work on all the rows, so it only drops out of the race.
        failures = runner.at(pace).run(f"Race on {rows:,} rows", list(jobs.values()))
        keys = {name: job.key for name, job in jobs.items() if name not in failures}
        looks = {name: _look(plan, runner.store, sample, key, looks.get(name)) for name, key in keys.items()}
        running = [one for one in running if one.name in looks and np.isfinite(looks[one.name].losses).all()]
        steps = math.log(plan.folds.most_rows / rows, rows / rows_before) if rows_before else 0
        for name in (one.name for one in running):
            rates[name] = runner.store.facts(keys[name]).job_seconds / rows
            # Gains shrink, so a model is expected to get half of those that a straight line promises.
            outlook[name] = looks[name].losses.mean() - steps / 2 * max(looks[name].gain, 0)
        left |= _leavers(plan, runner.store, running, looks, rows, steps) if rows_before else {}
        running, rows_before = [one for one in running if one.name not in left], rows
    staying = (one for one in entrants if one.name in outlook.keys() - left.keys())
    ranked = sorted(staying, key=lambda one: (not _is_eligible(plan, one), one.is_on_trial, outlook[one.name]))
    return RaceResult(left, {one.name: rates[one.name] for one in ranked})


def _look(plan: Plan, store: Store, sample: Folds, key: str, before: Look | None) -> Look:
    read, dataset = sample.reader([key], store.prediction), plan.dataset
    blocks = enumerate(fold.test for fold in sample.folds)
    scores = [plan.metric.score(dataset.y[rows], read(place), dataset.weights_of(rows)) for place, rows in blocks]
    losses = np.array(scores) * (-1 if plan.metric.higher_is_better else 1)
    return Look(key, losses, float((before.losses - losses).mean()) if before else 0.0)


def _leavers(
    plan: Plan, store: Store, running: Sequence[Candidate], looks: Mapping[str, Look], rows: int, steps: float
) -> dict[str, str]:
    """Say who leaves at a sample that is `steps` such steps short of all the rows. One that the blend needs stays."""
    left = {}
    for one in (one for one in running if _may_leave(plan, one, looks)):
        if one.is_on_trial:
            left[one.name] = f"At {rows:,} rows it added too little to the others. A --models list can keep it in."
        elif rival := _out_of_reach(plan, one, running, looks, steps):
            gap = figure((looks[one.name].losses - looks[rival].losses).mean())
            left[one.name] = (
                f"At {rows:,} rows it trailed {rival} by {gap} in {plan.metric.title}, too far to catch up."
            )
    members = [one.name for one in running if is_member(plan, one)]
    for name in (name for name in members if name in left):
        others = [looks[other].key for other in members if other not in left]
        if not others or saving(plan, store, others, looks[name].key) > LEAST_SAVING:
            del left[name]
    return left


def _out_of_reach(
    plan: Plan, one: Candidate, running: Sequence[Candidate], looks: Mapping[str, Look], steps: float
) -> str | None:
    """
    Name a rival that this model will still trail on all the rows, by more than the rule would forgive.

    A simpler model leads at first and is overtaken later, so only one that is at least as flexible can rule it out.
    """
    options, ours, classes = plan.options, looks[one.name], SIMPLEST_FIRST[SIMPLEST_FIRST.index(str(one.simplicity)) :]
    # Costs are not known yet, and any rival may turn out to break a limit on them.
    if limits_costs(options):
        return None
    rivals = (other for other in running if other.simplicity in classes and _is_eligible(plan, other))
    guessing = min((looks[each.name].losses.mean() for each in running if each.is_dummy), default=-np.inf)
    for rival in sorted(
        (other for other in rivals if not other.is_on_trial), key=lambda r: looks[r.name].losses.mean()
    ):
        theirs = looks[rival.name]
        gaps, closing = ours.losses - theirs.losses, max(ours.gain - theirs.gain, 0)
        least = estimate(gaps.mean(), gaps.var(ddof=1) / len(gaps), len(gaps) - 1, options.alpha).low
        margin = plan.metric.default_margin(abs(theirs.losses.mean())) if options.margin is None else options.margin
        forgiven = {"none": 0, "se": 1, "interval": 2 * MOST_MARGINS}[options.within] * margin
        # Until a model has learnt most of what its rival has, its curve may not have begun to climb.
        has_started = gaps.mean() < guessing - ours.losses.mean()
        if has_started and least - SLOW_START * steps * closing > forgiven * (one.simplicity != rival.simplicity):
            return rival.name
    return None


def _may_leave(plan: Plan, one: Candidate, looks: Mapping[str, Look]) -> bool:
    """
    Keep the linear models, which show what simplicity costs, the best booster, and all that the user asked about.

    The user's own code or settings may do nothing until some number of rows, which no curve foretells, and so stay too.
    """
    boosters = (
        each for each in plan.candidates if each.simplicity == "trees" and each.has_pilot and each.name in looks
    )
    usual = (each for each in boosters if not each.is_on_trial)
    best = min(usual, key=lambda each: looks[each.name].losses.mean(), default=None)
    asked_about = {plan.incumbent, *(name for question in questions_of(plan) for name in question)}
    is_kept = one.simplicity in (None, "linear") or one is best or one.name in asked_about or _is_fitted(plan, one)
    return one.source in RECIPES and not one.fixed and not is_kept


def _is_fitted(plan: Plan, one: Candidate) -> bool:
    return (0, one.name) in plan.earlier_fits


def _is_eligible(plan: Plan, one: Candidate) -> bool:
    may_fail_probe = plan.options.monotone and one.source not in RECIPES
    return not (one.is_dummy or one.breach or may_fail_probe) and (one.explainable or not plan.options.explainable)

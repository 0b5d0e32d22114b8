"""On a large table, every model meets the same growing samples of the training rows, and the hopeless ones leave."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bakeoff.decision.constraints import Constraints
from bakeoff.decision.leaving import Curve, least_gap
from bakeoff.decision.standings import MOST_MARGINS
from bakeoff.engine.pace import InOrder
from bakeoff.engine.runner import Runner
from bakeoff.fitting.blending import is_member
from bakeoff.fitting.jobs import look_job
from bakeoff.fitting.model_result import SIMPLEST_FIRST
from bakeoff.models.candidate import Candidate, Learner
from bakeoff.notes import figure
from bakeoff.plan.plan import Plan
from bakeoff.plan.questions import questions_of
from bakeoff.protocol.first_look import saving
from bakeoff.splits.folds import Fold, Folds
from bakeoff.splits.large import one_split
from bakeoff.splits.shares import training_share

# Samples grow about fourfold, up to a quarter of the rows, so a whole race costs a third of one fit on them all.
FIRST_SAMPLE, GROWTH = 1_500, 4
MOST_SCORED_ROWS = 20_000
# The share of a time limit after which one look is stopped. A fit on all the rows would take ten times as long.
SLOWEST_LOOK = 0.2
# The share of the blend's loss that a model must save to stay for the blend's sake. See docs/evidence.md.
LEAST_SAVING = 0.015


@dataclass(frozen=True)
class RaceResult:
    # By model, why it left.
    left: Mapping[str, str] = field(default_factory=dict)
    # For each model that stayed, with the likeliest winner first: the seconds that its last look took for each row.
    rates: Mapping[str, float] = field(default_factory=dict)


def race(plan: Plan, runner: Runner, entrants: Sequence[Candidate], seconds_left: Callable[[], float]) -> RaceResult:
    """Race inside the first fold's training rows. The first look is always taken, and later ones as time allows."""
    samples, left, rates = _samples(plan), dict[str, str](), dict[str, float]()
    # An object whose fit is handed on cannot be looked at again for nothing.
    running = [one for one in entrants if isinstance(one, Learner) and (one.reuse_key or not _is_fitted(plan, one))]
    losses, outlook, rows_before = dict[str, np.ndarray](), dict[str, float](), 0
    patience = SLOWEST_LOOK * (plan.options.time_limit or math.inf)
    for sample in samples:
        rows = len(sample.fits[0].train)
        if not (plan.options.time_limit or any(_may_leave(plan, one, losses) for one in running)):
            break
        jobs = {one.name: look_job(plan, one, sample.fits[0]) for one in running}
        order = sorted(jobs, key=lambda name: (outlook.get(name, 0), jobs[name].cost))
        forecasts = {name: rates.get(name, 0) * rows for name in order}
        if rates and (not order or forecasts[order[0]] > seconds_left()):
            break
        # To stop a job costs its worker's start, so a look that has begun may outlast the race's time.
        pace = InOrder(seconds_left if rates else runner.clock.seconds_left(0), forecasts, patience)
        # A model that fails on a sample may yet work on all the rows, so it only drops out of the race.
        failures = runner.at(pace).run(f"Race on {rows:,} rows", list(jobs.values()))
        keys = {name: job.key for name, job in jobs.items() if name not in failures}
        rates |= {name: runner.store.facts(key).job_seconds / rows for name, key in keys.items()}
        before, losses = losses, {name: _losses(plan, runner, sample, key) for name, key in keys.items()}
        losses = {name: found for name, found in losses.items() if np.isfinite(found).all()}
        curves = {name: Curve(before.get(name, now), now) for name, now in losses.items()}
        steps = math.log(plan.folds.most_rows / rows, rows / rows_before) if rows_before else 0
        # Gains shrink, so the likeliest winner is the best after half of those that a straight line promises.
        outlook |= {name: float(curve.projected(steps / 2).mean()) for name, curve in curves.items()}
        if rows_before:
            look = _Look(plan, runner, curves, keys, rows, steps, sample is samples[-1])
            left |= look.leavers([one for one in running if one.name in curves])
        running, rows_before = [one for one in running if one.name in losses.keys() - left.keys()], rows
    staying = sorted(outlook.keys() - left.keys(), key=lambda name: (not _is_eligible(plan, name), outlook[name], name))
    return RaceResult(left, {name: rates[name] for name in staying})


@dataclass(frozen=True, eq=False)
class _Look:
    """How the models stand after one sample, which is `steps` such steps short of all the rows."""

    plan: Plan
    runner: Runner
    curves: Mapping[str, Curve]
    keys: Mapping[str, str]
    rows: int
    steps: float
    is_last: bool

    def leavers(self, running: Sequence[Candidate]) -> dict[str, str]:
        plan, losses = self.plan, {name: curve.now for name, curve in self.curves.items()}
        usual = [one for one in running if not one.is_on_trial and _is_eligible(plan, one.name)]
        if not (leader := min(usual, key=lambda one: losses[one.name].mean(), default=None)):
            return {}
        reasons = {one.name: self._why_leave(one, leader) for one in running if _may_leave(plan, one, losses)}
        left = {name: reason for name, reason in reasons.items() if reason}
        members = [self.keys[one.name] for one in running if is_member(plan, one) and one.name not in left]
        for name in (one.name for one in running if members and is_member(plan, one) and one.name in left):
            if saving(plan, self.runner.store, members, self.keys[name]) > LEAST_SAVING:
                members.append(self.keys[name])
                del left[name]
        return left

    def _why_leave(self, one: Candidate, leader: Candidate) -> str | None:
        plan, ours, theirs = self.plan, self.curves[one.name], self.curves[leader.name]
        if one.is_on_trial:
            return f"At {self.rows:,} rows it added too little to the others. A --models list can keep it in."
        # Costs are not known yet, and the leader may turn out to break a limit on them.
        if replace(Constraints.of(plan.options), explainable=False) != Constraints():
            return None
        flexibility = [SIMPLEST_FIRST.index(each.simplicity) for each in (one, leader) if each.simplicity]
        is_slow = len(flexibility) < 2 or flexibility[0] > flexibility[1] or one.source is None or ":" in one.source
        if is_slow and not (self.is_last and self._has_started(ours)):
            return None
        margin = plan.options.margin
        margin = plan.metric.default_margin(abs(theirs.now.mean())) if margin is None else margin
        # A simpler model, or a quicker one of the same class, may be chosen from some way behind.
        allowed = MOST_MARGINS * margin * {"none": 0, "se": 0.5, "interval": 2}[plan.options.within]
        if least_gap(ours, theirs, self.steps, may_start_slowly=is_slow) <= allowed:
            return None
        return (
            f"At {self.rows:,} rows it trailed {leader.name} by {figure((ours.now - theirs.now).mean())} in "
            f"{plan.metric.title}, and was gaining too slowly to catch up."
        )

    def _has_started(self, curve: Curve) -> bool:
        """Tell whether a model has beaten guessing. Until it has, its curve says nothing of where it will end."""
        dummies = (self.curves[one.name] for one in self.plan.candidates if one.is_dummy and one.name in self.curves)
        return all(least_gap(dummy, curve, 0, may_start_slowly=False) > 0 for dummy in dummies)


def _may_leave(plan: Plan, one: Candidate, losses: Mapping[str, np.ndarray]) -> bool:
    """Keep the linear models, which show what simplicity costs, the best booster, and all that the user asked about."""
    boosters = [each for each in plan.candidates if each.simplicity == "trees" and each.has_pilot]
    best = min(
        (each for each in boosters if not each.is_on_trial),
        key=lambda each: np.mean(losses.get(each.name, np.inf)),
        default=None,
    )
    asked_about = {plan.incumbent, *(name for question in questions_of(plan) for name in question)}
    is_kept = one.is_dummy or one.simplicity == "linear" or one is best or one.name in asked_about
    return not (is_kept or _is_fitted(plan, one))


def _is_fitted(plan: Plan, one: Candidate) -> bool:
    return (0, one.name) in plan.earlier_fits


def _is_eligible(plan: Plan, name: str) -> bool:
    one = plan.candidate(name)
    return bool(one and not one.is_dummy and (one.explainable or not plan.options.explainable))


def _losses(plan: Plan, runner: Runner, sample: Folds, key: str) -> np.ndarray:
    read, dataset = sample.reader([key], runner.store.prediction), plan.dataset
    blocks = enumerate(fold.test for fold in sample.folds)
    scores = [plan.metric.score(dataset.y[rows], read(place), dataset.weights_of(rows)) for place, rows in blocks]
    return np.array(scores) * (-1 if plan.metric.higher_is_better else 1)


def _samples(plan: Plan) -> list[Folds]:
    """Split the training rows as the table was split, and give that split once for each size of sample."""
    design, seed, rows = plan.dataset.design, plan.options.seed, plan.folds.fits[0].train
    if not (blocks := one_split(design, rows, seed) or one_split(design, rows, seed, count=3)):
        return []
    scored = MOST_SCORED_ROWS / sum(len(block.test) for block in blocks)

    def fewer(block: Fold) -> Fold:
        return (
            block if (test := training_share(design, block.test, scored, seed)) is None else replace(block, test=test)
        )

    split, last = Folds(plan.folds.holdout, tuple(map(fewer, blocks))), plan.folds.most_rows / GROWTH
    sizes = np.geomspace(FIRST_SAMPLE, last, max(2, 1 + round(math.log(last / FIRST_SAMPLE, GROWTH))))
    drawn = (training_share(design, blocks[0].train, size / len(blocks[0].train), seed) for size in sizes)
    distinct = {len(train): train for train in drawn if train is not None}
    return [
        replace(split, folds=tuple(replace(one, train=train) for one in split.folds)) for train in distinct.values()
    ]

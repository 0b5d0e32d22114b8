"""Both rounds within --time-limit: round 1 is cut if it must be, and its timings set the trials of round 2."""

import time
import tomllib
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from bakeoff.decision.evaluation import Evaluation
from bakeoff.engine.pace import FirstRound, Pace, TunedRound, Workload
from bakeoff.engine.runner import OutOfTime, Runner
from bakeoff.fitting.blending import is_member
from bakeoff.fitting.model_result import ModelResult
from bakeoff.fitting.trials import folds_to_watch
from bakeoff.fitting.tuning import Budget
from bakeoff.notes import Note, figure, listed
from bakeoff.plan.allotment import Allotment
from bakeoff.plan.plan import Plan
from bakeoff.protocol.evaluation import evaluate_defaults
from bakeoff.protocol.run import conclude, finalists_of, tune_finalists
from bakeoff.runs.outcome import Outcome, seconds_of
from bakeoff.runs.results import BakeoffResult
from bakeoff.runs.stored_run import StoredRun

MOST_TRIALS = 200
# A search of one trial tries only the defaults.
FEWEST_TRIALS = 2
# The share of the time left that round 2 is planned to fill, since drawn settings vary in cost.
PLANNED_SHARE = 0.75
# The share of the limit that is kept for judging and for the reports, until round 1 has shown how long those take.
KEPT_SHARE = 0.1

Save = Callable[[Plan], object]


@dataclass(frozen=True)
class Clock:
    """When the limit ends, by time.monotonic, and whether the confirmation must fit in it too."""

    deadline: float
    confirms: bool = False

    def seconds_left(self, kept: float) -> Callable[[], float]:
        """Count down to the end of the fits. A confirmation judges and reports again, so it doubles `kept`."""
        end = self.deadline - (2 * kept if self.confirms else kept)
        return lambda: end - time.monotonic()


@dataclass(frozen=True)
class TuningForecast:
    """How long round 2 takes for a number of trials, supposing that a job's time is in proportion to its fits."""

    workload: Workload
    budget: Budget
    # By finalist, the seconds of one fit on all the development rows.
    per_fit: Mapping[str, float]
    most: int

    def fits(self, trials: int) -> float:
        budget = replace(self.budget, trials=trials)
        return _in_whole_fits(budget.fits - 1, budget.inner_folds)

    def seconds(self, trials: int) -> float:
        rates = [seconds * self.fits(trials) for seconds in self.per_fit.values()]
        jobs = (rate * size for rate in rates for size in self.workload.sizes)
        return self.workload.seconds_for(jobs) + self.workload.seconds_for_final_fits(rates)

    def trials_within(self, seconds: float) -> int:
        """Give the most trials that fit with room to spare, or 0 if too few do to be a search."""
        trials = bisect_right(range(1, self.most + 1), PLANNED_SHARE * seconds, key=self.seconds)
        return trials if trials >= min(FEWEST_TRIALS, self.most) else 0

    def corrected(self, trials: int, rates: Mapping[str, float]) -> "TuningForecast":
        """Learn from tuned jobs of this many trials. A finalist whose rate is unknown keeps its forecast."""
        measured = {name: rate / self.fits(trials) for name, rate in rates.items() if rate}
        return replace(self, per_fit={**self.per_fit, **measured})


def first_round(plan: Plan, runner: Runner, clock: Clock) -> tuple[Plan, Evaluation]:
    """Run as much of round 1 as the time or the plan's allotment allows, and give the plan of what was run."""
    assert plan.options.time_limit is not None
    failures: Mapping[str, Outcome] = {}
    if (allotment := plan.allotment) is None:
        required = [one.name for one in plan.candidates if one.is_dummy or one.name == plan.incumbent]
        seconds_left = clock.seconds_left(KEPT_SHARE * plan.options.time_limit)
        pace = FirstRound(seconds_left, workload_of(plan, runner, clock), _stops(plan), required)
        try:
            with runner.at(pace):
                evaluation = evaluate_defaults(plan, runner)
            return plan.allotted(plan.whole_allotment()), evaluation
        except OutOfTime as late:
            repeats = plan.folds.folds[pace.folds_done - 1].repeat + 1
            allotment, failures = replace(plan.whole_allotment(), repeats=repeats, cut=tuple(pace.cut)), late.failures
    cut = Outcome("timed_out", f"It was cut from round 1 to keep {_limit(plan)}.")
    plan = plan.allotted(allotment)
    with runner.without({**failures, **dict.fromkeys(allotment.cut, cut)}):
        return plan, evaluate_defaults(plan, runner)


def second_round(
    plan: Plan, first: Evaluation, runner: Runner, clock: Clock, kept: float, save: Save, *, is_set: bool
) -> tuple[Plan, Evaluation]:
    """
    Tune the finalists with as many trials as fit, and give the plan of what was run.

    The round starts again if its first jobs show the forecast to be far out, and is given up if no time is left for
    that. `is_set` says that an earlier run chose the number of trials, and `kept` seconds are left for what follows.
    """
    seconds_left, workload = clock.seconds_left(kept), workload_of(plan, runner, clock)
    asked_trials = plan.options.trials
    most = MOST_TRIALS if "trials" in plan.guessed and not is_set else asked_trials
    forecast = TuningForecast(workload, Budget.of(plan.options), _round_1_rates(plan, first, workload), most)
    trials = most if is_set else forecast.trials_within(seconds_left())
    may_grow, ran_late = not is_set, False

    def wants_more(rates: dict[str, float]) -> bool:
        return forecast.corrected(trials, rates).trials_within(seconds_left()) >= 2 * trials

    while trials:
        save(plan := _with_trials(plan, trials))
        pace = TunedRound(seconds_left, workload, wants_more if may_grow else None)
        try:
            with runner.at(pace):
                evaluation = tune_finalists(first, plan, runner)
            if len(evaluation.standings) == 1:
                # Nobody could be tuned, for a reason that has nothing to do with time.
                save(plan := _with_trials(plan, asked_trials))
            return plan, evaluation
        except OutOfTime:
            forecast = forecast.corrected(trials, pace.rates)
        if not may_grow or any(timing.stopped_at for timing in pace.timings.values()):
            forecast = replace(forecast, most=trials // 2 if trials >= 2 * FEWEST_TRIALS else 0)
        trials, may_grow, ran_late = forecast.trials_within(seconds_left()), False, True
    save(plan := _with_trials(plan, 0, ran_late=ran_late))
    return plan, first


def conclude_in_time(evaluation: Evaluation, plan: Plan, runner: Runner, clock: Clock) -> BakeoffResult:
    """Decide, and leave out the importances and the learning curve if the time ends before their fits do."""
    try:
        with runner.at(Pace(clock.seconds_left(0))):
            return conclude(evaluation, plan, runner)
    except OutOfTime:
        result = conclude(evaluation, plan.without_extras(), runner)
    asked = {"--importance": plan.options.importance, "--learning-curve": plan.options.learning_curve}
    message = (
        f"{_limit(plan)} left no time for {listed(flag for flag, given in asked.items() if given)}. "
        "The same command again goes on from the stored fits."
    )
    return replace(result, notes=(*result.notes, Note.warning("time_limit_extras", message)))


def seconds_for_extras(plan: Plan, first: Evaluation) -> float:
    """Forecast the work of --importance and --learning-curve, each at twice one repeat of round 1."""
    work = sum(seconds_of(facts) for model in first.results for facts in model.facts)
    return 2 * (plan.options.importance + plan.options.learning_curve) * work / (plan.options.repeats or 1)


def as_allotted(plan: Plan, run: StoredRun) -> Plan:
    """Give the plan with the trials and repeats that a time limit left this run of it."""
    allotment = Allotment.read(tomllib.loads(run.store.plan(run.plan_id).toml))
    return plan.allotted(allotment) if allotment else plan


def with_warnings(ran: Plan, asked: Plan) -> Plan:
    """Add a warning of all that the limit took from the plan as it was asked."""
    return replace(ran, notes=(*ran.notes, *_warnings(ran, asked)))


def _warnings(ran: Plan, asked: Plan) -> Iterator[Note]:
    assert ran.allotment is not None
    allotment, limit, cuts = ran.allotment, _limit(ran), []
    if allotment.repeats != asked.options.repeats:
        cuts.append(f"every model ran {allotment.repeats} of {asked.options.repeats} repeats")
    if allotment.cut:
        cuts.append(f"{listed(map(repr, allotment.cut))} could not finish, and may be better than the choice")
    if cuts:
        message = f"Round 1 did not fit in {limit}: {'; '.join(cuts)}. A longer limit reuses the stored fits."
        yield Note.warning("time_limit_cut", message)
    if allotment.ran_late:
        message = f"Round 2 could not finish within {limit}, so the decision is among the models at their defaults."
        yield Note.warning("time_limit_untuned", message)
    elif asked.options.trials and not allotment.trials:
        message = f"{limit} left no time for tuning, so the decision is among the models at their defaults."
        yield Note.warning("time_limit_untuned", message)


def workload_of(plan: Plan, runner: Runner, clock: Clock) -> Workload:
    sizes = [len(train) / len(plan.development) for train, _ in plan.folds]
    # A confirmation fits the choice, its closest rival and the incumbent.
    final_fits = 3 if plan.options.incumbent else 2
    return Workload(runner.pool.worker_count, sizes, final_fits if clock.confirms else 0)


def _stops(plan: Plan) -> list[int]:
    """List the numbers of folds at which round 1 may end: after a whole repeat, unless the folds are the user's."""
    if plan.own_folds:
        return [len(plan.folds)]
    ends = list(accumulate(np.bincount([fold.repeat for fold in plan.folds.folds]).tolist()))
    # The rowwise test needs two repeats.
    return ends[1:] if plan.options.test == "rowwise" else ends


def _round_1_rates(plan: Plan, first: Evaluation, workload: Workload) -> dict[str, float]:
    """Give the seconds that one fit of each tunable finalist took in round 1, scaled to all the development rows."""
    finalists, inner_folds = finalists_of(first, plan), plan.options.inner_folds
    tunable = {one.name: one for one in plan.candidates if one.space and one.name in finalists}
    watched = folds_to_watch(inner_folds, len(plan.folds.folds[0].train))

    def rate(model: ModelResult) -> float:
        candidate = tunable[model.name]
        inner_fits = watched if candidate.has_pilot or is_member(plan, candidate) else 0
        job = np.median(np.divide(list(map(seconds_of, model.facts)), workload.sizes))
        return float(job) / _in_whole_fits(inner_fits, inner_folds)

    return {model.name: rate(model) for model in first.results if model.name in tunable}


def _in_whole_fits(inner_fits: int, inner_folds: int) -> float:
    """Count a job's fits: its refit, and each fit on an inner fold by its share of the rows."""
    return 1 + inner_fits * (1 - 1 / inner_folds)


def _with_trials(plan: Plan, trials: int, *, ran_late: bool = False) -> Plan:
    allotment = plan.allotment
    assert allotment is not None
    return plan.allotted(replace(allotment, trials=trials, ran_late=allotment.ran_late or ran_late))


def _limit(plan: Plan) -> str:
    return f"--time-limit {figure(plan.options.time_limit or 0, 6).replace(',', '')}"

"""
Fit each round within the time limit: round 1 is cut if it must be, and its timings set the trials of round 2.

A run without --time-limit comes this way too. Its clock never runs out, so it gets all that it asked for.
"""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from bakeoff.decision.standings import Evaluation
from bakeoff.engine.pace import Clock, FirstRound, InOrder, Pace, TunedRound, Workload
from bakeoff.engine.runner import Runner
from bakeoff.fitting.blending import is_member
from bakeoff.fitting.model_result import ModelResult
from bakeoff.fitting.rounds import RoundFits, fit_round
from bakeoff.fitting.trials import folds_to_watch
from bakeoff.fitting.tuning import Budget
from bakeoff.holdout.final_fit import FINAL_SHARE
from bakeoff.models.candidate import Candidate
from bakeoff.notes import Note, figure, listed
from bakeoff.options import Options
from bakeoff.plan.plan import Plan
from bakeoff.plan.saved import Allotment
from bakeoff.protocol.first_look import first_look
from bakeoff.protocol.race import race
from bakeoff.runs.descriptions import Round
from bakeoff.runs.folder import save_choices
from bakeoff.runs.outcome import Outcome
from bakeoff.runs.store import Store

MOST_TRIALS = 200
# A search of one trial tries only the defaults.
FEWEST_TRIALS = 2
# The share of the time left that round 2 is planned to fill, since drawn settings vary in cost.
PLANNED_SHARE = 0.75
# The share of the limit that is kept for judging and for the reports, until round 1 has shown how long those take.
KEPT_SHARE = 0.1
# The share of the limit within which the first look must end, or else the models on trial are cut.
FIRST_LOOK_SHARE = 0.3
# A job of round 1, with its pilots and its refit, takes about as long as this many looks of a race on the same rows.
LOOKS_IN_A_JOB, LOOKS_IN_A_BOOSTER = 2, 3.5
# However short the time, a large table's models train on this many rows.
FEWEST_ROWS = 5_000
# What follows round 2 takes up to this many times as long as it took to judge round 1: scoring, judging and reports.
WRAP_UP = 4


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


def fit_defaults(asked: Plan, runner: Runner) -> tuple[Plan, RoundFits]:
    """
    Fit as much of round 1 as the time allows, and give the plan of what was fitted.

    An earlier allotment of this very plan is repeated, however long that takes. One of a plan that it adds to is the
    most that it may get.
    """
    whole = asked.whole_allotment()
    allotment = replace(asked.allotment or whole, plan=whole.plan)
    plan = asked.allotted(allotment)
    required = [one.name for one in plan.candidates if one.is_dummy or one.name == plan.incumbent]
    clock = Clock() if allotment == asked.allotment else runner.clock
    seconds_left = clock.seconds_left(KEPT_SHARE * (plan.options.time_limit or 0))
    entrants = [one for one in plan.candidates if one.name not in allotment.cut]
    look = Pace(clock.seconds_left((1 - FIRST_LOOK_SHARE) * (plan.options.time_limit or 0)))
    pace: FirstRound | InOrder = FirstRound(seconds_left, _workload(plan, runner), _stops(plan), required)
    if plan.is_large and not asked.allotment:
        raced = race(plan, runner, entrants, look.seconds_left)
        allotment = replace(allotment, left=raced.left)
        if raced.rates and plan.options.time_limit:
            rows, pace = _for_likely_winner(plan, raced.rates, required, clock)
            plan = asked.allotted(allotment := replace(allotment, rows=rows))
    left = {name: Outcome("left_early", reason) for name, reason in allotment.left.items()}
    left = left if plan.is_large else first_look(plan, runner.at(look), entrants)
    if look.unfinished:
        left, unseen = {}, (one.name for one in entrants if one.is_on_trial)
        allotment = replace(allotment, cut=(*allotment.cut, *unseen))
    entrants = [one for one in entrants if one.name not in (*left, *allotment.cut)]
    fits = fit_round(plan, runner.at(pace), "Round 1", entrants, Round.DEFAULTS)
    if isinstance(pace, InOrder):
        allotment = replace(allotment, cut=tuple(sorted(pace.unfinished)))
    elif pace.unfinished:
        repeats = plan.folds.fits[pace.folds_done - 1].repeat + 1
        allotment = replace(allotment, repeats=repeats, cut=(*allotment.cut, *pace.cut))
    failures = left | {name: failure for name, failure in fits.failures.items() if not failure.stopped}
    failures |= dict.fromkeys(
        allotment.cut, Outcome("timed_out", f"It was cut from round 1 to keep {_limit(plan.options)}.")
    )
    return _allot(plan, allotment, runner.store), replace(fits, candidates=plan.candidates, failures=failures)


def _for_likely_winner(
    plan: Plan, rates: Mapping[str, float], required: Sequence[str], clock: Clock
) -> tuple[int, InOrder]:
    """Give the most training rows that the race's likeliest winner has time for, and a pace that puts it first."""
    limit, sizes = plan.options.time_limit or 0, [len(fit.train) for fit in plan.folds.fits]
    seconds_left = replace(clock, confirms=False).seconds_left((KEPT_SHARE + clock.confirms * FINAL_SHARE) * limit)
    required = [*required, next(iter(rates))]
    linear = [one.name for one in plan.candidates if one.simplicity == "linear"]
    looks = {one.name: LOOKS_IN_A_BOOSTER for one in plan.candidates if one.simplicity == "trees" and one.has_pilot}
    order = dict.fromkeys([*required, *linear, *rates, *(one.name for one in plan.candidates)])
    seconds = {name: looks.get(name, LOOKS_IN_A_JOB) * rates.get(name, 0) * sum(sizes) for name in order}
    share = min(PLANNED_SHARE * seconds_left() / sum(seconds[name] for name in set(required)), 1)
    rows = max(round(share * max(sizes)), FEWEST_ROWS)
    forecasts = {name: whole * rows / max(sizes) for name, whole in seconds.items()}
    return rows, InOrder(seconds_left, forecasts, required=required)


def fit_tuned(
    entrants: Sequence[Candidate], first: Evaluation, plan: Plan, runner: Runner, judging_seconds: float
) -> tuple[Plan, RoundFits | None]:
    """
    Tune the entrants with as many trials as fit, and give the plan of what was fitted.

    The round starts again if its first jobs show the forecast to be far out, and is given up if no time is left for
    that. `judging_seconds` is how long it took to judge round 1.
    """
    allotment, workload = plan.allotment or plan.whole_allotment(), _workload(plan, runner)
    kept = WRAP_UP * judging_seconds + _seconds_for_extras(first, plan.options) / workload.workers
    seconds_left, may_grow = runner.clock.seconds_left(kept), not allotment.trials_are_set
    most = MOST_TRIALS if "trials" in plan.guessed and may_grow else plan.options.trials
    forecast = TuningForecast(workload, Budget.of(plan.options), _round_1_rates(entrants, first, plan, workload), most)
    trials = forecast.trials_within(seconds_left()) if may_grow else most
    allotment = replace(allotment, trials_are_set=True)

    def wants_more(rates: dict[str, float]) -> bool:
        return forecast.corrected(trials, rates).trials_within(seconds_left()) >= 2 * trials

    while trials:
        plan = _allot(plan, replace(allotment, trials=trials), runner.store)
        pace = TunedRound(seconds_left, workload, wants_more if may_grow else None)
        fits = fit_round(plan, runner.at(pace), "Round 2", entrants, Round.TUNED)
        if not pace.unfinished:
            return plan, fits
        forecast = forecast.corrected(trials, pace.rates)
        if not may_grow or any(timing.stopped_at for timing in pace.timings.values()):
            forecast = replace(forecast, most=trials // 2 if trials >= 2 * FEWEST_TRIALS else 0)
        trials, may_grow = forecast.trials_within(seconds_left()), False
        allotment = replace(allotment, ran_late=not trials)
    return _allot(plan, replace(allotment, trials=0), runner.store), None


def with_warnings(ran: Plan, asked: Plan) -> Plan:
    """Add a warning of all that the limit took from the plan as it was asked."""
    return replace(ran, notes=(*ran.notes, *_warnings(ran.allotment, ran, asked))) if ran.allotment else ran


def no_time_for_extras(plan: Plan) -> Note:
    asked = {"--importance": plan.options.importance, "--learning-curve": plan.options.learning_curve}
    message = (
        f"{_limit(plan.options)} left no time for {listed(flag for flag, given in asked.items() if given)}. "
        "The same command again goes on from the stored fits."
    )
    return Note.warning("time_limit_extras", message)


def _allot(plan: Plan, allotment: Allotment, store: Store) -> Plan:
    """Apply the allotment, and save the plan if there is a limit, so that a run that is stopped resumes as it was."""
    if (allotted := plan.allotted(allotment)).allotment:
        save_choices(allotted, store)
    return allotted


def _seconds_for_extras(first: Evaluation, options: Options) -> float:
    """Forecast the work of --importance and --learning-curve, each at twice one repeat of round 1."""
    work = sum(facts.job_seconds for model in first.results for facts in model.facts)
    return 2 * (options.importance + options.learning_curve) * work / (options.repeats or 1)


def _warnings(allotment: Allotment, ran: Plan, asked: Plan) -> Iterator[Note]:
    limit, cuts = _limit(asked.options), []
    if allotment.repeats != asked.options.repeats:
        cuts.append(f"every model ran {allotment.repeats} of {asked.options.repeats} repeats")
    if (rows := ran.folds.most_rows) < asked.folds.most_rows:
        cuts.append(f"every model trained on {rows:,} of {asked.folds.most_rows:,} rows")
    if allotment.cut:
        cuts.append(f"{listed(map(repr, allotment.cut))} could not finish, and may be better than the choice")
    if cuts:
        message = f"Round 1 did not fit in {limit}: {'; '.join(cuts)}. A longer limit reuses the stored fits."
        yield Note.warning("time_limit_cut", message)
    if asked.is_large and "trials" in asked.guessed:
        return
    if allotment.ran_late:
        message = f"Round 2 could not finish within {limit}, so the decision is among the models at their defaults."
        yield Note.warning("time_limit_untuned", message)
    elif asked.options.trials and not allotment.trials:
        message = f"{limit} left no time for tuning, so the decision is among the models at their defaults."
        yield Note.warning("time_limit_untuned", message)


def _workload(plan: Plan, runner: Runner) -> Workload:
    sizes = [len(fit.train) / len(plan.development) for fit in plan.folds.fits]
    # A confirmation fits the choice, its closest rival and the incumbent.
    final_fits = 3 if plan.options.incumbent else 2
    return Workload(runner.pool.worker_count, sizes, final_fits if runner.clock.confirms else 0)


def _stops(plan: Plan) -> list[int]:
    """List the numbers of folds at which round 1 may end: after a whole repeat, unless the folds are the user's."""
    if plan.own_folds or plan.is_large:
        return [len(plan.folds.fits)]
    ends = list(accumulate(np.bincount([fold.repeat for fold in plan.folds.folds]).tolist()))
    # The rowwise test needs two repeats.
    return ends[1:] if plan.options.test == "rowwise" else ends


def _round_1_rates(
    entrants: Sequence[Candidate], first: Evaluation, plan: Plan, workload: Workload
) -> dict[str, float]:
    """Give the seconds that one fit of each tunable finalist took in round 1, scaled to all the development rows."""
    tunable, inner_folds = {one.name: one for one in entrants if one.space}, plan.options.inner_folds
    watched = folds_to_watch(inner_folds, len(plan.folds.folds[0].train))

    def rate(model: ModelResult) -> float:
        candidate = tunable[model.name]
        inner_fits = watched if candidate.has_pilot or is_member(plan, candidate) else 0
        job = np.median(np.divide([facts.job_seconds for facts in model.facts], workload.sizes))
        return float(job) / _in_whole_fits(inner_fits, inner_folds)

    return {model.name: rate(model) for model in first.results if model.name in tunable}


def _in_whole_fits(inner_fits: int, inner_folds: int) -> float:
    """Count a job's fits: its refit, and each fit on an inner fold by its share of the rows."""
    return 1 + inner_fits * (1 - 1 / inner_folds)


def _limit(options: Options) -> str:
    return f"--time-limit {figure(options.time_limit or 0, 6).replace(',', '')}"

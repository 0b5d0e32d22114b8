"""Which jobs may start under a time limit, and how long each may take. All forecasts come from measured jobs."""

import heapq
import math
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from bakeoff.engine.job import Job
from bakeoff.runs.outcome import Outcome


@dataclass(frozen=True)
class Clock:
    """When the time limit ends, by time.monotonic, and whether the confirmation must fit in it too."""

    deadline: float = math.inf
    confirms: bool = False

    def seconds_left(self, kept: float) -> Callable[[], float]:
        """Count down to the end of the fits. A confirmation judges and reports again, so it doubles `kept`."""
        end = self.deadline - (2 * kept if self.confirms else kept)
        return lambda: end - time.monotonic()


class Pace:
    """Lets every job start and run until no time is left. By default the time never ends."""

    def __init__(self, seconds_left: Callable[[], float] = lambda: math.inf) -> None:
        self.seconds_left = seconds_left
        # The models that were left with jobs undone.
        self.unfinished: set[str] = set()

    def begin(self, jobs: Sequence[Job]) -> None:
        """Take note of all the jobs of a round, those that are stored already included."""

    def record(self, job: Job, outcome: Outcome) -> None:
        """Take note of how a job ended."""

    def ready(self, waiting: Sequence[Job]) -> Sequence[Job]:
        """Pick the jobs that may start now. The round ends when there are none, and none is running."""
        return waiting if self.seconds_left() > 0 else ()

    def allowance(self, job: Job) -> float:
        """Give the seconds after which a job that starts now is stopped."""
        return self.seconds_left()


class InOrder(Pace):
    """
    Starts the models in the order of `forecasts`, which has each one's seconds, and skips any that cannot finish.

    The `required` ones finish however long that takes. Any other is stopped after `patience` seconds, or with the time.
    """

    def __init__(
        self,
        seconds_left: Callable[[], float],
        forecasts: Mapping[str, float],
        patience: float | None = None,
        required: Collection[str] = (),
    ) -> None:
        super().__init__(seconds_left)
        self._forecasts, self._required, self._patience = forecasts, required, patience
        self._stopped: set[str] = set()

    def record(self, job: Job, outcome: Outcome) -> None:
        if outcome.stopped:
            self._stopped.add(job.model)

    def ready(self, waiting: Sequence[Job]) -> Sequence[Job]:
        if math.isinf(left := self.seconds_left()):
            return waiting
        waiting = [job for job in waiting if job.model not in self._stopped]
        hopeful = (model for model, seconds in self._forecasts.items() if model in self._required or seconds < left)
        return next(filter(None, ([job for job in waiting if job.model == model] for model in hopeful)), ())

    def allowance(self, job: Job) -> float:
        return math.inf if job.model in self._required else self._patience or self.seconds_left()


@dataclass(frozen=True)
class Workload:
    """What the time of a round depends on, apart from its models."""

    workers: int
    # The training rows of each fold, as a share of the development rows.
    sizes: Sequence[float]
    # How many models are fitted on all the development rows afterwards, within the same limit.
    final_fits: int = 0

    def seconds_for(self, jobs: Iterable[float]) -> float:
        """Forecast the wall time of jobs of these lengths, when the longest goes first to whichever worker is free."""
        busy_until = [0.0] * self.workers
        for seconds in sorted(jobs, reverse=True):
            heapq.heapreplace(busy_until, busy_until[0] + seconds)
        return max(busy_until)

    def seconds_for_final_fits(self, rates: Iterable[float]) -> float:
        """Forecast the final fits, supposing that they fall to the slowest models."""
        return self.seconds_for(heapq.nlargest(self.final_fits, rates))


@dataclass
class ModelTiming:
    """How far one model has come in a round."""

    done: set[int] = field(default_factory=set)
    # For each job that finished: its seconds, scaled to all the development rows.
    rates: list[float] = field(default_factory=list)
    # The same for a job that was stopped, which would have taken longer still.
    stopped_at: float = 0.0
    failed: bool = False

    @property
    def rate(self) -> float:
        """The seconds of a job on all the development rows, or 0 while that is unknown."""
        # A worker's first job of a model also imports its library.
        typical = sorted(self.rates)[:-1] or self.rates
        return max(self.stopped_at, sum(typical) / max(len(typical), 1))


class MeasuredPace(Pace, ABC):
    """Times each model as its jobs end. A round has one job for each model and fold, in the order of the folds."""

    def __init__(self, seconds_left: Callable[[], float], workload: Workload) -> None:
        super().__init__(seconds_left)
        self.workload = workload
        self.timings: defaultdict[str, ModelTiming] = defaultdict(ModelTiming)
        self._fold_of: dict[Job, int] = {}

    def begin(self, jobs: Sequence[Job]) -> None:
        for model in dict.fromkeys(job.model for job in jobs):
            self.timings[model] = ModelTiming()
            self._fold_of |= {job: fold for fold, job in enumerate(job for job in jobs if job.model == model)}

    def record(self, job: Job, outcome: Outcome) -> None:
        timing, fold = self.timings[job.model], self._fold_of[job]
        rate = outcome.facts.job_seconds / self.workload.sizes[fold]
        if outcome.stopped:
            timing.stopped_at = max(timing.stopped_at, rate)
        elif outcome.status == "ok":
            timing.done.add(fold)
            timing.rates.append(rate)
        else:
            timing.failed = True

    @property
    def rates(self) -> dict[str, float]:
        """The rate of each model that has not failed."""
        return {model: timing.rate for model, timing in self.timings.items() if not timing.failed}

    def forecast(self, models: Collection[str], folds: int) -> float:
        """Forecast the seconds in which these models finish the first `folds` folds, and then the final fits."""
        sizes, timings = self.workload.sizes, [self.timings[model] for model in models]
        jobs = (one.rate * sizes[fold] for one in timings for fold in range(folds) if fold not in one.done)
        return self.workload.seconds_for(jobs) + self.workload.seconds_for_final_fits(one.rate for one in timings)

    def ready(self, waiting: Sequence[Job]) -> Sequence[Job]:
        # Holding jobs back idles workers, which gains nothing where the time cannot end.
        return waiting if math.isinf(self.seconds_left()) else self._most_urgent(waiting)

    @abstractmethod
    def _most_urgent(self, waiting: Sequence[Job]) -> Sequence[Job]: ...

    def _first_jobs(self, waiting: Sequence[Job], folds: int) -> list[Job]:
        """Pick, of each model that has started nothing, the job on the largest of the first `folds` folds."""
        largest = max(range(folds), key=self.workload.sizes.__getitem__)
        return [job for job in waiting if self._fold_of[job] == largest and not self.timings[job.model].rate]


class FirstRound(MeasuredPace):
    """
    Orders round 1 so that whatever has finished when the time ends is a fair comparison.

    One job of each model comes first, to time it. Then the fastest models finish the fewest folds that give a verdict,
    and those that could do so go on one repeat at a time. The `required` models and the fastest of the others finish
    those first folds however long it takes.
    """

    def __init__(
        self, seconds_left: Callable[[], float], workload: Workload, stops: Sequence[int], required: Collection[str]
    ) -> None:
        super().__init__(seconds_left, workload)
        # The numbers of folds at which the round may end, in rising order.
        self._stops = stops
        self._required = required
        self._costs: dict[str, float] = {}

    def begin(self, jobs: Sequence[Job]) -> None:
        super().begin(jobs)
        self._costs |= {job.model: job.cost for job in jobs}

    @property
    def cut(self) -> list[str]:
        """The models that have neither failed nor finished the fewest folds that give a verdict."""
        return [model for model in self.rates if not self._has_done(model, self._stops[0])]

    @property
    def folds_done(self) -> int:
        """The number of folds that all the other models have finished."""
        kept = self.rates.keys() - self.cut
        return max(stop for stop in self._stops if all(self._has_done(model, stop) for model in kept))

    def _most_urgent(self, waiting: Sequence[Job]) -> Sequence[Job]:
        fewest, left, needed = self._stops[0], self.seconds_left(), self._needed()
        early = [job for job in waiting if self._fold_of[job] < fewest]
        first = [job for job in self._first_jobs(early, fewest) if left > 0 or job.model in needed]
        if first:
            return [min(first, key=lambda job: job.cost)]
        if vital := [job for job in early if job.model in needed]:
            return vital
        hopeful = [model for model in self._fastest_first() if self._can_finish(model)]
        unfinished = [model for model in hopeful if any(job.model == model for job in early)]
        if unfinished:
            # Models that run side by side share the prepared folds, but are all lost if the time ends first.
            together = unfinished if self.forecast(unfinished, fewest) < left / 2 else unfinished[:1]
            return [job for job in early if job.model in together]
        for stop in self._stops[1:]:
            if repeat := [job for job in waiting if job.model in hopeful and self._fold_of[job] < stop]:
                return repeat if self.forecast(hopeful, stop) < left else ()
        return ()

    def allowance(self, job: Job) -> float:
        fewest, left = self._stops[0], self.seconds_left()
        if job.model in self._needed() and self._fold_of[job] < fewest:
            return math.inf
        if not self.timings[job.model].rate:
            # Any slower, and it could not finish even with every worker to itself.
            sizes = self.workload.sizes[:fewest]
            return left * max(sizes) / self.workload.seconds_for(sizes)
        return left - self.workload.seconds_for_final_fits(one.rate for one in self.timings.values() if one.done)

    def _has_done(self, model: str, folds: int) -> bool:
        return self.timings[model].done.issuperset(range(folds))

    def _can_finish(self, model: str) -> bool:
        timing, fewest = self.timings[model], self._stops[0]
        if self._has_done(model, fewest) or model in self._needed():
            return True
        return bool(timing.rates) and not timing.stopped_at and self.forecast([model], fewest) < self.seconds_left()

    def _fastest_first(self) -> list[str]:
        """Order the models by their timings, and those that have none by their declared cost."""

        def slowness(model: str) -> tuple[bool, float]:
            timing = self.timings[model]
            return (False, timing.rate) if timing.rates else (True, self._costs[model])

        return sorted(self.rates, key=slowness)

    def _needed(self) -> list[str]:
        """Name the models that must finish if there is to be a verdict."""
        others = [model for model in self._fastest_first() if model not in self._required]
        if any(self._has_done(model, self._stops[0]) for model in others):
            return list(self._required)
        return [*self._required, *others[:1]]


class TunedRound(MeasuredPace):
    """
    Ends round 2 as soon as it shows itself to be too slow, so that time is left for fewer trials.

    `wants_more` is asked once, when every finalist has been timed, and ends the round for the sake of more trials.
    """

    # Until a finalist is timed, its job may take this many times the longest that would let it finish.
    PATIENCE = 1.5

    def __init__(
        self,
        seconds_left: Callable[[], float],
        workload: Workload,
        wants_more: Callable[[dict[str, float]], bool] | None = None,
    ) -> None:
        super().__init__(seconds_left, workload)
        self._wants_more = wants_more
        self._given_up = False

    def _most_urgent(self, waiting: Sequence[Job]) -> Sequence[Job]:
        rates, folds = self.rates, len(self.workload.sizes)
        if self.seconds_left() <= 0 or any(timing.stopped_at for timing in self.timings.values()):
            self._given_up = True
        elif all(rates.values()) and self._is_early():
            wants_more, self._wants_more = self._wants_more, None
            too_slow = self.forecast(rates, folds) > self.seconds_left()
            self._given_up |= too_slow or bool(wants_more and wants_more(rates))
        if self._given_up:
            return ()
        return self._first_jobs(waiting, folds) or waiting

    def allowance(self, job: Job) -> float:
        left, sizes = self.seconds_left(), self.workload.sizes
        if self.timings[job.model].rate:
            return left - self.workload.seconds_for_final_fits(self.rates.values())
        return left * min(1, self.PATIENCE * max(sizes) / self.workload.seconds_for(sizes))

    def _is_early(self) -> bool:
        """Whether most of the work lies ahead. After that, to start again would gain nothing."""
        timings = [self.timings[model] for model in self.rates]
        return 2 * sum(len(timing.done) for timing in timings) < len(timings) * len(self.workload.sizes)

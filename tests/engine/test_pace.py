"""The forecasts and the cuts of a time limit, on a simulated clock with given timings."""

import heapq
import math
from itertools import count

import pytest

from bakeoff.engine.job import Job
from bakeoff.engine.pace import FirstRound, TunedRound, Workload
from bakeoff.engine.progress import time_left
from bakeoff.fitting.tuning import Budget
from bakeoff.protocol.time_limit import TuningForecast
from bakeoff.runs.outcome import FitFacts, Outcome

SECONDS = {"dummy": 0.01, "linear": 0.1, "booster": 1, "forest": 4}


class Simulation:
    """Three repeats of five folds, whose jobs take given times. A model in `failing` fails at its first job."""

    def __init__(self, limit, workers=1, final_fits=0):
        self.now, self.limit = 0.0, limit
        self.workload = Workload(workers, [0.8] * 15, final_fits)

    def seconds_left(self):
        return self.limit - self.now

    def run(self, pace, seconds, failing=()):
        waiting = [Job(f"{model}{fold}", model, None) for model in seconds for fold in range(15)]
        running, order = [], count()
        pace.begin(waiting)
        while True:
            while waiting and len(running) < self.workload.workers and (ready := pace.ready(waiting)):
                waiting.remove(job := ready[0])
                took = min(seconds[job.model], max(pace.allowance(job), 0.01))
                heapq.heappush(running, (self.now + took, next(order), took, job))
            if not running:
                return waiting
            self.now, _, took, job = heapq.heappop(running)
            stopped, failed = took < seconds[job.model], job.model in failing
            pace.record(job, Outcome("failed" if failed else "ok", facts=FitFacts(job_seconds=took), stopped=stopped))
            if stopped:
                waiting.append(job)
            elif failed:
                waiting = [other for other in waiting if other.model != job.model]

    def first_round(self, seconds, required=("dummy",), failing=()):
        pace = FirstRound(self.seconds_left, self.workload, [5, 10, 15], required)
        self.run(pace, seconds, failing)
        return pace.folds_done, pace.cut


@pytest.mark.parametrize(
    ("limit", "folds", "cut"),
    [(80, 15, []), (60, 10, []), (30, 5, []), (22, 15, ["forest"]), (3, 15, ["booster", "forest"])],
)
def test_round_1_loses_later_repeats_before_it_loses_the_slowest_models(limit, folds, cut):
    assert Simulation(limit).first_round(SECONDS) == (folds, cut)


@pytest.mark.parametrize("workers", [1, 2, 8, 64])
@pytest.mark.parametrize("limit", [1, 2, 5, 9, 17, 26, 40, 77])
def test_round_1_ends_in_time_even_with_a_model_that_never_would(workers, limit):
    simulation = Simulation(limit, workers)
    _, cut = simulation.first_round(SECONDS | {"endless": 1e9})
    assert "endless" in cut and "linear" not in cut
    assert simulation.now <= limit + 0.02


def test_with_no_time_at_all_a_verdict_is_still_possible():
    assert Simulation(0).first_round(SECONDS) == (5, ["booster", "forest"])
    assert Simulation(0).first_round(SECONDS, failing=["linear"]) == (5, ["forest"])
    assert Simulation(0).first_round(SECONDS, required=["dummy", "forest"]) == (5, ["booster"])


def test_round_1_leaves_time_for_the_final_fits():
    assert Simulation(55).first_round(SECONDS) == (10, [])
    assert Simulation(55, final_fits=2).first_round(SECONDS) == (5, [])


@pytest.mark.parametrize(("limit", "finishes", "spent"), [(50, True, 45), (40, False, 3), (10, False, 2)])
def test_round_2_is_given_up_as_soon_as_its_first_jobs_show_that_it_cannot_finish(limit, finishes, spent):
    simulation = Simulation(limit)
    undone = simulation.run(TunedRound(simulation.seconds_left, simulation.workload), {"linear": 1, "booster": 2})
    assert (not undone) == finishes
    assert simulation.now == pytest.approx(spent, abs=0.2)


def forecast(workers=1, final_fits=0, most=200):
    # Without a race, a job of n trials is 2n fits on half of its rows, and the refit: n + 1 times one fit.
    budget = Budget(20, 2, "random", racing=False)
    return TuningForecast(Workload(workers, [0.5] * 4, final_fits), budget, {"a": 1.0, "b": 3.0}, most)


def test_the_trials_fill_three_quarters_of_the_time():
    assert forecast().seconds(9) == 80
    assert forecast().trials_within(80 / 0.75 + 1) == 9
    assert forecast(workers=2).trials_within(80 / 0.75 + 1) == 19
    assert forecast(final_fits=2).seconds(9) == 120
    # More workers than jobs do not shorten the longest job.
    assert forecast(workers=100).seconds(9) == 15


def test_the_trials_keep_to_their_ceiling_and_are_none_where_only_the_defaults_would_fit():
    assert forecast(most=5).trials_within(1e6) == 5
    assert forecast(most=0).trials_within(1e6) == 0
    assert [forecast().trials_within(seconds) for seconds in (-5, 22, 33)] == [0, 0, 2]


def test_tuned_jobs_correct_the_forecast():
    assert forecast().corrected(9, {"a": 0.0, "b": 10.0}).seconds(9) == 40


def test_progress_gives_the_time_left_of_the_limit_or_else_of_the_work():
    assert time_left(0.25, 30, math.inf) == "about 0:01:30 left"
    assert time_left(0.25, 30, 600) == "0:10:00 left of the time limit"
    assert time_left(0.25, 30, -1) == "over the time limit"

"""The jobs of a plan, and the keys under which their outcomes are stored."""

from collections.abc import Callable
from dataclasses import asdict
from importlib.metadata import version
from uuid import uuid4

import numpy as np

from bakeoff.engine.job import Job, Work
from bakeoff.fitting.prepared_fold import latency_runs
from bakeoff.fitting.training import FoldWork, LookWork, Trainer
from bakeoff.fitting.tuning import Budget
from bakeoff.hashing import digest
from bakeoff.models.builtin.dummy import needs_own_constant
from bakeoff.models.candidate import Learner
from bakeoff.options import Options
from bakeoff.plan.plan import Plan
from bakeoff.splits.folds import Fold
from bakeoff.version import __version__


def fold_jobs(plan: Plan, candidate: Learner, *, tuned: bool, keeps_inner: bool = False) -> list[Job]:
    threshold_metrics = tuple(scorer for scorer in plan.metrics.scorers if scorer.chooses_threshold)
    budget, timing_runs = Budget.of(plan.options), plan.options.timing_runs or 1
    # A limit may leave no time for a final fit, and the one that was judged then ships.
    may_ship = bool(plan.folds.is_one_split and plan.options.time_limit)
    jobs = []
    for position, fold in enumerate(plan.folds.fits):
        trainer = Trainer(
            candidate, plan.metric, budget, tuned, threshold_metrics, seed_of(plan, fold), keeps_inner=keeps_inner
        )
        key = job_key(*_key_parts(plan, trainer), plan.fold_digests[position], timing_runs)
        work = on_fold(plan, fold, FoldWork, trainer, timing_runs, latency_runs(len(plan.folds.fits)), may_ship)
        cost = candidate.cost * len(fold.train) / len(plan.development)
        jobs.append(Job(key, candidate.name, work, (position, candidate.preparation), cost))
    return jobs


def look_job(plan: Plan, candidate: Learner, sample: Fold) -> Job:
    trainer = Trainer(candidate, plan.metric, Budget.of(plan.options), False, (), seed_of(plan, sample))
    key = job_key("look", *_key_parts(plan, trainer), plan.metric.name, sample.train, sample.test)
    return Job(key, candidate.name, on_fold(plan, sample, LookWork, trainer), candidate.preparation, candidate.cost)


def on_fold(plan: Plan, fold: Fold, kind: Callable[..., Work], trainer: Trainer, *more: object) -> Callable[[], Work]:
    """Put off numbering the fold's rows for a worker until the job is sent: a million rows are megabytes a job."""
    return lambda: kind(trainer, plan.in_development_set(fold), *more)


def limits_costs(options: Options) -> bool:
    return any(limit is not None for limit in (options.max_latency, options.max_size, options.max_fit_seconds))


def seed_of(plan: Plan, fold: Fold | None) -> int:
    """Give the seed that every model has on this fold. None stands for all the development rows."""
    place = () if fold is None else (fold.repeat, fold.number)
    return int(np.random.SeedSequence(plan.options.seed, spawn_key=place).generate_state(1)[0] >> 1)


def _key_parts(plan: Plan, trainer: Trainer) -> list[object]:
    """List all that decides what a trainer gives on given rows. None stands for a Python object."""
    parts: list[object] = [plan.data_digest, trainer.candidate.reuse_key, trainer.seed]
    task, rows = plan.dataset.task, len(plan.development)
    if start := trainer.candidate.starting_settings(task, rows):
        parts += [start]
    if trainer.threshold_metrics:
        parts += [[scorer.name for scorer in trainer.threshold_metrics], trainer.budget.inner_folds]
    if trainer.keeps_inner:
        parts += ["inner predictions", trainer.budget.inner_folds]
    if trainer.candidate.has_steps_to_learn or trainer.candidate.has_pilot:
        parts += [trainer.budget.inner_folds]
    if trainer.candidate.is_dummy and needs_own_constant(trainer.metric):
        parts += [plan.metrics.fingerprint]
    if trainer.tuned:
        parts += [asdict(trainer.budget), plan.metrics.fingerprint]
        parts += trainer.candidate.portfolio(task, rows)
        parts += [version("optuna")] if trainer.budget.search == "tpe" else []
    return parts


def job_key(*parts: object) -> str:
    """Hash the parts. A Python object has no reliable hash, so a job that depends on one gets a new key each time."""
    return uuid4().hex if any(part is None for part in parts) else digest(__version__, *parts)

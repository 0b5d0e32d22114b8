"""Describe a plan and its evaluation in the typed records that a result is made of, and store the result."""

import platform
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np
from loky import cpu_count
from threadpoolctl import threadpool_info

from bakeoff.decision.standings import Evaluation, Standings
from bakeoff.engine.job import Pool
from bakeoff.engine.runner import Runner
from bakeoff.findings.notes import findings
from bakeoff.findings.segments import with_segments
from bakeoff.fitting.importance import measure_importance
from bakeoff.fitting.model_result import ModelResult
from bakeoff.fitting.prepared_fold import LATENCY_ROWS, latency_runs
from bakeoff.fitting.tuning import Budget
from bakeoff.hashing import digest
from bakeoff.holdout.openings import decision_key, identities, with_holdout
from bakeoff.metrics.metric import COST_COLUMNS
from bakeoff.models.blend import Blend
from bakeoff.models.custom.origin import built_as
from bakeoff.notes import Note
from bakeoff.plan.plan import Plan
from bakeoff.runs.descriptions import (
    CodeOrigin,
    DataSummary,
    DesignSummary,
    FoldSize,
    Importance,
    MetricSummary,
    RunEnvironment,
    RunFoldScore,
    RunModelSummary,
    Split,
    TimingMethod,
    TuningSummary,
)
from bakeoff.runs.evidence import Comparison, Decision, Holdout
from bakeoff.runs.results import PlanResult, RunResult
from bakeoff.runs.store import Store, pack
from bakeoff.runs.stored_run import ArtifactKeys, StoredRun
from bakeoff.splits.design import Design
from bakeoff.version import __version__

Result = TypeVar("Result", bound=RunResult)


def summarise_plan(plan: Plan, notes: Iterable[Note] = ()) -> PlanResult:
    return PlanResult(
        plan=plan.options,
        metrics=tuple(MetricSummary(one.name, one.title, one.higher_is_better) for one in plan.metrics.scorers),
        notes=tuple(dict.fromkeys((*plan.notes, *notes))),
        data=_data(plan),
        design=_design(plan),
    )


def summarise_run(
    plan: Plan,
    runner: Runner,
    evaluation: Evaluation,
    comparisons: Sequence[Comparison],
    decision: Decision,
    deciding: Standings,
    notes: Sequence[Note] = (),
) -> RunResult:
    """
    Gather what the results of a bake-off and a parity check share.

    The holdout's openings and the number of plans tried are filled in when the result is stored.
    """
    planned = summarise_plan(plan, [*findings(plan, evaluation, runner.version_warnings), *notes])
    planned = replace(planned, plan=plan.options.model_copy(update={"margin": evaluation.defaults.margin}))
    return RunResult(
        **vars(planned),
        models=tuple(_model(plan, model) for model in evaluation.latest),
        scores=tuple(score for model in evaluation.results for score in _fold_scores(plan, model)),
        comparisons=tuple(comparisons),
        decision=decision,
        no_cross_check=deciding.rowwise_obstacle,
        importance=(),
        holdout=Holdout(rows=len(plan.folds.holdout), opened=0, openings=()),
        plans_tried=1,
        environment=environment(plan, runner.pool),
    )


def with_importance(result: Result, evaluation: Evaluation, plan: Plan, runner: Runner) -> Result:
    """Measure how much each model leans on each column, if the plan asks for that."""
    if not plan.options.importance:
        return result
    rows, failures = measure_importance(plan, runner, [model for model in evaluation.latest if model.gets_verdict])
    return replace(result, importance=tuple(Importance(**row) for row in rows), notes=(*result.notes, *failures))


def _data(plan: Plan) -> DataSummary:
    table, target = plan.sources.table, plan.target
    return DataSummary(
        source=plan.sources.name,
        reading=table.reading.describe(),
        encoding=table.reading.encoding,
        separator=table.reading.separator,
        rows=len(table),
        rows_used=plan.rows_used,
        rows_left_out=dict(target.rows_left_out),
        features={name: kind for name, kind in plan.dataset.kinds.items() if name not in plan.left_out},
        left_out=dict(plan.left_out),
        labels=tuple(target.labels),
        class_counts=tuple(np.bincount(target.y[plan.development])) if target.labels else (),
    )


def _design(plan: Plan) -> DesignSummary:
    design, folds = plan.dataset.design.take(plan.development), plan.folds.folds
    budget = Budget.of(plan.options)
    return DesignSummary(
        split="given" if plan.own_folds else _split(design),
        development_rows=len(plan.development),
        sealed_rows=len(plan.folds.holdout),
        groups=None if design.groups is None else len(np.unique(design.groups)),
        folds=tuple(
            FoldSize(repeat=one.repeat, fold=one.number, train=len(one.train), test=len(one.test), period=one.period)
            for one in folds
        ),
        # The margin of a loss is a share of the leader's value, which is not known before the first round.
        guessed=(*plan.guessed, "margin") if plan.options.margin is None else plan.guessed,
        fits_in_round_1=sum(not isinstance(one, Blend) for one in plan.candidates) * len(plan.folds.fits),
        fits_for_each_finalist=budget.fits * len(plan.folds.fits) if budget.trials else 0,
        is_large=plan.is_large,
        is_one_split=plan.folds.is_one_split,
    )


def _split(design: Design) -> Split:
    if design.times is not None:
        return "time"
    if design.groups is not None:
        return "group"
    return "shuffled" if design.classes is None else "stratified"


def _fold_scores(plan: Plan, model: ModelResult) -> Iterator[RunFoldScore]:
    for fold, facts, metrics in zip(plan.folds.folds, plan.folds.by_fold(model.facts), model.metrics, strict=False):
        yield RunFoldScore(
            model=model.name,
            round=model.round,
            repeat=fold.repeat,
            fold=fold.number,
            metrics=metrics,
            params=dict(facts.params) if plan.candidate(model.name) else None,
            seed=facts.seed if plan.candidate(model.name) else None,
            converged=facts.converged,
            thresholds=dict(facts.thresholds),
            **{cost: getattr(facts, cost) for cost in COST_COLUMNS},
        )


def _model(plan: Plan, model: ModelResult) -> RunModelSummary:
    candidate, tuning = plan.candidate(model.name), _tuning(plan, model)
    return RunModelSummary(
        name=model.name,
        status=model.status,
        reason=model.reason,
        trials=plan.options.trials if tuning else 0,
        round=model.round,
        role=_role(plan, model.name),
        source=candidate.source if candidate else None,
        built_as=built_as(candidate) if candidate else None,
        fitted=candidate is not None,
        simplicity=candidate.simplicity if candidate else None,
        preparation=str(candidate.preparation) if candidate else None,
        converged=_converged(model),
        tuning=tuning,
        variant=candidate.variant.in_words if candidate else None,
    )


def _role(plan: Plan, name: str) -> Literal["candidate", "incumbent", "dummy"]:
    if (candidate := plan.candidate(name)) and candidate.is_dummy:
        return "dummy"
    return "incumbent" if name == plan.incumbent else "candidate"


def _converged(model: ModelResult) -> bool | None:
    """Return False if any fold did not converge, True if all did, and None if that is unknown."""
    by_fold = {facts.converged for facts in model.facts}
    if False in by_fold:
        return False
    return True if by_fold == {True} else None


def _tuning(plan: Plan, model: ModelResult) -> TuningSummary | None:
    if not (tunings := [facts.tuning for facts in model.facts if facts.tuning]):
        return None
    candidate = plan.candidate(model.name)
    scores = np.array([tuning.trial_scores for tuning in tunings], dtype=float)
    best_so_far = (np.fmax if plan.metric.higher_is_better else np.fmin).accumulate(scores, axis=1)
    return TuningSummary(
        fits=sum(tuning.fits for tuning in tunings),
        seconds=sum(one.seconds for one in tunings) + sum(model.fit_seconds or ()),
        failed_trials=int(np.isnan(scores).sum()),
        rule=candidate.tuning_note if candidate else None,
        best_by_trial=tuple(best_so_far.mean(axis=0)),
    )


def versions(plan: Plan | None = None) -> dict[str, str]:
    found = {"python": platform.python_version(), "bakeoff": __version__}
    found |= {library: version(library) for library in ("numpy", "scipy", "pandas", "scikit-learn")}
    for candidate in plan.candidates if plan else ():
        found |= candidate.versions
    if plan and plan.options.trials and plan.options.search == "tpe":
        found["optuna"] = version("optuna")
    return found


def environment(plan: Plan, pool: Pool) -> RunEnvironment:
    blas = (library for library in threadpool_info() if library["user_api"] == "blas")
    return RunEnvironment(
        versions=versions(plan),
        system=f"{platform.system()} {platform.machine()}",
        cpu=_processor(),
        cores=cpu_count(),
        blas=", ".join(sorted({f"{library['internal_api']} {library['version']}" for library in blas})) or None,
        workers=pool.worker_count,
        on_cluster=pool.is_remote,
        threads_per_worker=1,
        timing=TimingMethod(
            fit_runs=plan.options.timing_runs or 1,
            latency_runs=latency_runs(len(plan.folds.fits)),
            latency_rows=LATENCY_ROWS,
        ),
        seed=plan.options.seed,
        data_hash=plan.data_digest,
        folds_hash=plan.folds.digest,
        code={candidate.name: CodeOrigin(**candidate.code) for candidate in plan.candidates if candidate.code},
    )


def _processor() -> str:
    # platform.processor() is empty on Linux.
    described = Path("/proc/cpuinfo")
    named = described.exists() and re.search(r"model name\s*: (.+)", described.read_text(encoding="utf-8"))
    return named[1] if named else platform.processor() or platform.machine()


def store_result(result: RunResult, evaluation: Evaluation, plan: Plan, store: Store) -> StoredRun:
    """Store the result of the latest plan. An unfinished one gets no key for its decision, so none can be confirmed."""
    saved = store.latest_plan()
    assert saved is not None
    run = StoredRun.of(result, store, saved.id, _store_rows_and_folds(plan, evaluation, store))
    models, decision = identities(plan, run), ""
    if run.is_finished:
        run = with_segments(run, plan.options.by, plan.sources.table, plan.dataset, plan.metric)
        decision = decision_key(plan, result.decision, models)
    return with_holdout(plan, replace(run, keys=replace(run.keys, identities=models, decision=decision))).save()


def _store_rows_and_folds(plan: Plan, evaluation: Evaluation, store: Store) -> ArtifactKeys:
    dataset = plan.dataset
    arrays = {"development": plan.development, "y": dataset.y, "weights": dataset.weights}
    if plan.options.exposure:
        arrays["exposure"] = dataset.features[plan.options.exposure].to_numpy()
    rows = digest(*arrays.values())
    store.add_arrays(rows, pack(**arrays))
    store.add_arrays(plan.folds.digest, plan.folds.to_npz())
    jobs: dict[str, dict[str, Sequence[str]]] = {}
    for model in evaluation.results:
        # A list, so that these keys equal those that are read back from the store's JSON.
        jobs.setdefault(str(model.round), {})[model.name] = list(model.keys)
    return ArtifactKeys(plan.folds.digest, rows, jobs)

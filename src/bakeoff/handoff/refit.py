"""Fit the confirmed model again, with the holdout included."""

from collections.abc import Mapping
from dataclasses import dataclass

import cloudpickle
import numpy as np

from bakeoff.engine.context import WorkerContext
from bakeoff.engine.job import Job
from bakeoff.engine.local import LocalPool
from bakeoff.engine.runner import Engine
from bakeoff.errors import RunError
from bakeoff.findings.summaries import versions
from bakeoff.fitting.blending import EarlierFit, Refitter
from bakeoff.handoff.confirmed import ConfirmedModel
from bakeoff.holdout.final_fit import stored_preparation
from bakeoff.models.candidate import Learner
from bakeoff.models.steps import from_records
from bakeoff.runs.outcome import FitFacts, Outcome
from bakeoff.runs.store import Store
from bakeoff.runs.stored_plan import StoredPlan
from bakeoff.serving.pipeline import Serving, complete_columns, serving_pipeline
from bakeoff.splits.folds import Fold

KEY = "all rows"


@dataclass(frozen=True, eq=False)
class Refit:
    pickled: bytes
    rows: int
    unconverged: bool
    versions: Mapping[str, str]


@dataclass(frozen=True, eq=False)
class _FitOnAllRows:
    refitter: Refitter
    serving: Serving

    def __call__(self, context: WorkerContext) -> Outcome:
        rows = np.arange(len(context.dataset))
        fitted = self.refitter.fit(context, Fold(rows, rows[:0]))
        with context.time_limit():
            # A model whose output cannot be scored must fail here, and not in production.
            fitted.predict(context.dataset.features.iloc[:1000])
        pipeline = serving_pipeline(fitted, self.serving)
        return Outcome(facts=FitFacts(converged=fitted.converged), pickled_model=cloudpickle.dumps(pipeline))


def refit_on_all_rows(confirmed: ConfirmedModel) -> Refit:
    """Fit with the confirmed settings, seed, threshold and any blend's weights, leaving the run folder as it is."""
    stored_plan, fits, libraries = StoredPlan.of(confirmed.run), [], versions()
    for name in confirmed.weights or [confirmed.name]:
        candidate = stored_plan.candidate(name).exactly(stored_preparation(confirmed.run, name))
        assert isinstance(candidate, Learner)
        fits.append(EarlierFit(candidate, confirmed.fits[name].params, confirmed.fits[name].seed))
        libraries |= candidate.versions
    complete = complete_columns(stored_plan.rows.dataset.features)
    serving = Serving(confirmed.reading.columns, stored_plan.rows.target.labels, confirmed.threshold, complete)
    steps = from_records(confirmed.run.store.facts(str(confirmed.run.keys.model)).steps)
    work = _FitOnAllRows(Refitter(fits, confirmed.weights, stored_plan.options.inner_folds, steps), serving)
    rows, store = stored_plan.rows.dataset.take(np.flatnonzero(stored_plan.rows.usable)), Store(None)
    with Engine(store, LocalPool(1), stored_plan.options.timeout, log=True).on(rows) as runner:
        for name, outcome in runner.run("Fit on all rows", [Job(KEY, confirmed.name, lambda: work)]).items():
            raise RunError(f"{name!r} could not be fitted on all the rows. {outcome.reason}", "Leave out --all-rows.")
    return Refit(store.pickled_model(KEY), len(rows), store.facts(KEY).converged is False, libraries)

"""Fit the confirmed model again, with the holdout included."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import cloudpickle
import numpy as np

from bakeoff import workflow
from bakeoff.engine.bench import Bench
from bakeoff.engine.job import Job, Outcome
from bakeoff.engine.store import Store
from bakeoff.errors import RunError
from bakeoff.handoff.confirmed import Confirmed
from bakeoff.models.candidate import Candidate
from bakeoff.models.preparation import prepare
from bakeoff.models.serving import Serving, serving_pipeline
from bakeoff.plan.objects import Objects
from bakeoff.protocol.confirmation import serving_of
from bakeoff.protocol.fitting import settings_from
from bakeoff.protocol.provenance import versions

KEY = "all rows"


@dataclass(frozen=True, eq=False)
class Refit:
    pickled: bytes
    rows: int
    converged: bool | None
    versions: Mapping[str, str]


@dataclass(frozen=True, eq=False)
class _FitOnAllRows:
    candidate: Candidate
    params: Mapping[str, Any]
    seed: int
    serving: Serving

    def __call__(self, bench: Bench) -> Outcome:
        prepared = prepare(self.candidate.preparation, bench.dataset, np.arange(len(bench.dataset)), self.seed)
        with bench.time_limit():
            fitted = self.candidate.fit(prepared, self.params, self.seed)
            self.candidate.predict(fitted.estimator, prepared.X[:1000], prepared)
        pipeline = serving_pipeline(prepared, fitted.estimator, self.serving)
        return Outcome(facts={"converged": fitted.converged}, pickled_model=cloudpickle.dumps(pipeline))


def refit_on_all_rows(confirmed: Confirmed) -> Refit:
    """The settings, the seed and the threshold are the confirmed ones. The run folder is left as it is."""
    request, plan = workflow.restore(confirmed.run, Objects(), jobs=1)
    candidate, fit = plan.candidate(confirmed.name), confirmed.run.record["holdout"]["fits"][confirmed.name]
    assert candidate is not None
    thresholds = {} if confirmed.threshold is None else {plan.metric.name: confirmed.threshold}
    work = _FitOnAllRows(candidate, settings_from(fit["params"], candidate), fit["seed"], serving_of(plan, thresholds))
    weights = plan.dataset.weights
    rows = np.flatnonzero(plan.target.usable & (weights is None or weights > 0))
    store = Store(None)
    with workflow.engine_for(replace(request, log=True), store) as engine, engine.on(plan.dataset.take(rows)) as runner:
        for name, outcome in runner.run("Fit on all rows", [Job(KEY, candidate.name, lambda: work)]).items():
            raise RunError(f"{name!r} could not be fitted on all the rows. {outcome.reason}", "Leave out --all-rows.")
    return Refit(store.pickled_model(KEY), len(rows), store.facts(KEY)["converged"], versions(plan))

"""Store a result with the keys of all that belongs to it."""

from collections.abc import Sequence
from dataclasses import replace

from bakeoff.decision.evaluation import Evaluation
from bakeoff.findings.segments import with_segments
from bakeoff.hashing import digest
from bakeoff.holdout.openings import decision_key, identities, with_holdout
from bakeoff.plan.plan import Plan
from bakeoff.runs.results import RunResult
from bakeoff.runs.store import Store, pack
from bakeoff.runs.stored_run import ArtifactKeys, StoredRun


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

"""Log a run to MLflow: a parent run for the plan and the decision, and a child run for each model."""

import json
import os
import re
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from bakeoff.errors import BakeoffError, InputError, RunError
from bakeoff.handoff.confirmed import ConfirmedModel, doubts
from bakeoff.handoff.export import REQUIREMENTS_FILE, export_model
from bakeoff.hashing import digest
from bakeoff.metrics.metric import COST_COLUMNS
from bakeoff.quiet import quietly
from bakeoff.report.formats import report_files, score_table
from bakeoff.runs.folder import open_store
from bakeoff.runs.results import RunResult
from bakeoff.runs.stored_run import StoredRun

KEY_TAG = "bakeoff.key"
# Options that say where and how a plan ran, and may differ when the same run is resumed.
NOT_OF_THE_PLAN = ("out", "jobs", "scheduler", "timeout")
LONGEST_VALUE = 5000


def log_run(folder: Path, experiment: str, *, with_rows: bool = False) -> tuple[str, bool]:
    """Log what is new of a folder's latest run, such as its confirmation. Give its id, and whether it has a model."""
    run = StoredRun.latest(open_store(folder))
    if run.keys.model:
        ConfirmedModel(run, ()).require_leave(with_rows=with_rows)
    # MLflow reports its use to its makers unless told otherwise, and reads this as it is imported.
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    try:
        from mlflow import MlflowClient
    except ModuleNotFoundError:
        raise InputError("MLflow is not installed.", "Install it: pip install 'bakeoff[mlflow]'") from None
    try:
        return _log(_Experiment(MlflowClient(), experiment), run, folder), bool(run.keys.model)
    except BakeoffError:
        raise
    except Exception as error:
        # Each kind of store raises errors of its own.
        remedy = "Check MLFLOW_TRACKING_URI and the experiment, then run the same command: nothing is logged twice."
        raise RunError(f"MLflow could not log the run. {type(error).__name__}: {error}", remedy) from None


class _Experiment:
    """An MLflow experiment in which a run is found again by its key."""

    def __init__(self, client: Any, name: str) -> None:
        self.client = client
        found = client.get_experiment_by_name(name)
        self.id = found.experiment_id if found else client.create_experiment(name)

    def log(
        self, key: str, name: str, params: Mapping[str, Any], metrics: Mapping[str, Any], tags: Mapping[str, Any]
    ) -> str:
        """Make the run if need be, add what it lacks, and return its id."""
        from mlflow.entities import Metric, Param, RunTag

        found = self.client.search_runs([self.id], f"tags.`{KEY_TAG}` = '{key}'")
        run = found[0] if found else self.client.create_run(self.id, tags={KEY_TAG: key}, run_name=name)
        now, logged = int(1000 * time.time()), run.data
        values = {_as_key(name): float(value) for name, value in metrics.items() if value is not None}
        self.client.log_batch(
            run.info.run_id,
            [Metric(name, value, now, 0) for name, value in values.items() if name not in logged.metrics],
            [Param(name, text) for name, text in _as_texts(params).items() if name not in logged.params],
            [RunTag(name, text) for name, text in _as_texts(tags).items()],
            synchronous=True,
        )
        return str(run.info.run_id)


def _log(experiment: _Experiment, run: StoredRun, folder: Path) -> str:
    result, client = run.run_result, experiment.client
    plan = {name: value for name, value in run.record["plan"].items() if name not in NOT_OF_THE_PLAN}
    environment = result.environment
    key = digest(plan, environment.data_hash, environment.folds_hash, run.keys.identities, run.keys.decision)
    decision = {f"decision.{name}": value for name, value in run.record["decision"].items()}
    tags = decision | {"holdout.opened": result.holdout.opened, "confirmed": result.confirmation is not None}
    tags["warnings"] = "\n".join(note.message for note in doubts(result)) or None
    parent = experiment.log(key, folder.resolve().name, plan, _holdout_scores(result, result.decision.model), tags)

    for model in result.models:
        tags = {"mlflow.parentRunId": parent, "status": model.status, "chosen": model.name == result.decision.model}
        params = {"model": model.name, "source": model.source, "trials": model.trials}
        metrics = _mean_scores(result, model.name) | _holdout_scores(result, model.name)
        child = experiment.log(digest(key, model.name), model.name, params, metrics, tags)
        client.set_terminated(child, "FAILED" if model.status in ("failed", "timed_out") else "FINISHED")

    with tempfile.TemporaryDirectory() as temporary:
        artifacts = Path(temporary)
        for name, content in report_files(run).items():
            (artifacts / name).write_text(content, encoding="utf-8")
        if run.keys.model:
            _save_model(ConfirmedModel(run, ()), artifacts / "model")
        client.log_artifacts(parent, temporary)
    client.set_terminated(parent)
    return parent


def _mean_scores(result: RunResult, model: str) -> dict[str, float | None]:
    """Average a model's scores and costs over the folds of its last round. One undefined fold leaves no mean."""
    scores = score_table(result)
    own = scores[scores["model"] == model]
    last = own[own["round"] == own["round"].max()]
    means = last[[*(metric.name for metric in result.metrics), *COST_COLUMNS]].mean(skipna=False)
    return dict(means.dropna())


def _holdout_scores(result: RunResult, model: str | None) -> dict[str, float | None]:
    name = f"holdout_{result.metric.name}"
    for score in result.holdout.scores:
        if score.model == model:
            return {name: score.value, f"{name}_low": score.low, f"{name}_high": score.high}
    return {}


def _save_model(confirmed: ConfirmedModel, destination: Path) -> None:
    """Save the model in MLflow's scikit-learn flavour, with the requirements that an export pins."""
    import mlflow.sklearn

    with tempfile.TemporaryDirectory() as exported, quietly():
        export_model(confirmed, Path(exported))
        mlflow.sklearn.save_model(
            confirmed.pipeline,
            str(destination),
            serialization_format=mlflow.sklearn.SERIALIZATION_FORMAT_CLOUDPICKLE,
            # Left to itself MLflow adds its full package, whose ceilings may lie below the versions pinned here.
            pip_requirements=[f"mlflow-skinny=={mlflow.__version__}", f"-r {Path(exported, REQUIREMENTS_FILE)}"],
            signature=_signature(confirmed),
            metadata={"warnings": [note.message for note in doubts(confirmed.result)]},
        )


def _signature(confirmed: ConfirmedModel) -> Any:
    """Name the model's columns, and give the type of its answer."""
    from mlflow.models import ModelSignature, infer_signature
    from mlflow.types.schema import AnyType, ColSpec, Schema

    # The model reads a cell in any spelling. With a type, MLflow would refuse even 3 where it expects 3.0.
    inputs = Schema([ColSpec(AnyType(), name) for name in confirmed.reading.columns])
    answers = pd.Series(confirmed.result.data.labels or [0.0], name="prediction")
    return ModelSignature(inputs, infer_signature(model_output=answers).outputs)


def _as_key(name: str) -> str:
    """Replace the characters that MLflow refuses in a name, so that recall@fpr=0.01 is recall_fpr_0.01."""
    return re.sub(r"[^\w.\- ]", "_", name)


def _as_texts(values: Mapping[str, Any]) -> dict[str, str]:
    given = {name: value for name, value in values.items() if value not in (None, [], {})}
    texts = {name: value if isinstance(value, str) else json.dumps(value) for name, value in given.items()}
    return {name: text[:LONGEST_VALUE] for name, text in texts.items()}

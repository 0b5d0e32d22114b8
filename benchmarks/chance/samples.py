"""One sample of a real table: bakeoff's folds on it, and the true loss of every model that it judged."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np

from bakeoff import workflow
from bakeoff.api.calls import sort_keywords
from bakeoff.protocol.overruling import overrule, stored_standings
from bakeoff.request import Request
from benchmarks.calibration.replicate import Record, kept
from benchmarks.choice.tasks import Task

# With a holdout of its own, bakeoff fits each model on the whole sample. The holdout decides nothing.
HOLDOUT_ROWS = 200


def measure(task: Task, models: list[str] | None = None) -> Record:
    """Keep all that a decision rule needs, so that another rule or fewer models can be judged without a fit."""
    train, truth = task.rows()
    keywords = {"target": task.target, "metric": task.metric, "models": models, "trials": 0, "jobs": 1}
    keywords |= {"holdout_file": truth.head(HOLDOUT_ROWS), "task": "regression" if task.metric == "rmse" else None}
    # The truth is more rows of the same customers or sites, so none may be kept apart.
    values, objects, _ = sort_keywords(keywords | {"as_is": True})
    request = Request.of(train, values, objects)
    plan = workflow.plan_for(request)
    run = workflow.run(request, plan)
    [standings] = stored_standings(plan, run)
    result, resampling = run.run_result, standings.resampling

    def true_loss(name: str) -> float:
        confirmed = workflow.confirm(request, plan, overrule(plan, run, name, "benchmark"), reopen="benchmark")
        model, rows = pickle.loads(confirmed.pickled_model), truth.drop(columns=task.target)
        if task.metric == "rmse":
            return task.loss(model.predict(rows), None)
        return task.loss(model.predict_proba(rows), [str(label) for label in model.classes_])

    def describe(name: str) -> Record:
        folds = [score for score in result.scores if score.model == name]
        costs = {cost: [getattr(fold, cost) for fold in folds] for cost in ("ms_per_1k_rows", "model_bytes")}
        return {"simplicity": result.model(name).simplicity, **costs}

    return {
        "task": result.plan.task,
        "metric": task.metric,
        "resampling": [resampling.repeats, resampling.test_train_ratio, resampling.df],
        "class_counts": np.asarray(result.data.class_counts or [0]).tolist(),
        "rounds": [kept(replace(standings, entries=[*standings.entries, standings.dummy]))],
        "models": {entry.name: describe(entry.name) for entry in standings.entries},
        "losses": {entry.name: float(true_loss(entry.name)) for entry in standings.entries},
        "decision": run.record["decision"],
    }


def path_of(folder: Path, task: Task) -> Path:
    return folder / f"{task.name}.json"


def load(folder: Path, tasks: list[Task]) -> list[Record]:
    paths = (path_of(folder, task) for task in tasks)
    return [json.loads(path.read_text()) for path in paths if path.exists()]

"""
Fit one system on one task, in that system's own environment, and save what it predicts for the truth rows.

    python systems.py SYSTEM FOLDER

The folder holds rows.csv and task.json, and receives answers.json. This file imports nothing from the benchmark, and
each library only where it is used, because no environment has them all.
"""

import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

HOLDOUT_ROWS = 1000


@dataclass(frozen=True)
class Task:
    train: pd.DataFrame
    truth: pd.DataFrame
    target: str
    metric: str

    @classmethod
    def read(cls, folder):
        about = json.loads((folder / "task.json").read_text())
        rows = pd.read_csv(folder / "rows.csv", keep_default_na=False, na_values=[""])
        return cls(rows.iloc[: about["size"]], rows.iloc[about["size"] :], about["target"], about["metric"])

    @property
    def is_regression(self):
        return self.metric == "rmse"

    def features(self, rows):
        return rows.drop(columns=self.target)

    def answer(self, model, cpu, classes=None):
        """The model's predictions for the truth rows: a number each, or a probability for each class."""
        X = self.features(self.truth)
        if self.is_regression:
            return {"cpu": cpu, "predictions": np.asarray(model.predict(X)).tolist()}
        labels = [str(label) for label in classes or model.classes_]
        return {"cpu": cpu, "predictions": np.asarray(model.predict_proba(X)).tolist(), "classes": labels}


def cpu_seconds():
    """The CPU time of this process and of all its descendants, whether they have ended or not."""
    me = psutil.Process()
    times = [process.cpu_times() for process in (me, *me.children(recursive=True))]
    return sum(one.user + one.system + one.children_user + one.children_system for one in times)


def run_bakeoff(task, every=True):
    """The default choice, and then the leader from the same run folder, which costs only its final fit."""
    import bakeoff
    from bakeoff.errors import InputError
    from bakeoff.options import Options

    def describe(result, cpu):
        record = result.to_dict()
        decision = {key: record["decision"].get(key) for key in ("model", "leader", "settled", "chance")}
        return task.answer(result.model, cpu) | decision | {"margin": record["plan"]["margin"]}

    def leader(result, cpu):
        try:
            leading = bakeoff.compare(task.train, task.target, within="none", **options)
        except InputError as error:
            print(f"This version cannot take its leader: {error}", file=sys.stderr)
            return {}
        if leading.decision.model == result.decision.model:
            return {"-leader": describe(leading.confirm(reopen="benchmark"), cpu)}
        started = cpu_seconds()
        leading = leading.confirm(reopen="benchmark")
        return {"-leader": describe(leading, cpu + cpu_seconds() - started)}

    def every_model(result):
        """What each judged model predicts, which benchmarks/chance holds the stated chance against."""
        models = result.to_dict()["models"]
        names = [model["name"] for model in models if model["status"] == "ok" and model["role"] != "dummy"]
        return {
            name: task.answer(result.confirm("benchmark", choose=name, reason="benchmark").model, 0) for name in names
        }

    with tempfile.TemporaryDirectory() as folder:
        # With a holdout of its own, bakeoff trains on as many rows as the peers do. The holdout decides nothing.
        options = {"metric": task.metric, "holdout_file": task.truth.head(HOLDOUT_ROWS), "jobs": 1, "out": folder}
        if task.is_regression:
            options["task"] = "regression"
        # The truth is more rows of the same table, as it is for the peers, so no audit may set rows or columns aside.
        if "as_is" in Options.model_fields:
            options["as_is"] = True
        started = cpu_seconds()
        result = bakeoff.compare(task.train, task.target, **options)
        result = result.confirm()
        answer = describe(result, cpu_seconds() - started)
        answers = {"": answer} | leader(result, answer["cpu"])
        if every and answer["chance"] is not None:
            answer["every_model"] = every_model(result)
        return answers


def run_autogluon(task):
    """Its tree and linear families, each bagged over five folds, and their weighted blend."""
    from autogluon.tabular import TabularPredictor

    problems = {"roc_auc": "binary", "log_loss": "multiclass", "rmse": "regression"}
    started = cpu_seconds()
    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor(
            label=task.target,
            problem_type=problems[task.metric],
            eval_metric=task.metric,
            path=folder,
            verbosity=0,
            learner_kwargs={"label_count_threshold": 1},
        )
        predictor.fit(
            task.train,
            hyperparameters={"GBM": [{}, {"extra_trees": True}], "CAT": {}, "XGB": {}, "RF": {}, "XT": {}, "LR": {}},
            num_bag_folds=5,
            num_cpus=1,
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
        )
        # AutoGluon skips a family that fails, so the names show whether it ran at full strength.
        fitted = {"models": predictor.model_names()}
        classes = None if task.is_regression else predictor.class_labels
        return {"": task.answer(predictor, cpu_seconds() - started, classes) | fitted}


def run_flaml(task):
    """A hundred cross-validated trials. A budget in seconds would depend on the machine's load."""
    from flaml import AutoML

    started = cpu_seconds()
    search = AutoML(metric=task.metric, eval_method="cv", max_iter=100, time_budget=-1, n_jobs=1, seed=0, verbose=0)
    kind = "regression" if task.is_regression else "classification"
    search.fit(task.features(task.train), task.train[task.target], task=kind)
    return {"": task.answer(search, cpu_seconds() - started) | {"model": search.best_estimator}}


def run_catboost(task):
    """One fit with the library's defaults."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    categories = list(task.features(task.train).select_dtypes(exclude=["number", "bool"]))
    # CatBoost refuses a blank category.
    train, truth = (rows.fillna(dict.fromkeys(categories, "blank")) for rows in (task.train, task.truth))
    train, truth = (rows.astype(dict.fromkeys(categories, str)) for rows in (train, truth))
    task = Task(train, truth, task.target, task.metric)
    started = cpu_seconds()
    estimator = CatBoostRegressor if task.is_regression else CatBoostClassifier
    model = estimator(cat_features=categories, thread_count=1, verbose=False, allow_writing_files=False)
    model.fit(task.features(train), train[task.target])
    return {"": task.answer(model, cpu_seconds() - started)}


# Each returns its answers by the ending that they add to the system's name.
RUNNERS = {"bakeoff": run_bakeoff, "autogluon": run_autogluon, "flaml": run_flaml, "catboost": run_catboost}

if __name__ == "__main__":
    runner, folder = RUNNERS[sys.argv[1]], Path(sys.argv[2])
    (folder / "answers.json").write_text(json.dumps(runner(Task.read(folder))))

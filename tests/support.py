"""Tables, models and a command runner that several test files share."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from uuid import uuid4

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import bakeoff

QUICK = {"folds": 3, "repeats": 1, "trials": 0}
QUICK_FLAGS = ["--folds", "3", "--repeats", "1", "--trials", "0"]


def churn_table(rows=240, seed=0):
    """A linear signal, a category and some blanks."""
    random = np.random.default_rng(seed)
    spend, calls, noise = random.normal(size=(3, rows)).round(4)
    plan = random.choice(["basic", "plus", "pro"], rows)
    odds = 1.6 * spend - calls + (plan == "pro") - 1
    churned = np.where(random.random(rows) < 1 / (1 + np.exp(-odds)), "yes", "no")
    noise[random.random(rows) < 0.1] = np.nan
    return pd.DataFrame({"spend": spend, "calls": calls, "noise": noise, "plan": plan, "churned": churned})


def checkerboard(rows=400, seed=0):
    """What trees learn and a linear model cannot."""
    a, b = np.random.default_rng(seed).normal(size=(2, rows)).round(4)
    return pd.DataFrame({"a": a, "b": b, "y": ((a * b > 0) ^ (np.arange(rows) % 20 == 0)).astype(int)})


class Spy:
    """A logistic regression that writes down the table positions of the rows of each fit and prediction."""

    def __init__(self, log, C=1.0):
        self.log, self.C = log, C

    def fit(self, X, y):
        self._note("fit", X)
        self.inner = LogisticRegression(C=self.C).fit(self._numbers(X), y)

    def predict_proba(self, X):
        self._note("predict", X)
        return self.inner.predict_proba(self._numbers(X))

    def _numbers(self, X):
        return X.select_dtypes("number").fillna(0).to_numpy()

    def _note(self, event, X):
        Path(self.log, f"{event}-{uuid4().hex}.json").write_text(json.dumps(X.index.tolist()))


def spy(log, space=None):
    log.mkdir()
    return bakeoff.Model(lambda C=1.0: Spy(str(log), C), space=space, simplicity="linear", prepare="raw")


def rows_seen(log, event="fit"):
    return [frozenset(json.loads(path.read_text())) for path in log.glob(f"{event}-*.json")]


def fold_scores(result):
    """Of a Result or a result.json, without the timings."""
    record = result if isinstance(result, dict) else result.to_dict()
    return {(row["model"], row["round"], row["repeat"], row["fold"]): row["metrics"] for row in record["scores"]}


def by_name(result):
    return {model["name"]: model for model in result.to_dict()["models"]}


def note_codes(result):
    return {note["code"] for note in result.to_dict()["notes"]}


def start(*arguments, cwd, **settings):
    call = [sys.executable, "-m", "bakeoff", *map(str, arguments)]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    return subprocess.Popen(call, cwd=cwd, start_new_session=os.name == "posix", **streams | settings)


def command(*arguments, cwd, **settings):
    process = start(*arguments, cwd=cwd, **settings)
    out, err = process.communicate(timeout=300)
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the awaited condition never came"
        time.sleep(0.02)

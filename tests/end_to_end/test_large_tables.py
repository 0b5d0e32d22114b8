"""A large table: the race, the one split, and all that is built on them."""

import re
import subprocess
import sys
from contextvars import copy_context
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from scipy import stats
from sklearn.linear_model import LinearRegression

import bakeoff
from bakeoff.data.dataset import Dataset
from bakeoff.engine.job import Job
from bakeoff.engine.pace import InOrder
from bakeoff.models.builtin.recipe import THREADS
from bakeoff.preprocessing.preparation import prepare
from bakeoff.preprocessing.treatments import CODES
from bakeoff.protocol.first_look import first_look
from bakeoff.report.formats import render
from bakeoff.request import Request
from bakeoff.splits.design import Design
from bakeoff.workflow import plan_for
from tests.handoff.customers import cli
from tests.models.tables import candidate_for

RANDOM = np.random.default_rng(0)
ROWS = 26_000
TABLE = pd.DataFrame(RANDOM.normal(size=(ROWS, 2)), columns=["a", "b"]).assign(town=RANDOM.choice(list("xyz"), ROWS))
TABLE["y"] = 3 * TABLE.a + 2 * (TABLE.a * TABLE.b > 0) + RANDOM.normal(size=ROWS)
SMALL_TREES = {"lightgbm.num_leaves": 6, "rf.n_estimators": 3, "rf.max_depth": 8}
RUN = {"models": ["ridge", "gam", "lightgbm", "rf"], "param": SMALL_TREES, "as_is": True, "jobs": 1}


def by_name(result):
    return {model["name"]: model for model in result.to_dict()["models"]}


def scores_of(result, name):
    return np.array([row["metrics"]["rmse"] for row in result.to_dict()["scores"] if row["model"] == name])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return bakeoff.compare(TABLE, "y", out=tmp_path_factory.mktemp("large") / "run", by="town", importance=True, **RUN)


def test_a_hopeless_model_leaves_with_its_reason_and_the_linear_one_stays(run):
    models = by_name(run)
    assert models["gam"]["status"] == "left_early" and "At 4,160 rows it trailed lightgbm" in models["gam"]["reason"]
    assert models["ridge"]["status"] == "ok" and run.to_dict()["plan"]["trials"] == 0
    assert (run.decision.model, run.decision.settled) == ("lightgbm", True)
    assert run.to_dict()["segments"] and run.to_dict()["importance"][0]["column"] == "a"


def test_no_report_of_one_split_speaks_of_folds(run):
    doubtful = replace(run.decision, holdout_warning="Worse.")
    for one in (run._run, run._run.updated(decision=doubtful)):
        said = BeautifulSoup(render(one, "html"), "html.parser").main
        said.style.decompose()
        assert not re.findall(r".{30}(?:\bfolds?\b|cross-validation)", said.get_text(" ") + render(one, "text"))


def test_the_interval_is_that_of_the_blocks_widened_for_the_luck_of_training(run):
    gaps = scores_of(run, "lightgbm") - scores_of(run, "ridge")
    [pair] = [one for one in run.to_dict()["comparisons"] if (one["a"], one["b"]) == ("lightgbm", "ridge")]
    assert len(gaps) == 10 and pair["se"] == pytest.approx(stats.sem(gaps) * np.sqrt(1 + 2 / 4), rel=1e-3)
    assert pair["cross_check"] == "agrees"


def test_the_script_gives_every_blocks_score(run, tmp_path):
    status, script, _ = cli("script", run.folder)
    (tmp_path / "script.py").write_text(script, encoding="utf-8")
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True, check=False)
    assert (status, done.returncode) == (0, 0), done.stderr
    assert done.stdout.count("\nlightgbm") == 10 and "scores match" in done.stderr


def test_adding_keeps_the_scores_and_the_model_that_ships_has_the_settings_that_were_judged(run):
    longer = bakeoff.load(run.folder).add(["blend"])
    assert np.array_equal(scores_of(longer, "lightgbm"), scores_of(run, "lightgbm"))
    assert cli("confirm", run.folder)[0] == 0
    record = bakeoff.load(run.folder).to_dict()
    judged = next(row for row in record["scores"] if row["model"] == "lightgbm")
    assert record["holdout"]["fits"]["lightgbm"]["params"] == judged["params"]
    assert (run.folder / "model.pkl").stat().st_size == pytest.approx(judged["model_bytes"], rel=0.5)


class Starter(LinearRegression):
    """Knows the truth once it has seen `rows`, and until then only guesses."""

    def __init__(self, rows=0, log=None):
        super().__init__()
        self.rows, self.log = rows, log

    def fit(self, X, y):
        np.save(self.log / f"{len(X)}.npy", X["a"].to_numpy())
        self.mean_, self.has_started_ = y.mean(), len(X) >= self.rows
        return self

    def predict(self, X):
        return (3 * X.a + 2 * (X.a * X.b > 0)).to_numpy() if self.has_started_ else np.full(len(X), self.mean_)


def test_a_slow_starter_stays_and_no_sample_holds_a_row_that_decides(tmp_path):
    models = {"gam": "gam", "late": Starter(10_000, tmp_path)}
    result = bakeoff.compare(TABLE, "y", models=models, prepare="raw", as_is=True, jobs=1)
    assert result.decision.model == "late"
    fits = [np.load(file) for file in tmp_path.glob("*.npy")]
    assert sorted(map(len, fits)) == [1_500, 4_160, 16_640]
    assert np.isin(np.concatenate(fits), TABLE.a.to_numpy()[result.folds[0][0]]).all()


def test_a_time_limit_is_kept_in_the_plan_and_repeated(tmp_path, monkeypatch):
    options = RUN | {"trials": 0}
    first = bakeoff.compare(TABLE, "y", out=tmp_path, time_limit=600, **options)
    plan = tmp_path / "plan.toml"
    assert "trailed lightgbm" in plan.read_text(encoding="utf-8")
    again = tmp_path / "again.toml"
    again.write_text(plan.read_text(encoding="utf-8").replace("rows = 16640", "rows = 8000"), encoding="utf-8")
    fewer = bakeoff.compare(again, out=tmp_path / "fewer", jobs=1)
    assert by_name(fewer)["gam"] == by_name(first)["gam"] and len(fewer.folds[0][0]) == 8_000
    assert "trained on 8,000 of 16,640 rows" in str(fewer.to_dict()["notes"])
    monkeypatch.setattr("bakeoff.holdout.confirmation.FITTING_SHARE", 0)
    assert cli("confirm", tmp_path / "fewer")[0] == 0
    shipped = bakeoff.load(tmp_path / "fewer")
    block = TABLE.iloc[fewer.folds[0][1]]
    rmse = np.sqrt(np.mean((shipped.model.predict(block) - block.y) ** 2))
    assert rmse == pytest.approx(scores_of(fewer, "lightgbm")[0]) and "judged_fit" in str(shipped.to_dict()["notes"])


def test_under_a_limit_the_likely_winner_goes_first_and_a_model_that_cannot_finish_is_passed_over():
    jobs = [Job(name, name, None) for name in ("cheap", "slow", "winner")]
    pace = InOrder(lambda: 10, {"winner": 30, "slow": 11, "cheap": 1}, required=["winner"])
    assert [pace.ready(jobs), pace.ready(jobs[:2]), pace.ready(jobs[1:2])] == [jobs[2:], jobs[:1], ()]
    assert (pace.allowance(jobs[2]), pace.allowance(jobs[0])) == (np.inf, 10)


def test_the_scores_are_the_same_on_any_number_of_threads():
    rows = pd.concat([TABLE] * 3, ignore_index=True).assign(noise=RANDOM.normal(size=3 * ROWS))
    dataset = Dataset(
        rows[["a", "b", "noise"]],
        dict.fromkeys(["a", "b", "noise"], "number"),
        rows.y.to_numpy(),
        "regression",
        Design(),
    )
    prepared, answers = prepare(CODES, dataset, np.arange(len(rows)), 0), []
    for threads in (1, 3):
        context = copy_context()
        context.run(THREADS.set, threads)
        fitted = context.run(candidate_for("lightgbm", "regression").fit, prepared, {"n_estimators": 5}, 0)
        assert (fitted.estimator.booster_.params["num_threads"], fitted.estimator.n_jobs) == (threads, 1)
        answers.append(fitted.predict(dataset.features[:500]).values)
    assert np.array_equal(*answers)


def test_on_a_small_table_too_the_size_is_that_of_the_model_that_ships(tmp_path):
    options = {"models": ["rf"], "folds": 2, "repeats": 1, "trials": 0, "as_is": True, "jobs": 1}
    result = bakeoff.compare(TABLE[:200], "y", out=tmp_path, **options).confirm()
    reported = max(row["model_bytes"] for row in result.to_dict()["scores"])
    assert (tmp_path / "model.pkl").stat().st_size == pytest.approx(reported, rel=0.2)


def test_a_wide_table_is_not_tuned_and_has_two_repeats():
    table = pd.DataFrame(RANDOM.normal(size=(40, 502))).add_prefix("x")
    plan = plan_for(Request.of(table, {"target": "x0", "as_is": True}))
    assert (plan.options.repeats, plan.options.trials) == (2, 0)
    assert set(first_look(plan, None, plan.candidates)) == {"gam", "kernel", "lightgbm_derived"}

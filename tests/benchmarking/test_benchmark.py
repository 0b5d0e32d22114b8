import json
import os
import pickle
import signal
import time

import pytest
from sklearn.datasets import make_regression
from sklearn.dummy import DummyClassifier
from sklearn.tree import DecisionTreeClassifier

import bakeoff
from bakeoff import InputError, cli, workflow
from bakeoff.engine import local
from tests.support import churn_table, note_codes, start, wait_until

QUICK = {"folds": 2, "repeats": 1, "jobs": 1}
TABLES = {f"shop {seed}": (churn_table(80, seed), "churned") for seed in range(2)}
SUITE = """
models = ["logreg", "slow=slow.py:Slow"]
target = "churned"
folds = 2
repeats = 1
trials = 0
[datasets.first]
data = "0.csv"
[datasets.second]
data = "1.csv"
"""
# It stops in the second table for as long as the file `hold` exists.
SLOW = """
import time
from pathlib import Path
from sklearn.naive_bayes import GaussianNB

class Slow(GaussianNB):
    def fit(self, X, y):
        here = Path(__file__).parent
        while len(X) > 45 and (here / "hold").exists():
            (here / "held").touch()
            time.sleep(0.02)
        return super().fit(X, y)
"""


def tree(**fixed):
    return bakeoff.Model(DecisionTreeClassifier(random_state=0, **fixed), space={"max_depth": [1, 2, 3]})


def test_every_model_is_tuned_and_a_failure_ranks_last(tmp_path):
    models = {"logreg": "logreg", "tree": tree(), "leafy": tree(min_samples_leaf=9), "broken": tree(criterion="no")}
    result = bakeoff.benchmark(TABLES, models, trials=2, inner_folds=2, out=tmp_path, **QUICK)
    scores = result.scores.set_index(["dataset", "model"])
    for table in result.to_dict()["tables"]:
        run = bakeoff.load(tmp_path / table["run"]["folder"])
        tuned = run.scores.query("round == 2").groupby("model")[table["metric"]["name"]].mean()
        assert scores["score"][table["name"]].dropna().to_dict() == pytest.approx(tuned.to_dict())
        assert set(tuned.index) == {"logreg", "tree", "leafy"}
        assert scores["rank"][table["name"], "broken"] == 4
        assert len(run.folds.holdout) == 0
    assert "'broken' failed on 'shop 0' and 'shop 1'" in repr(pickle.loads(pickle.dumps(result)))
    page = (tmp_path / "report.html").read_text("utf-8")
    assert all(title in page for title in ("Critical-difference", "Score against time", "every model was tuned"))
    again = bakeoff.compare_scores(tmp_path / "scores.csv", dataset="dataset")
    assert again.to_dict()["across"]["models"] == result.to_dict()["across"]["models"]


def test_one_model_without_a_search_space_leaves_all_untuned_and_says_so():
    result = bakeoff.benchmark(TABLES, {"logreg": "logreg", "prior": DummyClassifier()}, **QUICK)
    assert "no_search_space" in note_codes(result)
    assert "no model was tuned" in repr(result)


def test_adding_a_model_and_a_table_reuses_the_tuned_fits(tmp_path):
    models = {"logreg": "logreg", "lightgbm": "lightgbm"}
    options = {"trials": 2, "inner_folds": 2, "out": tmp_path, **QUICK}
    first = bakeoff.benchmark({"shop 0": TABLES["shop 0"]}, models, **options).scores
    second = bakeoff.benchmark(TABLES, models | {"tree": tree()}, **options).scores
    # No fit that was made again would take the very same time.
    assert second["fit_seconds"].head(2).tolist() == first["fit_seconds"].tolist()
    assert len(second) == 6


def test_mixed_tasks_share_one_linear_model_and_go_by_relative_loss():
    prices = (*make_regression(60, 3, noise=9, random_state=0), {"models": ["ridge", "lightgbm"]})
    result = bakeoff.benchmark({"churn": TABLES["shop 0"], "prices": prices}, ["logreg", "lightgbm"], trials=0, **QUICK)
    assert set(result.scores["model"]) == {"linear", "lightgbm"}
    assert result.to_dict()["across"]["scale"] == "relative_loss"


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ((churn_table(80), "churnd"), "Data set 'last': .*churnd"),
        ((churn_table(80), "churned", {"models": ["logreg", "hgb"]}), "but 'last' has logreg and hgb"),
        ((churn_table(80), "churned", {"finalists": 1}), "tunes them all"),
        ("churn.csv", r"not \(data, target\)"),
    ],
)
def test_every_table_is_checked_before_the_first_fit(last, message, tmp_path):
    with pytest.raises(InputError, match=message):
        bakeoff.benchmark({"first": TABLES["shop 0"], "last": last}, ["logreg", "rf"], out=tmp_path, **QUICK)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[pair]]", "It is a parity suite"),
        ("[datasets.a]\ntarget = 'y'", "data set 'a': It has no data"),
        ("[datasets.a]\ndata = 'a.csv'\ntraget = 'y'", "Did you mean 'target'"),
    ],
)
def test_a_faulty_suite_is_refused(text, message, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(local, "stop_workers", lambda: None)
    (tmp_path / "suite.toml").write_text(text)
    assert cli.main(["benchmark", str(tmp_path / "suite.toml"), "--jobs=1"]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.skipif(os.name != "posix", reason="it kills a process group")
def test_a_killed_benchmark_resumes_to_the_same_result(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(local, "stop_workers", lambda: None)
    monkeypatch.chdir(tmp_path)
    for seed, rows in enumerate((80, 120)):
        churn_table(rows, seed).to_csv(f"{seed}.csv", index=False)
    for name, text in {"suite.toml": SUITE, "slow.py": SLOW, "hold": ""}.items():
        (tmp_path / name).write_text(text)
    command = ["benchmark", "suite.toml", "--jobs=1", "--format=json"]
    with start(*command, "--out=killed", cwd=tmp_path) as process:
        wait_until(lambda: (tmp_path / "held").exists() or process.poll() is not None)
        os.killpg(process.pid, signal.SIGKILL)
        (tmp_path / "hold").unlink()
    assert not (tmp_path / "killed" / "result.json").exists()

    assert cli.main([*command, "--out=killed"]) == 0
    resumed = capsys.readouterr()
    assert "0 jobs to run" in resumed.err
    assert cli.main([*command, "--out=whole"]) == 0
    assert json.loads(resumed.out)["across"] == json.loads(capsys.readouterr().out)["across"]


def test_each_table_has_the_whole_time_limit(monkeypatch):
    now, run, hours = time.monotonic, workflow.run, []

    def taking_two_hours(*arguments):
        finished = run(*arguments)
        hours.append(2)
        return finished

    monkeypatch.setattr(workflow, "run", taking_two_hours)
    monkeypatch.setattr(time, "monotonic", lambda: now() + 3600 * sum(hours))
    result = bakeoff.benchmark(TABLES, {"logreg": "logreg", "tree": tree()}, trials=0, time_limit="1h", **QUICK)
    assert len(hours) == 2 and result.scores["score"].notna().all()

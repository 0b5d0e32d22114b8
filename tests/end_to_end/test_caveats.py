"""What must be said beside a decision, and options that must not be misread in silence."""

import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import bakeoff
from bakeoff.cli.arguments import parser
from bakeoff.options import Options
from bakeoff.report.markdown import as_markdown
from bakeoff.report.outlines import compose
from bakeoff.report.terminal import as_text
from bakeoff.runs.results import read_result
from bakeoff.runs.stored_run import StoredRun

QUICK = {"trials": 0, "folds": 5, "repeats": 1, "jobs": 1}


class ByHand:
    def __init__(self):
        self.inner, self.coef_, self.losses_ = None, None, []

    def fit(self, X, y):
        self.inner = LogisticRegression().fit(X, y)
        return self

    def predict_proba(self, X):
        return self.inner.predict_proba(X)


@pytest.fixture
def rows():
    x = np.random.default_rng(0).normal(size=(3, 500))
    return pd.DataFrame({"a": x[0], "b": x[1], "y": (x[0] + 0.5 * x[2] > 0).astype(int)})


def warned_of(result, code):
    return {note["message"].split("'")[1] for note in result.to_dict()["notes"] if note["code"] == code}


def test_training_that_is_kept_or_discarded_draws_its_own_warning(rows):
    X = rows[["a", "b"]]
    trained = LogisticRegression().fit(X, rows.y)
    models = {
        "frozen": FrozenEstimator(trained),
        "piped": make_pipeline(FunctionTransformer(), FrozenEstimator(trained)),
        "copied": ByHand().fit(X, rows.y),
        "cloned": trained,
        "loaded": lambda: trained,
        "new": ByHand(),
        "new_pipeline": make_pipeline(FunctionTransformer(), LogisticRegression()),
    }
    result = bakeoff.compare(rows, "y", models=models, prepare="raw", **QUICK)
    assert warned_of(result, "frozen_model") == {"frozen", "piped", "copied"}
    assert warned_of(result, "fitted_again") == {"cloned", "loaded"}


def test_nothing_is_settled_against_an_incumbent_that_failed(rows):
    models = {"logreg": "logreg", "live": LogisticRegression(C=-1)}
    assert bakeoff.compare(rows, "y", models=models, **QUICK).decision.settled
    decision = bakeoff.compare(rows, "y", models=models, incumbent="live", **QUICK).decision
    assert not decision.settled and "The incumbent, live, got no verdict" in decision.reason


def test_a_holdout_that_disagrees_stands_beside_the_decision(rows, tmp_path):
    rows["day"] = pd.date_range("2020-01-01", periods=500)
    rows.loc[400:, "y"] = 1 - rows.y[400:]
    result = bakeoff.compare(rows, "y", time="day", models=["logreg"], out=tmp_path / "run", **QUICK).confirm()
    record = result.to_dict()
    [note] = [note for note in record["notes"] if note["code"] == "holdout_disagrees"]
    assert (note["level"], note["message"]) == ("warning", result.decision.holdout_warning)
    assert bakeoff.load(tmp_path / "run").to_dict()["notes"].count(note) == 1
    page = (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
    report = compose(StoredRun.of(read_result(record)))
    for shown in (as_text(report), as_markdown(report), page):
        words = " ".join(shown.split())
        assert words.count("does worse on the holdout") == 1 and "(settled" not in words
        assert words.index("in doubt") < words.index("does worse on the holdout") < words.index("Scores")
    assert "why the holdout disagrees" in str(result) and "To predict" not in str(result)


@pytest.mark.parametrize(
    "entries",
    [
        ["recall[Austin, TX]", "f1", "recall[(0, 10]]", "recall[[0, 10)]", "recall[[a], b]", "recall[a@b, c]"],
        ["cost@fp=1,fn=5", "profit@tp=180,fp=-20,top=0.1", "recall@fpr=0.01", "mine.py:gain"],
        ["logreg", "a=me@work/m.py:A", "fp=./m.py:B"],
    ],
)
def test_a_list_is_cut_only_at_the_commas_between_its_entries(entries):
    for written in (entries, ",".join(entries), ", ".join(entries)):
        assert Options.of({"secondary": written}).secondary == tuple(entries)


def test_an_option_that_a_later_one_overrides_draws_a_warning(capsys):
    parser().parse_args(["run", "t.csv", "--seed", "1", "--seed", "1", "--drop", "a", "--drop", "b"])
    assert capsys.readouterr().err == ""
    words = ["--incumbent-column", "old", "--incumbent-column", "new", "--format", "md", "--format", "json"]
    assert parser().parse_args(["run", "t.csv", *words]).incumbent_column == "new"
    said = capsys.readouterr().err
    assert "--incumbent-column old is ignored" in said and "--drop old" in said and "--format md is ignored" in said

"""The metrics in a user's terms, from a run through to its script and its predictions."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import bakeoff
from bakeoff.errors import InputError
from bakeoff.handoff.confirmed import load_confirmed
from bakeoff.handoff.predict import score_new_rows
from bakeoff.score_import.direction import direction_of
from tests.handoff.customers import TINY, cli

PROFIT = "profit@tp=30,fp=-10"


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    rng = np.random.default_rng(0)
    x = rng.normal(size=600).round(1)
    y = np.where(rng.random(600) < 1 / (1 + np.exp(1 - 2 * x)), "buys", "leaves")
    path = tmp_path_factory.mktemp("profit") / "rows.csv"
    pd.DataFrame({"x": x, "y": y}).to_csv(path, index=False)
    return path


def confirmed_for(rows, folder, metric, **more):
    options = TINY | {"metric": metric, "positive": "buys", "out": folder} | more
    bakeoff.compare(rows, "y", models=["logreg"], **options).confirm()
    return load_confirmed(folder)


@pytest.fixture(scope="module")
def confirmed(rows):
    others = f"{PROFIT},fn=-2,top=0.2,lift@top=0.1,recall@top=0.1,ece,cost@fp=1,fn=5"
    return confirmed_for(rows, rows.parent / "run", PROFIT, secondary=others)


def test_a_profit_model_calls_the_rows_that_are_worth_it(rows, confirmed):
    scored = score_new_rows(confirmed, str(rows), {}).frame
    # A call pays from a chance of 10 / (30 + 10).
    assert confirmed.confirmation.threshold == pytest.approx(0.25, abs=0.12)
    assert ((scored["prediction"] == "buys") == (scored["probability"] >= confirmed.confirmation.threshold)).all()


def test_a_profit_model_with_a_capacity_calls_about_that_share(rows, tmp_path):
    scored = score_new_rows(confirmed_for(rows, tmp_path / "run", f"{PROFIT},top=0.2"), str(rows), {}).frame
    assert (scored["prediction"] == "buys").mean() == pytest.approx(0.2, abs=0.04)


def test_the_script_reproduces_them(confirmed, tmp_path):
    assert len(bakeoff.load(confirmed.folder).to_dict()["metrics"]) == 6
    (tmp_path / "script.py").write_text(cli("script", confirmed.folder)[1])
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True, check=False)
    assert done.returncode == 0 and "scores match" in done.stderr, done.stderr


def test_top_calls_exactly_that_share(rows, confirmed):
    scored = score_new_rows(confirmed, str(rows), {}, top=0.1)
    expected = scored.frame["probability"].nlargest(60, keep="first").index
    assert set(scored.frame.index[scored.frame["prediction"] == "buys"]) == set(expected)
    assert "the 60 of 600 rows" in scored.remarks[0]


@pytest.mark.parametrize("top", [0, 10, float("nan")])
def test_top_must_be_a_share(rows, confirmed, top):
    with pytest.raises(InputError, match="Write it as a share"):
        score_new_rows(confirmed, str(rows), {}, top=top)


def test_regression_refuses_top_and_a_negative_target_refuses_rmsle(rows, tmp_path):
    options = TINY | {"models": ["ridge"], "task": "regression", "out": tmp_path / "run"}
    with pytest.raises(InputError, match="'x' is negative in"):
        bakeoff.compare(rows, "x", **options | {"metric": "rmsle"})
    bakeoff.compare(rows, "x", **options).confirm()
    with pytest.raises(InputError, match="takes two classes, and this task is regression"):
        score_new_rows(load_confirmed(tmp_path / "run"), str(rows), {}, top=0.1)


@pytest.mark.parametrize(("name", "higher"), [("rmsle", False), ("ece", False), ("lift@top=0.1", True), (PROFIT, True)])
def test_imported_scores_know_their_direction(name, higher):
    assert direction_of(name, np.array([0.2, 0.3]), None, False, []) is higher

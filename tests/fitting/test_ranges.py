"""--interval: against MAPIE, against simulated truth, and through every command that hands a model on."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from mapie.regression import SplitConformalRegressor
from sklearn.dummy import DummyRegressor
from sklearn.neighbors import KNeighborsRegressor

import bakeoff
from bakeoff import cli
from bakeoff.metrics.prediction import Prediction
from bakeoff.models.ranges import Ranges
from tests.support import QUICK, QUICK_FLAGS, churn_table, fold_scores


def amounts(rows, seed=0):
    """The noise is five times as large in the north, and grows with `risk`. Neither moves the mean."""
    random = np.random.default_rng(seed)
    size, risk = random.random((2, rows))
    region = random.choice(["north", "south"], rows)
    noise = np.where(region == "north", 5, 1) * (0.2 + risk) * random.normal(size=rows)
    return pd.DataFrame({"size": size, "risk": risk, "region": region, "y": 30 + 10 * size + noise})


def inside(ends, y):
    return (ends[:, 0] <= y) & (y <= ends[:, 1])


def confirmed(table, models=("ridge",), **options):
    return bakeoff.compare(table, "y", models=models, interval=0.9, jobs=1, **QUICK | options).confirm()


@pytest.mark.parametrize("level", [0.8, 0.9, 0.95])
def test_with_nothing_to_tell_rows_apart_the_range_is_mapies(level):
    y = np.random.default_rng(0).standard_t(4, 93)
    X, values = np.zeros((len(y), 1)), np.full(len(y), 0.3)
    theirs = SplitConformalRegressor(DummyRegressor(strategy="constant", constant=0.3).fit(X, y), level)
    ours = Ranges(level).learn(Prediction("value", values), y, None, {}).bounds(values, {})
    assert ours == pytest.approx(theirs.conformalize(X, y).predict_interval(X)[1][:, :, 0])


def test_columns_of_noise_do_not_narrow_the_ranges_of_a_small_table():
    random, covered = np.random.default_rng(0), []
    for _ in range(15):
        y, values = random.normal(size=(2, 1060)) * [[1], [0.1]]
        table = pd.DataFrame(random.normal(size=(1060, 8))).rename(columns=str)
        known = {name: cells.to_numpy() for name, cells in table[:60].items()}
        ranges = Ranges(0.9).learn(Prediction("value", values[:60]), y[:60], None, known)
        covered.append(inside(ranges.bounds(values[60:], table[60:]), y[60:]).mean())
    assert 0.88 < np.mean(covered) < 0.94


def test_weights_decide_whose_values_are_covered():
    random = np.random.default_rng(0)
    is_heavy = random.random(4000) < 0.2
    y, weights, values = (
        random.normal(size=4000) * np.where(is_heavy, 5, 1),
        np.where(is_heavy, 20.0, 1),
        np.zeros(4000),
    )
    ends = Ranges(0.9).learn(Prediction("value", values), y, weights, {}).bounds(values, {})
    assert np.average(inside(ends, y), weights=weights) == pytest.approx(0.9, abs=0.02)


def test_a_model_that_never_errs_has_ranges_of_no_width():
    y = np.arange(50.0)
    assert Ranges(0.9).learn(Prediction("value", y), y, None, {}).bounds(y, {}) == pytest.approx(np.c_[y, y])


@pytest.mark.parametrize("choice", ["blend", "logged", "own"])
def test_any_choice_gets_ranges_that_hold_and_follow_the_noise(choice):
    models = {"logged": bakeoff.Model("ridge", target="log"), "own": KNeighborsRegressor(1), "blend": "blend"}
    result = bakeoff.compare(amounts(1500), "y", models=models, interval=0.9, jobs=1, **QUICK)
    model, new = result.confirm(choose=choice, reason="a test").model, amounts(4000, seed=1)
    ends, is_north = model.predict_interval(new), (new.region == "north").to_numpy()
    assert inside(ends, new.y).mean() == pytest.approx(0.9, abs=0.03)
    assert min(inside(ends, new.y).groupby([is_north, new.risk > 0.5]).mean()) > 0.82
    assert np.diff(ends)[is_north].mean() > 2.5 * np.diff(ends)[~is_north].mean()


def test_ranges_hold_for_new_groups_that_a_model_cannot_recognise():
    def patients(count, seed):
        random = np.random.default_rng(seed)
        age, level = np.repeat(random.normal(size=(2, count)), 5, axis=1)
        y = level + 0.05 * random.normal(size=len(age))
        return pd.DataFrame({"patient": np.repeat(range(count), 5), "age": age, "y": y}).sample(frac=1, random_state=0)

    model, new = confirmed(patients(400, 0), {"own": KNeighborsRegressor(1)}, group="patient").model, patients(800, 1)
    assert inside(model.predict_interval(new), new.y).mean() == pytest.approx(0.9, abs=0.04)


def test_along_time_the_errors_are_those_of_the_future():
    day = np.arange(600.0)
    table = pd.DataFrame({"day": day, "count": day + 0.5, "y": day + np.random.default_rng(0).normal(size=600)})
    # The nearest row is a day away in a shuffled fold, which would give a width of 5, and up to 80 in a later one.
    result = confirmed(table, {"own": KNeighborsRegressor(1)}, time="day", as_is=True).to_dict()
    assert result["holdout"]["interval"]["mean_width"] > 50


def test_a_target_that_is_never_negative_has_no_negative_range():
    table = amounts(400).assign(y=lambda rows: (rows.y - 35).clip(0))
    assert confirmed(table).model.predict_interval(table).min() == 0
    assert confirmed(table.assign(y=table.y - 1)).model.predict_interval(table).min() < -1


def test_ranges_reach_every_command_and_change_no_score(tmp_path, monkeypatch, capsys):
    def run(*arguments):
        assert cli.main(arguments) == 0
        return " ".join(capsys.readouterr().out.split())

    def result():
        return json.loads((tmp_path / "run" / "result.json").read_text())

    monkeypatch.chdir(tmp_path)
    amounts(600).to_csv("old.csv", index=False)
    (new := amounts(500, seed=1)).to_csv("new.csv", index=False)
    plain = "run", "old.csv", "--target", "y", "--models", "ridge", "--out", "run", "--jobs", "1", *QUICK_FLAGS
    run(*plain, "--confirm")
    before, script = result(), run("script", "run")
    run(*plain, "--interval", "0.9")
    assert "The 90% ranges hold" in run("confirm", "run", "--jobs", "1")
    after = result()
    assert (fold_scores(after), after["decision"]) == (fold_scores(before), before["decision"])
    assert after["holdout"] == before["holdout"] | {"interval": after["holdout"]["interval"]}
    assert (before["holdout"]["interval"], after["holdout"]["interval"]["level"]) == (None, 0.9)
    assert run("script", "run") == script

    run("predict", "run", "new.csv", "--out", "scored.csv")
    ends = pd.read_csv("scored.csv")[["low", "high"]].to_numpy()
    checked = bakeoff.check(new, "y", current="run").to_dict()["check"]["scores"][0]["interval"]
    assert checked == pytest.approx(
        {"level": 0.9, "coverage": inside(ends, new.y).mean(), "mean_width": np.diff(ends).mean()}
    )
    assert "The 90% ranges hold" in run("check", "new.csv", "--target", "y", "--current", "run")

    run("export", "run", "served")
    code = (
        "import pickle, sys, numpy, pandas; sys.modules['bakeoff'] = None;"
        "numpy.save('ends', pickle.load(open('served/model.pkl', 'rb')).predict_interval(pandas.read_csv('new.csv')))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
    assert np.load("ends.npy") == pytest.approx(ends)
    run("export", "run", "whole", "--all-rows")
    again = pickle.loads((tmp_path / "whole" / "model.pkl").read_bytes()).predict_interval(new)
    assert np.diff(again).mean() != pytest.approx(np.diff(ends).mean(), rel=1e-4)
    assert inside(again, new.y).mean() == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize(
    ("table", "level", "words"),
    [
        (churn_table().rename(columns={"churned": "y"}), 0.9, "this task is binary"),
        (amounts(100), 0.99, "at least 200 development rows"),
        (amounts(100), 90, "less than 1"),
    ],
)
def test_ranges_that_cannot_be_given_are_refused_before_any_fit(table, level, words):
    with pytest.raises(bakeoff.InputError, match=words):
        bakeoff.compare(table, "y", interval=level)

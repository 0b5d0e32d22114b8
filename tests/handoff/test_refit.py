"""refit learns all but the settings again from a newer table, and leaves the run as it was."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import brier_score_loss, recall_score

import bakeoff
from tests.handoff.customers import TINY, cli


def months(first, count, *, seed, shift=0.0, curved=False, rows=600):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 2)).round(4), columns=["a", "b"])
    table["day"] = pd.date_range(f"2024-{first:02}-01", periods=30 * count)[np.arange(rows) * 30 * count // rows]
    table["plan"] = random.choice(["basic", "plus"], rows)
    signal = 4 * table["a"] * table["b"] if curved else 2 * table["a"] + shift
    return table.assign(y=np.where(signal + random.logistic(size=rows) > 0, "yes", "no"))


def files_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if not path.name.startswith(".")}


def exported(folder):
    return pickle.loads((folder / "model.pkl").read_bytes()), json.loads((folder / "model.json").read_text())


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    options = {"models": ["logreg"], "metric": "precision@recall=0.8", "time": "day", **TINY, "folds": 5}
    return bakeoff.compare(months(1, 6, seed=0), "y", out=tmp_path_factory.mktemp("run"), **options).confirm()


def test_refit_finds_the_threshold_again_and_check_takes_its_export(run, tmp_path):
    newer, later = months(7, 3, seed=1, shift=-3, rows=2000), months(10, 1, seed=2, shift=-3, rows=2000)
    newer.loc[:99, "plan"] = "Gold"
    newer.to_csv(tmp_path / "newer.csv", index=False)
    before = files_of(run.folder)
    status, _, told = cli("refit", run.folder, tmp_path / "newer.csv", "--out", tmp_path / "new")
    assert status == 0 and "not this model's" in told and "2,000 rows" in told
    assert files_of(run.folder) == before
    model, about = exported(tmp_path / "new")
    assert recall_score(later["y"], model.predict(later), pos_label="yes") == pytest.approx(0.8, abs=0.06)
    assert recall_score(later["y"], run.model.predict(later), pos_label="yes") > 0.9
    assert about["settings"] == run.to_dict()["holdout"]["fits"]["logreg"]["params"]
    assert (about["holdout"]["value"], about["training_rows"], about["learnt_until"]) == (None, 2000, "2024-09-28")
    np.testing.assert_allclose(run.refit(newer).predict_proba(later), model.predict_proba(later))
    assert "level" not in cli("predict", tmp_path / "new", tmp_path / "newer.csv")[2]

    both = pd.concat([newer[:50], later])
    check = bakeoff.check(
        both, "y", current=run.folder, candidate=tmp_path / "new", metric="log_loss", require="better"
    )
    assert check.holds and check.to_dict()["data"]["rows_used"] == len(later)


def test_under_time_predict_names_the_last_date_and_the_next_step_is_a_refit(run, tmp_path):
    table = months(1, 6, seed=0)
    table.to_csv(tmp_path / "rows.csv", index=False)
    last = table["day"].drop(run.folds.holdout).max()
    assert f"up to {last:%Y-%m-%d}." in cli("predict", run.folder, tmp_path / "rows.csv")[2]
    with pytest.warns(UserWarning, match=f"up to {last:%Y-%m-%d}"):
        run.predict(table)
    assert cli("export", run.folder, tmp_path / "all", "--all-rows")[0] == 0
    about = exported(tmp_path / "all")[1]
    assert about["learnt_until"] == f"{table['day'].max():%Y-%m-%d}"
    assert about["threshold"] == run.to_dict()["holdout"]["operating_point"]["threshold"]
    assert "refit" in run.decision.next_step


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: table.drop(columns="b"), "lack the column 'b'"),
        (lambda table: table.drop(columns="y"), "lack the column 'y'"),
        (lambda table: table.assign(a=table["plan"]), "'a'"),
        (lambda table: table.assign(a=np.nan), "'a', which the new table leaves blank"),
        (lambda table: table.replace("no", "maybe"), "has the classes 'maybe' and 'yes'"),
        (lambda table: table.assign(y=table["y"].mask(table["a"] > 1, "maybe")), "confirmed on 'no' and 'yes'"),
        (lambda table: table.assign(plan=table["a"]), "'plan' held words"),
    ],
)
def test_a_table_that_no_longer_fits_is_refused(run, tmp_path, change, cause):
    change(months(7, 3, seed=1)).to_csv(tmp_path / "newer.csv", index=False)
    status, _, told = cli("refit", run.folder, tmp_path / "newer.csv", "--out", tmp_path / "new")
    assert status == 2 and cause in told and not (tmp_path / "new").exists()


def test_a_refit_warns_of_a_changed_unit_and_of_few_rows_and_needs_the_run(run, tmp_path):
    months(7, 1, seed=1, rows=100).eval("a = 1000 * a").to_csv(tmp_path / "newer.csv", index=False)
    told = cli("refit", run.folder, tmp_path / "newer.csv", "--out", tmp_path / "new")[2]
    assert "'a' lies far outside" in told and "learns from 100 alone" in told
    assert "is an export" in cli("refit", tmp_path / "new", tmp_path / "newer.csv", "--out", tmp_path / "newest")[2]
    call = "predict", tmp_path / "new/model.pkl", tmp_path / "newer.csv", "--out", tmp_path / "new/model.json"
    assert "would overwrite" in cli(*call)[2]


def test_a_blends_weights_are_found_again(tmp_path):
    options = {"models": ["logreg", "lightgbm", "blend"], "drop": "day", "out": tmp_path / "run", **TINY}
    result = bakeoff.compare(months(1, 6, seed=0), "y", **options).confirm(choose="blend", reason="To test it.")
    months(7, 3, seed=1, curved=True, rows=1500).to_csv(tmp_path / "newer.csv", index=False)
    assert cli("refit", result.folder, tmp_path / "newer.csv", "--out", tmp_path / "new")[0] == 0
    model, about = exported(tmp_path / "new")
    weights = {member["model"]: member["weight"] for member in about["members"]}
    assert weights["lightgbm"] >= 0.8 > result.to_dict()["holdout"]["fits"]["blend"]["params"]["lightgbm"]
    assert model["model"].estimator.weights == list(weights.values())


def test_a_calibration_is_learnt_again_with_no_run_folder():
    models = {"it": bakeoff.Model("logreg", calibrate=True)}
    result = bakeoff.compare(months(1, 6, seed=0), "y", models=models, param={"it.C": 1e-4}, drop="day", **TINY)
    later = months(10, 1, seed=2, shift=-3)
    chances = result.confirm().refit(months(7, 3, seed=1, shift=-3, rows=2000)).predict_proba(later)[:, 1]
    assert brier_score_loss(later["y"] == "yes", chances) < brier_score_loss(later["y"] == "yes", 0 * chances + 0.13)


def test_a_python_object_is_fitted_again_in_python():
    table = months(1, 6, seed=0).eval("y = 3 * a + b.round()")[["a", "b", "y"]]
    result = bakeoff.compare(table, "y", models={"mine": Ridge()}, as_is=True, **TINY).confirm()
    np.testing.assert_allclose(
        result.refit(table.eval("y = -y")).predict(table), -result.model.predict(table), atol=0.2
    )


def test_an_exposure_and_a_constraint_carry_over_ranges_are_learnt_again_and_negatives_refused(tmp_path):
    table = months(1, 6, seed=0).eval("years = 1 + b.abs()").eval("y = years * (9 + a + b.round())")
    options = {"exposure": "years", "monotone": {"a": "up"}, "interval": 0.9, "drop": "day", "as_is": True, **TINY}
    bakeoff.compare(table, "y", models=["ridge"], out=tmp_path, **options).confirm()
    result = bakeoff.load(tmp_path)
    model = result.refit(table.eval("y = years * (9 - a)"))
    np.testing.assert_allclose(model.predict(table), 9 * table["years"], rtol=0.05)
    newer = table.eval("y = years * (9 + a)")
    newer["y"] += 4 * np.random.default_rng(0).normal(size=len(table)).clip(-1.5, 1.5)
    low, high = result.refit(newer).predict_interval(newer).T
    assert 0.85 < newer["y"].between(low, high).mean() < 0.95
    with pytest.raises(bakeoff.InputError, match="below 0"):
        result.refit(table.eval("y = -y"))
    with pytest.raises(bakeoff.InputError, match="needs at least 20"):
        result.refit(newer[:10])
    newer.to_csv(tmp_path / "newer.csv", index=False)
    assert cli("refit", tmp_path, tmp_path / "newer.csv", "--out", tmp_path / "new")[0] == 0
    assert json.loads((tmp_path / "new" / "model.json").read_text())["holdout"]["interval"] is None


def test_a_model_that_holds_its_rows_needs_leave(tmp_path):
    table = months(1, 6, seed=0, rows=200)
    table.to_csv(tmp_path / "rows.csv", index=False)
    result = bakeoff.compare(table, "y", models=["kernel"], drop="day", out=tmp_path / "run", **TINY).confirm()
    call = "refit", result.folder, tmp_path / "rows.csv", "--out", tmp_path / "new"
    assert "--with-rows" in cli(*call)[2] and not (tmp_path / "new").exists()
    assert cli(*call, "--with-rows")[0] == 0

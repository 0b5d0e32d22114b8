"""A trained model, or its column of scores, as the incumbent."""

import shutil
import subprocess
import sys
from pathlib import Path

import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest

import bakeoff
from bakeoff import cli
from tests.support import QUICK, churn_table, note_codes

OPTIONS = {"models": ["logreg"], "jobs": 1, **QUICK}
FIXTURES = Path(__file__).parents[1] / "fixtures"


def graded(rows, seed):
    table = churn_table(rows, seed)
    return table.drop(columns="churned").assign(
        y=np.array(["low", "mid", "high"])[np.digitize(table["spend"] + table["noise"].fillna(0), [-0.5, 0.5])]
    )


def test_an_export_gives_each_class_a_probability_and_is_not_scored_on_its_training_rows(tmp_path, capsys):
    old = bakeoff.compare(graded(150, 1), "y", out=tmp_path / "old", **OPTIONS).confirm()
    assert cli.main(["export", str(old.folder), str(tmp_path / "prod")]) == 0
    rows, incumbent = pd.concat([graded(150, 1), graded(150, 2)], ignore_index=True), str(tmp_path / "prod")
    result = bakeoff.compare(rows, "y", incumbent=incumbent, out=tmp_path / "new", **OPTIONS)
    said, trained_on = result.predictions.query("model == 'prod'"), set(range(150)) - set(old.folds.holdout)
    chances = said[[f"probability[{label}]" for label in old.model.classes_]]
    np.testing.assert_allclose(chances, old.model.predict_proba(rows.iloc[said["row"]]), atol=1e-12)
    assert {*said["row"], *result.folds.holdout} == set(range(300)) - trained_on
    assert not any("prod" in name for name in result.to_dict()["data"]["features"])
    # The folder needs the export no longer.
    assert "prod" in {score["model"] for score in bakeoff.load(result.folder).confirm().to_dict()["holdout"]["scores"]}
    capsys.readouterr()
    assert cli.main(["script", str(result.folder)]) == 0
    (tmp_path / "script.py").write_text(capsys.readouterr().out)
    subprocess.run([sys.executable, tmp_path / "script.py"], check=True)

    overruled = bakeoff.compare(rows, "y", incumbent=incumbent, ignore="incumbent_trained_on", **OPTIONS)
    assert overruled.to_dict()["data"]["rows_used"] == 300 and "incumbent_trained_on" in note_codes(overruled)
    with pytest.raises(bakeoff.InputError, match="none is left"):
        bakeoff.compare(rows.iloc[sorted(trained_on)], "y", incumbent=incumbent, **OPTIONS)


def test_a_released_export_still_knows_its_training_rows(tmp_path):
    for name in ("export", "variant"):
        shutil.unpack_archive(FIXTURES / f"{name}_format_1.zip", tmp_path / name)
    run, rows = bakeoff.load(tmp_path / "variant").to_dict(), pd.read_parquet(tmp_path / "variant" / "data.parquet")
    found = bakeoff.check(rows, run["plan"]["target"], tmp_path / "export").to_dict()
    assert found["data"]["rows_left_out"]["trained on"] == run["design"]["development_rows"]


def test_a_booster_or_a_pickle_can_be_the_incumbent(tmp_path):
    old, new, columns = churn_table(200, 1), churn_table(150, 2), ["calls", "spend"]
    settings = {"objective": "binary", "verbose": -1, "num_threads": 1}
    booster = lightgbm.train(settings, lightgbm.Dataset(old[columns], old["churned"] == "yes"), 5)
    joblib.dump(booster, tmp_path / "live.joblib")
    for given in (
        {"incumbent": str(tmp_path / "live.joblib")},
        {"incumbent": "live", "models": {"logreg": "logreg", "live": booster}},
    ):
        said = bakeoff.compare(new, "churned", **OPTIONS | given).predictions.query("model == 'live'")
        np.testing.assert_allclose(said["probability"], booster.predict(new[columns].iloc[said["row"]]))


@pytest.mark.parametrize(("target", "model"), [("churned", "logreg"), ("spend", "ridge")])
def test_a_column_that_runs_the_wrong_way_is_refused(target, model):
    rows, options = (
        churn_table(200).assign(live=lambda t: -t["spend"] + t["noise"].fillna(0) / 9),
        OPTIONS | {"models": [model]},
    )
    with pytest.raises(bakeoff.InputError, match=r"(?s)'live' ranks the rows backwards.*--ignore incumbent_reversed"):
        bakeoff.compare(rows, target, incumbent_column="live", **options)
    result = bakeoff.compare(rows, target, incumbent_column="live", as_is=True, **options)
    assert {"incumbent_reversed", "audit_overruled"} <= set(note_codes(result))

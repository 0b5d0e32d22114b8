import io
import json
import os
import pickle
import shutil

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import bakeoff
from bakeoff import cli
from bakeoff.testing import assert_no_worse
from tests.support import QUICK, churn_table, note_codes

FEATURES = ["spend", "calls"]
OLD, NEW = churn_table(500, 1), churn_table(1000, 2)


def fitted(table):
    return LogisticRegression().fit(table[FEATURES], table["churned"])


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A sound model and one trained on shuffled labels, each in every form."""
    home, new = tmp_path_factory.mktemp("check"), NEW.copy()
    shuffled = OLD.assign(churned=np.random.default_rng(0).permutation(OLD["churned"]))
    for name, table in {"sound": OLD, "shuffled": shuffled}.items():
        bakeoff.compare(table, "churned", models=["logreg"], jobs=1, out=home / name, **QUICK).confirm()
        assert cli.main(["export", str(home / name), str(home / f"{name}_export")]) == 0
        joblib.dump(model := fitted(table), home / f"{name}.joblib")
        (home / f"{name}_ref.py").write_text(f"import pickle\nmodel = pickle.loads({pickle.dumps(model)!r})")
        new[name] = model.predict_proba(NEW[FEATURES])[:, 1]
    new["live"] = fitted(OLD[:400]).predict_proba(NEW[FEATURES])[:, 1]
    new.to_csv(home / "new.csv", index=False)
    return home


@pytest.mark.parametrize("form", ["{}", "{}_export", "{}.joblib", "{}_ref.py:model", "column:{}"])
def test_a_sound_retrain_passes_and_a_shuffled_one_fails(form, home, monkeypatch, capsys):
    monkeypatch.chdir(home)
    start = ["check", "new.csv", "--target", "churned", "--current", "column:live", "--format", "json", "--candidate"]
    assert cli.main([*start, form.format("sound")]) == 0
    capsys.readouterr()
    assert cli.main([*start, form.format("shuffled")]) == 1
    assert json.loads(capsys.readouterr().out)["check"]["outcome"] == "worse"


def test_scores_are_weighted_and_split_by_segment(tmp_path):
    model, rows = fitted(OLD), NEW[:300].assign(w=np.arange(300) % 3 + 1)
    found = bakeoff.check(rows, "churned", model, weight="w", by="plan", out=tmp_path).to_dict()
    expected = roc_auc_score(rows["churned"], model.predict_proba(rows[FEATURES])[:, 1], sample_weight=rows["w"])
    assert found["check"]["scores"][0]["value"] == pytest.approx(expected)
    assert {one["level"]: one["rows"] for one in found["segments"]} == rows["plan"].value_counts().to_dict()
    assert "basic" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_too_few_rows_fail_and_say_how_many_would_do():
    with pytest.raises(AssertionError, match=r"(?s)not shown.*About [\d,]+\s+rows"):
        assert_no_worse(fitted(OLD), fitted(OLD[:400]), NEW[:20], "churned")


def test_a_model_that_cannot_predict_is_an_error():
    with pytest.raises(bakeoff.InputError, match="could not predict"):
        bakeoff.check(NEW, "churned", fitted(OLD), LogisticRegression())


def test_an_export_knows_its_training_rows_its_holdout_and_its_drift(home):
    rows = pd.concat([OLD, NEW.assign(spend=NEW["spend"] * -3)]).sample(frac=1, random_state=0)
    result = bakeoff.check(rows, "churned", home / "sound_export")
    found = result.to_dict()
    assert found["data"]["rows_left_out"] == {"trained on": 400}
    assert [one["column"] for one in found["drift"] if one["beyond_noise"]] == ["spend"]
    assert (found["check"]["scores"][0]["agreement"], result.holds) == ("worse", False)
    assert "drifted most: spend" in str(result)


def test_sealed_rows_go_on_the_record(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = bakeoff.compare(OLD, "churned", models=["logreg"], jobs=1, out="bakeoff-runs/one", **QUICK)
    assert "holdout_checked" in note_codes(bakeoff.check(OLD, "churned", fitted(NEW)))
    assert bakeoff.load(run.folder).to_dict()["holdout"]["opened"] == 1
    with pytest.raises(bakeoff.InputError, match="already opened"):
        run.confirm()


def test_an_export_can_be_the_incumbent(home):
    incumbent = f"live={home / 'sound_export'}"
    result = bakeoff.compare(NEW, "churned", models=["logreg"], incumbent=incumbent, jobs=1, **QUICK)
    served = pickle.loads((home / "sound_export" / "model.pkl").read_bytes())
    said = result.predictions.query("model == 'live'")
    assert said["probability"].to_numpy() == pytest.approx(served.predict_proba(NEW.iloc[said["row"]])[:, 1])
    confirmed = bakeoff.compare(OLD, "churned", models=["logreg"], jobs=1, **QUICK).confirm()
    assert bakeoff.check(OLD, "churned", confirmed).to_dict()["data"]["rows_used"] == 100
    assert confirmed.to_dict()["holdout"]["opened"] == 2


def test_mlflow_gets_the_run_once_and_a_model_that_predicts_alike(home, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(os, "environ", {name: value for name, value in os.environ.items() if "MLFLOW" not in name})
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path / 'mlflow.db'}")
    monkeypatch.chdir(tmp_path)
    shutil.copytree(home / "sound", "run")
    assert [cli.main(["mlflow", "run", "--experiment", "churn"]) for _ in range(2)] == [0, 0]
    import mlflow

    assert mlflow.environment_variables.MLFLOW_DISABLE_TELEMETRY.get()
    parent, again = capsys.readouterr().out.split()[-2:]
    client = mlflow.MlflowClient()
    runs = client.search_runs([client.get_experiment_by_name("churn").experiment_id])
    assert (parent, sorted(run.info.run_name for run in runs)) == (again, ["dummy", "logreg", "run"])
    assert len(client.get_metric_history(parent, "holdout_roc_auc")) == 1
    assert client.get_run(parent).data.tags["decision.model"] == "logreg"
    assert cli.main(["predict", "run", str(home / "new.csv")]) == 0
    expected = pd.read_csv(io.StringIO(capsys.readouterr().out))
    uri = f"runs:/{parent}/model"
    served = mlflow.pyfunc.load_model(uri)
    assert list(served.predict(NEW)) == list(expected["prediction"])
    assert set(served.metadata.signature.inputs.input_names()) == set(OLD) - {"churned"}
    with_blanks = NEW[:3].assign(spend=[1, 2, 3], calls=[1.0, None, 2.0], plan=["basic", None, np.nan])
    assert list(served.predict(with_blanks)) == list(served.get_raw_model().predict(with_blanks))
    assert served.metadata.metadata["warnings"] == client.get_run(parent).data.tags.get("warnings", "").splitlines()
    [requirements] = tmp_path.glob("**/model/requirements.txt")
    names = [line.partition("==")[0] for line in requirements.read_text().splitlines()]
    assert "mlflow-skinny" in names and "mlflow" not in names and not list(tmp_path.glob("**/training_rows.json"))
    assert mlflow.sklearn.load_model(uri).predict_proba(NEW)[:, 1] == pytest.approx(expected["probability"].to_numpy())

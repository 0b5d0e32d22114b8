"""A run folder written by any release opens, whole. The fixtures are those releases' output: never regenerate one."""

import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import bakeoff
from bakeoff import cli
from bakeoff.holdout.final_fit import final_trainer
from bakeoff.models.builtin.lightgbm import LightGbm
from bakeoff.plan.sources import PythonObjects
from bakeoff.preprocessing.treatments import CODES, NUMERIC
from bakeoff.runs import migrations
from bakeoff.runs.folder import open_store
from bakeoff.runs.stored_run import StoredRun
from bakeoff.workflow import restore
from tests.support import fold_scores, note_codes

FIXTURES = sorted((Path(__file__).parents[1] / "fixtures").glob("format_*.zip"))
AS_RELEASED = json.loads((Path(__file__).parents[1] / "fixtures" / "as_released.json").read_text(encoding="utf-8"))


@pytest.fixture(params=FIXTURES, ids=lambda archive: archive.stem)
def folder(request, tmp_path):
    """Its first decision was confirmed; its latest, with another seed, was not."""
    shutil.unpack_archive(request.param, tmp_path / "run")
    return tmp_path / "run"


def as_far_as(written, read):
    """Leave out of what was read the keys, at any depth, that the release did not write."""
    if isinstance(written, dict):
        return {key: as_far_as(value, read[key]) for key, value in written.items()}
    if isinstance(written, list):
        return [as_far_as(*pair) for pair in zip(written, read, strict=True)]
    return read


def test_every_format_has_a_fixture():
    from bakeoff.runs.store import FORMAT

    assert {archive.stem for archive in FIXTURES} == {f"format_{number}" for number in range(1, FORMAT + 1)}


def test_it_opens_with_its_result_folds_and_predictions(folder):
    written, result = json.loads((folder / "result.json").read_text(encoding="utf-8")), bakeoff.load(folder)
    assert as_far_as(written, result.to_dict()) == written
    assert len(result.folds.holdout) == written["holdout"]["rows"] > 0
    for place, rows in result.predictions.groupby(["model", "round", "repeat", "fold"]):
        again = average_precision_score(rows["actual"] == "yes", rows["probability"])
        assert again == pytest.approx(fold_scores(written)[place]["pr_auc"])


def test_its_report_is_written_again(folder, capsys):
    (folder / "report.html").unlink()
    assert cli.main(["report", str(folder), "--details"]) == 0
    assert bakeoff.load(folder).decision.reason in capsys.readouterr().out
    assert "<svg" in (folder / "report.html").read_text(encoding="utf-8")


def test_it_remembers_its_opening_and_can_be_confirmed(folder):
    with pytest.raises(bakeoff.InputError, match="already opened"):
        bakeoff.load(folder).confirm()
    holdout = bakeoff.load(folder).confirm(reopen="a later release").to_dict()["holdout"]
    assert holdout["opened"] == 2 and holdout["scores"]


def test_its_confirmed_model_predicts(folder, tmp_path):
    assert cli.main(["predict", str(folder), str(folder / "data.parquet"), "--out", str(tmp_path / "scored.csv")]) == 0
    actual, scored = pd.read_parquet(folder / "data.parquet")["y"] == "yes", pd.read_csv(tmp_path / "scored.csv")
    assert average_precision_score(actual, scored["probability"]) > 2 * actual.mean()


def test_its_script_reproduces_its_scores(folder, tmp_path, capsys):
    assert cli.main(["script", str(folder)]) == 0
    (tmp_path / "again.py").write_text(capsys.readouterr().out, encoding="utf-8")
    assert subprocess.run([sys.executable, tmp_path / "again.py"], capture_output=True, check=False).returncode == 0


def unpacked(name, tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures" / f"{name}_format_1.zip", tmp_path / name)
    return tmp_path / name


def settings_chosen(record):
    return [row["params"] for row in record["scores"] if (row["model"], row["round"]) == ("lightgbm", 2)]


def assert_it_predicts_its_holdout_score(folder, result):
    scored = folder.parent / "scored.csv"
    assert cli.main(["predict", str(folder), str(folder / "data.parquet"), "--out", str(scored)]) == 0
    rows = result.folds.holdout
    actual, chances = pd.read_parquet(folder / "data.parquet")["y"] == "yes", pd.read_csv(scored)["probability"]
    reported = result.to_dict()["holdout"]["scores"][0]
    assert reported["model"] == "lightgbm"
    assert roc_auc_score(actual[rows], chances[rows]) == pytest.approx(reported["value"])
    assert reported["value"] > 0.8


def test_a_sealed_run_is_handed_on_with_its_stored_settings_whatever_the_defaults_become(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(LightGbm, "defaults", {"n_estimators": 2, "max_depth": 1})
    monkeypatch.setattr(LightGbm, "space", {"reg_alpha": [50.0]})
    monkeypatch.setattr(LightGbm, "preparation", NUMERIC)
    folder = unpacked("sealed", tmp_path)
    run = StoredRun.latest(open_store(folder))
    _, plan = restore(run, PythonObjects())
    today = plan.candidate("lightgbm")
    assert (today.preparation, final_trainer(plan, run, today).candidate.preparation) == (NUMERIC, CODES)

    result = bakeoff.load(folder).confirm()
    settings = result.to_dict()["holdout"]["fits"]["lightgbm"]["params"]
    assert settings in settings_chosen(run.record)
    assert "stored_settings" in note_codes(result)
    assert "settings that the run stored" in (folder / "report.md").read_text(encoding="utf-8")
    assert_it_predicts_its_holdout_score(folder, result)

    assert cli.main(["export", str(folder), str(tmp_path / "export"), "--all-rows"]) == 0
    for model in (folder / "model.pkl", tmp_path / "export" / "model.pkl"):
        estimator = pickle.loads(model.read_bytes())["model"].estimator
        assert estimator.get_params().items() >= (settings | {"max_depth": -1}).items()
        assert "min_data_per_group" not in estimator.get_params()
        assert estimator.n_features_in_ == 4

    capsys.readouterr()
    assert cli.main(["script", str(folder)]) == 0
    (tmp_path / "again.py").write_text(capsys.readouterr().out, encoding="utf-8")
    assert subprocess.run([sys.executable, tmp_path / "again.py"], capture_output=True, check=False).returncode == 0


def test_an_interrupted_confirmation_is_finished_from_its_stored_fits(tmp_path):
    folder = unpacked("interrupted", tmp_path)
    before = bakeoff.load(folder).to_dict()["holdout"]
    assert (before["opened"], before["scores"]) == (1, [])
    result = bakeoff.load(folder).confirm()
    assert result.to_dict()["holdout"]["opened"] == 1
    assert "stored_settings" not in note_codes(result)
    assert_it_predicts_its_holdout_score(folder, result)


@pytest.mark.parametrize("name", [*AS_RELEASED, "parity"])
def test_every_kind_of_run_opens_whole(name, tmp_path):
    folder = unpacked(name, tmp_path)
    written = json.loads((folder / "result.json").read_text(encoding="utf-8"))
    assert cli.main(["report", str(folder)]) == 0
    assert as_far_as(written, bakeoff.load(folder).to_dict()) == written


@pytest.mark.parametrize("name", AS_RELEASED)
def test_every_kind_of_run_confirms_and_predicts_as_its_release_did(name, tmp_path):
    folder, released = unpacked(name, tmp_path), AS_RELEASED[name]
    result = bakeoff.load(folder).confirm() if name.startswith("sealed") else bakeoff.load(folder)
    if any(
        note["code"] == "stored_settings" and released["model"] in note["message"] for note in result.to_dict()["notes"]
    ):
        released = released | released["with_stored_settings"]
    scores = {one["model"]: one["value"] for one in result.to_dict()["holdout"]["scores"]}
    assert result.decision.model == released["model"]
    assert scores[released["model"]] == pytest.approx(released["holdout"])
    assert cli.main(["predict", str(folder), str(folder / "data.parquet"), "--out", str(tmp_path / "scored.csv")]) == 0
    assert list(pd.read_csv(tmp_path / "scored.csv")[released["column"]][:4]) == pytest.approx(released["first_rows"])


def test_a_result_of_the_first_release_gains_its_causes_and_the_warning_of_the_holdout(folder):
    record = next(record for _, record, _ in open_store(folder).results() if record["holdout"]["scores"])
    assert migrations.stored_result(record).decision.holdout_warning is None
    record["decision"]["set_aside"] = {"a": "fades in the latest periods", "b": "is too slow"}
    record["holdout"]["scores"][0]["agreement"] = "worse"
    result = migrations.stored_result(record)
    assert result.decision.set_aside_for == {"a": "fading", "b": "constraint"}
    assert result.notes[-1].message == result.decision.holdout_warning is not None


def test_a_job_of_the_first_release_took_as_long_as_its_fit(folder):
    run = StoredRun.latest(open_store(folder))
    facts = run.store.facts(run.keys.jobs["1"]["dummy"][0])
    assert facts.job_seconds == facts.fit_seconds > 0


def test_a_parity_check_of_a_release_reports_its_whole_verdict(tmp_path):
    folder = unpacked("parity", tmp_path)
    summary = json.loads((folder / "result.json").read_text(encoding="utf-8"))["parity"]["summary"]
    assert summary in " ".join(str(bakeoff.load(folder)).split())

"""A run folder written by any release opens, whole. The fixtures are those releases' output: never regenerate one."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

import bakeoff
from bakeoff import cli
from tests.support import fold_scores

FIXTURES = sorted((Path(__file__).parent / "fixtures").glob("format_*.zip"))


@pytest.fixture(params=FIXTURES, ids=lambda archive: archive.stem)
def folder(request, tmp_path):
    """Its first decision was confirmed; its latest, with another seed, was not."""
    shutil.unpack_archive(request.param, tmp_path / "run")
    return tmp_path / "run"


def test_every_format_has_a_fixture():
    from bakeoff.engine.store import FORMAT

    assert {archive.stem for archive in FIXTURES} == {f"format_{number}" for number in range(1, FORMAT + 1)}


def test_it_opens_with_its_result_folds_and_predictions(folder):
    written, result = json.loads((folder / "result.json").read_text(encoding="utf-8")), bakeoff.load(folder)
    assert {key: result.to_dict()[key] for key in written} == written
    assert len(result.folds.holdout) == written["holdout"]["rows"] > 0
    for place, rows in result.predictions.groupby(["model", "round", "repeat", "fold"]):
        again = average_precision_score(rows["actual"] == "yes", rows["probability"])
        assert again == pytest.approx(fold_scores(written)[place]["pr_auc"])


def test_its_report_is_written_again(folder, capsys):
    (folder / "report.html").unlink()
    assert cli.main(["report", str(folder)]) == 0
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

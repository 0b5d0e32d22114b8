"""The default list's costlier models: when they stay, and how they are handed on."""

import json

import numpy as np
import pandas as pd
import pytest

import bakeoff
from tests.handoff.customers import cli, without_bakeoff

QUICK = {"folds": 2, "repeats": 1, "trials": 0, "jobs": 1, "as_is": True}
RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(RANDOM.uniform(1, 3, (400, 4)), columns=list("abcd")).assign(town=RANDOM.choice(list("xyz"), 400))
SIGNAL = np.sin(6 * TABLE.a / TABLE.b) + TABLE.c * TABLE.d * (TABLE.town == "x") / 3
PREDICT = """
import pickle, pandas
model = pickle.loads(pickle.dumps(pickle.load(open("export/model.pkl", "rb"))))
print(model.predict(pandas.read_csv("rows.csv")).tolist())
"""


@pytest.fixture(scope="module")
def rich(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rich") / "run"
    table = TABLE.assign(y=SIGNAL, shop=np.arange(400) % 40)
    first = bakeoff.compare(table, "y", group="shop", out=folder, **QUICK)
    return first.confirm(choose="blend", reason="to serve every member")


def test_on_pure_noise_the_costlier_models_cost_one_fold_and_nothing_beats_dummy(tmp_path):
    table = TABLE.assign(y=np.random.default_rng(1).integers(0, 2, 400))
    result = bakeoff.compare(table, "y", out=tmp_path, **QUICK)
    record = result.to_dict()
    left = {model["name"] for model in record["models"] if model["status"] == "left_early"}
    assert left == {"kernel", "lightgbm_derived"} and result.decision.beats_dummy is False
    assert left.isdisjoint(score["model"] for score in record["scores"])
    assert "holds training rows" not in (tmp_path / "report.md").read_text(encoding="utf-8")
    assert cli("run", tmp_path / "plan.toml")[0] == 0
    assert bakeoff.load(tmp_path).to_dict()["models"] == record["models"]


def test_on_a_rich_table_they_stay_and_the_report_speaks_of_rows_and_derived_columns(rich):
    assert {model["status"] for model in rich.to_dict()["models"]} == {"ok"}
    assert rich.decision.leader in ("kernel", "lightgbm_derived", "blend")
    report = (rich.folder / "report.md").read_text(encoding="utf-8").replace("\\", "")
    assert "holds training rows" in report and "The best model that holds none is lightgbm_derived" in report
    assert any(f"'{a} / {b}'" in report for a in "abcd" for b in "abcd")


@pytest.mark.parametrize("command", ["export", "mlflow"])
def test_rows_do_not_leave_unasked(command, rich, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    status, _, said = cli(command, rich.folder, *([tmp_path / "export"] if command == "export" else []))
    assert status == 2 and "--with-rows" in said and "'lightgbm_derived'" in said
    assert not list(tmp_path.iterdir())


def test_the_export_and_the_script_need_no_bakeoff(rich, tmp_path):
    assert cli("export", rich.folder, tmp_path / "export", "--with-rows")[0] == 0
    described = json.loads((tmp_path / "export" / "model.json").read_bytes())
    assert described["holds_rows"] and {"kernel", "lightgbm_derived"} <= {one["model"] for one in described["members"]}
    TABLE[:9].to_csv(tmp_path / "rows.csv", index=False)
    served = without_bakeoff(PREDICT, cwd=tmp_path)
    assert json.loads(served.stdout or served.stderr) == pytest.approx(rich.model.predict(TABLE[:9]))
    script = without_bakeoff(cli("script", rich.folder)[1], cwd=tmp_path)
    assert script.returncode == 0, script.stderr


def test_a_derived_variant_finds_a_ratio_and_is_scripted_under_time(tmp_path):
    table = TABLE.assign(y=TABLE.a / TABLE.b + 0.01 * TABLE.c.to_numpy()[::-1], week=np.arange(400) // 10)
    models = {"ridge": "ridge", "pairs": bakeoff.Model("ridge", derive=True)}
    result = bakeoff.compare(table, "y", time="week", models=models, out=tmp_path / "run", **QUICK).confirm()
    assert result.decision.model == "pairs" and "pairs.derive=true" in result.to_dict()["plan"]["variant"]
    assert cli("export", result.folder, tmp_path / "export")[0] == 0
    [line] = json.loads((tmp_path / "export" / "model.json").read_bytes())["coefficients"]
    assert {"a / b", "b / a"} & set(line["weights"])
    script = without_bakeoff(cli("script", result.folder)[1], cwd=tmp_path)
    assert script.returncode == 0, script.stderr

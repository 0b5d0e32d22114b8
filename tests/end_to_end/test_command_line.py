import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bakeoff.options import Options
from tests.support import QUICK_FLAGS, fold_scores

RUN = ["run", "churn.csv", "--target", "churned", "--models", "logreg,lightgbm", *QUICK_FLAGS]


def test_a_run_writes_its_folder_and_the_same_command_reuses_every_fit(shell):
    tuned = [*RUN[:-1], "2", "--format", "json"]
    first = shell(*tuned)
    record = first.json()
    folder = Path(record["plan"]["out"])
    assert folder.parent == Path("bakeoff-runs") and folder.name.startswith("churned-")
    written = {"plan.toml", "data.parquet", "folds.npz", "store.sqlite", "result.json", "scores.csv", "report.md"}
    assert written | {"report.html"} <= {path.name for path in folder.iterdir()}
    assert json.loads((folder / "result.json").read_text(), parse_constant=pytest.fail) == record
    assert record["plan"].keys() == Options.model_fields.keys()
    second = shell(*tuned)
    assert second.err.splitlines() == ["Round 1: 0 jobs to run, 9 reused", "Round 2: 0 jobs to run, 6 reused"]
    assert second.json()["scores"] == record["scores"]


def test_a_saved_plan_runs_without_its_source_from_anywhere_and_options_override_it(shell, tmp_path):
    planned = shell("plan", *RUN[1:], "--param", "logreg.C=0.5", "--out", "first", "--format", "json").json()
    assert "scores" not in planned
    written = tomllib.loads(Path("first/plan.toml").read_text())
    assert (written["task"], written["positive"], written["metric"], written["margin"]) == (
        "binary",
        "yes",
        "roc_auc",
        0.01,
    )
    direct = shell(*RUN, "--param", "logreg.C=0.5", "--out", "direct", "--format", "json").json()
    Path("churn.csv").unlink()
    shutil.move("first", "moved")
    from_plan = shell("run", "moved/plan.toml", "--format", "json").json()
    assert fold_scores(from_plan) == fold_scores(direct)
    assert not Path("first").exists()
    overridden = shell("run", "moved/plan.toml", "--metric", "log_loss", "--format", "json").json()
    best = min(
        np.mean([row["metrics"]["log_loss"] for row in overridden["scores"] if row["model"] == name])
        for name in ("logreg", "lightgbm")
    )
    assert overridden["plan"]["margin"] == pytest.approx(0.02 * best), "a guessed margin follows the new metric"
    assert shell("plan", "moved", "--models", "rf", "--format", "json").json()["plan"]["param"] == {}


def test_a_hand_written_plan_takes_paths_from_its_own_folder(shell):
    Path("plans").mkdir()
    Path("plans/p.toml").write_text(
        '\ufeffdata = "../churn.csv"\ntarget = "churned"\nmodels = "logreg"\nmax-size = "5MB"\n', encoding="utf-8"
    )
    assert shell("plan", "plans/p.toml", "--format", "json").json()["plan"]["max_size"] == "5MB"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["run", "chrun.csv", "--target", "churned"], "churn.csv"),
        (["run", "churn.csv", "--target", "churnd"], "Did you mean 'churned'"),
        (["run", "churn.csv"], "--target"),
        ([*RUN, "--drop", "spent"], "Did you mean 'spend'"),
        ([*RUN, "--drop", "churned"], "contradicts"),
        ([*RUN, "--models", "lightgmb"], "Did you mean 'lightgbm'"),
        ([*RUN, "--metric", "roc_au"], "Did you mean 'roc_auc'"),
        ([*RUN, "--metric", "precision@recall=80"], "recall"),
        ([*RUN, "--max-size", "large"], "--max-size"),
        ([*RUN, "--param", "C=1"], "NAME.KEY=VALUE"),
        ([*RUN, "--folds", "many"], "--folds"),
        ([*RUN, "--trails", "3"], "Did you mean '--trials'"),
        ([*RUN, "--test", "rowwise"], "--repeats 2"),
        ([*RUN, "--holdout", "0", "--confirm"], "holdout"),
        ([*RUN, "--out", "churn.csv"], "--out"),
        ([*RUN, "--out", "."], "other files"),
        (["confirm", "nowhere"], "nowhere"),
        (["report", "."], "not a run folder"),
        (["run", "missing.toml"], "missing.toml"),
    ],
)
def test_a_refusal_gives_the_cause_and_the_remedy_and_leaves_nothing(shell, arguments, said):
    done = shell(*arguments)
    assert (done.status, done.out) == (2, "")
    assert said in done.err and len(done.err.splitlines()) >= 2
    assert [path.name for path in Path().iterdir()] == ["churn.csv"]


def test_a_folder_of_another_target_is_refused_untouched(shell):
    shell("plan", *RUN[1:], "--out", "run")
    before = {path: path.read_bytes() for path in Path("run").iterdir()}
    refused = shell("plan", "churn.csv", "--target", "plan", "--out", "run")
    assert refused.status == 2 and "'churned'" in refused.err
    assert {path: path.read_bytes() for path in Path("run").iterdir()} == before


def test_classes_of_90_24_and_6_take_5_folds_and_refuse_10(shell):
    labels = np.repeat(["a", "b", "c"], [90, 24, 6])
    pd.DataFrame({"x": np.random.default_rng(0).normal(size=120), "y": labels}).to_csv("three.csv", index=False)
    arguments = ["plan", "three.csv", "--target", "y", "--holdout", "0", "--out", "run"]
    assert shell(*arguments, "--format", "json").json()["plan"]["folds"] == 5
    saved = np.load("run/folds.npz")
    assert sorted((labels[saved[f"test_0_{fold}"]] == "c").sum() for fold in range(5)) == [1, 1, 1, 1, 2]
    refused = shell(*arguments, "--folds", "10")
    assert refused.status == 2 and "--folds 6" in refused.err


def test_the_status_is_1_when_no_model_ran(shell):
    Path("broken.py").write_text("class Broken:\n    def fit(self, X, y): 1 / 0\n    def predict_proba(self, X): ...\n")
    done = shell("run", "churn.csv", "--target", "churned", "--models", "b=broken.py:Broken", *QUICK_FLAGS)
    assert done.status == 1 and "ZeroDivisionError" in done.out and "in fit, line 2" in done.out


def test_report_and_load_import_none_of_the_users_code(shell):
    Path("mine.py").write_text("from sklearn.linear_model import LogisticRegression as Mine\n")
    first = shell(
        "run",
        "churn.csv",
        "--target",
        "churned",
        "--models",
        "m=mine.py:Mine",
        *QUICK_FLAGS,
        "--confirm",
        "--out",
        "run",
    )
    Path("mine.py").write_text("raise SystemExit('imported')")
    Path("run/report.md").unlink()
    again = shell("report", "run")
    assert (again.status, again.out) == (0, first.out)
    assert (
        shell("report", "run", "--format", "md").out.strip()
        == Path("run/report.md").read_text(encoding="utf-8").strip()
    )


def test_scores_judges_a_runs_own_scores_as_the_run_did(shell):
    [made] = shell(*RUN, "--repeats", "2", "--out", "run", "--format", "json").json()["comparisons"]
    [judged] = shell("scores", "run/scores.csv", "--format", "json").json()["comparisons"]
    assert [judged[key] for key in ("low", "high", "p")] == pytest.approx([made[key] for key in ("low", "high", "p")])


def test_help_imports_no_heavy_library():
    code = (
        "import sys; from bakeoff.cli import main; main([]); print({'numpy', 'pandas', 'sklearn'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "parity" in done.stdout and done.stdout.splitlines()[-1] == "set()"


def test_an_addition_keeps_every_option_and_the_name_of_the_table(shell):
    flags = ["--target=churned", "--models=logreg", "--folds=2", "--repeats=1", "--trials=0", "--jobs=1", "--out=run"]
    others = ["--seed=3", "--drop=noise", "--metric=log_loss", "--alpha=0.1", "--param=logreg.C=2", "--by=plan"]
    assert shell("run", "churn.csv", *flags, *others, "--importance", "--max-size=10MB", "--holdout=0.3").status == 0
    first = shell("report", "run", "--by=calls", "--format=json").json()
    more = shell("run", "run/plan.toml", "--add=again=logreg", "--jobs=1", "--format=json").json()
    changed = {name for name, value in first["plan"].items() if more["plan"][name] != value}
    assert changed <= {"models", "by", "margin", "out"} and more["plan"]["by"] == ["plan", "calls"]
    assert (more["data"], more["design"]["guessed"]) == (first["data"], first["design"]["guessed"])
    assert more["data"]["source"] == "churn.csv"


def test_parity_keeps_out_of_the_folder_of_a_bakeoff(shell):
    table = ["churn.csv", "--target=churned", "--folds=2", "--repeats=1", "--trials=0", "--jobs=1"]
    assert shell("run", *table, "--models=logreg").status == 0
    [folder] = Path("bakeoff-runs").iterdir()
    saved = {path: path.read_bytes() for path in folder.iterdir()}
    parity = ["parity", *table, "--mine=logreg", "--baseline=logreg", "--timing-runs=1"]
    refused = shell(*parity, f"--out={folder}")
    assert refused.status == 2 and "holds a bake-off" in refused.err
    assert shell(*parity).status == 0
    assert {path: path.read_bytes() for path in folder.iterdir()} == saved
    confirmed = shell("confirm", str(folder), "--jobs=1", "--format=json").json()
    assert "holdout_trained_on" in {note["code"] for note in confirmed["notes"]}

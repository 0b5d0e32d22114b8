"""The record of the holdout knows rows by their content, and a run survives a move."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import bakeoff
from bakeoff.data.row_keys import match_rows
from bakeoff.engine.local import LocalPool
from bakeoff.holdout import earlier_use
from bakeoff.notes import Note
from tests.support import QUICK, QUICK_FLAGS, note_codes

FIXTURES = Path(__file__).parents[1] / "fixtures"
RUN = ["--models", "logreg", *QUICK_FLAGS, "--format", "json", "--confirm"]


def test_an_edited_table_meets_the_record_next_door_and_another_target_does_not(shell, churn):
    first = Path(shell("run", "churn.csv", "--target", "churned", *RUN).json()["plan"]["out"])
    before = {path: path.read_bytes() for path in first.iterdir()}
    edited = churn.assign(left=(churn["churned"] == "yes").astype(int), extra=np.sin(np.arange(240)))
    edited.loc[3, "left"] = 1 - edited.loc[3, "left"]
    edited.drop(columns="churned")[1:].sort_values("spend").to_csv("edited.csv", index=False)
    refused = shell("run", "edited.csv", "--target", "left", *RUN)
    assert refused.status == 2 and first.name in refused.err
    assert "holdout_trained_on" in {note["code"] for note in refused.json()["notes"]}
    reopened = shell("confirm", refused.json()["plan"]["out"], "--reopen", "a label", "--format", "json")
    assert reopened.json()["holdout"]["opened"] == 2
    churn.assign(churned=churn["churned"].sample(frac=1, random_state=0).to_numpy()).to_csv("other.csv", index=False)
    assert shell("run", "other.csv", "--target", "churned", *RUN).json()["holdout"]["opened"] == 1
    assert before == {path: path.read_bytes() for path in first.iterdir()}


@pytest.mark.parametrize(
    ("column", "flags"),
    [(np.arange(240), []), (np.cos(np.arange(240)), ["--drop", "made"])],
    ids=["counter", "dropped"],
)
def test_rows_are_recognised_when_a_column_that_is_left_out_was_made_anew(shell, churn, column, flags):
    churn.assign(made=column).to_csv("first.csv", index=False)
    churn.sort_values("spend").assign(made=column).to_csv("sorted.csv", index=False)
    assert shell("run", "first.csv", "--target", "churned", *RUN, *flags).status == 0
    refused = shell("run", "sorted.csv", "--target", "churned", *RUN, *flags)
    assert refused.status == 2 and "already opened" in refused.err


def test_the_table_next_door_is_read_once_and_a_later_opening_there_is_still_seen(shell, churn, monkeypatch):
    options = {"models": ["logreg"], "jobs": 1, **QUICK}
    first = bakeoff.compare(churn, "churned", out="bakeoff-runs/first", **options)
    read, match = [], earlier_use._match
    monkeypatch.setattr(earlier_use, "_match", lambda *arguments: read.append(arguments[1]) or match(*arguments))
    second = bakeoff.compare(churn[::-1], "churned", out="bakeoff-runs/second", **options)
    first.confirm()
    with pytest.raises(bakeoff.InputError, match="in the folder first"):
        second.confirm()
    second.confirm(reopen="sorted")
    assert sorted(path.parent.name for path in read) == ["first", "second"]


def test_a_released_folder_next_door_keeps_its_record_and_is_left_unchanged(shell):
    released = Path("bakeoff-runs/released")
    shutil.unpack_archive(FIXTURES / "format_1.zip", released)
    before = {path: path.read_bytes() for path in released.iterdir()}
    pd.read_parquet(released / "data.parquet")[::-1].to_parquet("reversed.parquet")
    refused = shell("run", "reversed.parquet", "--target", "y", *RUN)
    assert refused.status == 2 and "in the folder released" in refused.err
    assert before == {path: path.read_bytes() for path in released.iterdir()}


def test_a_released_folder_runs_again_where_it_was_moved_to(shell):
    shutil.unpack_archive(FIXTURES / "interrupted_format_1.zip", "moved")
    assert 'out = "/runs/' in Path("moved/plan.toml").read_text(encoding="utf-8")
    again = shell("run", "moved", "--models", "logreg", "--trials", "0", "--format", "json").json()
    assert Path(again["plan"]["out"]).resolve() == Path("moved").resolve()
    assert again["holdout"]["opened"] == 1 and again["plans_tried"] == 2


def test_a_holdout_file_that_was_sorted_and_lost_a_row_is_still_opened(shell, churn):
    churn[:180].to_csv("train.csv", index=False)
    churn[180:].to_csv("a.csv", index=False)
    churn[181:].sort_values("spend").to_csv("b.csv", index=False)
    asked = ["run", "train.csv", "--target", "churned", *RUN, "--out", "run", "--holdout-file"]
    assert shell(*asked, "a.csv").status == 0
    refused = shell(*asked, "b.csv")
    assert refused.status == 2 and "59 of these 59 rows" in refused.err


@pytest.mark.parametrize("columns", [3, 8, 10, 12, 16, 20])
def test_two_samples_of_discrete_columns_share_no_rows(columns):
    rng, names = np.random.default_rng(columns), [f"c{number}" for number in range(columns)]
    for _ in range(10):
        here, there = (pd.DataFrame(rng.integers(2, size=(500, columns)), columns=names) for _ in range(2))
        assert len(match_rows(here, there, names).here) == 0
    match = match_rows(here, here[::-1], names)
    assert (match.here + match.there == 499).all()
    assert len(match.here) == (~here.duplicated(keep=False)).sum()


def test_a_moved_project_is_confirmed_and_scripted(shell):
    Path("old").mkdir()
    Path("old/moved.py").write_text("from sklearn.naive_bayes import GaussianNB\nclass M(GaussianNB): pass\n")
    shell("run", "churn.csv", "--target", "churned", "--models", "m=old/moved.py:M", "--out", "old/run", *QUICK_FLAGS)
    Path("old").rename("new")
    assert shell("confirm", "new/run").status == 0 == shell("script", "new/run").status
    assert bakeoff.load("new/run").to_dict()["holdout"]["scores"][0]["model"] == "m"


def test_each_damaged_file_is_named_and_its_remedy_works(shell, churn):
    churn[:180].to_csv("train.csv", index=False)
    churn[180:].to_csv("test.csv", index=False)
    first = ["run", "train.csv", "--target", "churned", *RUN[:-1], "--holdout-file", "test.csv", "--out", "run"]
    shell(*first)
    for path in (Path("run/data.parquet"), Path("run/holdout.parquet")):
        path.write_bytes(path.read_bytes()[:200])
        for command in ("confirm", "run", "script"):
            assert f"{path.name}, the run's copy of its rows, is damaged" in shell(command, "run").err
        path.unlink()
        assert "is missing" in shell("confirm", "run").err
        assert shell(*first).status == 0
    assert shell("confirm", "run").status == 0
    derived = {name: Path("run", name).read_bytes() for name in ("plan.toml", "result.json", "model.pkl", "folds.npz")}
    for name in derived:
        Path("run", name).write_text("garbage")
    assert "bakeoff report run" in shell("run", "run").err
    Path("run/plan.toml").unlink()
    shell("report", "run")
    assert derived == {name: Path("run", name).read_bytes() for name in derived}
    Path("run/store.sqlite").unlink()
    assert "has lost its store.sqlite" in shell("confirm", "run").err
    assert "has lost its store.sqlite" in shell(*first).err


@pytest.mark.skipif(not Path("/proc").is_dir(), reason="It looks for the process in /proc.")
def test_a_process_that_a_model_started_ends_with_its_timeout(churn, tmp_path):
    class Spawning(LogisticRegression):
        def fit(self, X, y):
            child = subprocess.Popen(["sleep", "60"])
            (tmp_path / "id").write_text(str(child.pid))
            child.wait()

    bakeoff.compare(churn, "churned", models={"spawning": Spawning}, timeout=2, **QUICK)
    command = Path("/proc", (tmp_path / "id").read_text(), "cmdline")
    # A process that has ended, and has not been reaped, has no command line.
    assert not command.exists() or not command.read_bytes()


def test_a_reused_fit_keeps_the_warning_of_the_workers_that_made_it(churn, tmp_path, monkeypatch):
    def codes(**options):
        return note_codes(bakeoff.compare(churn, "churned", models=["logreg"], out=tmp_path, **QUICK | options))

    with monkeypatch.context() as patch:
        patch.setattr(
            LocalPool, "version_warnings", lambda pool, libraries: [Note.warning("cluster_versions", "scipy differs.")]
        )
        codes()
    assert "cluster_versions" in codes()
    assert "cluster_versions" not in codes(seed=7)

"""A time limit and a stopped round 2, with real fits. The limits are so long or so short that no timing matters."""

import sys
import time
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest
from sklearn.linear_model import LogisticRegression

import bakeoff
from bakeoff.engine.pace import FirstRound, TunedRound
from bakeoff.protocol import run as protocol
from bakeoff.protocol import time_limit
from bakeoff.runs.store import Store
from tests.support import by_name, fold_scores, note_codes, rows_seen, spy

RUN = ["run", "churn.csv", "--target=churned", "--models=logreg", "--folds=2", "--repeats=1", "--jobs=1", "--out=run"]
SMALL = {"folds": 2, "jobs": 1}


def test_the_trials_that_a_limit_sets_are_kept_for_every_later_command(shell, monkeypatch):
    monkeypatch.setattr(time_limit, "MOST_TRIALS", 21)
    first = shell(*RUN, "--time-limit=1h", "--format=json").json()
    assert first["plan"]["trials"] == tomllib.loads(Path("run/plan.toml").read_text())["trials"] == 21

    # Timed afresh, any of these would get 3 trials.
    monkeypatch.setattr(time_limit, "MOST_TRIALS", 3)
    for again in ([*RUN, "--time-limit=1h"], ["run", "run/plan.toml", "--out=elsewhere", "--jobs=1"]):
        result = shell(*again, "--format=json").json()
        assert (result["plan"]["trials"], result["plans_tried"]) == (21, 1)
        assert fold_scores(result) == fold_scores(first)
    assert shell("script", "run").status == 0
    assert shell("confirm", "run", "--jobs=1", "--format=json").json()["holdout"]["opened"] == 1
    assert shell("run", "run", "--time-limit=2h", "--jobs=1", "--format=json").json()["plan"]["trials"] == 3
    assert shell(*RUN, "--time-limit=1h", "--trials=2", "--format=json").json()["plan"]["trials"] == 2


def test_a_limit_that_is_over_at_once_leaves_one_repeat_of_one_model_and_says_so(shell):
    flags = ["--models=logreg,rf", "--folds=2", "--repeats=3", "--time-limit=0.001", "--jobs=1", "--out=run"]
    result = shell(*RUN[:3], *flags, "--importance", "--confirm", "--format=json").json()
    said = {note["code"]: note["message"] for note in result["notes"]}
    assert "1 of 3 repeats" in said["time_limit_cut"] and "'rf'" in said["time_limit_cut"]
    assert said.keys() >= {"time_limit_untuned", "time_limit_extras"}
    assert (result["plan"]["trials"], result["plan"]["repeats"], result["holdout"]["opened"]) == (0, 1, 1)
    assert set(fold_scores(result)) == {(model, 1, 0, fold) for model in ("logreg", "dummy") for fold in (0, 1)}

    longer = shell("plan", "run", "--time-limit=1h", "--format=json").json()
    assert longer["plan"]["repeats"] == 3


def test_a_python_object_is_not_fitted_again_after_a_cut_and_can_be_confirmed(churn, tmp_path):
    models = {"spy": spy(tmp_path / "log")}
    result = bakeoff.compare(churn, "churned", models=models, repeats=2, time_limit=0.001, **SMALL)
    assert len(rows_seen(tmp_path / "log")) == len(result.folds) == 2
    assert result.confirm().to_dict()["holdout"]["opened"] == 1


def test_a_fit_that_would_never_end_is_stopped(churn, monkeypatch):
    class Endless(LogisticRegression):
        def fit(self, X, y):
            time.sleep(1e6)

    monkeypatch.setattr(FirstRound, "allowance", lambda self, job: 0.1 if job.model == "endless" else 1e6)
    models = {"logreg": "logreg", "endless": Endless()}
    result = bakeoff.compare(churn, "churned", models=models, repeats=1, trials=0, time_limit="1h", **SMALL)
    assert result.decision.model == "logreg"
    assert by_name(result)["endless"]["status"] == "timed_out"


def test_when_round_2_runs_late_round_1_decides(churn, monkeypatch):
    monkeypatch.setattr(TunedRound, "ready", lambda self, waiting: ())
    result = bakeoff.compare(churn, "churned", models=["logreg"], repeats=1, time_limit="1h", **SMALL)
    assert (result.decision.round, result.to_dict()["plan"]["trials"]) == (1, 0)
    assert "Round 2 could not finish" in " ".join(str(result).split())


@pytest.mark.parametrize("limit", [[], ["--time-limit=1h"]])
def test_a_run_stopped_in_round_2_reports_round_1_and_cannot_be_confirmed(shell, monkeypatch, limit):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(protocol, "tune_finalists", interrupt)
        assert shell(*RUN, *limit, "--trials=2").status == 130
    report = shell("report", "run")
    assert report.status == 0 and "Tuning was not finished" in report.out
    stopped = bakeoff.load("run")
    assert (stopped.decision.model, stopped.decision.round) == ("logreg", 1)
    with pytest.raises(bakeoff.InputError, match="not finished"):
        stopped.confirm()
    refused = shell("confirm", "run", "--jobs=1")
    assert refused.status == 2 and "--trials 0" in refused.err

    assert shell(*RUN, *limit, "--trials=2").status == 0
    resumed = bakeoff.load("run")
    assert "tuning_unfinished" not in note_codes(resumed)
    assert (resumed.decision.round, resumed.to_dict()["plans_tried"]) == (2, 1)
    assert fold_scores(stopped).items() <= fold_scores(resumed).items()


def test_progress_shows_in_a_notebook_without_widgets():
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    cell = f"""
import sys
sys.path[:0], sys.modules["ipywidgets"] = {sys.path!r}, None
from bakeoff.engine.progress import progress
with progress("Round 1", 4, 4, 0, log=False) as advance:
    print("working", flush=True)
"""
    shown = []

    class Watcher(nbclient.NotebookClient):
        def process_message(self, message, *place):
            content = message["content"]
            shown.extend(filter(None, [content.get("text"), content.get("data", {}).get("text/plain")]))
            return super().process_message(message, *place)

    Watcher(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell)])).execute()
    assert shown == ["Round 1: 4 jobs", "Round 1: 4 jobs, 0% done", "working\n"]


@pytest.mark.parametrize(("limit", "trials"), [(4_000, 2), (2_000, 0)])
def test_the_forecast_knows_that_round_1_already_fitted_the_inner_folds(shell, monkeypatch, limit, trials):
    # Two trials add one inner fit to a pilot's three, so round 2 takes little longer than the 2,000 s of round 1.
    read = Store.facts
    monkeypatch.setattr(Store, "facts", lambda *given: replace(read(*given), job_seconds=1_000.0))
    assert shell(*RUN, f"--time-limit={limit}", "--trials=2", "--format=json").json()["plan"]["trials"] == trials


def test_an_addition_keeps_the_limit_and_what_it_allowed(shell):
    flags = ["--models=logreg,rf", "--folds=2", "--repeats=3", "--time-limit=0.001", "--jobs=1", "--out=run"]
    first = shell(*RUN[:3], *flags, "--format=json").json()
    more = shell("run", "run/plan.toml", "--add=gam", "--jobs=1", "--format=json").json()
    assert fold_scores(more) == fold_scores(first) and more["plan"]["time_limit"] == 0.001
    assert {model["name"] for model in more["models"] if model["status"] == "timed_out"} == {"rf", "gam"}
    assert any("1 of 3 repeats" in note["message"] for note in more["notes"])


def test_a_newcomer_gets_the_trials_of_the_others_and_a_limit_that_starts_anew(churn, monkeypatch, tmp_path):
    monkeypatch.setattr(time_limit, "MOST_TRIALS", 2)
    models = {"spy": spy(tmp_path / "log", space={"C": [0.1, 1]})}
    first = bakeoff.compare(churn, "churned", models=models, repeats=1, time_limit="1h", **SMALL)
    fits, now = len(rows_seen(tmp_path / "log")), time.monotonic
    monkeypatch.setattr(time_limit, "MOST_TRIALS", 9)
    monkeypatch.setattr(time, "monotonic", lambda: now() + 7200)
    more = first.add("logreg")
    assert [by_name(more)[name]["trials"] for name in ("spy", "logreg")] == [2, 2]
    assert len(rows_seen(tmp_path / "log")) == fits and more.to_dict()["plan"]["time_limit"] == 3600


def test_a_limit_that_never_binds_changes_nothing(churn):
    options = {"models": ["logreg"], "repeats": 2, "trials": 2, **SMALL}
    free, limited = (bakeoff.compare(churn, "churned", time_limit=limit, **options) for limit in (None, "1h"))
    assert (fold_scores(free), free.decision) == (fold_scores(limited), limited.decision)

"""Adding to a result fits only what is new, and a question keeps its answer whatever joins."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import bakeoff
from bakeoff import InputError, Model, cli
from bakeoff.engine import local
from bakeoff.engine.dispatch import Dispatcher
from tests.support import QUICK, QUICK_FLAGS, by_name, churn_table, fold_scores, note_codes, rows_seen, spy

LEAN = Model("logreg", drop="spend")


@pytest.fixture
def fitted(monkeypatch):
    """The name of the model of each job that is sent to a worker."""
    names, run = [], Dispatcher.run

    def noting(self, jobs, *rest):
        names.extend(job.model for job in jobs)
        return run(self, jobs, *rest)

    monkeypatch.setattr(Dispatcher, "run", noting)
    return names


def compare(models, table=None, **options):
    table = churn_table() if table is None else table
    return bakeoff.compare(table, "churned", models=models, jobs=1, **QUICK | options)


def planned_rows(result):
    return result.comparisons.query("planned").to_dict("records")


def answers(result):
    return [(one["a"], one["b"], one["planned"]) for one in result.to_dict()["questions"]]


@pytest.mark.parametrize("how", ["in memory", "unpickled", "loaded"])
def test_adding_fits_nothing_else(how, tmp_path, fitted):
    models = {"spy": spy(tmp_path / "log", space={"C": [0.1, 1]}), "logreg": "logreg"}
    first = compare(models, trials=2, inner_folds=2, out=tmp_path / "run" if how == "loaded" else None)
    fits = len(rows_seen(tmp_path / "log"))
    start = bakeoff.load(first.folder, models={"spy": models["spy"]}) if how == "loaded" else first
    start = pickle.loads(pickle.dumps(start)) if how == "unpickled" else start
    fitted.clear()
    more = start.add({"lean": LEAN})
    assert fitted == ["lean"] * 6 and len(rows_seen(tmp_path / "log")) == fits > 0
    assert fold_scores(first).items() < fold_scores(more).items()
    assert (first.to_dict()["plans_tried"], more.to_dict()["plans_tried"]) == (1, 2)
    assert more.to_dict()["design"]["guessed"] == first.to_dict()["design"]["guessed"]


def test_what_has_changed_since_the_first_call_does_not_reach_an_addition(fitted):
    table, mine = churn_table(), LogisticRegression()
    first = compare({"mine": mine}, table)
    table["spend"], mine.C = 0.0, 1e-4
    fitted.clear()
    more = first.add({"lean": LEAN})
    assert set(fitted) == {"lean"}
    assert fold_scores(more) == fold_scores(compare({"mine": LogisticRegression(), "lean": LEAN}))


def test_a_librarys_estimator_is_reused_across_calls_and_a_lambda_is_not(tmp_path, fitted):
    def fitted_by(C):
        fitted.clear()
        compare({"library": LogisticRegression(C=C), "mine": lambda: LogisticRegression()}, out=tmp_path)
        return set(fitted) - {"dummy"}

    assert [fitted_by(1.0), fitted_by(1.0), fitted_by(0.5)] == [{"library", "mine"}, {"mine"}, {"library", "mine"}]
    fitted.clear()
    bakeoff.load(tmp_path, {"library": LogisticRegression(C=0.5), "mine": lambda: LogisticRegression(C=9)}).add(
        "logreg"
    )
    assert set(fitted) == {"mine", "logreg"}


def test_a_refused_addition_loses_nothing(tmp_path):
    first = compare(["logreg"], out=tmp_path)
    saved = {path: path.read_bytes() for path in tmp_path.iterdir()}
    refused = {
        "'spnd', which is not a feature": {"models": {"lean": Model("logreg", drop="spnd")}},
        "no column left": {"models": {"lean": Model("logreg", drop=["spend", "calls", "noise", "plan"])}},
        "There is no model 'logrig'": {"models": "logrig"},
        "already has a model named 'logreg'": {"models": {"logreg": "rf"}},
        "names 'leen', which is not in this run": {"models": {"lean": LEAN}, "question": "logreg vs leen"},
        "does not name two models": {"question": "logreg"},
        "with itself": {"question": "logreg vs logreg"},
        "with another variant": {"models": "rf", "variant": "logreg.drop=spend"},
        "or other settings": {"models": "logreg", "param": {"logreg.C": 3}},
        "nothing to add": {},
    }
    for message, keywords in refused.items():
        with pytest.raises(InputError, match=message):
            first.add(**keywords)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == saved
    for result in (first.confirm(), first, bakeoff.load(tmp_path)):
        with pytest.raises(InputError, match="is confirmed"):
            result.add({"lean": LEAN})
    assert bakeoff.load(tmp_path).to_dict()["holdout"]["scores"]


def test_results_without_a_folder_share_one_record_of_the_holdout():
    first = compare({"lean": LEAN})
    first.add("logreg").confirm()
    other = first.add({"tree": DecisionTreeClassifier(max_depth=2)})
    assert other.to_dict()["holdout"]["opened"] == 1 and other.to_dict()["plans_tried"] == 3
    with pytest.raises(InputError, match="already opened"):
        other.confirm()


def test_a_planned_question_has_the_interval_of_its_pair_alone():
    first = compare({"full": "logreg"}, folds=5).add({"lean": LEAN}, question="lean vs full")
    [row] = planned_rows(first)
    scores = first.scores.pivot(index="fold", columns="model", values="roc_auc")
    gaps = scores["lean"] - scores["full"]
    expected = stats.t.interval(0.95, 4, gaps.mean(), np.sqrt(gaps.var() * (1 / 5 + 1 / 4)))
    assert (row["a"], row["b"], row["verdict"]) == ("lean", "full", "worse")
    assert (row["low"], row["high"]) == pytest.approx(expected, rel=1e-3)
    text = first.report()
    assert text.index("lean vs full: spend adds 0.") < text.index("Decision") and "lean is logreg without spend" in text

    crowded = first.add({"tree": DecisionTreeClassifier(max_depth=2)}).add(question="full vs tree")
    assert planned_rows(crowded) == [row] and answers(crowded) == [("lean", "full", True), ("full", "tree", False)]
    assert "Asked after both scores were seen" in crowded.report()
    unasked = compare({"full": "logreg", "lean": LEAN, "tree": DecisionTreeClassifier(max_depth=2)}, folds=5)
    assert crowded.decision == unasked.decision
    late = [one.comparisons.query("a == 'full' and b == 'tree'").to_dict("records") for one in (crowded, unasked)]
    assert late[0] == late[1] != []

    renamed = crowded.add(
        {"again": LEAN, "short": Model("logreg", drop="calls")}, question=["tree vs again", "full vs short"]
    )
    assert [planned for *_, planned in answers(renamed)] == [True, False, False, True]
    [second] = (one for one in planned_rows(renamed) if one["a"] == "lean")
    assert second["p"] == pytest.approx(2 * row["p"]) and second["low"] < row["low"]


def test_both_sides_are_tuned_or_neither_whoever_else_is_there():
    models = {"best": "logreg", "weak": Model(LogisticRegression, {"C": [0.1, 1]}, drop="spend")}
    first = compare(models, trials=2, inner_folds=2, finalists=1, question="best vs weak")
    assert [row["round"] for row in planned_rows(first)] == [2] and by_name(first)["weak"]["trials"] == 2
    fixed = Model(LogisticRegression(C=5), drop="noise")
    more = compare(models, trials=2, inner_folds=2, finalists=3, question="best vs weak")
    more = more.add({"fixed": fixed}, question="best vs fixed")
    assert {row["b"]: row["round"] for row in planned_rows(more)} == {"weak": 2, "fixed": 1}
    assert more.decision.round == 1 and "no_search_space" in note_codes(more) and "Round 2" in more._repr_html_()


def test_the_command_adds_and_resumes(tmp_path, monkeypatch, capsys, fitted):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(local, "stop_workers", lambda: None)
    table = churn_table().assign(value=lambda rows: np.exp(rows["spend"] + rows["calls"] / 4).round(3))
    table.drop(columns="calls").to_csv("table.csv", index=False)

    def run(*arguments):
        fitted.clear()
        assert cli.main(["run", *arguments, "--jobs=1", "--format=json"]) == 0
        return json.loads(capsys.readouterr().out)

    first = run("table.csv", "--target=value", "--models=ridge", "--out=run", *QUICK_FLAGS)
    [hint] = (note["message"] for note in first["notes"] if note["code"] == "skewed_target")
    flags = hint.partition("Try ")[2].partition(",")[0].split()
    added = run("run/plan.toml", *flags, "--question=ridge vs log_ridge")
    assert set(fitted) == {"log_ridge"} and "skewed_target" not in {note["code"] for note in added["notes"]}
    assert added["questions"][0]["planned"] and added["questions"][0]["sentence"].startswith("A log target ")
    assert cli.main(["run", "run/plan.toml", "--add=log_ridge=ridge", "--variant=log_ridge.drop=noise"]) == 2
    assert "already has a model named 'log_ridge'" in capsys.readouterr().err
    resumed = run("run/plan.toml", *flags, "--confirm")
    assert (resumed["questions"], resumed["plans_tried"]) == (added["questions"], 2)
    assert cli.main(["run", "run/plan.toml", "--add=rf"]) == 2 and "is confirmed" in capsys.readouterr().err
    assert run("run/plan.toml", "--models=ridge")["questions"] == []


def test_the_notebook_runs_and_a_result_opens_short(monkeypatch):
    examples = Path(__file__).parents[2] / "examples"
    monkeypatch.chdir(examples)
    names = {"__name__": "__main__"}
    for cell in json.loads((examples / "afternoon.ipynb").read_text(encoding="utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert answers(names["confirmed"]) == [("full", "lean", True), ("lean", "tree", False)]
    shown, _, folded = names["result"]._repr_html_().partition("<details>")
    assert "full vs lean" in shown and "How sure" in shown and "Paired differences" not in shown
    assert "Paired differences" in folded and "Provenance" in folded

"""The first screen, and a choice of the user's own."""

import json
import re
import time
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import bakeoff
from bakeoff import workflow
from bakeoff.cli import main
from bakeoff.decision.constraints import Constraints
from bakeoff.errors import InputError
from bakeoff.fitting.model_result import ModelResult
from bakeoff.metrics.means import RMSE
from bakeoff.protocol.overruling import stored_standings
from bakeoff.report.formats import render
from bakeoff.runs.descriptions import Round
from bakeoff.runs.migrations import stored_result
from bakeoff.runs.next_step import next_step
from bakeoff.runs.wording import chance_in_words, how_sure_in_brief

QUICK = {"folds": 3, "repeats": 2, "jobs": 1}


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(300, 2)), columns=["a", "b"])
    return frame.assign(y=(2 * frame.a + frame.b + random.normal(size=300) > 0).astype(int))


@pytest.fixture(scope="module")
def sealed(rows):
    models = {"logreg": "logreg", "half": bakeoff.Model("logreg", drop=["a"]), "broken": LogisticRegression(C=-1)}
    return bakeoff.compare(rows, "y", models=models, metric="profit@tp=10,fp=-10,top=0.5", trials=0, **QUICK)


def test_the_answer_comes_first_in_every_format(sealed):
    chance = chance_in_words(sealed.decision.chance)
    phrases = ["Use logistic regression (logreg).", f"The chance is {chance}", "for each 1,000 rows", "Not done yet"]
    phrases += ["Confirm logistic regression (logreg) on the 60 sealed rows.", "Profit is the average", "Warning:"]
    for format in ("details", "md", "html"):
        shown = " ".join(render(sealed._run, format).split())
        places = [shown.index(phrase) for phrase in (*phrases, "Decision (settled): logreg.")]
        assert places == sorted(places)


def test_the_next_step_follows_the_holdout(timed, noise):
    assert timed.result.decision.next_step.startswith("Use ridge regression (ridge) on new rows")
    assert "set aside, and it agrees with" in render(timed, "md")
    in_doubt = timed.updated(decision=replace(timed.result.decision, holdout_warning="Worse."))
    assert next_step(in_doubt.result).startswith("Find out why the holdout disagrees")
    assert "Do not use ridge regression (ridge) yet." in render(in_doubt, "md")
    assert "better features" in noise.result.decision.next_step
    assert "Do not rely on" in render(noise, "md").split("Warning:")[0]


def first_screen(result):
    return " ".join(str(result).split()).partition("Next:")[0]


def test_the_worst_model_is_not_called_the_least_bad(rows):
    models = {"a": bakeoff.Model("logreg", columns=["a"]), "b": bakeoff.Model("logreg", columns=["b"])}
    shuffled = rows.assign(y=np.random.default_rng(1).permutation(rows.y))
    result = bakeoff.compare(shuffled, "y", models=models, trials=0, **QUICK)
    [other] = models.keys() - {result.decision.model}
    said = first_screen(result.confirm(choose=other, reason="cheap"))
    assert "None is shown to do better than guessing" in said and "least bad" not in said


def test_where_only_repeats_are_missing_the_models_are_not_called_useless(rows):
    result = bakeoff.compare(rows[:60], "y", models=["logreg"], folds=2, repeats=1, trials=0, alpha=0.01, jobs=1)
    assert result.decision.beats_dummy is False and result.decision.next_step.startswith("Run again with --repeats 3")
    assert "Do not rely" not in str(result) and "too few to show it" in first_screen(result)


def test_a_model_that_found_its_own_penalty_is_not_said_to_have_fixed_settings(sealed):
    said = " ".join(render(sealed._run, "md").split())
    assert "fixed settings" not in said and "a penalty or a number of trees was chosen inside each" in said


class Slow(LogisticRegression):
    def fit(self, X, y):
        time.sleep(60)


def test_a_rival_that_timed_out_is_named_first_unless_it_could_not_be_chosen(rows):
    models = {"logreg": "logreg", "slow": bakeoff.Model(Slow(), simplicity="neural")}
    result = bakeoff.compare(rows, "y", models=models, timeout=2, trials=0, **QUICK)
    assert (result.decision.settled, result.decision.cut) == (False, ("slow",))
    assert "The time ran out for slow" in first_screen(result) and "--timeout" in result.decision.next_step
    late = [ModelResult("slow", simplicity="neural", status="timed_out")]
    assert Constraints(explainable=True).cut_rivals(late, Round.DEFAULTS) == []
    assert Constraints(max_latency=1).cut_rivals(late, Round.DEFAULTS) == ["slow"]


def test_a_holdout_that_puts_a_rival_clearly_ahead_never_agrees():
    """The line is known to trail, so the holdout is just as the folds were."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(600, 2)), columns=["a", "b"])
    frame["y"] = frame.a + frame.b + random.normal(size=600)
    models = {"both": "ridge", "half": bakeoff.Model("ridge", drop=["b"])}
    result = bakeoff.compare(frame, "y", models=models, trials=0, **QUICK).confirm(choose="half", reason="b is late")
    holdout, said = result.to_dict()["holdout"], " ".join(str(result).split())
    assert {one["agreement"] for one in (*holdout["scores"], *holdout["differences"])} == {"agrees"}
    assert holdout["agrees"] is False and "clearly behind both" in result.decision.holdout_warning
    assert not re.search(r"\bagrees|Use ridge", said) and "both did clearly better" in first_screen(result)


@pytest.mark.parametrize(
    ("choose", "reason", "said"),
    [
        ("broken", "why", "got no verdict"),
        ("dummy", "why", "ignores the features"),
        ("hlaf", "why", "half"),
        ("half", " ", "needs a reason"),
        ("half", None, "needs a reason"),
        (None, "why", "--choose"),
    ],
)
def test_a_choice_that_cannot_stand_is_refused_with_the_holdout_sealed(sealed, choose, reason, said):
    with pytest.raises(InputError, match=said):
        sealed.confirm(choose=choose, reason=reason)
    assert not sealed._run.store.openings()


def test_stored_standings_compare_as_the_run_did(sealed):
    [standings] = stored_standings(sealed._request_and_plan(workflow.restore)[1], sealed._run)
    assert tuple(standings.comparisons) == sealed._run.result.comparisons


def test_the_users_choice_is_judged_served_and_kept(rows, tmp_path, capsys):
    table, run = str(tmp_path / "t.csv"), str(tmp_path / "run")
    rows.to_csv(table, index=False)
    start = [
        "run",
        table,
        "--target",
        "y",
        "--out",
        run,
        "--models",
        "logreg,half=lightgbm",
        "--variant",
        "half.drop=a",
    ]
    start += ["--folds", "3", "--repeats", "1", "--trials", "2", "--finalists", "1", "--jobs", "1"]

    def decision():
        return json.loads((tmp_path / "run" / "result.json").read_text())["decision"]

    assert main(start) == 0
    assert main(["confirm", run, "--choose", "half", "--reason", "a arrives too late", "--jobs", "1"]) == 0
    mine = decision()
    assert (mine["model"], mine["overruled"]) == ("half", {"rule_chose": "logreg", "reason": "a arrives too late"})
    assert mine["chance"] < 0.1 and not mine["settled"] and (mine["gives_up_to"], mine["round"]) == ("logreg", 1)
    for file in ("report.md", "report.html"):
        assert "a arrives too late" in (tmp_path / "run" / file).read_text(encoding="utf-8")
    model = bakeoff.load(run).model
    assert np.array_equal(model.predict_proba(rows[["a", "b"]]), model.predict_proba(rows[["a", "b"]].assign(a=0.0)))
    assert main(["predict", run, table, "--out", str(tmp_path / "scored.csv")]) == 0
    assert np.allclose(pd.read_csv(tmp_path / "scored.csv").probability, model.predict_proba(rows[["a", "b"]])[:, 1])

    assert main(start) == 0
    assert decision() == mine

    assert main(["confirm", run, "--choose", "half", "--reason", "another"]) != 0
    assert "its reason stands: 'a arrives too late'" in " ".join(capsys.readouterr().err.split())

    back = ["confirm", run, "--choose", "logreg", "--reason", "it arrives in time", "--jobs", "1"]
    capsys.readouterr()
    assert main(back) != 0 and "--reopen" in capsys.readouterr().err
    assert decision() == mine
    assert main([*back, "--reopen", "new feed"]) == 0
    assert (decision()["model"], decision()["overruled"]) == ("logreg", None)
    assert "looked at 2 times" in " ".join(capsys.readouterr().out.split())


def test_parity_is_put_in_plain_words(parities):
    holds, differs = (" ".join(render(parities[name], "text").split()) for name in ("close", "shrunk"))
    assert "In plain words: Your model (mine) scores like the baseline" in holds
    assert "In plain words: Your model (mine) scores worse than the baseline" in differs
    assert RMSE.explanation in holds


def test_the_title_of_imported_scores_names_the_file_and_the_day(tmp_path):
    pd.DataFrame({"a": [0.8, 0.7, 0.9], "b": [0.6, 0.7, 0.7]}).to_csv(path := tmp_path / "folds.csv", index=False)
    result = bakeoff.compare_scores(path, folds=3, higher_is_better=True)
    day = date.fromisoformat(result.to_dict()["judged_on"])
    assert abs(day - date.today()).days <= 1
    assert f" in folds.csv, {day.day} {day:%B %Y}" in repr(result).splitlines()[0]


def test_a_better_model_that_a_constraint_rules_out_is_named_first(rows):
    models = {"half": bakeoff.Model("logreg", drop=["a"]), "rf": "rf"}
    result = bakeoff.compare(rows, "y", models=models, max_size="20kB", trials=0, **QUICK)
    first_screen = " ".join(repr(result).split()).partition("Final check")[0]
    assert re.search(r"rf scores 0\.\d+ ROC-AUC better, but it .*--max-size", first_screen)


def test_the_predictions_carry_the_threshold_that_profit_was_scored_at(rows):
    result = bakeoff.compare(rows, "y", models="logreg", metric="profit@tp=9,fp=-1", trials=0, **QUICK)
    table = result.predictions.query("model == 'logreg'")
    gains = (table.probability >= table.threshold) * np.where(table.actual.astype(int) == 1, 9, -1)
    scored = [one["metrics"]["profit@tp=9,fp=-1"] for one in result.to_dict()["scores"] if one["model"] == "logreg"]
    assert gains.groupby([table["repeat"], table.fold]).mean().tolist() == pytest.approx(scored)


def test_a_released_decision_that_kept_only_clauses_gets_their_causes_and_prints(sealed):
    record = sealed.to_dict()
    record["decision"]["set_aside"] = {"half": "fades: …", "broken": "takes up 2 MB"}
    for key in ("set_aside_for", "grounds", "cut"):
        del record["decision"][key]
    result = stored_result(record)
    assert result.decision.set_aside_for == {"half": "fading", "broken": "constraint"}
    assert f"The chance is {chance_in_words(result.decision.chance)}" in " ".join(how_sure_in_brief(result))


def test_an_incumbent_that_trails_but_is_not_beaten_is_kept_and_the_lead_is_named():
    scores = {"live": [0.70, 0.82, 0.66, 0.79, 0.73], "rf": [0.8] * 5}
    said = first_screen(bakeoff.compare_scores(scores, True, folds=5, incumbent="live"))
    assert "Keep live for now." in said and "rf scores 0.06" in said


def test_a_guessed_group_is_not_said_to_be_the_users(rows):
    who = np.repeat(np.arange(60), 5)
    table = rows.assign(patient=[f"p{one}" for one in who], y=rows.y[who].to_numpy())
    guessed, declared = (
        str(bakeoff.compare(table, "y", models="logreg", trials=0, **QUICK, **more))
        for more in ({}, {"group": "patient"})
    )
    assert "'patient' (guessed to mark related rows)" in guessed and "'patient' (the --group column)" in declared

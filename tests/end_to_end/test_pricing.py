"""Claims with an exposure and a direction, from the plan to the export, the script and a check."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_pinball_loss, mean_poisson_deviance
from sklearn.tree import DecisionTreeRegressor

import bakeoff
from bakeoff.cli import main
from bakeoff.options import Options
from bakeoff.plan.build import make_plan
from tests.support import QUICK, by_name, churn_table

WITHOUT_BAKEOFF = "import sys; sys.modules['bakeoff'] = None\n"


def claims(rows=3_000, seed=0):
    """Counts whose truth is a Poisson GLM, and that truth."""
    random = np.random.default_rng(seed)
    age, years = random.integers(18, 80, rows), random.uniform(0.05, 1, rows).round(3)
    area = random.choice(["town", "city", "rural"], rows, p=[0.5, 0.25, 0.25])
    truth = years * np.exp(0.6 - 0.03 * age + np.log(2) * (area == "city"))
    return pd.DataFrame({"age": age, "area": area, "years": years, "claims": random.poisson(truth)}), truth


def compare(table, models=None, **options):
    return bakeoff.compare(table, target="claims", models=models, **QUICK | options)


@pytest.fixture(scope="module")
def priced(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pricing")
    claims(400, seed=2)[0].to_csv(folder / "new.csv", index=False)
    options = {"exposure": "years", "monotone": {"age": "down"}, "by": "area", "out": folder / "run"}
    return compare(claims()[0], **options).confirm(), folder


def test_glm_is_chosen_and_is_nearly_the_truth(priced):
    result, (new, truth) = priced[0], claims(20_000, seed=1)
    record, predicted = result.to_dict(), result.model.predict(new)
    assert (result.decision.model, record["plan"]["metric"]) == ("glm", "poisson_deviance")
    assert {"glm", "gam", "lightgbm", "rf", "blend", "dummy"} <= {score["model"] for score in record["scores"]}
    assert not {"ridge", "kernel"} & by_name(result).keys() and not result.decision.set_aside
    assert list(record["data"]["features"]) == ["age", "area"]
    assert mean_poisson_deviance(new.claims, predicted) < 1.01 * mean_poisson_deviance(new.claims, truth)
    assert result.model.predict(new.assign(years=2 * new.years)) == pytest.approx(2 * predicted)
    assert result.segments["low"].notna().all() and not result.comparisons["low"].isna().any()


def test_the_report_has_the_totals_and_the_multipliers(priced):
    result, folder = priced
    rows = [[cell.strip() for cell in line.split("|")] for line in (folder / "run/report.md").read_text().splitlines()]
    table = claims()[0].iloc[result.predictions["row"].unique()]
    [totals] = [[float(cell.replace(",", "")) for cell in row[2:6]] for row in rows if row[1:2] == ["all"]]
    assert totals == pytest.approx([table.years.sum(), table.claims.sum(), table.claims.sum(), 1], rel=0.01)
    [city] = [row[3] for row in rows if row[1:3] == ["area", "city"]]
    assert not any(row[1:2] == ["years"] and row[3].startswith("×") for row in rows)
    assert float(city.removeprefix("×")) == pytest.approx(2, rel=0.15)


def test_the_export_and_the_script_need_no_bakeoff(priced, capsys):
    result, folder = priced
    assert main(["export", str(folder / "run"), str(folder / "export")]) == 0
    assert "multiplier" in json.loads((folder / "export/model.json").read_text())["coefficients"][0]["note"]
    capsys.readouterr()
    assert main(["script", str(folder / "run")]) == 0
    serve = "import pandas as pd; print(pd.read_pickle('export/model.pkl').predict(pd.read_csv('new.csv'))[0])"
    (folder / "script.py").write_text(capsys.readouterr().out)
    code = f"{WITHOUT_BAKEOFF}{serve}\nimport runpy; runpy.run_path('script.py', run_name='__main__')"
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert float(done.stdout.split()[0]) == pytest.approx(result.model.predict(claims(400, seed=2)[0])[0])


def test_a_refit_keeps_the_exposure_and_the_direction(priced):
    new = claims(1_000, seed=4)[0].assign(age=lambda table: 100 - table.age)
    model = priced[0].refit(new)
    predicted = model.predict(new)
    assert (model.predict(new.assign(age=new.age + 5)) <= predicted * (1 + 1e-9)).all()
    assert model.predict(new.assign(years=3 * new.years)) == pytest.approx(3 * predicted)
    assert predicted.sum() == pytest.approx(new.claims.sum(), rel=0.01)


def test_a_check_gives_no_credit_for_knowing_the_exposure(priced):
    new = claims(3_000, seed=3)[0]
    assert bakeoff.check(new, target="claims", current=priced[1] / "run").holds
    flat = new.assign(age=50, area="town")
    assert not bakeoff.check(flat, target="claims", current=priced[1] / "run").holds


@pytest.mark.parametrize(("value", "fault"), [(np.nan, "blank or infinite"), (0, "0"), (-1, "negative")])
def test_a_bad_exposure_is_refused(priced, value, fault, capsys):
    table, folder = claims(300)[0], priced[1]
    table.loc[4, "years"] = value
    with pytest.raises(bakeoff.InputError, match=rf"exposure column 'years' is {fault} in 1 row \(the first is row 5"):
        compare(table, exposure="years")
    table.to_csv(folder / "bad.csv", index=False)
    assert main(["predict", str(folder / "run"), str(folder / "bad.csv")]) == 2
    assert f"'years' is {fault} in 1 row (the first is row 5" in " ".join(capsys.readouterr().err.split())
    with pytest.raises(ValueError, match=r"'years' is blank, 0 or negative in 1 of the rows \(the first is row 5\)"):
        bakeoff.load(folder / "run").model.predict(table)


def test_a_model_that_cannot_stay_positive_is_never_chosen_or_blended():
    table = claims(600)[0].assign(claims=lambda table: table.claims + 5)
    result = compare(table, ["ridge", "glm", "rf", "blend"], metric="poisson_deviance")
    assert "can predict 0 or less" in result.decision.set_aside["ridge"]
    assert all("ridge" not in score["params"] for score in result.to_dict()["scores"] if score["model"] == "blend")
    assert "constraint" not in str(result) and "after setting aside ridge, which can predict" in result.report()


def test_a_line_that_fails_under_a_deviance_points_to_glm():
    table = claims(300)[0].assign(claims=lambda table: (table.age < 25) * 9)
    result = compare(table, ["ridge"], task="regression", metric="poisson_deviance", as_is=True)
    assert "'ridge' failed: for a deviance, add glm to --models." in str(result)
    barred = compare(
        table.assign(claims=table.claims + 50), ["ridge"], task="regression", metric="gamma_deviance", as_is=True
    )
    assert "None suits Gamma deviance." in str(barred) and barred.decision.next_step.startswith("Add glm")


def test_own_models_are_probed_and_a_built_in_that_cannot_obey_is_set_aside(tmp_path):
    models = {"line": LinearRegression(), "tree": DecisionTreeRegressor(max_depth=6), "kernel": "kernel"}
    result = compare(claims(400)[0], models, task="regression", monotone="age=down", out=tmp_path / "run")
    aside = result.decision.set_aside
    assert aside.keys() == {"tree", "kernel"}
    assert "predicts higher for some rows when 'age' goes from" in aside["tree"]
    result.confirm(choose="tree", reason="to test it")
    assert main(["export", str(tmp_path / "run"), str(tmp_path / "export")]) == 0
    described = json.loads((tmp_path / "export/model.json").read_text())
    assert not described["monotone"] and "final fit of 'tree' predicts higher" in str(described["warnings"])


def test_a_calibrated_blend_keeps_to_a_direction_that_the_rows_deny():
    table, models = churn_table(), {"gam": bakeoff.Model("gam", calibrate=True), "rf": "rf", "blend": "blend"}
    result = bakeoff.compare(table, target="churned", models=models, monotone={"calls": "up"}, **QUICK)
    model = result.confirm(choose="blend", reason="to test it").model
    chances = [model.predict_proba(table.assign(calls=calls))[:, 1] for calls in np.linspace(-4, 4, 17)]
    assert np.diff(chances, axis=0).min() > -1e-9 and not result.decision.set_aside


def test_every_built_in_and_dummy_aim_at_the_quantile():
    table = claims(900)[0]
    table["claims"] = table.age + np.random.default_rng(0).exponential(20, len(table))
    result = compare(table, ["ridge", "rf"], metric="pinball@q=0.9", holdout=0)
    for _, rows in result.predictions.groupby("model"):
        assert np.mean(table.claims[rows["row"]].to_numpy() <= rows["prediction"]) == pytest.approx(0.9, abs=0.04)
    dummy = np.mean([one["metrics"]["pinball@q=0.9"] for one in result.to_dict()["scores"] if one["model"] == "dummy"])
    best = mean_pinball_loss(table.claims, np.full(len(table), table.claims.quantile(0.9)), alpha=0.9)
    assert dummy == pytest.approx(best, rel=0.01)


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        (lambda claims: claims.clip(upper=3), "poisson_deviance"),
        (lambda claims: claims * (np.arange(len(claims)) + 700), "tweedie_deviance@power=1.5"),
        (lambda claims: claims + np.arange(len(claims)) % 97 / 7, None),
        (lambda claims: np.random.default_rng(0).integers(0, 4, len(claims)), None),
    ],
)
def test_the_plan_suggests_the_loss(change, advice):
    table = claims(600)[0].assign(claims=lambda table: change(table.claims))
    notes = make_plan(table, Options(target="claims", as_is=True)).notes
    said = [note.message for note in notes if note.code == "suggested_loss"]
    assert [f"--metric {advice}" in message for message in said] == ([True] if advice else [])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"monotone": "area=up", "task": "regression"}, "needs a column of numbers"),
        ({"monotone": "age=up"}, "the task is multiclass"),
        ({"monotone": ["age=up", "age=down"]}, "one direction"),
        ({"monotone": "age"}, "age=up or age=down"),
        ({"monotone": "years=up", "exposure": "years"}, "not a feature: the --exposure column"),
        ({"folds": 10}, "If the target is a count, give --metric poisson_deviance"),
        ({"exposure": "area"}, "not a number"),
        ({"exposure": "years", "weight": "years"}, "cannot be both"),
        ({"metric": "gamma_deviance"}, "needs a target above 0"),
    ],
)
def test_what_cannot_be_done_is_refused(options, cause):
    with pytest.raises(bakeoff.InputError, match=cause):
        compare(claims(300)[0].replace({"claims": {4: 3}}), **options)


def test_a_large_table_of_few_claims_has_every_row_tested():
    plan = make_plan(claims(26_000)[0], Options(target="claims", exposure="years", as_is=True))
    assert sorted(np.concatenate([fold.test for fold in plan.folds.folds])) == sorted(plan.development)

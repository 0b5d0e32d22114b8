"""Sales by shop and week."""

import tomllib

import numpy as np
import pandas as pd
import pytest

import bakeoff
from bakeoff.options import Options
from bakeoff.plan.build import make_plan
from bakeoff.runs.migrations import stored_plan

SERIES = {"time": "date", "group": "shop"}


def sales(shops=20, weeks=30):
    random = np.random.default_rng(0)
    index = [pd.date_range("2024-01-01", periods=weeks, freq="7D"), range(1, shops + 1)]
    table = pd.MultiIndex.from_product(index, names=["date", "shop"]).to_frame(index=False)
    return table.assign(sales=np.tile(random.lognormal(3, 0.4, shops), weeks) + random.normal(size=len(table)))


def plan_of(table, **options):
    return make_plan(table, Options.of({"target": "sales", "models": "ridge"} | options))


def test_date_shop_and_sales_alone_give_a_model_that_knows_each_shop():
    options = {"models": ["ridge"], "period": "week", "by": "shop", "trials": 0, "metric": "mae", "jobs": 1}
    result = bakeoff.compare(sales(), "sales", **SERIES, **options).confirm()
    record = result.to_dict()
    assert record["data"]["features"] == {"shop": "category"}
    assert record["holdout"]["scores"][0]["value"] < 1 < 4 < np.mean(result.scores.query("model == 'dummy'").mae)
    assert {one["level"] for one in record["segments"]} == {str(shop) for shop in range(1, 21)}
    assert not [note for note in record["notes"] if note["level"] == "warning"]
    assert result.model.predict(pd.DataFrame({"shop": [3]})) == pytest.approx(sales().sales[2::20].mean(), abs=0.5)


def test_a_clear_lead_over_dummy_is_shown_on_a_few_shops():
    result = bakeoff.compare(sales(shops=4), "sales", **SERIES, models=["ridge"], trials=0, jobs=1)
    assert result.to_dict()["decision"]["grounds"]["skill"] == "shown"


@pytest.mark.parametrize("options", [{"group": "shop"}, SERIES | {"drop": "shop"}])
def test_the_group_is_no_feature_without_time_or_when_dropped(options):
    table = sales().assign(price=np.random.default_rng(1).random(600))
    assert "shop" in plan_of(table, **options).left_out


def test_groups_that_come_and_go_are_no_feature_and_the_refusal_says_what_to_add():
    table = sales()
    table["shop"] += table.index // 60 * 100
    with pytest.raises(bakeoff.InputError, match=r"(?s)No column is left.*earlier values of the target.*--keep date"):
        plan_of(table, **SERIES)


@pytest.mark.parametrize("period", ["week", None])
@pytest.mark.parametrize("holdout", [0, 0.05])
def test_a_stub_of_a_last_week_joins_the_one_before(period, holdout):
    plan = plan_of(sales(shops=50, weeks=8)[:-46], **SERIES, period=period, holdout=holdout, trials=0)
    tested = [len(fold.test) for fold in plan.folds.folds] + ([len(plan.folds.holdout)] if holdout else [])
    assert (min(tested), tested[-1] % 50) == (50, 4)


def test_weeks_of_a_few_rows_draw_a_warning():
    assert "short_periods" in {note.code for note in plan_of(sales(shops=4), **SERIES, period="week").notes}


def test_a_plan_of_an_earlier_release_still_leaves_its_group_out():
    written = tomllib.loads('time = "date"\ngroup = ["shop"]\ndrop = []\nkeep = []\n[guessed]')
    table = sales().assign(price=np.random.default_rng(1).random(600))
    for kept, left_out in (([], "the --group column"), (["shop"], None)):
        options = {name: value for name, value in stored_plan(written | {"keep": kept}).items() if name != "guessed"}
        assert plan_of(table, **options).left_out.get("shop") == left_out

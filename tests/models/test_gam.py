"""gam on a table with every kind of column, from its run to its plot and its export."""

import json
import pickle

import numpy as np
import pytest

import bakeoff
from bakeoff.plan.saved import STORE_FILE
from bakeoff.report.plots.of_curves import curves
from bakeoff.report.view import BakeoffView
from bakeoff.runs.store import Store
from bakeoff.runs.stored_run import StoredRun
from tests.handoff.customers import ODD_NAME, TINY, cli, table_for


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    settings = TINY | {"folds": 2, "out": tmp_path_factory.mktemp("gam") / "run"}
    return bakeoff.compare(table_for("binary"), "y", models=["gam"], **settings).confirm()


def test_the_plot_has_a_line_for_a_number_and_points_for_a_category(result):
    run = StoredRun.latest(Store(result.folder / STORE_FILE))
    charts = {chart.title: chart for chart in curves(run, BakeoffView(run.result)).charts}
    assert set(charts) == {"spend", "calls", ODD_NAME, "branch", "joined"}
    spend, plan = charts["spend"].series[0], charts[ODD_NAME].series[0]
    assert (spend.shape, plan.shape) == ("line", "marks")
    assert np.corrcoef(np.transpose(spend.points))[0, 1] > 0.9
    assert set(charts[ODD_NAME].x.names) == {"basic", "plus", "None"}


def test_the_report_says_whose_settings_round_1_has(result):
    assert "not their libraries" in (result.folder / "report.md").read_text(encoding="utf-8")


def test_the_exported_weights_are_named_and_give_the_models_scores(result, tmp_path):
    assert cli("export", result.folder, tmp_path)[0] == 0
    [line] = json.loads((tmp_path / "model.json").read_bytes())["coefficients"]
    assert {"spend", "spend_sp_0", "calls_is_blank", "joined_month_7", "remark_word3"} <= set(line["weights"])
    model, rows = pickle.loads((tmp_path / "model.pkl").read_bytes()), table_for("binary", 20)
    scores = model[:-1].transform(rows) @ np.array(list(line["weights"].values())) + line["intercept"]
    chances = model.predict_proba(rows)[:, list(model.classes_).index(line["label"])]
    np.testing.assert_allclose(1 / (1 + np.exp(-scores)), chances)

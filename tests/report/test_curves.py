"""The curves are those of the chosen model, whichever it is, and show the shapes that made the target."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bakeoff
from bakeoff.report.plots.of_curves import curves
from bakeoff.report.view import BakeoffView


@pytest.fixture(scope="module")
def run():
    random, rows = np.random.default_rng(0), 900
    frame = pd.DataFrame(random.normal(size=(rows, 35))).add_prefix("noise")
    frame["x"], town = random.uniform(-2, 2, rows), random.integers(28, size=rows)
    frame["town"] = [f"town {code}" for code in town]
    frame["y"] = frame.x**2 + 3 * (town % 2) + random.normal(scale=0.1, size=rows)
    return bakeoff.compare(frame, "y", models=["ridge", "gam", "blend"], folds=3, repeats=1, trials=0, jobs=1)._run


def charts_of(run, name):
    view = BakeoffView(replace(run.result, decision=replace(run.result.decision, model=name)))
    return {chart.title: chart for chart in curves(run, view).charts}


@pytest.mark.parametrize("name", ["gam", "blend"])
def test_the_main_columns_of_a_wide_table_come_first_with_their_true_shapes(run, name):
    charts = charts_of(run, name)
    assert set(list(charts)[:2]) == {"x", "town (the 12 commonest of 28 levels)"}
    x, effects = np.transpose(charts["x"].series[0].points)
    assert np.std(effects - x**2) < 0.2 and len(charts["x"].series) == 1 + 3
    towns = charts["town (the 12 commonest of 28 levels)"]
    odd = np.array([int(level.split()[1]) % 2 for level in towns.x.names], bool)
    effects = np.array(towns.series[0].points)[:, 1]
    assert effects[odd].mean() - effects[~odd].mean() == pytest.approx(3, abs=0.4)


def test_a_linear_choice_does_not_borrow_the_curves_of_gam(run):
    for title, chart in charts_of(run, "ridge").items():
        x, effects = np.transpose(chart.series[1].points)
        assert title.startswith("town") or abs(np.corrcoef(x, effects)[0, 1]) > 0.99

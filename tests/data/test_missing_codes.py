"""--missing, through the commands that read a second file."""

import numpy as np
import pandas as pd
import pytest

import bakeoff
from bakeoff import cli
from bakeoff.data.read import read_like, read_table, with_missing_codes
from bakeoff.data.table import save_table
from bakeoff.options import Options
from bakeoff.plan.build import make_plan
from tests.support import QUICK


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    area = rng.uniform(30, 200, 80).round(1)
    table = pd.DataFrame(
        {"area": area, "rooms": rng.integers(1, 6, 80), "y": (3 * area + rng.normal(0, 60, 80)).round(1)}
    )
    table.loc[::10, "area"] = table.loc[5::20, "y"] = -9999
    return table


def test_the_codes_apply_to_the_holdout_file(table, saved):
    train, holdout = saved(table[:60].to_csv(index=False)), saved(table[60:].to_csv(index=False))
    plan = make_plan(train, Options.of({"target": "y", "models": "ridge", "missing": -9999, "holdout_file": holdout}))
    np.testing.assert_array_equal(plan.dataset.features["area"], table["area"].replace(-9999, np.nan))
    assert plan.folds.holdout.tolist() == [row for row in range(60, 80) if row != 65]


def test_predict_scores_a_code_as_it_does_a_blank(table, saved, tmp_path):
    run, scores = tmp_path / "run", tmp_path / "scores.csv"
    bakeoff.compare(table, "y", models=["ridge"], missing=[-9999], jobs=1, out=run, **QUICK).confirm()
    assert cli.main(["predict", str(run), str(saved("area,rooms\n-9999,3\n,3\n40,3\n")), "--out", str(scores)]) == 0
    coded, blank, small = pd.read_csv(scores).iloc[:, -1]
    assert coded == blank > small


def test_a_code_for_one_column_spares_the_others_in_training_and_after(table, saved, tmp_path):
    path, copy = saved(table.to_csv(index=False)), tmp_path / "data.parquet"
    plain, options = read_table(path, Options()), Options(missing=["AREA=-9999"])
    save_table(plain, copy)
    expected = table.astype(float).replace({"area": {-9999: np.nan}})
    for read in (read_table(path, options), read_table(copy, options), with_missing_codes(plain, {"area": ["-9999"]})):
        pd.testing.assert_frame_equal(read.frame, expected)
        pd.testing.assert_frame_equal(read_like(path, read.reading, list(table), Options()).frame, expected)
    with pytest.raises(bakeoff.InputError, match="no column 'aera' for --missing"):
        read_table(path, Options(missing=["aera=-9999"]))

"""Columns derived from pairs: what they hold, what they are called, and whose targets they may see."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bakeoff.preprocessing.preparation import prepare
from bakeoff.preprocessing.prepared_columns import prepared_names
from bakeoff.preprocessing.treatments import CODES, LINEAR
from tests.models.tables import dataset_of

RANDOM, ROWS = np.random.default_rng(0), np.arange(300)
FRAME = pd.DataFrame(
    {
        "price": RANDOM.uniform(1, 9, 300),
        "area": np.where(ROWS % 50, RANDOM.uniform(1, 9, 300), 0),
        "town": RANDOM.choice(list("abc"), 300),
        "kind": RANDOM.choice(["flat", "house", None], 300),
    }
)
Y = RANDOM.normal(size=300)
CROSS = {"mean target by town and kind", "mean target by kind and town"}


def derived(dataset, preparation=CODES):
    prepared = prepare(preparation.with_derived_columns(), dataset, ROWS, 0)
    return pd.DataFrame(prepared.X, columns=prepared_names(prepared.transformer)), prepared


def test_each_column_holds_what_its_name_says():
    dataset = dataset_of(FRAME, Y + FRAME.price, "regression")
    table, prepared = derived(dataset)
    np.testing.assert_allclose(table["price / area"], FRAME.price / FRAME.area.replace(0, np.nan))
    np.testing.assert_allclose(table["price - area"], FRAME.price - FRAME.area)
    np.testing.assert_allclose(table["price * area"], FRAME.price * FRAME.area)
    [cross] = CROSS & set(table)
    cells = pd.Series(dataset.y - dataset.y.mean()).groupby([FRAME.town, FRAME.kind], dropna=False)
    expected, place = cells.transform("sum") / (cells.transform("size") + 10), table.columns.get_loc(cross)
    np.testing.assert_allclose(prepared.transform(FRAME)[:, place], expected)
    assert not prepared.transform(FRAME.assign(town="unseen"))[:, place].any()


@pytest.mark.parametrize(
    ("design", "changed", "blind"),
    [
        ({}, ROWS == 7, ROWS == 7),
        ({"groups": ROWS % 20}, ROWS % 20 == 3, ROWS % 20 == 3),
        ({"times": ROWS // 3 * 1.0}, ROWS >= 200, ROWS <= 200),
        ({"times": ROWS // 3 * 1.0, "groups": ROWS % 20}, ROWS % 20 == 3, ROWS % 20 == 3),
    ],
)
def test_no_row_sees_its_own_target_its_groups_or_a_later_one(design, changed, blind):
    dataset = dataset_of(FRAME, Y, "regression", **design)
    (before, prepared), (after, _) = derived(dataset), derived(replace(dataset, y=Y + 100 * changed))
    [was], [now] = (CROSS & set(table) for table in (before, after))
    moved = ~np.isclose(before[was], after[now])
    assert moved.any() and not moved[blind].any()
    assert prepared.has_seen_target
    deriving = pickle.loads(pickle.dumps(prepared.transformer)).named_transformers_["derived"][0]
    assert deriving.groups is None and deriving.times is None


@pytest.mark.parametrize("columns", [["price"], ["price", "town"], list(FRAME)])
def test_a_linear_model_gets_finite_columns_for_any_table(columns):
    table, _ = derived(dataset_of(FRAME[columns], np.digitize(Y, [-1, 1]), "multiclass"), LINEAR)
    assert np.isfinite(table.to_numpy()).all()
    assert ("share of yes by town" in table) == ("town" in columns)

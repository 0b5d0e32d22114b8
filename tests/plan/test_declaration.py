from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from bakeoff.data.columns.target import resolve_target
from bakeoff.errors import InputError
from bakeoff.options import Options
from bakeoff.plan.build import make_plan
from bakeoff.plan.declaration import declare
from bakeoff.plan.sources import PythonObjects, read_sources
from bakeoff.splits.holdout import draw_holdout

ROW = np.arange(120)


def sales(**changes):
    columns = {
        "x": np.random.default_rng(0).random(120),
        "shop": np.char.add("s", (ROW % 12).astype(str)),
        "till": ROW % 5,
        "day": pd.Timestamp("2024") + pd.to_timedelta(ROW, "D"),
        "w": 1.0 + ROW % 3,
        "y": (ROW // 7 % 2).astype(float),
    }
    return pd.DataFrame(columns).assign(**changes)


def read(frame, **given):
    sources, options = read_sources(frame, Options.of({"target": "y", **given}), PythonObjects())
    return sources.table, resolve_target(sources.table, options), options


def declared(frame, **given):
    return declare(*read(frame, **given))


def blank(name, count=3):
    return sales(**{name: sales()[name].mask(120 - count <= ROW)})


def test_several_group_columns_make_one_key_and_are_not_features():
    found = declared(sales(), group=["shop", "TILL"], weight="w")
    assert np.array_equal(pd.factorize(found.design.groups)[0], sales().groupby(["shop", "till"], sort=False).ngroup())
    assert set(found.reserved) == {"shop", "till", "w"} and np.array_equal(found.weights, sales().w)


@pytest.mark.parametrize(
    ("gap", "hours"),
    [
        ("30d", 720),
        ("2w", 336),
        ("12H", 12),
        ("1.5 days", 36),
        ("1d 6h", 30),
        ("90min", 1.5),
        (timedelta(days=2, hours=1), 49),
        (pd.Timedelta("3D"), 72),
        (np.timedelta64(1, "W"), 168),
    ],
)
def test_a_gap_is_a_duration(gap, hours):
    assert declared(sales(), time="day", gap=gap).design.gap / np.timedelta64(1, "h") == hours


def test_numeric_time_takes_a_plain_gap_and_zero_needs_no_unit():
    assert declared(sales(), time="till", gap=2).design.gap == 2
    assert declared(sales(), time="day", gap=0).design.gap is None


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (blank("shop"), {"group": "shop"}, "'shop' is blank in 3 rows .the first is row 118"),
        (blank("till"), {"group": ["shop", "till"]}, "'till' is blank in 3 rows"),
        (blank("day"), {"time": "day"}, "'day' is blank in 3 rows"),
        (blank("w", 1), {"weight": "w"}, "'w' is blank or infinite in 1 row"),
        (sales(w=ROW - 2), {"weight": "w"}, "'w' is negative in 2 rows"),
        (sales(w=0), {"weight": "w"}, "'w' is 0 in all 120 rows"),
        (sales(), {"weight": "shop"}, "'shop'.*not a number"),
        (sales(), {"time": "shop"}, "'shop'"),
        (sales(), {"time": "till", "period": "month"}, "needs dates"),
        (sales(), {"gap": "3d"}, "--gap 3d needs a time column"),
        (sales(), {"period": "week"}, "--period week needs a time column"),
        (sales(), {"group": "y"}, "'y' is the target"),
        (sales(), {"group": "till", "time": "till"}, "both --group and --time"),
        (sales(), {"group": "shp"}, "Did you mean 'shop'"),
        (sales(), {"time": "day", "gap": "30"}, "has no unit"),
        (sales(), {"time": "day", "gap": "3m"}, "minutes or months"),
        (sales(), {"time": "day", "gap": "1 month"}, "no fixed length"),
        (sales(), {"time": "day", "gap": "-3d"}, "negative"),
        (sales(), {"time": "day", "gap": "3 moons"}, "unknown unit"),
        (sales(), {"time": "day", "gap": "1,5d"}, "not a duration"),
        (sales(), {"time": "day", "gap": ""}, "not a duration"),
        (sales(), {"time": "day", "gap": "9" * 30 + "d"}, "spans 119 days"),
        (sales(), {"time": "till", "gap": "2d"}, "own units"),
    ],
)
def test_what_cannot_be_split_by_is_refused(frame, options, message):
    with pytest.raises(InputError, match=message):
        declared(frame, **options)


@pytest.mark.parametrize("option", [{"group": "shop"}, {"time": "day"}])
def test_rows_that_are_not_in_use_may_have_blanks(option):
    frame = blank(*option.values())
    frame.loc[117, ["y", "w"]], frame.loc[118:, "w"] = np.nan, 0
    found = declared(frame, weight="w", **option)
    assert found.usable.sum() == 117 and found.rows_left_out == {"weight 0": 2}
    holdout = draw_holdout(found.design, np.flatnonzero(found.usable), 0.2)
    assert sorted([*holdout.development, *holdout.sealed]) == list(range(117))


def test_copies_share_a_group_whatever_their_id_or_target_and_dropping_makes_no_large_groups():
    frame = pd.concat([sales(), sales(y=1 - sales().y).head(40)]).assign(serial=np.arange(160))
    for options in ({}, {"drop": ["x", "day"], "as_is": True}, {"drop": list(frame.columns.drop(["y", "serial"]))}):
        groups = declared(frame, group_duplicates=True, **options).design.groups
        assert np.array_equal(groups[:40], groups[120:]) and len(set(groups)) == 120


def test_groups_that_share_a_copy_become_one():
    copies = sales().loc[[0, 1]].assign(shop=["s1", "s2"])
    groups = declared(pd.concat([sales(), copies]), group="shop", group_duplicates=True).design.groups
    assert groups[0] == groups[1] == groups[2] and len(set(groups)) == 10


def test_without_copies_the_rows_stay_independent():
    assert declared(sales(), group_duplicates=True).design.groups is None


def holdout_file_notes(frame, **given):
    """The last 30 rows came from the file."""
    options = Options.of({"target": "y", "models": "rf", "as_is": True, "folds": 2, **given})
    notes = make_plan(frame[:-30], options, PythonObjects(holdout_table=frame[-30:])).notes
    return " ".join(note.message for note in notes if note.level == "warning" and note.code.startswith("holdout_"))


def test_a_holdout_file_is_checked_for_what_it_shares_with_the_table():
    assert holdout_file_notes(sales()) == holdout_file_notes(sales(), time="day") == ""
    assert holdout_file_notes(sales()[["till", "w", "y"]]) == ""
    assert "4 of the 30 rows" in holdout_file_notes(pd.concat([sales(), sales().head(4)]).assign(n=np.arange(124)))
    assert "12 groups of 'shop' (30 rows)" in holdout_file_notes(sales(), group="shop")
    assert "In 6 rows of the holdout file, 'day'" in holdout_file_notes(sales(), time="day", gap="7d")
    assert "In 30 rows" in holdout_file_notes(sales()[::-1], time="day")
    assert "lacks class '1'" in holdout_file_notes(sales(y=ROW < 40).astype({"y": int}))


def test_a_class_that_only_the_holdout_file_has_is_refused():
    with pytest.raises(InputError, match="--drop-class 2"):
        holdout_file_notes(sales(y=np.where(ROW > 110, 2, ROW % 2)))

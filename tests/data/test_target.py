import numpy as np
import pandas as pd
import pytest

from bakeoff.data.columns.target import resolve_target, target_hash
from bakeoff.data.read import read_table
from bakeoff.data.table import save_table
from bakeoff.errors import InputError
from bakeoff.options import Options
from bakeoff.plan.metric_choice import target_for


def target_of(values, **given):
    options = Options(target="Y", **given)
    return resolve_target(read_table(pd.DataFrame({"y": values}), options), options)


def hash_of(values, **given):
    return target_hash(read_table(pd.DataFrame({"y": values}), Options(target="y", **given)), "y")


@pytest.mark.parametrize(
    ("values", "labels", "positive"),
    [
        (["Yes", "Yes", "No"], ("No", "Yes"), "Yes"),
        ([1.0, 1.0, 0.0], (0, 1), "1"),
        ([1, 1, -1], (-1, 1), "1"),
        ([True, True, False], (False, True), "True"),
        (["TRUE", "true", "FALSE"], (False, True), "True"),
        (["bad", "good", "good"], ("good", "bad"), "bad"),
        ([2, 1, 1], (1, 2), "2"),
        (pd.Categorical([1, 1, 0]), (0, 1), "1"),
    ],
)
def test_the_positive_class_is_true_or_else_the_rarer_and_has_code_1(values, labels, positive):
    target = target_of(values)
    assert (target.task, target.positive, target.y[0], target.y[-1]) == ("binary", positive, 1, 0)
    assert repr(target.labels) == repr(labels)
    assert target_of(values, positive=target.class_names[0].upper()).labels == labels[::-1]


@pytest.mark.parametrize(
    ("values", "given", "task", "names"),
    [
        ([1, 10, 5] * 2, {}, "multiclass", ("1", "5", "10")),
        (["None", "Minor", "Severe"], {}, "multiclass", ("Minor", "None", "Severe")),
        (["1 star", "2 stars", "3 stars"], {}, "multiclass", ("1 star", "2 stars", "3 stars")),
        ([0.5, 1, 2] * 2, {}, "regression", ()),
        (list(range(11)) * 3, {}, "regression", ()),
        ([1, 2, 5] * 2, {"task": "regression"}, "regression", ()),
        (pd.Categorical([1, 2, 5]), {"task": "regression"}, "regression", ()),
        (list(range(11)) * 3, {"task": "multiclass"}, "multiclass", tuple(map(str, range(11)))),
    ],
)
def test_the_task_is_guessed_and_can_be_overridden(values, given, task, names):
    target = target_of(values, **given)
    assert (target.task, target.class_names) == (task, names)
    assert any(note.code == "task" and "--task" in note.message for note in target.notes) != bool(given)


def test_rows_without_a_target_are_left_out_and_counted():
    target = target_of([1.5, None, np.inf, 2.5, 4.0])
    assert target.usable.tolist() == [True, False, False, True, True]
    assert target.rows_left_out == {"no target": 2}
    assert ["2 rows" in note.message for note in target.notes if note.level == "warning"] == [True]


def test_a_dropped_class_leaves_no_gap_in_the_codes():
    target = target_of(["a", "b", "c", "c", None], drop_class="B")
    assert (target.task, target.y.tolist()) == ("binary", [1, -1, 0, 0, -1])
    assert target.rows_left_out == {"no target": 1, "--drop-class": 1}


@pytest.mark.parametrize(
    ("values", "given", "message"),
    [
        (["yes", "YES", None], {}, "only one value, 'yes'"),
        ([None, None], {}, "no values"),
        (["a", "b"], {"drop_class": "a"}, "After --drop-class"),
        (["gold", "tin"], {"positive": "golf"}, "Did you mean 'gold'"),
        (["a", "b", "c"], {"positive": "a"}, "--positive is for two classes"),
        (["a", "b", "c"], {"task": "binary"}, "needs two classes"),
        (["a", "b", "c"], {"task": "regression"}, "holds 'a'"),
        ([f"key{row}" for row in range(50)], {}, "too many for classes"),
        (["2024-01-01", "2024-01-02"], {}, "--categorical y"),
    ],
)
def test_a_target_that_poses_no_task_is_refused(values, given, message):
    with pytest.raises(InputError, match=message):
        target_of(values, **given)


def test_only_an_unsupervised_task_goes_without_a_target():
    table = read_table(np.eye(3), Options())
    assert resolve_target(table, Options(task="clustering")).usable.all()
    with pytest.raises(InputError, match="--target"):
        resolve_target(table, Options())


def test_the_hash_follows_the_values_in_order_and_not_their_spelling():
    assert hash_of([1, 0, 1]) == hash_of(["1.0", "0", " 1"]) == hash_of([1, 0, 1], categorical="y")
    assert hash_of(["Yes", "No", None]) == hash_of(["yes", "no", "n/a"])
    assert hash_of([0.1 + 0.2, 1]) == hash_of([0.3, 1])
    others = [[1, 0, 1], [1, 1, 0], [1, 0, None], ["a", "b", "a"], ["b", "a", "b"], [1, 0, 1.001]]
    assert len({hash_of(values) for values in others}) == len(others)


@pytest.mark.parametrize(
    ("values", "given", "positive"),
    [([True, False], 0, "False"), ([1, 0], True, "1"), (["yes", "no"], "false", "no"), ([True, False], 1, "True")],
)
def test_any_spelling_of_yes_or_no_names_the_positive_class(values, given, positive):
    assert target_of(values, positive=given).positive == positive


def test_true_does_not_name_a_class_among_numbers():
    with pytest.raises(InputError, match="no class 'True'"):
        target_of([1, 2], positive=True)


def test_a_word_among_measurements_does_not_make_them_classes():
    values = ([f"{tenth / 10}" for tenth in range(30)] + [">3"] * 5) * 10
    with pytest.raises(InputError, match="holds numbers, but also 50 cells like '>3'"):
        target_of(values)
    assert len(target_of(values, task="multiclass").labels) == 31
    assert target_of(["1", "2", "3", "4+"] * 10).task == "multiclass"


@pytest.mark.parametrize("odd", [">100", "1.1 Arab"])
def test_a_few_targets_in_another_form_do_not_vanish_as_missing(odd):
    values = [f"{lakhs} Lac" for lakhs in range(20, 100)] + [odd]
    with pytest.raises(InputError, match=f"like '{odd}'"):
        target_of(values)
    assert target_of(values, missing=[f"y={odd}"]).rows_left_out == {"no target": 1}


def test_durations_are_a_quantity_unless_they_are_a_few_slots():
    assert target_of([f"26:{minute}:14" for minute in range(30, 50)]).y[0] == 95_414
    assert target_of(["1:00:00", "1:30:00", "2:00:00"], task="regression").y.tolist() == [3600, 5400, 7200]
    assert target_of(["09:00", "12:30", "17:00"] * 3).class_names == ("09:00", "12:30", "17:00")


def test_an_ordered_target_keeps_its_order_through_parquet_and_a_run_folder(tmp_path):
    order, options = ("low", "medium", "high"), Options(target="y")
    frame = pd.DataFrame({"y": pd.Categorical(["high", "low", "medium"], ["none", *order], ordered=True)})
    frame.to_parquet(tmp_path / "own.parquet")
    save_table(read_table(frame, options), tmp_path / "data.parquet")
    for source in (frame, tmp_path / "own.parquet", tmp_path / "data.parquet"):
        target = resolve_target(read_table(source, options), options)
        assert (target.labels, target.y.tolist()) == (order, [2, 0, 1])


@pytest.mark.parametrize(
    ("given", "task"),
    [
        ({}, "multiclass"),
        ({"metric": "mae"}, "regression"),
        ({"models": ["rf", "mine=ridge"]}, "regression"),
        ({"metric": "accuracy"}, "multiclass"),
    ],
)
def test_small_counts_are_a_regression_under_a_metric_or_a_model_for_one(given, task):
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(size=90), "y": [0, 1, 2] * 30})
    options = Options.of({"target": "y"} | given)
    assert target_for(read_table(frame, options), options, {}).task == task

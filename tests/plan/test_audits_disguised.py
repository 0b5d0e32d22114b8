"""Leaks, groups and times that no single strong column shows, each with an honest twin."""

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import NearestNeighbors

from bakeoff.findings.near_perfect import all_but_perfect
from bakeoff.metrics.catalogue import scorer_for
from bakeoff.options import Options
from bakeoff.plan.audits.values import RepeatedValues
from bakeoff.plan.build import make_plan

N = 400


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def noise(rng, rows=N, columns=5):
    return pd.DataFrame(rng.normal(size=(rows, columns)).round(3)).add_prefix("x").assign(y=rng.random(rows) < 0.3)


def notes(table, **options):
    plan = make_plan(table, Options.of({"target": "y", "models": "rf", "as_is": True, **options}))
    return {note.code: note.message for note in plan.notes}


@pytest.mark.parametrize(("rest", "told"), [(0.0, None), (np.nan, None), ("not given", "moved"), (None, "recalled")])
def test_a_value_of_one_class_only_is_named(rng, rest, told):
    table = noise(rng)
    rest = rng.choice(["a", "b", "c"], N) if rest is None else rest
    some, told = rng.random(N) < 0.35, told or rng.lognormal(5, 1, N)
    assert "--drop after" in notes(table.assign(after=np.where(some & table.y, told, rest)))["leak_by_value"]
    assert "leak_by_value" not in notes(table.assign(after=np.where(some, told, rest)))


def test_a_value_of_the_larger_class_is_named_where_the_rest_is_not_given(rng):
    table = noise(rng)
    renewed = ~table.y & (rng.random(N) < 0.4)
    assert "--drop after" in notes(table.assign(after=np.where(renewed, "renewed", "not given")))["leak_by_value"]
    assert "leak_by_value" not in notes(table.assign(after=np.where(renewed, "long", rng.choice(["a", "b"], N))))


@pytest.mark.parametrize("target", [lambda days: days + 0.5, lambda days: days > 9])
def test_two_dates_that_give_the_target_away_are_named(rng, target):
    start, days = pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 900, N), "D"), rng.integers(1, 30, N)
    table = noise(rng).assign(came=start, went=(start + pd.to_timedelta(days, "D")).where(rng.random(N) > 0.1))
    assert notes(table.assign(y=target(days)))["leak_by_pair"].startswith("'came' and 'went'")
    assert "leak_by_pair" not in notes(table.assign(y=target(days + rng.normal(0, 5, N))))


def test_the_time_column_can_be_one_of_the_two_dates(rng):
    start, days = pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 900, N), "D"), rng.integers(1, 30, N)
    table = noise(rng).assign(came=start, went=start + pd.to_timedelta(days, "D"), y=days)
    message = notes(table, time="came")["leak_by_pair"]
    assert message.startswith("'went' and 'came'") and message.endswith("with --drop went.")


def test_a_shared_trend_is_a_question_and_a_copy_is_a_leak_in_any_order_of_rows(rng):
    prices, output = np.cumsum(rng.normal(1, 1.5, (2, N)), axis=1)
    found = notes(pd.DataFrame({"prices": prices, "y": output}))
    assert "leak" not in found and "'prices'" in found["strong_column"]
    for copy in (output + rng.normal(0, 3, N), np.exp(output / 100), output + prices / 10):
        table = pd.DataFrame({"copy": copy, "y": output})
        assert "leak" in notes(table)
    assert "leak" in notes(table.assign(copy=output + rng.normal(0, 3, N)).sort_values("y"))


def test_grades_that_pile_up_in_one_class_are_no_copies(rng):
    ill = rng.random(700) < 0.35
    spread = np.where(ill, 4, rng.choice([0.1, 0.8], 700))[:, None]
    grades = np.minimum(rng.poisson(spread, (700, 9)) + 1, 10)
    assert "duplicates" not in notes(pd.DataFrame(grades).add_prefix("g").assign(y=ill))


@pytest.mark.parametrize("factor", [1, 1.5])
def test_one_column_above_another_is_named(rng, factor):
    table = noise(rng).assign(spent=rng.lognormal(5, 1.5, N), budget=rng.lognormal(5, 1.5, N))
    found = notes(table.assign(y=table.spent > factor * table.budget))
    assert found["leak_by_pair"].startswith("'spent' and 'budget'")


@pytest.mark.parametrize(
    ("real", "made", "columns", "decimals"), [(30, 270, 12, 3), (150, 150, 8, 3), (60, 240, 3, 3), (40, 260, 8, 1)]
)
def test_smote_before_the_split_is_found(rng, real, made, columns, decimals):
    seeds = rng.normal(size=(real, columns))
    neighbours, picked = NearestNeighbors(n_neighbors=5).fit(seeds).kneighbors()[1], rng.integers(0, real, made)
    towards = seeds[neighbours[picked, rng.integers(0, 5, made)]] - seeds[picked]
    rows = np.vstack([rng.normal(size=(300, columns)), seeds, seeds[picked] + rng.random((made, 1)) * towards])
    table = pd.DataFrame(rows.round(decimals)).add_prefix("x").assign(y=np.arange(600) >= 300)
    assert "SMOTE" in notes(table)["oversampled"]
    assert "oversampled" not in notes(noise(rng, 600, columns))


@pytest.mark.parametrize("as_text", [False, True])
def test_a_small_panel_is_found_under_its_growth(rng, as_text):
    bird, day = np.repeat(np.arange(16), 10), np.tile(np.arange(10), 16)
    table = pd.DataFrame({"bird": [f"b{one}" for one in bird] if as_text else bird, "t": day})
    growth = 3 * day + rng.normal(size=160)
    assert "--group bird" in notes(table.assign(y=growth + 2 * rng.normal(size=16)[bird]))["repeated_entity"]
    assert "repeated_entity" not in notes(table.assign(y=growth))


def test_a_panel_numbered_by_size_is_found_and_a_grid_of_doses_is_not(rng):
    number, day = np.repeat(np.arange(1, 17), 10), np.tile(np.arange(10), 16)
    table = pd.DataFrame({"day": day, "y": 5 * number + day + rng.normal(size=160)})
    assert "--group rat" in notes(table.assign(rat=number))["repeated_entity"]
    assert "repeated_entity" not in notes(table.assign(dose=25 * number))


def test_a_column_called_subject_needs_only_a_few_values(rng):
    subject, week = np.repeat(np.arange(7), 20), np.tile(np.arange(20), 7)
    table = pd.DataFrame({"subject": subject, "week": week, "y": rng.normal(size=140)})
    assert "repeated_entity" not in notes(table)
    assert "--group subject" in notes(table.assign(y=table.y + subject % 3))["repeated_entity"]


def test_people_who_come_at_odd_times_are_found_by_their_names(rng):
    who = rng.integers(0, 25, N)
    table = noise(rng).assign(name=[f"Ann {one}" for one in who], y=rng.normal(size=25)[who] + rng.normal(0, 0.5, N))
    assert "--group name" in notes(table)["repeated_entity"]


def test_a_rate_that_fixes_a_coarse_column_is_no_entity_but_coordinates_are(rng):
    site = rng.integers(0, 40, N)
    table = noise(rng).assign(north=rng.random(40)[site], y=rng.normal(size=40)[site] + rng.normal(0, 0.5, N))
    assert "repeated_entity" not in notes(table.assign(coast=site % 3))
    assert "repeated_entity" in notes(table.assign(east=rng.random(40)[site]))


@pytest.mark.parametrize("name", ["case_id", "k"])
def test_a_nearly_unique_key_is_no_feature(rng, name):
    key = rng.permutation(np.r_[np.arange(360), np.arange(40)]) + 5_000
    assert repr(name) in notes(noise(rng).assign(**{name: key}))["identifier"]
    assert "identifier" not in notes(noise(rng).assign(price=rng.integers(0, 1_500, N)))


@pytest.mark.parametrize(
    ("name", "first", "hinted"),
    [("Jahr", 1990, True), ("week", 1, True), ("hours_per_week", 1, False), ("years", 1, False)],
)
def test_a_numbered_period_draws_the_hint_for_time(rng, name, first, hinted):
    found = notes(noise(rng).assign(**{name: first + rng.integers(0, 30, N)}))
    assert (f"--time {name}" in found.get("date_without_time", "")) == hinted


def test_the_search_for_entities_is_linear_in_the_columns(rng, monkeypatch):
    calls, likeness = [], RepeatedValues.likeness
    monkeypatch.setattr(RepeatedValues, "likeness", lambda *args, **named: calls.append(1) or likeness(*args, **named))
    counts = []
    for columns in (20, 80):
        y = rng.normal(size=150)
        notes(pd.DataFrame((8 * y[:, None] + rng.normal(0, 3, (150, columns))).round()).add_prefix("x").assign(y=y))
        counts.append(len(calls) - sum(counts))
    assert 0 < counts[1] <= 5 * counts[0]


@pytest.mark.parametrize(
    ("metric", "task", "dummy", "good", "suspect", "perfect"),
    [
        ("roc_auc", "binary", 0.5, 0.97, 0.995, 1),
        ("accuracy", "binary", 0.99, 0.995, 1.0, 1),
        ("log_loss", "binary", 0.69, 0.1, 0.01, 0),
        ("rmse", "regression", 200, 40, 10, 0),
        ("r2", "regression", 0, 0.96, 0.995, 1),
    ],
)
def test_a_score_is_all_but_perfect_by_its_distance_from_dummy(metric, task, dummy, good, suspect, perfect):
    scores = {"good": np.full(2, good), "suspect": np.full(2, suspect)}
    assert all_but_perfect(scorer_for(metric, task), scores, np.full(2, dummy), perfect) == {"suspect": suspect}


def test_the_partner_of_the_targets_logarithm_is_not_accused(rng):
    price = rng.lognormal(10, 0.4, N)
    table = pd.DataFrame(
        {"crime": np.exp((np.log(price) - 10) ** 2 + rng.normal(0, 0.1, N)), "log_price": np.log(price), "y": price}
    )
    found = notes(table)
    assert "'log_price'" in found["leak"] and "leak_by_sum" not in found


def test_coarse_rows_that_share_a_target_through_one_column_are_not_copies(rng):
    age, alive = rng.integers(20, 60, N), rng.integers(0, 2, N)
    table = pd.DataFrame({"age": age, "alive": alive, "smoker": rng.integers(0, 2, N), "band": age // 5})
    assert "duplicates" not in notes(table.assign(years_worked=age - 18, y=1 - alive))

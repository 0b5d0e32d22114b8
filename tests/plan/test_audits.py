"""What each audit finds under --as-is, on tables with one fault planted and on their honest twins."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from bakeoff.options import Options
from bakeoff.plan.build import make_plan

N = 600
ALARMS = {"duplicates", "repeated_entity", "leak", "leak_by_missing", "leak_by_sum"}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def honest(task="binary", rows=N):
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(rows, 4)).round(3), columns=list("abcd"))
    score = table.sum(axis=1) / 2 + rng.normal(size=rows)
    table["plan"] = rng.choice(["basic", "plus", "pro"], rows)
    cuts = {"binary": [0.8], "multiclass": [-0.6, 0.8], "rare": [3.2]}
    return table.assign(y=np.exp(score) if task == "regression" else np.searchsorted(cuts[task], score))


def plan_of(table, **options):
    return make_plan(table, Options.of({"target": "y", "models": "rf", "as_is": True, **options}))


def said(table, code, **options):
    return " ".join(note.message for note in plan_of(table, **options).notes if note.code == code)


def alarms(table, **options):
    found = [note for note in plan_of(table, **options).notes if note.code in ALARMS]
    assert all(note.level == "warning" for note in found)
    return [note.code for note in found]


def visits(rng, people=60, each=8):
    """People with an age and a level of their own, seen several times."""
    person = np.repeat(np.arange(people), each)
    level = rng.normal(size=people)[person]
    columns = {"who": person + 1, "age": rng.integers(20, 80, people)[person], "x": rng.normal(size=len(person))}
    return pd.DataFrame(columns).assign(y=level + 0.3 * rng.normal(size=len(person)))


@pytest.mark.parametrize(
    ("name", "make", "reason"),
    [
        ("k", lambda rng: [f"C-{value:x}" for value in rng.integers(0, 2**40, N)], "identifier"),
        ("k", lambda rng: [f"user{row}@example.com" for row in range(N)], "identifier"),
        ("k", lambda rng: np.arange(N), "row counter"),
        ("k", lambda rng: 90_000 - 10 * np.arange(N), "row counter"),
        ("k", lambda rng: 5_000_000 + np.cumsum(rng.integers(1, 900, N)), "row counter"),
        ("k", lambda rng: rng.permutation(N) + 1_000, "identifier"),
        ("OrderID", lambda rng: rng.integers(0, 10**9, N), "identifier"),
        ("k", lambda rng: np.nan, "empty"),
        ("k", lambda rng: "same", "constant"),
        ("income", lambda rng: np.sort(rng.lognormal(15, 0.5, N).astype(int)), None),
        ("reading", lambda rng: np.sort(rng.normal(1e8, 3e6, N).astype(int)), None),
        ("paid", lambda rng: rng.integers(0, 10**9, N), None),
        ("depth", lambda rng: np.sort(rng.random(N)), None),
        ("remark", lambda rng: [f"the parcel came {row} hours late and was wet" for row in range(N)], None),
        ("flag", lambda rng: np.where(rng.random(N) < 0.3, "Y", None), None),
    ],
)
def test_keys_and_counters_are_left_out_and_measurements_and_sentences_are_not(rng, name, make, reason):
    table = honest().assign(**{name: make(rng)})
    plan = plan_of(table)
    assert plan.left_out.get(name) == reason
    if reason:
        assert any(repr(name) in note.message and "--keep" in note.message for note in plan.notes)


@pytest.mark.parametrize("option", ["keep", "categorical", "text"])
def test_a_column_that_the_user_names_is_kept(option):
    assert not plan_of(honest().assign(k=[f"C-{row}" for row in range(N)]), **{option: "k"}).left_out


def test_copies_are_counted_until_they_are_kept_together():
    table = pd.concat([honest(), honest().head(150)]).assign(serial=np.arange(750))
    assert "150 of 750 development rows (20%)" in said(table, "duplicates", holdout=0)
    assert "--group-duplicates" in said(table, "duplicates")
    assert alarms(table) == ["duplicates"] and alarms(table, group_duplicates=True) == []


def test_copies_with_another_target_are_found(rng):
    table = honest("regression")
    assert alarms(pd.concat([table, table.assign(y=table.y * rng.lognormal(0, 0.1, N))])) == ["duplicates"]


def test_an_oversampled_rare_class_is_found_though_it_adds_few_rows():
    table = honest("rare", 2_000)
    rare = table[table.y == 1]
    assert len(rare) < 40 and "of class '1'" in said(pd.concat([table, rare, rare]), "duplicates")


def test_coarse_columns_repeat_by_chance(rng):
    table = honest(rows=3_000)
    one_hot = pd.get_dummies(table.assign(**table[list("abcd")].round().astype(str)), dtype=int)
    minutes = (table.a * 8 + 50).round()
    derived = table[["plan", "y"]].assign(minutes=minutes, charge=minutes * 0.17)
    assert alarms(one_hot) == alarms(derived) == []


@pytest.mark.parametrize("as_text", [False, True])
def test_a_repeated_entity_is_named_until_it_is_declared(rng, as_text):
    table = visits(rng)
    table["who"] = "p" + table.who.astype(str) if as_text else table.who
    assert "--group who" in said(table, "repeated_entity")
    assert "--group who" in said(table, "repeated_entity", drop="who")
    assert alarms(table, group="who") == []


def test_an_entity_is_found_when_its_numbers_were_given_out_by_diagnosis(rng):
    table = visits(rng)
    assert "--group who" in said(table.assign(y=table.who > 30), "repeated_entity")


def test_an_entity_of_two_columns_is_found(rng):
    table = visits(rng, people=64)
    table = table.assign(site=table.who % 8, patient_no=(table.who - 1) // 8, age=table.age // 15).drop(columns="who")
    assert "--group site --group patient_no" in said(table, "repeated_entity")


def test_an_entity_of_few_rows_is_found_in_a_large_table(rng):
    assert "--group who" in said(visits(rng, people=40_000, each=3).sample(frac=1, random_state=0), "repeated_entity")


def test_a_strong_category_or_a_measurement_with_a_twin_is_no_entity(rng):
    table = visits(rng)
    assert alarms(table.assign(who="n" + table.who.astype(str)).drop(columns="age")) == []
    assert (
        alarms(table.assign(charge=table.who * 0.17, y=np.sin(table.who / 9) + table.x / 5).drop(columns="age")) == []
    )


@pytest.mark.parametrize(
    ("task", "make"),
    [
        ("binary", lambda y, rng: np.where(y, "closed", rng.choice(["open", "paused"], N))),
        ("binary", lambda y, rng: np.where(rng.random(N) < 0.01, 1 - y, y)),
        ("binary", lambda y, rng: y * rng.lognormal(3, 1, N)),
        ("binary", lambda y, rng: np.where(y, rng.choice([-1, 1], N) * 5, 0) + rng.random(N)),
        ("binary", lambda y, rng: np.where(rng.random(N) < 0.6, None, np.where(y, "left", "stayed"))),
        ("binary", lambda y, rng: pd.Timestamp("2024") + pd.to_timedelta(y * 90 + rng.integers(0, 90, N), "D")),
        ("multiclass", lambda y, rng: np.array([70, 10, 40])[y] + rng.integers(0, 30, N)),
        ("multiclass", lambda y, rng: np.array(["x", "v", "w"])[y]),
        ("regression", lambda y, rng: np.log(y) + 0.03 * rng.normal(size=N)),
        ("regression", lambda y, rng: y * 1.2 + 0.3 * rng.normal(size=N)),
        ("regression", lambda y, rng: pd.qcut(y, 3, labels=["low", "mid", "high"])),
    ],
)
def test_a_column_that_gives_the_target_away_is_named(rng, task, make):
    table = honest(task)
    table["after"] = make(table.y, rng)
    assert "--drop after" in said(table, "leak")
    assert alarms(table, drop="after") == []


@pytest.mark.parametrize(
    ("task", "present"),
    [
        ("binary", lambda y, rng: (y == 0) ^ (rng.random(N) < 0.03)),
        ("binary", lambda y, rng: (y == 1) & (rng.random(N) < 0.65)),
        ("multiclass", lambda y, rng: y == 2),
        ("regression", lambda y, rng: y > 2),
    ],
)
def test_a_column_that_gives_the_target_away_by_being_blank_is_named(rng, task, present):
    table = honest(task)
    assert "--drop after" in said(table.assign(after=table.a.where(present(table.y, rng))), "leak_by_missing")


@pytest.mark.parametrize(
    ("formula", "verb"),
    [
        (lambda t: t.rent + t.fees - t.rebate, "add up"),
        (lambda t: (1.19 * (t.rent + t.fees.fillna(0) - t.rebate)).round(2), "add up"),
        (lambda t: t.rent * t.fees / t.rebate, "multiply"),
    ],
)
def test_the_columns_that_make_up_the_target_are_named_and_no_others(rng, formula, verb):
    table = honest().assign(**{name: rng.lognormal(4, 0.6, N) for name in ("rent", "fees", "rebate")})
    table.loc[::7, "fees"] = table.loc[::3, "a"] = np.nan
    assert said(table.assign(y=formula(table)), "leak_by_sum").startswith(f"'rent', 'fees' and 'rebate' {verb}")


def test_a_score_of_a_few_points_is_a_sum_too(rng):
    items = pd.DataFrame(rng.integers(0, 2, (N, 3)), columns=["q1", "q2", "q3"])
    assert "--drop q1 --drop q2 --drop q3" in said(honest().join(items).assign(y=items.sum(axis=1)), "leak_by_sum")


def test_one_huge_row_or_many_columns_make_no_formula(rng):
    table = honest("regression")
    table.loc[0, ["a", "b", "y"]] = 1e9
    wide = pd.DataFrame(rng.normal(size=(40, 60))).add_prefix("x").assign(y=rng.normal(size=40))
    assert alarms(table, holdout=0) == alarms(wide) == []


def test_a_far_stronger_column_is_a_question_with_its_true_auc(rng):
    table = honest(rows=3_000)
    table["length"] = table.y * 2 + rng.normal(size=3_000)
    (note,) = (note for note in plan_of(table, holdout=0).notes if note.code == "strong_column")
    assert note.level == "info" and "?" in note.message and "--drop length" in note.message
    assert f"ROC-AUC {roc_auc_score(table.y, table.length):.3f}" in note.message


def test_no_audit_reads_a_holdout_target():
    table = honest("regression")
    table["after"] = table.y * 2
    plan = plan_of(table)
    table.loc[plan.folds.holdout, "y"] += 1e6
    assert "leak" in {note.code for note in plan.notes} and plan_of(table).notes == plan.notes


def test_a_date_without_time_is_pointed_out(rng):
    table = honest().assign(sold=pd.Timestamp("2024") + pd.to_timedelta(rng.integers(0, 400, N), "D"))
    assert "--time sold" in said(table, "date_without_time") and not said(table, "date_without_time", time="sold")


@pytest.mark.parametrize(("count", "warned"), [(19, True), (20, False)])
def test_under_twenty_rows_of_a_class_draw_a_warning(count, warned):
    table = honest().assign(y=np.where(np.arange(N) < count, "fraud", "fine"))
    assert (f"'fraud' ({count})" in said(table, "few_rows", holdout=0)) == warned


@pytest.mark.parametrize(("count", "warned"), [(9, True), (10, False)])
def test_under_ten_groups_draw_a_warning(count, warned):
    table = honest().assign(site=np.arange(N) % count)
    assert (f"{count} groups of 'site'" in said(table, "few_groups", holdout=0, group="site")) == warned

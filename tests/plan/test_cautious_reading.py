"""What the audits change or stop by default, how a user overrules them, and what a stored plan keeps."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

import bakeoff
from bakeoff import workflow
from bakeoff.errors import InputError
from bakeoff.options import Options
from bakeoff.plan.audits.catalogue import CODES
from bakeoff.plan.build import make_plan
from bakeoff.plan.sources import PythonObjects
from bakeoff.request import Request
from tests.support import QUICK

N = 400


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def plain(rng, rows=N):
    table = pd.DataFrame(rng.normal(size=(rows, 3)).round(3), columns=list("abc"))
    return table.assign(y=(table.a + rng.normal(size=rows) > 0).astype(int))


def amounts(rng):
    table = plain(rng)
    return table.assign(y=(50 + table.a + rng.normal(size=N)).round(3))


def patients(rng, count=80, each=5):
    who = np.repeat(np.arange(count), each)
    table = plain(rng, len(who))
    return table.assign(patient=[f"p{one}" for one in who], bmi=rng.normal(size=count)[who], y=table.y[who].to_numpy())


def drifting(rng, name="day"):
    table = plain(rng).assign(**{name: pd.date_range("2024", periods=N)})
    return table.assign(y=10 * table.a + rng.normal(size=N).cumsum())


def with_codes(rng):
    table = amounts(rng).assign(area=rng.uniform(30, 200, N).round(1), balance=rng.normal(0, 5_000, N).round())
    table.loc[::20, "area"] = table.loc[5::40, "y"] = table.loc[3, "balance"] = -999
    return table


def smote(rng):
    real = rng.normal(size=(20, 6))
    ends, share = rng.integers(0, 20, 180), rng.random((180, 1))
    rows = np.vstack([rng.normal(size=(200, 6)), real, share * real[ends] + (1 - share) * real[ends - 1]])
    return pd.DataFrame(rows).add_prefix("x").assign(y=np.arange(N) >= 200)


def leaky(rng):
    return plain(rng).assign(refund=lambda table: 5 * table.y + rng.random(N))


def plan_of(table, holdout_file=None, cv=None, **options):
    objects = PythonObjects(holdout_table=holdout_file, cv=cv)
    return make_plan(table, Options.of({"target": "y", "models": "rf", **options}), objects)


def warnings(plan):
    return {note.code: note.message for note in plan.notes if note.level == "warning"}


def parts(plan):
    yield plan.development, plan.folds.holdout
    yield from plan.folds


@pytest.mark.parametrize(
    ("make", "code", "narrowest"),
    [
        (leaky, "leak", {"keep": "refund"}),
        (patients, "repeated_entity", {"keep": "patient"}),
        (lambda rng: pd.concat([plain(rng)] * 2), "duplicates", {"ignore": "duplicates"}),
        (drifting, "drifting_target", {"keep": "day"}),
        (smote, "oversampled", {"ignore": "oversampled"}),
    ],
)
def test_an_audit_names_the_flag_that_overrules_it_and_then_only_warns(rng, make, code, narrowest):
    table, as_is = make(rng), None
    ((option, value),) = narrowest.items()
    try:
        said = warnings(plan_of(table))
        assert "audit_overruled" not in said and "\n" not in said[code]
        message = said[code]
    except InputError as stop:
        assert code in ("drifting_target", "oversampled") and "--as-is" in (message := str(stop))
    assert f"--{option} {value}" in message
    for overruling in ({"as_is": True}, {"ignore": code}, narrowest):
        plan = plan_of(table, **overruling)
        as_is = as_is or plan
        assert code in warnings(plan) and code in warnings(plan)["audit_overruled"]
        assert not (plan.left_out or plan.options.group or plan.options.group_duplicates or plan.options.missing)
        assert plan.digest == as_is.digest


def test_ignore_refuses_a_code_that_no_audit_has(rng):
    with pytest.raises(InputError, match="Did you mean 'duplicates'"):
        plan_of(plain(rng), ignore="duplicate")


def test_keeping_a_leak_changes_nothing_else_in_how_it_is_read(rng):
    table = plain(rng)
    table["state"] = np.where(table.y, rng.choice(["closed", "Closed"], N, p=[0.9, 0.1]), "open")
    assert plan_of(table).left_out == {"state": "gives the target away"}
    assert plan_of(table, keep="state").dataset.features["state"].nunique() == 2


def test_a_setting_that_parts_the_target_into_clumps_stays_and_a_rounded_target_goes(rng):
    distance = rng.choice([1, 5, 10, 21, 42], N)
    table = plain(rng).assign(km=distance, y=distance * rng.normal(300, 6, N))
    assert not plan_of(table).left_out
    assert "about" in plan_of(amounts(rng).assign(about=lambda t: t.y.round())).left_out


@pytest.mark.parametrize("lag", [1, 7])
def test_a_past_value_of_the_target_stays_and_a_future_one_goes(rng, lag):
    sales = pd.DataFrame(rng.normal(size=(100, 4)).cumsum(axis=0) + 100 * np.arange(4), columns=list("nesw"))
    columns = {"y": sales, "before": sales.shift(lag), "after": sales.shift(-lag)}
    table = pd.DataFrame({name: one.stack() for name, one in columns.items()}).reset_index(names=["t", "shop"])
    left_out = plan_of(table, time="t").left_out
    assert "before" not in left_out and "after" in left_out


def test_a_place_is_a_feature_unless_it_has_a_row_for_each_time(rng):
    place = np.repeat(np.arange(40), 10)
    table = plain(rng).assign(zip=[f"z{one}" for one in place], north=rng.random(40)[place])
    table["y"] = rng.normal(size=40)[place] + rng.normal(0, 0.5, N)
    assert not plan_of(table.drop(columns="north").assign(coast=place % 3)).options.group
    assert plan_of(table.assign(month=np.arange(N) % 10)).options.group == ("zip",)


def test_every_term_of_a_formula_goes_but_those_that_the_user_keeps(rng):
    table = plain(rng).assign(size=rng.lognormal(3, 1, N), rate=rng.lognormal(3, 1, N), y=lambda t: t["size"] * t.rate)
    assert list(plan_of(table).left_out) == ["size", "rate"]
    assert list((one_kept := plan_of(table, keep="size")).left_out) == ["rate"]
    assert "audit_overruled" not in warnings(one_kept)
    assert not plan_of(table, ignore="leak").left_out
    with pytest.raises(InputError, match=r"(?s)--keep size --keep rate.*No column is left"):
        plan_of(table[["size", "rate", "y"]])


def test_of_two_dates_the_later_goes(rng):
    came, nights = pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 900, N), "D"), rng.integers(1, 30, N)
    table = plain(rng).assign(went=came + pd.to_timedelta(nights, "D"), came=came, y=nights)
    assert list(plan_of(table).left_out) == ["went"]


def test_a_guessed_group_gives_the_plan_that_declaring_it_does(rng):
    table = patients(rng)
    plan = plan_of(table)
    assert plan.options.group == ("patient",) and "group" in plan.guessed
    assert plan.digest == plan_of(table, group="patient").digest
    assert all(set(table.patient[train]).isdisjoint(table.patient[test]) for train, test in parts(plan))


@pytest.mark.parametrize("numeric", [False, True])
def test_a_trait_of_the_group_is_no_leak(rng, numeric):
    table = patients(rng, count=30, each=20)
    table["y"] = np.repeat(rng.normal(size=30), 20) if numeric else table.y
    assert list(plan_of(table).left_out) == ["patient"]
    assert "after" in plan_of(table.assign(after=table.y * 2)).left_out


@pytest.mark.parametrize(("name", "mark"), [("ID", "week"), ("child", "week"), ("calf", "phase"), ("calf", "height")])
def test_fifty_subjects_with_a_few_yes_or_no_outcomes_each_are_found(name, mark):
    def is_found(seed, spread):
        rng = np.random.default_rng(seed)
        who, week = np.repeat(np.arange(50), 5), np.tile([0, 2, 4, 6, 11], 50)
        ill = spread * rng.normal(size=50)[who] + rng.logistic(size=250) > 0
        table = pd.DataFrame({name: [f"x{one}" for one in who], "dose": rng.random(250), "y": ill})
        table[mark] = rng.normal(90, 9, 50).round()[who] if mark == "height" else week
        return plan_of(table[rng.random(250) < 0.9]).options.group == (name,)

    assert sum(is_found(seed, spread=1.5) for seed in range(10)) >= 9
    assert sum(is_found(seed, spread=0) for seed in range(10)) <= 2


def test_minus_one_is_blank_where_it_piles_up_but_not_where_the_numbers_run_down_to_it(rng):
    table = plain(rng).assign(delay=rng.integers(-1, 30, N))
    real = plan_of(table)
    assert real.dataset.features.delay.min() == -1 and "--missing delay=-1" in warnings(real)["suspected_missing_code"]
    table.loc[::5, "delay"] = -1
    assert plan_of(table).dataset.features.delay.min() == 0


def test_copies_are_kept_on_one_side(rng):
    table = pd.concat([plain(rng)] * 2, ignore_index=True)
    assert all(set(train % N).isdisjoint(test % N) for train, test in parts(plan_of(table)))


def test_the_users_own_folds_and_groups_stand(rng):
    table = patients(rng)
    plan = plan_of(table, cv=KFold(3, shuffle=True, random_state=0))
    assert not plan.options.group and "--group patient" in warnings(plan)["repeated_entity"]
    assert plan_of(table.assign(batch=np.arange(N) // 2), group="batch").options.group == ("batch",)


def test_a_code_stays_a_number_with_a_warning_as_is_and_without_one_when_kept(rng):
    table = with_codes(rng).assign(y=amounts(rng).y)
    assert "--keep area" in warnings(plan_of(table))["suspected_missing_code"]
    as_is, kept = plan_of(table, as_is=True), plan_of(table, keep="area")
    assert as_is.dataset.features["area"].min() == kept.dataset.features["area"].min() == -999
    assert list(warnings(as_is)) == ["suspected_missing_code", "audit_overruled"] and not warnings(kept)


def test_a_code_is_blank_in_its_own_column_in_training_and_in_the_model(rng, tmp_path):
    table = with_codes(rng)
    confirmed = bakeoff.compare(table, "y", models=["ridge"], jobs=1, out=tmp_path, **QUICK).confirm()
    assert confirmed.to_dict()["data"]["rows_used"] == N - 10
    model = pickle.loads((tmp_path / "model.pkl").read_bytes())
    rows = table.iloc[[1, 1, 1, 1]].assign(area=[-999, np.nan, 50, 50], balance=[0, 0, -999, np.nan])
    coded, blank, overdrawn, unknown = model.predict(rows)
    assert coded == blank and overdrawn != unknown and abs(coded - 50) < 5


@pytest.mark.parametrize("overruling", [{"keep": ["y", "area"]}, {"as_is": True}, {"ignore": "suspected_missing_code"}])
def test_a_guessed_code_is_overruled_alike_on_the_source_and_on_the_stored_run(rng, tmp_path, overruling):
    with_codes(rng).to_csv(tmp_path / "t.csv", index=False)
    with_codes(rng).to_csv(tmp_path / "more.csv", index=False)
    values = {"target": "y", "holdout_file": str(tmp_path / "more.csv"), "out": str(tmp_path / "run")}

    def planned(data, values):
        workflow.plan_only(plan := workflow.plan_for(Request.of(data, values)))
        return plan.digest, plan.options.missing, warnings(plan), plan.sources.table.reading.columns

    guessed = planned(tmp_path / "t.csv", values)
    assert guessed[1] == ("y=-999", "area=-999") and planned(tmp_path / "run", {}) == guessed
    overruled = planned(tmp_path / "run", overruling)
    assert not overruled[1] and planned(tmp_path / "t.csv", values | overruling) == overruled


def test_copies_that_differ_only_in_a_dropped_column_are_kept_on_one_side(rng):
    table = pd.concat([plain(rng)] * 2, ignore_index=True).assign(exported=rng.random(2 * N))
    plan = plan_of(table, drop="exported")
    assert all(set(train % N).isdisjoint(test % N) for train, test in parts(plan))


def test_a_second_entity_is_kept_together_beside_the_declared_group_unless_the_two_cross(rng, tmp_path):
    table = patients(rng, each=6).assign(stay=np.arange(480) // 2, rater=np.arange(480) % 37)
    plan = plan_of(table, group="stay")
    assert "--also-group patient" in warnings(plan)["repeated_entity"] and "patient" in plan.left_out
    assert all(set(table.patient[train]).isdisjoint(table.patient[test]) for train, test in parts(plan))
    assert not plan_of(table, group="rater").options.also_group
    bakeoff.compare(table, "y", group="stay", models=["logreg"], jobs=1, out=tmp_path, **QUICK)
    assert not workflow.plan_for(Request.of(tmp_path, {"keep": "patient"})).options.also_group
    confirmed = bakeoff.load(tmp_path).add({"other": "logreg"}).confirm().to_dict()["plan"]
    assert (confirmed["group"], confirmed["also_group"]) == (["stay"], ["patient"])


def test_a_stored_plan_keeps_its_reading_when_run_again_added_to_and_confirmed(rng, tmp_path):
    table = patients(rng).assign(area=rng.uniform(30, 200, N), refund=lambda t: 5 * t.y + rng.random(N))
    table.loc[::20, "area"], table.loc[::50, "patient"] = -999, None
    first = bakeoff.compare(table, "y", models=["logreg"], jobs=1, out=tmp_path, **QUICK)

    def reading(result):
        found = result.to_dict()
        said = sorted(note["message"] for note in found["notes"] if note["code"] in CODES)
        return found["plan"]["group"], found["plan"]["missing"], found["data"]["left_out"], said

    assert reading(first)[:2] == (["patient"], ["area=-999"]) and len(reading(first)[3]) == 3
    assert reading(bakeoff.compare(tmp_path / "plan.toml", jobs=1)) == reading(first)
    added = bakeoff.load(tmp_path).add({"other": "logreg"})
    assert reading(added) == reading(first) and "group" in added.to_dict()["design"]["guessed"]
    assert not workflow.plan_for(Request.of(tmp_path, {"keep": "patient"})).options.group
    assert reading(bakeoff.load(tmp_path).confirm()) == reading(first)


def test_a_plan_from_before_the_audits_acted_is_read_as_it_is_and_one_by_hand_is_not(rng, tmp_path):
    leaky(rng).to_csv(tmp_path / "t.csv", index=False)
    path = tmp_path / "plan.toml"
    for ending, left_out in (("", ["refund"]), ("[guessed]\n", [])):
        path.write_text(f'data = "t.csv"\ntarget = "y"\n{ending}')
        assert list(workflow.plan_for(Request.of(path, {})).left_out) == left_out


def test_parity_takes_the_table_as_it_is(rng):
    plan = make_plan(leaky(rng), Options(target="y", models=("logreg", "rf")), purpose="parity")
    assert not plan.left_out and list(warnings(plan)) == ["leak"]


def test_rows_of_the_holdout_file_are_not_trained_on(rng):
    table = plain(rng).assign(exported=rng.random(N))
    shared = table[:60].assign(a=table.a * (1 + 1e-15), exported=0.5)
    plan = plan_of(table, pd.concat([shared, plain(rng, 40).assign(exported=0.5)]), drop="exported")
    assert plan.development.tolist() == list(range(60, N)) and len(plan.folds.holdout) == 100
    with pytest.raises(InputError, match=r"(?s)300 of the 300 rows.*--ignore holdout_shares_rows"):
        plan_of(table, table[:300])


def test_groups_and_times_of_the_holdout_file_are_not_trained_on(rng):
    table = patients(rng).assign(t=np.arange(N) // 2)
    assert plan_of(table[:302], table[302:]).development.tolist() == list(range(300))
    late = table.index.isin(range(301, N, 2))
    assert plan_of(table[~late], table[late], time="t", keep="patient").development.tolist() == list(range(300))


@pytest.mark.parametrize(
    ("name", "shuffled", "stops"),
    [
        ("sold_on", True, True),
        ("Tag", False, True),
        ("Tag", True, False),
        ("date_of_birth", False, False),
        ("DateBuilt", False, False),
    ],
)
def test_only_a_date_of_observation_stops_a_run(rng, name, shuffled, stops):
    table = drifting(rng, name)
    table = table.sample(frac=1, random_state=0) if shuffled else table
    if stops:
        with pytest.raises(InputError, match=f"--time {name}"):
            plan_of(table)
    else:
        assert name in plan_of(table).dataset.kinds
    assert plan_of(table, time=name).options.time == name


def test_a_steady_trend_is_drift_and_no_leak_and_a_date_that_tells_nothing_stays(rng):
    table = drifting(rng)
    with pytest.raises(InputError, match="--time day"):
        plan_of(table.assign(y=np.arange(N) + rng.normal(size=N)))
    assert not warnings(plan_of(table.assign(y=table.a + rng.normal(size=N))))


def test_counts_that_rise_together_and_rows_that_are_nearly_alike_are_no_smote(rng):
    size = rng.lognormal(np.repeat([2, 6], 500), 1.2)
    counts = pd.DataFrame({"likes": rng.poisson(3 * size), "shares": rng.poisson(size), "y": np.arange(1_000) < 500})
    assert "oversampled" not in warnings(plan_of(counts, as_is=True))
    rows = rng.normal(size=(600, 8))
    rows[:100] = np.repeat(rows[:20], 5, axis=0) + rng.normal(0, 0.02, (100, 8))
    alike = pd.DataFrame(rows).add_prefix("x").assign(y=np.arange(600) < 300)
    assert "oversampled" not in warnings(plan_of(alike, as_is=True))


def test_a_benchmark_and_a_run_see_each_others_use_of_the_rows(rng, tmp_path):
    table, runs = leaky(rng), Path(tmp_path, "bakeoff-runs")
    models = {"one": "logreg", "other": "logreg"}
    tables = {"one": (table, "y"), "two": (plain(rng), "y")}
    bakeoff.benchmark(tables, models=models, jobs=1, out=runs / "suite", **QUICK)
    assert not bakeoff.load(next(runs.glob("suite/one-*"))).to_dict()["data"]["left_out"]
    later = bakeoff.compare(table, "y", models=["logreg"], jobs=1, out=runs / "later", **QUICK)
    assert "holdout_trained_on" in {note["code"] for note in later.to_dict()["notes"]}


def asked(plan):
    return " ".join(note.message for note in plan.notes if note.code in ("strong_column", "possible_entity"))


def test_a_common_label_that_settles_a_class_is_a_question_unless_its_name_or_many_rows_say_more(rng):
    def senate(rows, name="party"):
        party = rng.choice(["red", "blue"], rows)
        return plain(rng, rows).assign(**{name: party}, y=(party == "red") | (rng.random(rows) < 0.2))

    assert not (plan := plan_of(senate(200))).left_out and "'party'" in asked(plan)
    assert "party" in plan_of(senate(2_000)).left_out and "status" in plan_of(senate(200, "status")).left_out


@pytest.mark.parametrize(("name", "stays"), [("pop_2016", True), ("prev_pop", True), ("pop_2026", False)])
def test_a_column_named_as_an_earlier_value_of_the_target_stays(rng, name, stays):
    before = rng.lognormal(8, 1, N)
    table = plain(rng).assign(**{name: before}, growth=rng.normal(1, 0.02, N), pop_2021=lambda t: before * t.growth)
    assert (name not in plan_of(table, target="pop_2021").left_out) == stays


def test_a_region_and_a_site_of_many_rows_are_questions(rng):
    region = np.repeat(np.arange(40), 10)
    towns = plain(rng).assign(division=[f"d{one}" for one in region], y=rng.normal(size=40)[region] + rng.random(N))
    towns["latitude"] = rng.normal(size=40)[region] + rng.normal(0, 0.2, N)
    site = rng.integers(0, 24, 3_000)
    catches = plain(rng, 3_000).assign(plot_id=site, y=rng.normal(0, 0.6, 24)[site] + rng.normal(size=3_000))
    for table, name in ((towns, "division"), (catches, "plot_id")):
        assert not (plan := plan_of(table)).options.group and f"--group {name}" in asked(plan)
    assert plan_of(towns.rename(columns={"latitude": "weight"})).options.group == ("division",)


def test_survey_answers_that_coincide_are_no_copies(rng):
    answers = pd.DataFrame(rng.normal(0, 2, (3_000, 1)) + rng.normal(size=(3_000, 8)) > 0).add_prefix("q")
    table = answers.assign(wave=rng.integers(0, 4, 3_000), y=answers.sum(axis=1) > 4)
    assert not plan_of(table).options.group_duplicates


def test_a_price_of_99_among_others_that_end_in_9_is_no_code(rng):
    assert not plan_of(plain(rng).assign(price=rng.choice([9, 19, 29, 49, 99], N))).options.missing

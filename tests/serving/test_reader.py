"""Training, `predict` and model.pkl read every cell alike."""

import datetime
import pickle
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bakeoff.data.read import read_like, read_table
from bakeoff.data.reading import ColumnReading
from bakeoff.options import Options
from bakeoff.serving.pipeline import read_step
from bakeoff.serving.reader import LOST_BY_READ_CSV, as_prepared


def table_reader(columns, learnt, complete=()):
    return read_step(columns, learnt, complete).func


def csv_of(cells, folder):
    path = folder / "rows.csv"
    pd.DataFrame({"row": range(len(cells)), " c ": cells}).to_csv(path, sep=";", index=False)
    return path


def assert_same(frame, expected):
    wanted = expected.astype("str") if expected.dtype == "category" else expected
    pd.testing.assert_series_equal(frame["c"], wanted, check_exact=True)


WRITTEN = {
    "blanks": (["29.85", " ", "108.15", "NA", "inf", "1e40", " 7 "], {}),
    "decimal comma": (["1,5", "1.234,5", "", "-2", "12.000"], {}),
    "currency": (["$1,200.50", "($30.00)", "$5", "-$7.25", "n/a"], {}),
    "euros": (["1.200,50 €", "30,00 €", "5 €", "−7,25 €"], {}),
    "percent": (["12.3%", "0%", "100 %", "", "-4.1%"], {}),
    "units": (["3 years", "1 year", "12 years", "7 years"], {}),
    "iso": (["2024-01-02", "2024-03-04 05:06:07", "", "2024-01-02T03:00:00+02:00"], {}),
    "day first": (["03/04/2025", "25/12/2024 13:05", "1/2/24", "1/2/70 3:04 PM", "-"], {}),
    "month first": (["03/04/2025", "12/25/2024", "1-2-24"], {}),
    "dotted": (["03.04.2025", "01.02.2024"], {}),
    "named months": (["15-Jan-24", "3 March 2021", "Feb 2, 2020", "Mon, 1st Apr 2019", "Jun-71", "May 2020"], {}),
    "periods": (["2024-01", "2023Q4", "03/2021"], {}),
    "a given format": (["2024|02|01", " 2024|13|01", ""], {"date_format": "%Y|%d|%m"}),
    "packed": (["20240131", "20231201", ""], {"date_format": "%Y%m%d"}),
    "excel": (["45000", "45000.5", ""], {"date_format": "excel", "time": "c"}),
    "unix": (["1700000000", "1700000000123", ""], {"date_format": "unix", "time": "c"}),
    "spellings": (["Red", "Red", " red", "dark  blue", "Dark Blue", "?", ""], {}),
    "answers": (["yes", "no", "Y", "N", "TRUE", ""], {}),
    "booleans": (["true", "false", ""], {}),
    "codes": (["007", "012", "100", ""], {}),
    "long codes": (["12345678901234567", "22345678901234561", ""], {}),
    "numbered levels": (["1.50", "2", "3", ""], {"categorical": ["c"]}),
    "prose": (["the first of them", " N/A", "", " another one "], {"text": ["c"]}),
}


@pytest.mark.filterwarnings("ignore:.c. has 2 infinite", "ignore:The times in .c.")
@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("case", WRITTEN)
def test_what_read_csv_gives_is_read_as_the_training_file_was(case, as_text, tmp_path):
    cells, options = WRITTEN[case]
    path = csv_of(cells, tmp_path)
    reading = read_table(path, Options(**options)).reading
    expected = read_like(path, reading, ["c"], Options()).frame
    read = table_reader({"c": reading.columns["c"]}, {})
    keywords = {"dtype": str, "keep_default_na": False} if as_text else {}
    assert expected["c"].notna().sum() >= 2
    if case == "long codes" and not as_text:
        with pytest.raises(ValueError, match=r"'c' holds .* more digits than a float keeps.* dtype=str"):
            read(pd.read_csv(path, sep=";"))
    else:
        assert_same(read(pd.read_csv(path, sep=";", **keywords)), expected["c"])
    assert_same(read(expected), expected["c"])
    assert read(pd.DataFrame({"c": [np.nan]}))["c"].isna().all()


@pytest.mark.parametrize(
    "column",
    [
        pd.array([1, None, 3], "Int64"),
        pd.array([1.5, None, "2.5"], object),
        pd.to_timedelta(["1h", None, "2s"]),
        pd.array([True, None, False], "boolean"),
        pd.Categorical([3, None, 10]),
        pd.Categorical([" a", "b", None]),
        pd.to_datetime(["2024-01-02 03:00", None, "2024-07-02 00:00"]).tz_localize("Europe/Paris"),
        [datetime.date(2024, 1, 2), None, datetime.date(2023, 5, 6)],
    ],
)
def test_a_frame_is_read_as_it_was_for_training(column):
    frame = pd.DataFrame({"c": column}).set_axis([7, 7, 2])
    table = read_table(frame, Options())
    assert_same(table_reader(table.reading.columns, {})(frame), table.frame["c"])


@pytest.mark.parametrize(
    ("how", "cell"),
    [
        (ColumnReading("number"), "5 million"),
        (ColumnReading("number", "."), "1.2.3"),
        (ColumnReading("number"), "1,234"),
        (ColumnReading("number", ".", "kg"), "3 lb"),
        (ColumnReading("date"), "03/04/2025"),
        (ColumnReading("date"), 45000),
        (ColumnReading("date"), "2024-01-02 10:00 xyz"),
    ],
)
def test_a_cell_that_could_be_misread_is_refused_by_name(how, cell):
    with pytest.raises(ValueError, match=f"'price'.* '{cell}'"):
        table_reader({"price": how}, {})(pd.DataFrame({"price": [cell]}))


def test_a_day_is_never_taken_for_a_month():
    read = table_reader({"c": ColumnReading("date", date_order="mdy")}, {})
    assert read(pd.DataFrame({"c": ["25/12/2024"]}))["c"][0] == pd.Timestamp("2024-12-25")


def test_names_are_tidied_as_they_were_for_training(tmp_path):
    (path := tmp_path / "rows.csv").write_text('a,,"unit\n price "\n1,2,3\n4,5,6\n')
    table = read_table(path, Options(target="a"))
    pd.testing.assert_frame_equal(table_reader(table.reading.columns, {})(pd.read_csv(path)), table.frame)


def test_a_missing_column_is_named():
    with pytest.raises(KeyError, match="price"):
        table_reader({"price": ColumnReading("number")}, {})(pd.DataFrame({"cost": [1]}))


@pytest.mark.parametrize(
    ("how", "cells"),
    [
        (ColumnReading("category", levels=("250.1", "250.10")), ["250.10"]),
        (ColumnReading("category", levels=("07", "7")), ["07"]),
        (ColumnReading("category", levels=("EU", "NA")), ["EU", "NA"]),
        (ColumnReading("category", levels=("none", "some")), ["some", "None"]),
        (ColumnReading("text", levels=("None",)), ["all is well", "None"]),
        (ColumnReading("text"), ["007"]),
        (ColumnReading("number", ","), ["1.234", "5"]),
        (ColumnReading("number", ","), ["12.000"]),
        (ColumnReading("date", date_format="%d%m%Y"), ["01022024"]),
        (ColumnReading("date", date_format="%Y.%m"), ["2020.10"]),
    ],
)
def test_what_read_csv_has_made_ambiguous_is_refused_with_a_remedy_that_works(how, cells, tmp_path):
    path, read = csv_of(cells, tmp_path), table_reader({"c": how}, {})
    with pytest.raises(ValueError, match=r"'c' holds .* dtype=str and na_filter=False"):
        read(pd.read_csv(path, sep=";"))
    assert read(pd.read_csv(path, sep=";", dtype=str, na_filter=False))["c"].notna().all()


def test_a_lone_lost_level_is_restored_where_training_had_no_blank(tmp_path):
    def read(levels, cells):
        rows = pd.read_csv(csv_of(cells, tmp_path), sep=";")
        return table_reader({"c": ColumnReading("category", levels=levels)}, {}, complete={"c"})(rows)["c"].tolist()

    for cells in (["Brick", "None"], ["None"]):
        with pytest.warns(UserWarning, match="'c' holds NaN, which is taken for the level 'None'.*dtype=str"):
            assert read(("Brick", "None"), cells) == cells
    with pytest.raises(ValueError, match="may be a blank or the level"):
        read(("Brick", "NA", "None"), ["Brick", "None"])


def test_a_blank_beside_the_level_itself_is_a_blank():
    read = table_reader({"c": ColumnReading("category", levels=("Brick", "None"))}, {})
    assert read(pd.DataFrame({"c": ["None", np.nan, "", "Stone"]}))["c"].fillna("-").tolist() == [
        "None",
        *"--",
        "Stone",
    ]


CODES = ["7", "07", "7.0", "+7", "0", "-0", "1", "01", "250.1", "250.10", "1e3", "1000", "0.12345678901234567891"]
CODES += [
    "120210000123456780",
    "120210000123456781",
    "",
    "NA",
    "None",
    "none",
    "null",
    "true",
    "TRUE",
    "no",
    "inf",
    "a",
]
AMOUNTS = ["1,5", "1.234", "12.000", "1.234,5", "7", "1200", "-3.100", "", "NA"]


@settings(max_examples=80, deadline=None, derandomize=True)
@given(st.data(), st.sampled_from([CODES, AMOUNTS]))
def test_a_default_read_csv_agrees_with_predict_or_raises(tmp_path_factory, data, pool):
    folder, cells = tmp_path_factory.mktemp("rows"), st.lists(st.sampled_from(pool), min_size=1, max_size=4)
    options, always = (Options(categorical=["c"]), "x") if pool is CODES else (Options(), "2,5")
    reading = read_table(csv_of([always, *data.draw(cells)], folder), options).reading
    how, path = reading.columns["c"], csv_of(data.draw(cells), folder)
    read = table_reader({"c": how}, {})
    predicted = read_like(path, reading, ["c"], Options()).frame
    # No reader can know of a level None that training lacked, once read_csv has made a blank of it.
    expected = as_prepared(predicted)["c"].replace({} if "None" in how.levels else {"None": np.nan})
    try:
        found = read(pd.read_csv(path, sep=";"))["c"]
    except ValueError as error:
        assert "'c'" in str(error) and "dtype=str" in str(error)
        return
    if pool is CODES:
        # To a model, one unseen level is as good as another.
        found, expected = (one.where(one.isna() | one.isin(how.levels), "unseen") for one in (found, expected))
    pd.testing.assert_series_equal(found, expected)


def test_the_words_lost_by_read_csv_are_those_of_pandas():
    assert {"", *LOST_BY_READ_CSV} == pd._libs.parsers.STR_NA_VALUES


@pytest.mark.parametrize(("kind", "cell"), [("number", 5), ("category", 5), ("date", 20240131)])
def test_declared_codes_are_missing_as_numbers_and_as_text(kind, cell):
    read = table_reader({"c": ColumnReading(kind, missing_codes=("-9999", "code 9"))}, {})
    for cells in ([cell, -9999, -9999], [cell, -9999.0, None], [str(cell), " -9999.0", "code 9"]):
        assert read(pd.DataFrame({"c": cells}))["c"].isna().tolist() == [False, True, True]


def test_keys_keep_their_case_and_regain_their_zeros():
    read = table_reader({"c": ColumnReading("category")}, {"c": ["aB", "007"]})
    assert read(pd.DataFrame({"c": ["aB", "Ab", 7.0]}))["c"].tolist() == ["aB", "Ab", "007"]


def spelt(values, *spellings):
    """Make a strategy for a column of these values, in one spelling, with what each cell means."""
    columns = st.lists(values, min_size=14, max_size=20, unique=True)
    return st.builds(lambda found, spell: ([spell(one) for one in found], found), columns, st.sampled_from(spellings))


def grouped(marks):
    return lambda number: f"{number:,.2f}".translate(str.maketrans(",.", marks))


def stopwatch(seconds):
    return str(datetime.timedelta(seconds=seconds)).removeprefix("0:")


def formatted(*formats):
    return [f"{{:{one}}}".format for one in formats]


def labelled(*levels):
    return st.permutations(levels * 5).map(lambda cells: (cells, cells))


PRICES = st.integers(1, 10**8).map(lambda cents: cents / 100)
# With two digits, later years beside those of the 1970s are read as birthdays.
DAYS = st.dates(datetime.date(1970, 1, 1), datetime.date(2050, 1, 1)).map(pd.Timestamp)
LATE_DAYS = DAYS.map(lambda day: day.replace(day=max(day.day, 13)))
TIMES = st.builds(lambda day, hour: day.replace(hour=hour, minute=30), LATE_DAYS, st.integers(4, 23))
GERMAN = "Januar Februar März April Mai Juni Juli August September Oktober November Dezember"
KINDS_OF_CELL = {
    "numbers": spelt(PRICES, str, *map(grouped, (",.", ".,", " ,", "'.")), "${}".format, "{} €".format, "{} kg".format),
    "debts": spelt(PRICES.map(lambda price: -price), lambda debt: f"({-debt})", lambda debt: f"{-debt}-"),
    "shares": spelt(st.integers(0, 100).map(lambda part: part / 100), "{:.0%}".format),
    "two units": spelt(st.integers(1, 200), lambda grams: f"{grams} g").map(
        lambda column: ([*column[0], "1.5 kg", ">300 g", "unweighed", "1.2.3"], [*column[1], 1500, 300, None, None])
    ),
    "durations": spelt(st.integers(1500, 5000), stopwatch, lambda seconds: str(pd.Timedelta(seconds=seconds))),
    "days": spelt(
        LATE_DAYS,
        *formatted("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y"),
        lambda day: f"{day.day}. {GERMAN.split()[day.month - 1]} {day.year}",
    ),
    "a day that could be a month": spelt(DAYS, "{:%d/%m/%Y}".format).map(
        lambda column: ([*column[0], "31/01/2024"], [*column[1], pd.Timestamp("2024-01-31")])
    ),
    "times": spelt(
        TIMES,
        *formatted("%Y-%m-%dT%H:%M:%S", "%m/%d/%y %I:%M %p", "%Y-%m-%dT%H:%MZ", "%d %b %Y %H:%M EST"),
        lambda time: time.tz_localize("America/Denver").isoformat(),
    ),
    "birthdays": st.just([pd.Timestamp(year, 3, 15) for year in range(2004, 1940, -5)]).map(
        lambda days: ([f"{day:%m/%d/%y}" for day in days], days)
    ),
    "months": spelt(DAYS.map(lambda day: day.replace(day=1)), *formatted("%Y-%m", "%b-%y")),
    "quarters": spelt(DAYS.map(lambda day: day.to_period("Q").start_time), lambda day: str(day.to_period("Q"))),
    "weeks": spelt(DAYS.map(lambda day: day.to_period("W").start_time), "{:%G-W%V}".format),
    "text": spelt(st.integers(0, 99).map("the line was slow for {} days again".format), str),
    "codes": spelt(st.integers(0, 99).map("{:03}".format), str) | spelt(st.integers(2**54, 2**55).map(str), str),
    "labels": labelled("EU", "NA", "None") | labelled("True", "False") | labelled("0", "1", "2", "3+"),
    "ticked options": labelled("2", "1,4", "1,3,5"),
}


@pytest.mark.filterwarnings("ignore:'c' has bounds")
@pytest.mark.parametrize("kind", KINDS_OF_CELL)
@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.data())
def test_training_predict_and_the_pickle_agree_on_every_cell_alone_or_among_others(tmp_path_factory, kind, data):
    cells, meant = data.draw(KINDS_OF_CELL[kind])
    cells, meant = [*cells, "", "N/A"], [*meant, None, None]
    folder = tmp_path_factory.mktemp("rows")
    table = read_table(csv_of(cells, folder), options := Options())
    trained = as_prepared(table.frame)["c"]
    pd.testing.assert_series_equal(trained, pd.Series(meant, name="c", dtype=trained.dtype), check_exact=True)
    read = table_reader({"c": table.reading.columns["c"]}, {})
    some = data.draw(st.lists(st.sampled_from(range(len(cells))), min_size=1, max_size=3))
    for rows in (range(len(cells)), some, [len(cells) - 3]):
        path, expected = csv_of([cells[row] for row in rows], folder), trained[rows].reset_index(drop=True)
        assert_same(as_prepared(read_like(path, table.reading, ["c"], options).frame), expected)
        assert_same(read(pd.read_csv(path, sep=";", dtype=str, na_filter=False)), expected)


SUMMER, WINTER = "2024-07-01 09:00", "2024-01-01 09:00"


@pytest.mark.parametrize(
    ("trained", "new", "meant", "is_named"),
    [
        (["0", "1"], ["yes", "FALSE"], [1, 0], False),
        (["no", "yes"], ["1", "0.0"], ["yes", "no"], False),
        (["none", "some"], ["None"], ["none"], False),
        (["a", "b"], ["None", "NA"], ["None", None], False),
        (["25", "60"], [">80"], [80], True),
        (["12 kg", "3 kg"], ["500 g"], [0.5], False),
        (["12", "3"], ["kg", "5"], [None, 5], True),
        (["1:03:39", "1:20:00"], ["58:10"], [3490], True),
        (["1:03:39", "1:20:00"], ["3490", "3500"], [3490, 3500], True),
        ([f"{WINTER}+00:00", f"{SUMMER}+01:00"], ["2024-07-01 08:00Z"], ["2024-07-01 08:00"], True),
        ([WINTER], [f"{SUMMER}+02:00"], [SUMMER], True),
        ([f"{WINTER}+01:00"], [SUMMER], [SUMMER], True),
        ([f"{WINTER}+01:00"], ["2024-01-01 08:00Z"], [WINTER], True),
        ([f"{WINTER}Z"], ["2024-01-01 10:00+01:00"], [WINTER], False),
        ([f"{WINTER}+01:00", f"{SUMMER}+02:00"], [f"{SUMMER}+02:00"], [SUMMER], False),
    ],
)
def test_new_rows_may_spell_the_same_values_another_way(trained, new, meant, is_named, tmp_path):
    reading = read_table(csv_of(trained, tmp_path), Options()).reading
    predicted = read_like(csv_of(new, tmp_path), reading, ["c"], Options())
    with warnings.catch_warnings(record=True, action="always") as caught:
        served = table_reader({"c": reading.columns["c"]}, {})(pd.DataFrame({"c": new}))
    for frame in (as_prepared(predicted.frame), served):
        assert_same(frame, pd.Series(meant, name="c", dtype=served["c"].dtype))
    told = [note.message for note in predicted.notes if note.level == "warning"]
    assert told == [str(one.message).replace("position 0", "line 2") for one in caught]
    assert any("'c'" in message for message in told) == is_named


@pytest.mark.filterwarnings("ignore:'c' has 1 cell")
@pytest.mark.parametrize(
    ("kind", "cells", "then"),
    [
        ("date", [f"{SUMMER}+02:00"], ["2024-07-01 07:00"]),
        ("number", ["41:44", "1:03:39"], [150_240, 3819]),
        ("number", ["5", ">80"], [5, None]),
    ],
)
def test_a_reading_that_an_earlier_release_stored_keeps_its_meaning(kind, cells, then):
    served = table_reader({"c": ColumnReading.from_dict({"kind": kind})}, {})(pd.DataFrame({"c": cells}))
    assert_same(served, pd.Series(then, name="c", dtype=served["c"].dtype))


def test_the_pickled_parser_runs_without_this_package_and_its_other_dependencies():
    pickled = pickle.dumps(table_reader({"c": ColumnReading("number")}, {}))
    program = (
        "import pickle, sys, pandas; sys.modules.update(dict.fromkeys(['bakeoff', 'pydantic', 'rich', 'scipy'])); "
        "print(pickle.load(sys.stdin.buffer)(pandas.DataFrame({'c': ['1:01:00']}))['c'][0])"
    )
    done = subprocess.run([sys.executable, "-c", program], input=pickled, capture_output=True, check=True)
    assert float(done.stdout) == 3660

import re
import shlex

import numpy as np
import pandas as pd
import pytest

from bakeoff.errors import InputError

MANY = [f"{row}.5" for row in range(40)]


def said(table, level):
    return " ".join(note.message for note in table.notes if note.level == level)


def values(table):
    return [None if pd.isna(value) else value for value in table.frame["x"]]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0.1", "1e-320", "0.30000000000000004", "+5."], [0.1, 1e-320, 0.1 + 0.2, 5]),
        (["1,234.5", "12", "1,000"], [1234.5, 12, 1000]),
        (["1.234,5", "12", "1.000"], [1234.5, 12, 1000]),
        (["1\u202f234,5", "1 000", "−2,5"], [1234.5, 1000, -2.5]),
        (["1'234.50", "12,34,567"], [1234.5, 1234567]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["950", "12,500", "1,234"], [950, 12500, 1234]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["$1,234", "$2,345"], [1234, 2345]),
        (["$5.50", "-$3", "$-4", "($1,200.00)", "$ (2)", "7"], [5.5, -3, -4, -1200, -2, 7]),
        (["5,50 €", "3-", "1.200 €"], [5.5, -3, 1200]),
        (["Rs.500", "Rs. 1,00,000.50", "Rs 7"], [500, 100_000.5, 7]),
        (["12.3%", "7 %", "0"], [0.123, 0.07, 0]),
        (["12 kg", "3.5kg"], [12, 3.5]),
        (["1 month", "36 months", "60 months"], [1, 36, 60]),
        (["１２.５", "3"], [12.5, 3]),
        (["1", "NA", " ", "n/a", "#DIV/0!", "None", "-", "2"], [1, None, None, None, None, None, None, 2]),
        (["1:30:00", "0:00:05", "2 days 00:01:00"], [5400, 5, 172_860]),
        (["41:44", "1:03:39", "59:59"], [2504, 3819, 3599]),
        (["3:45", "1:02:00", "4:10"], [225, 3720, 250]),
        (["1:23.45", "1:30"], [83.45, 90]),
        (["09:30", "14:15:20", "23:00"], [34_200, 51_320, 82_800]),
        (["26:35:14", "25:10"], [95_714, 90_600]),
        (["85 Lac", "90 Lac", "1.5 Cr"], [85, 90, 150]),
        (["$2 million", "$3 million", "$500 thousand", "$250,000.00"], [2, 3, 0.5, 0.25]),
        (["€500K", "€750K", "€1.5M", "€0"], [500, 750, 1500, 0]),
        (["500 g", "250 g", "1.5 Kg"], [500, 250, 1500]),
        (["3 days", "5 days", "2 weeks"], [3, 5, 14]),
    ],
)
def test_numbers_are_read_as_people_write_them(read_column, cells, expected):
    table = read_column(cells)
    assert (table.kinds["x"], values(table), said(table, "warning")) == ("number", expected, "")


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "12", "130"],
        ["9007199254740992", "9007199254740993"],
        ["0", "1", "2", "3+"] * 3,
        ["12A", "14A", "3A"],
        ["1.2.10", "1.3.11", "2.1.12"],
        ["192.168.1.10", "10.0.0.1"],
        ["10-19", "20-29"],
        ["may", "jun", "jul"],
        ["NA", "EU", "None"],
        ["=1+1", "+x", "@home"],
    ],
)
def test_codes_and_labels_stay_as_written(read_column, cells):
    table = read_column(cells)
    assert (table.kinds["x"], values(table), said(table, "warning")) == ("category", cells, "")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2024-01-31", "2024-02-01 08:30"], ["2024-01-31", "2024-02-01 08:30"]),
        (["2024-03-31T01:30:00+01:00", "2024-03-31T03:30:00+02:00"], ["2024-03-31 01:30", "2024-03-31 03:30"]),
        (["2024-01-31 23:00:00.5 UTC", "2024-01-31 23:00 -0530"], ["2024-01-31 23:00:00.5", "2024-01-31 23:00"]),
        (["31/01/2024", "01/02/2024"], ["2024-01-31", "2024-02-01"]),
        (["1/31/24 12:05 AM", "1/2/24 3:00 PM"], ["2024-01-31 00:05", "2024-01-02 15:00"]),
        (["15/01/24", "03/04/25"], ["2024-01-15", "2025-04-03"]),
        (["03.04.2025", "05.06.2025"], ["2025-04-03", "2025-06-05"]),
        (["2024/1/31", "2024.02.01"], ["2024-01-31", "2024-02-01"]),
        (["31 Jan 2024", "1-Sept-24", "3. März 2024"], ["2024-01-31", "2024-09-01", "2024-03-03"]),
        (["January 31st, 2024", "Thu, 01 Feb 2024 10:00:00 GMT"], ["2024-01-31", "2024-02-01 10:00"]),
        (["2024-01", "Feb 2024", "Mar-24", "04/2024"], ["2024-01-01", "2024-02-01", "2024-03-01", "2024-04-01"]),
        (["2024Q2", "2024-W05"], ["2024-04-01", "2024-01-29"]),
        (["9999-12-31", "NA", "1850-01-01"], ["9999-12-31", None, "1850-01-01"]),
    ],
)
def test_dates_are_read_in_their_usual_spellings(read_column, cells, expected):
    table = read_column(cells)
    assert values(table) == [text and pd.Timestamp(text) for text in expected]
    assert (table.frame["x"].dtype, said(table, "warning")) == ("datetime64[us]", "")


@pytest.mark.parametrize(
    ("cells", "date_format", "first"),
    [
        (["20240131", "20240201"], None, pd.Timestamp("2024-01-31")),
        (["202401", "202412"], None, pd.Timestamp("2024-01-01")),
        (["2019", "2020"], None, 2019),
        (["01", "02"], None, 1),
        (["45322.5", "45323"], "excel", pd.Timestamp("2024-01-31 12:00")),
        (["1706659200", "1706659201"], "unix", pd.Timestamp("2024-01-31")),
        (["1706659200000", "1706659201000"], "unix", pd.Timestamp("2024-01-31")),
        (["1706659200000000", "1706659201000000"], "unix", pd.Timestamp("2024-01-31")),
        (["1706659200000000000", "1.7066592e+18"], "unix", pd.Timestamp("2024-01-31")),
        (["31536000000", "1706659201000"], "unix", pd.Timestamp("1971-01-01")),
        (["2024-01-31T03:00+02:00", "2024-01-31T04:00+02:00"], None, pd.Timestamp("2024-01-31 01:00")),
        (["31012024", "01022024"], "%d%m%Y", pd.Timestamp("2024-01-31")),
        (["Wed Jan 31 10:00:00 2024"] * 2, "%a %b %d %H:%M:%S %Y", pd.Timestamp("2024-01-31 10:00")),
    ],
)
def test_the_time_column_may_be_written_as_numbers(read_column, cells, date_format, first):
    assert values(read_column(cells, time="x", date_format=date_format))[0] == first


def test_short_times_that_could_be_minutes_or_hours_are_named(read_column):
    assert "minutes and seconds" in said(read_column(["12:30", "22:10", "1:03:39", "6:10:00"]), "warning")


def test_an_unreadable_time_is_refused_with_its_line(read_column):
    with pytest.raises(InputError, match=r"'x' has 1 cell .* '2024-02-30' at line 4"):
        read_column(["2024-01-01", "2024-01-02", "2024-02-30"], time="x")


@pytest.mark.parametrize(
    ("cells", "separator", "readings"),
    [
        (["1,234", "2,345"], ",", [1234, 1.234]),
        (["1.234", "2.345"], ";", [1234, 1.234]),
        (["03/04/2025", "05/06/2025"], ",", [pd.Timestamp("2025-04-03"), pd.Timestamp("2025-03-04")]),
        (["3/4/25 10:00", "5/6/25 11:00"], ",", [pd.Timestamp("2025-04-03 10:00"), pd.Timestamp("2025-03-04 10:00")]),
        (["24-01-15", "23-02-16"], ",", [pd.Timestamp("2015-01-24"), pd.Timestamp("2024-01-15")]),
        (["03/04/2025", "13/01/2025", "01/13/2025"], ",", [pd.Timestamp("2025-04-03"), pd.Timestamp("2025-03-04")]),
    ],
)
def test_every_option_that_an_ambiguity_offers_settles_it(read_column, cells, separator, readings):
    with pytest.raises(InputError, match=r"'x'.* at line \d") as refusal:
        read_column(cells, separator)
    offered = re.findall(r"--([a-z-]+) (\S+)", str(refusal.value))
    tables = [read_column(cells, separator, **{name.replace("-", "_"): shlex.split(to)[0]}) for name, to in offered]
    assert [values(table)[0] for table in tables] == [*readings, cells[0], cells[0]]


def test_the_rest_of_the_file_settles_an_ambiguous_column(read):
    table = read("x;rate;day;other\n1.234;0,5;03/04/2025;31/01/2025\n2.345;1,5;05/06/2025;01/02/2025\n")
    assert values(table) == [1234, 2345]
    assert table.frame["day"][0] == pd.Timestamp("2025-04-03")
    assert "'1.234' at line 2 is 1234" in said(table, "info")
    assert values(read('x,rate\n"1,234",0.5\n"2,345",1.5\n')) == [1234, 2345]


@pytest.mark.parametrize("stray", ["about 5", "5 million", "5%", "1.2.3"])
def test_a_stray_among_numbers_becomes_missing_with_a_warning(read_column, stray):
    table = read_column([*MANY, stray, "1"])
    assert values(table)[-3:] == [39.5, None, 1]
    assert f"'x' has 1 cell that cannot be read as a number, the first {stray!r} at line 42" in said(table, "warning")
    assert values(read_column([*MANY, stray, "1"], categorical="x"))[-2] == stray
    assert not table.notes_about(["y"])


def test_a_stray_far_from_the_sample_is_still_found(read_column):
    cells = [f"{row}.25" for row in range(3_000)]
    cells[1], cells[2] = "oops", "2,5"
    table = read_column(cells)
    assert values(table)[:4] == [0.25, None, 2.5, 3.25]
    assert [note.code for note in table.notes if note.level == "warning"] == ["unreadable_cells", "mixed_decimals"]


def test_many_strays_make_categories_until_the_column_is_kept(read_column):
    cells = MANY + [f"PC {row}" for row in range(15)]
    assert "--keep x" in said(read_column(cells), "warning")
    assert read_column(cells).kinds["x"] == "category"
    assert not said(read_column(cells, categorical="x"), "warning")
    assert values(read_column(cells, keep="x"))[39:41] == [39.5, None]


def test_two_currencies_are_not_one_quantity(read_column):
    table = read_column([f"{'$€'[row % 3 == 0]}{row}" for row in range(40)])
    assert table.kinds["x"] == "category"
    assert "'€0' at line 2" in said(table, "warning")


def test_infinite_and_absurd_values_become_missing_and_are_counted(read_column):
    table = read_column(["1", "inf", "-Infinity", "1e300", "3e38"])
    assert values(table) == [1, None, None, None, 3e38]
    assert "'x' has 3 infinite" in said(table, "warning")


def test_na_is_a_level_unless_the_numbers_use_it_for_missing(read):
    assert values(read("x,n\nNA,1\nEU,2\nEU,\n")) == ["NA", "EU", "EU"]
    assert values(read("x,n\nNA,1\nEU,2\nNone,NA\n")) == [None, "EU", "None"]
    assert values(read("x,n\nNA,1\nEU,2\nEU,NA\n", keep="x")) == ["NA", "EU", "EU"]
    assert values(read("x,n\nNA,1\nTRUE,2\nFALSE,4\n")) == [None, "True", "False"]


def test_spellings_of_one_label_are_merged_unless_kept(read_column):
    cells = ["New York", "new  york", "New York", "Oslo"]
    assert values(read_column(cells)) == ["New York"] * 3 + ["Oslo"]
    assert "'new  york' as 'New York'" in said(read_column(cells), "info")
    assert values(read_column(cells, keep="x")) == cells
    assert values(read_column(["yes", "Y", "yes", "no", "1", "no", "FALSE"])) == "yes yes yes no yes no no".split()  # noqa: SIM905
    assert values(read_column(["T", "F", "N"])) == ["T", "F", "N"]


def test_keys_that_differ_in_case_stay_apart(read_column):
    keys = [f"{letter}{row}x" for row in range(30) for letter in "aA"]
    assert values(read_column(keys)) == keys


def test_sentences_are_text_and_keys_and_long_labels_are_not(read_column):
    random = np.random.default_rng(0)
    sentences = [" ".join(random.choice(["the", "line", "was", "slow", "again", "today"], 6)) for _ in range(60)]
    assert read_column(sentences).frame["x"].dtype == "str"
    assert read_column(sentences, categorical="x").kinds["x"] == "category"
    assert read_column(sentences[:3] * 20).kinds["x"] == "category"
    assert read_column([f"AC-{row}-X" for row in range(60)]).kinds["x"] == "category"
    assert read_column(["good", "bad"], text="x").kinds["x"] == "text"


def test_a_group_keeps_every_id(read_column):
    ids = [*map(str, range(40)), "17b"]
    assert values(read_column(ids, group="x")) == ids


@pytest.mark.parametrize("date_format", ["dd/mm/yyyy", "%d/%d", "%Q"])
def test_a_malformed_date_format_is_refused(read_column, date_format):
    with pytest.raises(InputError, match="--date-format"):
        read_column(["1", "2"], date_format=date_format)


def test_a_date_format_that_fits_no_column_draws_a_warning(read_column):
    assert "fits no column" in said(read_column(["123456", "234511"], date_format="%Y%m%d"), "warning")


def test_a_bound_is_its_number_among_measurements_and_a_level_in_a_short_scale(read_column):
    table = read_column([*MANY, ">80", "90+", *["< 0.5"] * 20])
    assert values(table)[40:43] == [80, 90, 0.5]
    assert "'x' has bounds in 22 cells" in said(table, "warning")
    assert read_column(["1", "2", "3", ">3"] * 5).kinds["x"] == "category"


def test_none_beside_nothing_but_blanks_is_a_level(read_column):
    assert values(read_column(["None", "", "None"])) == ["None", None, "None"]

import datetime
from dataclasses import asdict
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
import scipy.sparse

from bakeoff.data.columns.target import target_hash
from bakeoff.data.read import read_like, read_table, stack
from bakeoff.data.reading import Reading
from bakeoff.data.table import save_table
from bakeoff.errors import InputError
from bakeoff.options import Options

PLAIN = Options()


@pytest.fixture
def frame():
    return pd.DataFrame(
        {
            "spend": [0.1, 1.234, np.nan, -2e-9],
            "calls": [1, 2, 3, 40],
            "zip": ["007", "120", "007", None],
            "joined": pd.to_datetime(["2024-01-31 00:00", "2024-02-01 08:30", None, "2024-03-01 00:00"]),
            "active": [True, False, True, True],
            "note": ["the line was slow", "asked for a refund", None, "moved to another town"],
            "nothing": [None] * 4,
            "churned": ["yes", "no", "no", "yes"],
        }
    )


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_every_source_of_the_same_content_gives_the_same_table(frame, tmp_path):
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    frame.set_axis([9, 9, 2, 1]).to_parquet(tmp_path / "a.parquet")
    untouched, expected = frame.copy(), read_table(frame, PLAIN)
    assert "".join(kind[0] for kind in expected.kinds.values()) == "nncdctnc"
    np.testing.assert_array_equal(expected.frame["spend"], frame["spend"])
    others = [frame.convert_dtypes(), frame.convert_dtypes(dtype_backend="pyarrow"), frame.astype(object)]
    others += [frame.set_axis(list("dcba")), pl.from_pandas(frame), frame.to_dict("records"), *tmp_path.iterdir()]
    for source in others:
        table = read_table(source, PLAIN)
        pd.testing.assert_frame_equal(table.frame, expected.frame, check_exact=True)
        assert target_hash(table, None) == target_hash(expected, None)
    expected.frame.loc[0, ["spend", "calls"]] = 5
    pd.testing.assert_frame_equal(frame, untouched)


@pytest.mark.parametrize(
    ("column", "kind", "expected"),
    [
        (pd.Categorical([3, 10, 3]), "category", ["3", "10", "3"]),
        (pd.Categorical([1.0, 2.5], categories=[9.0, 2.5, 1.0]), "category", ["1", "2.5"]),
        (pd.cut([1, 5], [0, 2, 9]), "category", ["(0, 2]", "(2, 9]"]),
        (np.array([2**53, 2**53 + 1]), "category", ["9007199254740992", "9007199254740993"]),
        (np.array([1, 2], np.float16), "number", [1, 2]),
        ([Decimal("1.234"), Decimal("2.500")], "number", [1.234, 2.5]),
        (pd.arrays.SparseArray([0, 2]), "number", [0, 2]),
        (pd.to_timedelta(["90s", "1D"]), "number", [90, 86_400]),
        (pd.period_range("2024-01", periods=1, freq="M"), "date", [pd.Timestamp("2024-01-01")]),
        (pd.DatetimeIndex(["2024-07-01 12:00"], tz="Europe/Berlin"), "date", [pd.Timestamp("2024-07-01 12:00")]),
        ([datetime.date(2024, 7, 1)], "date", [pd.Timestamp("2024-07-01")]),
    ],
)
def test_each_pandas_type_has_a_kind_in_memory_and_in_parquet(column, kind, expected, tmp_path):
    frame = pd.DataFrame({"x": column})
    sources = [frame]
    if not isinstance(frame["x"].dtype, pd.CategoricalDtype | pd.SparseDtype):
        frame.to_parquet(tmp_path / "a.parquet")
        sources.append(tmp_path / "a.parquet")
    for table in (read_table(source, PLAIN) for source in sources):
        assert (table.kinds["x"], table.frame["x"].tolist()) == (kind, expected)


def test_a_stored_number_among_typed_ones_keeps_its_point(tmp_path):
    cells = [1.234, "2,5", "1.000,5", 7]
    path = workbook(tmp_path / "a.xlsx", data=[["x"], *([cell] for cell in cells)])
    for source in (path, pd.DataFrame({"x": cells})):
        assert read_table(source, PLAIN).frame["x"].tolist() == [1.234, 2.5, 1000.5, 7]


def test_arrays_and_odd_names_get_text_names():
    for source in ([[1, 0], [0, 4]], np.array([[1, 0], [0, 4]]), scipy.sparse.csr_array([[1, 0], [0, 4]])):
        assert read_table(source, PLAIN).frame.to_dict("list") == {"x0": [1, 0], "x1": [0, 4]}
    assert list(read_table(pd.DataFrame([[1, 2, 3]], columns=[0, ("a", "b"), " c "]), PLAIN).kinds) == ["0", "a b", "c"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (np.zeros((2, 3, 4)), "3 dimensions"),
        ([[1, 2], [3]], "differ in length"),
        (None, "cannot be a NoneType"),
        (pd.DataFrame({"x": []}), "no rows"),
        (pd.DataFrame([[1, 2]], columns=[1, "1"]), "more than once"),
        (pl.LazyFrame({"x": [1]}), "collect"),
    ],
)
def test_what_is_not_a_table_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        read_table(source, PLAIN)


def test_the_sheet_is_the_one_whose_header_holds_the_target(tmp_path):
    rows = [["Customers"], [], [None, "spend", "y"], [None, 1.5, "a"], [None, 2, "b"], [None, "Total", 2]]
    path = workbook(tmp_path / "a.xlsx", empty=[], about=[["column", "meaning"], ["y", "left us"]], data=rows)
    table = read_table(path, Options(target="y"))
    assert table.frame.to_dict("list") == {"spend": [1.5, 2], "y": ["a", "b"]}
    assert (table.reading.sheet, table.reading.header_row) == ("data", 3)

    path = workbook(tmp_path / "b.xlsx", march=rows, april=rows[:4])
    with pytest.raises(InputError, match="--sheet march"):
        read_table(path, Options(target="y"))
    assert [len(read_table(path, Options(target="y", sheet=sheet))) for sheet in ("APRIL", "1")] == [1, 2]


def test_a_stray_cell_in_the_far_corner_is_refused_but_formatting_there_is_not(tmp_path):
    book = openpyxl.load_workbook(path := workbook(tmp_path / "a.xlsx", data=[["x", "y"], [1, 2]]))
    book.active["XFD20000"].number_format = "0.0"
    book.save(path)
    assert len(read_table(path, PLAIN)) == 1
    book.active["XFD20000"] = 1
    book.save(path)
    with pytest.raises(InputError, match="20,000 rows and 16,384 columns"):
        read_table(path, PLAIN)


def test_a_saved_table_reads_back_identical(frame, tmp_path):
    table = read_table(frame.assign(calls=[1, np.inf, 2, 3], code=["1", "2", "1", "2"]), Options(categorical="code"))
    save_table(table, tmp_path / "data.parquet")
    again = read_table(tmp_path / "data.parquet", PLAIN)
    pd.testing.assert_frame_equal(again.frame, table.frame, check_exact=True)
    assert (again.kinds, again.reading, again.notes) == (table.kinds, table.reading, table.notes)
    assert again.notes_about(["zip"]) == table.notes_about(["zip"]) != table.notes
    assert Reading.from_dict(asdict(table.reading)) == table.reading
    assert pd.read_parquet(tmp_path / "data.parquet").shape == table.frame.shape


def test_a_saved_table_follows_new_options(read, tmp_path):
    save_table(read("day,n\n03/04/2025,1\n05/06/2025,2\n", drop="day"), path := tmp_path / "data.parquet")
    assert read_table(path, Options(drop="day", categorical="n")).frame["n"].tolist() == ["1", "2"]
    with pytest.raises(InputError, match="ambiguous"):
        read_table(path, PLAIN)
    assert read_table(path, Options(date_format="%d/%m/%Y")).frame["day"][0] == pd.Timestamp("2025-04-03")


TRAINING = "day;spend;zip;plan;ok;spare\n31/01/2025;1,5;007;Basic;yes;\n01/02/2025;2,5;120;NA;no;\n"
NEEDED = ["day", "spend", "zip", "plan", "ok", "spare"]


def test_new_rows_are_read_as_the_training_file_was(read, saved):
    new = saved("id;OK;Plan;zip;spend;day;spare\n01;TRUE;basic;7;1.234;03/04/2025;a\n02;no;Gold;120;NA;05/06/2025;b\n")
    table = read(TRAINING)
    more = read_like(new, table.reading, NEEDED, PLAIN)
    first = {"day": pd.Timestamp("2025-04-03"), "spend": 1234, "zip": "007", "plan": "Basic", "ok": "yes", "id": "01"}
    assert more.frame.drop(columns="spare").iloc[0].to_dict() == first
    both = stack(table, more)
    assert both.frame["plan"].tolist() == ["Basic", "NA", "Basic", "Gold"]
    assert both.frame.dtypes.astype(str).equals(table.frame.dtypes.astype(str))
    assert any(note.message.startswith("In the holdout file") for note in both.notes_about(["spend"]))


def test_a_kept_label_stays_one_in_new_rows(read, saved):
    reading = read("plan,n\nN/A,1\npro,2\n", keep="plan").reading
    assert read_like(saved("plan,n\nN/A,3\n"), reading, ["plan"], PLAIN).frame["plan"].tolist() == ["N/A"]


def test_a_column_that_the_new_rows_need_not_have_is_missing_in_the_stack(read):
    table = read(TRAINING)
    both = stack(table, read_like(pd.DataFrame({"spend": [4]}), table.reading, ["spend"], PLAIN))
    assert both.frame.iloc[2].dropna().to_dict() == {"spend": 4}
    table = read("day,spend\n2025-01-31,1\n2025-02-01,2\n")
    both = stack(table, read_like(pd.DataFrame({"spend": [4], "day": "03/04/2025"}), table.reading, ["spend"], PLAIN))
    assert both.frame["day"].isna().tolist() == [False, False, True]


def test_new_rows_with_a_missing_or_different_column_are_refused(read, saved):
    reading = read(TRAINING).reading
    with pytest.raises(InputError, match=r"lack the column 'spend'\.\n.*Did you mean 'spent'"):
        read_like(saved("spent,plan\n1,a\n"), reading, ["spend", "plan"], PLAIN)
    words = saved("spend,plan\nlow,a\nhigh,b\n")
    with pytest.raises(InputError, match="'low' at line 2"):
        read_like(words, reading, ["spend", "plan"], PLAIN)
    assert len(read_like(words, reading, ["plan"], PLAIN)) == 2

import io
import zipfile
from dataclasses import asdict

import numpy as np
import openpyxl
import pandas as pd
import pytest

from bakeoff.cli.arguments import parser
from bakeoff.data.read import read_like, read_table
from bakeoff.data.reading import Reading
from bakeoff.data.table import save_table
from bakeoff.errors import InputError
from bakeoff.options import Options

FRAME = pd.DataFrame({"spend": [1.5, 2.25, 7.0], "y": ["a", "b", "a"], "zone": ["007", "007", "120"]})


def codes(table):
    return [note.code for note in table.notes]


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return buffer.getvalue()


@pytest.mark.parametrize("target", ["y", None])
@pytest.mark.parametrize(
    "content",
    [
        FRAME.to_json(orient="records", lines=True),
        FRAME.to_json(orient="records", indent=2),
        zipped({"a/t.csv": FRAME.to_csv(index=False), "__MACOSX/a/._t.csv": "", "README.txt": "hello"}),
        *(FRAME.to_csv(sep=mark, index_label=False, quoting=2) for mark in " \t,"),
    ],
    ids=["json lines", "json array", "zip", "r spaces", "r tabs", "r commas"],
)
def test_other_exports_give_the_same_table(read, content, target):
    assert read(content, target=target).frame.to_dict("list") == FRAME.to_dict("list")


@pytest.mark.parametrize("name", ["license-plates.csv", "README.csv", "license.txt", ".table.csv", "table.md"])
@pytest.mark.parametrize("title", ["", "Export\n\n"])
def test_a_table_in_a_zip_is_not_passed_over_for_its_name(read, name, title):
    table = {name: title + FRAME.to_csv(index=False)}
    assert len(read(zipped(table | {"about.pdf": ""}), target="y")) == 3
    with pytest.raises(InputError, match=f"holds 2 files, such as '{name}'"):
        read(zipped(table | {"codebook.txt": "y,meaning\na,stayed\n"}), target="y")


def test_a_folder_of_parquet_parts_is_one_table(tmp_path):
    FRAME.to_parquet(tmp_path / "parts", partition_cols=["zone"])
    (tmp_path / "parts" / "_SUCCESS").touch()
    assert read_table(tmp_path / "parts", Options()).frame.to_dict("list") == FRAME.to_dict("list")
    (tmp_path / "plain").mkdir()
    FRAME[:1].drop(columns="y").to_parquet(tmp_path / "plain" / "0.parquet")
    FRAME[1:].to_parquet(tmp_path / "plain" / "1.parquet")
    assert read_table(tmp_path / "plain", Options()).frame["y"].isna().tolist() == [True, False, False]


def test_what_is_not_read_is_named(read):
    refused = {
        "ARFF.*\n.*loadarff": "% about\n\n@RELATION a\n@attribute x numeric\n",
        "holds 2 files": zipped({"a.csv": "x", "b.csv": "x"}),
        "one object for each row": FRAME.to_json(),
        "Line 2 cannot": '{"a": 1}\n{"a": \n',
    }
    for message, content in refused.items():
        with pytest.raises(InputError, match=message):
            read(content)
    for version in (114, 118):
        FRAME.to_stata(buffer := io.BytesIO(), version=version)
        with pytest.raises(InputError, match=r"Stata.*\n.*read_stata"):
            read(buffer.getvalue())


@pytest.mark.parametrize("target", ["y", None])
@pytest.mark.parametrize("tall_names", [["A2:A3", "F2:F3"], []])
def test_merged_cells_fill_the_header_and_the_rows(tmp_path, target, tall_names):
    book = openpyxl.Workbook()
    header = [["Report"], ["branch", "Spend", None, "Calls", None, "y"], [None, "Q1", "Q2", "Q1", "Q2"]]
    for row in [*header, ["north", 1, 2, 3, 4, "a"], [None, 5, 6, 7, 8, "b"], [None, 2, 2, 2, 2, "b"]]:
        book.active.append(row)
    for cells in ["A1:F1", "B2:C2", "D2:E2", "A4:A5", *tall_names]:
        book.active.merge_cells(cells)
    book.save(tmp_path / "a.xlsx")
    table = read_table(tmp_path / "a.xlsx", Options(target=target))
    assert list(table.frame) == ["branch", "Spend Q1", "Spend Q2", "Calls Q1", "Calls Q2", "y"]
    assert table.frame["branch"].astype(object).fillna("").tolist() == ["north", "north", ""]
    assert codes(table) == ["title_rows", "merged_header", "merged_cells"]


@pytest.mark.parametrize("target", ["y", None])
def test_the_header_decides_the_separator(read, target):
    assert read("tags,y\n" + "a|b|c,1\nd|e|f,0\n" * 9, target=target).frame["tags"][0] == "a|b|c"


@pytest.mark.parametrize("target", ["y", None])
@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("row; y \n0;0 days 00:28:14\n1;0 days 00:32:50\n", ["row", "y"]),
        ("a,b,y\n" + "a|b|c,c|b|a,1\nb|b|b,a|a|c,0\n" * 9, ["a", "b", "y"]),
        ("list;y\n" + "[1, 2, 3, 4];0\n[5, 6, 7, 8];1\n" * 2, ["list", "y"]),
    ],
)
def test_marks_inside_the_cells_are_not_the_separator(read, content, names, target):
    assert list(read(content, target=target).frame) == names


def test_one_column_of_words_is_not_split_at_its_spaces(read):
    assert list(read("full name\nAnn Lee\nBo Dam\nCy Ng\n").frame) == ["full name"]


def test_a_mistaken_separator_is_refused_with_the_right_one(read):
    with pytest.raises(InputError, match="--separator semicolon"):
        read("tags;y\na|b;1\nb|b;0\n", separator="|", target="y")


def test_one_bad_byte_never_garbles_the_other_cells(read):
    damaged = "city,n\nKöln,1\nMalmö,2\n".encode() + b"Os\xfflo,3\n"
    with pytest.raises(InputError, match="--encoding utf-8"):
        read(damaged)
    with pytest.raises(InputError, match="not text in utf-8"):
        read("city,n\nKöln,1\n".encode("cp1252"), encoding="utf-8")
    table = read(damaged, encoding="utf-8")
    assert table.frame["city"].tolist() == ["Köln", "Malmö", "Os\ufffdlo"]
    assert "line 4" in table.notes[0].message


@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        (["2", "1,4", "3"] * 9 + ["1,3,5"], "category", ["ticked_options"]),
        (["2", "1,4", "2,3", "3,5"] * 9, "category", ["ticked_options"]),
        (["2", "1,5", "2,5", "3,5"] * 9, "number", []),
        (["Turku", "Turku.", "Oslo"], "category", ["similar_labels"]),
        (["ＡＢ", "AB", "Oslo"], "category", ["similar_labels"]),
        (["A", "A-", "A+", "C#", "C", "v1.5", "v15"], "category", []),
        (range(45_000, 45_300, 10), "number", ["serial_dates"]),
        (range(20_000, 80_000, 999), "number", []),
        ([*range(30), -9999], "number", ["suspected_missing_code"]),
        ([1, 2, 3, 98, 99] * 6, "number", ["suspected_missing_code"]),
        ([*range(80, 600, 9), *[999] * 5], "number", ["suspected_missing_code"]),
        ([*range(-30, 45), *[-99] * 5], "number", ["suspected_missing_code"]),
        ([*range(80, 950, 9), *[999] * 5], "number", []),
        ([*range(100), 99, 99], "number", []),
        ([-1, 0, 1, 2] * 9, "number", []),
    ],
)
def test_look_alikes_draw_a_note_and_ordinary_columns_do_not(read_column, cells, kind, expected):
    table = read_column(cells, separator=";")
    assert (table.kinds["x"], codes(table)) == (kind, expected)


def test_declared_codes_are_missing_in_training_and_in_new_rows(read, saved, tmp_path):
    content = 'x,plan,age,y\n-9999.0,a,-9999,1.5\n2.5,refused,3,-9999\n"-9,999",-9999,4,2\n'
    table = read(content, target="y", missing=[-9999, "refused"], keep="age")
    assert table.frame.isna().sum().to_dict() == {"x": 2, "plan": 2, "age": 0, "y": 1}
    new = read_like(pd.DataFrame({"x": [-9999, 1], "age": -9999}), table.reading, ["x", "age"], Options())
    np.testing.assert_array_equal(new.frame, [[np.nan, -9999], [1, -9999]])
    save_table(read(content), tmp_path / "data.parquet")
    again = read_table(tmp_path / "data.parquet", Options(missing=[-9999, "refused"], keep="age"))
    pd.testing.assert_frame_equal(again.frame, table.frame)
    assert parser().parse_args(["plan", "a.csv", "--missing", "-9999"]).missing == ["-9999"]


def test_a_reading_stored_without_codes_loads(read):
    reading = read("x,y\n1,a\n2,b\n").reading
    stored = asdict(reading)
    for column in stored["columns"].values():
        del column["missing_codes"]
    assert Reading.from_dict(stored) == reading

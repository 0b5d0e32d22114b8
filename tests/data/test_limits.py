"""Small files that stand for huge tables."""

import json
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bakeoff.data.files import limits
from bakeoff.data.read import read_table
from bakeoff.errors import InputError
from bakeoff.options import Options

LONG = "x" * 5_000
REPEATED = pa.array([LONG] * 500)


def open_document(path, rows):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("content.xml", f'<table:table table:name="data">{rows}</table:table>')
    return path


def ods_row(times, *cells):
    return f'<table:table-row table:number-rows-repeated="{times}">{"".join(cells)}</table:table-row>'


def ods_cell(text):
    return f'<table:table-cell office:value-type="string"><text:p>{text}</text:p></table:table-cell>'


@pytest.mark.parametrize(("rows", "said"), [(20_001, "20,002 columns"), (2_000, "99% of its cells are empty")])
def test_json_with_a_new_key_in_each_row_is_refused(read, rows, said):
    with pytest.raises(InputError, match=said):
        read("\n".join(json.dumps({"y": row % 2, "tags": {f"k{row}": 1}}) for row in range(rows)))


def test_a_wide_header_over_empty_lines_is_refused(read):
    with pytest.raises(InputError, match="99% of its cells are empty"):
        read(",".join(f"c{at}" for at in range(1_000)) + "\n" * 5_000, separator=",")


@pytest.mark.parametrize(
    ("column", "settings"),
    [
        (REPEATED, {}),
        (REPEATED.dictionary_encode(), {}),
        (REPEATED, {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}),
        (REPEATED.cast(pa.binary(len(LONG))), {}),
        (pa.array([{"notes": [LONG] * 500}]), {}),
        (np.zeros(300_000), {}),
    ],
    ids=["text", "categories", "shared starts", "fixed width", "nested", "numbers"],
)
def test_parquet_is_measured_with_its_repeats_written_out(column, settings, tmp_path, monkeypatch):
    pq.write_table(pa.table({"x": column}), path := tmp_path / "a.parquet", **settings)
    monkeypatch.setattr(limits, "MOST_BYTES", 2_000_000)
    assert pq.read_metadata(path).row_group(0).total_byte_size < limits.MOST_BYTES
    for source in (path, tmp_path):
        with pytest.raises(InputError, match="bytes once unpacked"):
            read_table(source, Options())
    monkeypatch.setattr(limits, "MOST_BYTES", 3_000_000)
    monkeypatch.setattr(limits, "LONGEST_CELL", 3_000_000)
    assert len(read_table(path, Options())) == len(column)


def test_a_text_that_many_cells_of_a_sheet_share_counts_for_each(tmp_path, monkeypatch):
    with zipfile.ZipFile(excel := tmp_path / "a.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", "")
        archive.writestr("xl/sharedStrings.xml", f"<sst><si><t>{LONG}</t></si></sst>")
        archive.writestr("xl/worksheets/sheet1.xml", '<row><c t="s"><v>0</v></c></row>' * 500)
    monkeypatch.setattr(limits, "MOST_BYTES", 2_000_000)
    for path in (excel, open_document(tmp_path / "a.ods", ods_row(500, ods_cell(LONG)))):
        with pytest.raises(InputError, match="bytes once unpacked"):
            read_table(path, Options())


def test_a_stray_cell_far_below_the_table_is_skipped(tmp_path):
    book = openpyxl.Workbook()
    book.active["B2"], book.active["C2"], book.active["B3"], book.active["C3"] = "x", "y", 1, 2
    book.active["Z5000"] = "oops"
    book.save(tmp_path / "a.xlsx")
    table = read_table(tmp_path / "a.xlsx", Options())
    assert table.frame.to_dict("list") == {"x": [1], "y": [2]}
    assert "stray cell far below the table: row 5000" in table.notes[0].message


def test_a_stray_cell_in_the_far_corner_of_an_open_document_is_refused(tmp_path):
    gap = '<table:table-cell table:number-columns-repeated="79"/>'
    rows = ods_row(1, ods_cell("x")) + ods_row(999_998, gap) + ods_row(1, gap, ods_cell("oops"))
    with pytest.raises(InputError, match="1,000,000 rows and 80 columns"):
        read_table(open_document(tmp_path / "a.ods", rows), Options())

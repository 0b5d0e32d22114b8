import contextlib
import csv
import datetime
import gzip
import io

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bakeoff.data.read import read_table
from bakeoff.errors import InputError
from bakeoff.options import Options

SEEDED = settings(max_examples=60, derandomize=True, deadline=None, database=None)
LABELS = ["basic", "Köln", "a, b", "x;y", 'the "best"', "5 € plan", "two\nlines", "007", "=A1"]
CELLS = {
    "number": st.integers(-(10**9), 10**9).map(lambda cents: cents / 100),
    "date": st.dates(datetime.date(1970, 1, 1), datetime.date(2060, 1, 1)),
    "category": st.sampled_from(LABELS),
}
# Every table begins with these, so that no column is empty or ambiguous.
TELLING = {"number": [1234.56] * 2, "date": [datetime.date(2024, 1, 31)] * 2, "category": ["basic", "Köln"]}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("any") / "table.csv"


@st.composite
def tables(draw):
    rows = draw(st.integers(4, 15))
    kinds = draw(st.lists(st.sampled_from(list(CELLS)), min_size=2, max_size=4))
    columns = {
        f"{kind} {at}": TELLING[kind] + draw(st.lists(CELLS[kind] | st.none(), min_size=rows, max_size=rows))
        for at, kind in enumerate(kinds)
    }
    return columns | {"target": ["yes" if row % 3 else "no" for row in range(rows + 2)]}


def written(columns, draw):
    point, thousands = draw(st.sampled_from([(".", ""), (".", ","), (",", ""), (",", "."), (",", "\xa0")]))
    money = draw(st.sampled_from(["{}", "${}", "{} €"]))
    day = draw(st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d %b %Y", "%B %d, %Y"]))
    missing, pad = draw(st.sampled_from(["", "NA", "n/a", "NULL"])), draw(st.sampled_from(["", " "]))

    def spell(cell):
        if isinstance(cell, float):
            return money.format(f"{cell:,.2f}".translate({ord(","): thousands, ord("."): point}))
        return missing if cell is None else cell.strftime(day) if isinstance(cell, datetime.date) else cell

    spare = [""] * draw(st.integers(0, 2))
    rows = [
        [pad + spell(cell) + pad for cell in row] + spare for row in [columns, *zip(*columns.values(), strict=True)]
    ]
    if draw(st.booleans()):
        rows.insert(draw(st.integers(1, len(rows))), [""] * len(rows[0]))
    text, separator = io.StringIO(), draw(st.sampled_from(",;\t|"))
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    title = [["Monthly export"], []] if draw(st.booleans()) else []
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator="\n").writerows(title + rows)
    ends = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    data = text.getvalue().replace("\n", ends).encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"])))
    return (gzip.compress(data) if draw(st.booleans()) else data), missing


@SEEDED
@given(tables(), st.data())
def test_a_random_table_in_a_random_dialect_reads_back(path, columns, data):
    content, missing = written(columns, data.draw)
    path.write_bytes(content)
    table = read_table(path, Options(target="target"))
    assert list(table.frame) == list(columns)
    assert not [note for note in table.notes if note.level == "warning"]
    numbers_use_it = any(None in cells for name, cells in columns.items() if name.startswith(("number", "date")))
    for name, cells in columns.items():
        blank = "NA" if missing == "NA" and not numbers_use_it else None
        expected = [pd.Timestamp(cell) if isinstance(cell, datetime.date) else cell for cell in cells]
        found = [None if pd.isna(cell) else cell for cell in table.frame[name]]
        assert found == [blank if cell is None else cell for cell in expected]


PIECES = [
    *',,,;\t\n\n\n\r"" -.%$(',
    "y",
    "1",
    "0",
    "1,234",
    "1e999",
    "NA",
    "Total",
    "03/04/25",
    "2024-01-31",
    "9:30",
    "é",
]
STARTS = [
    b"",
    b"",
    b"x,y\n",
    b"x,y\n",
    b"\xff\xfe",
    b"\xef\xbb\xbf",
    b"\x1f\x8b",
    b"PK\x03\x04",
    b"PAR1",
    b"\xd0\xcf\x11\xe0",
]
TEXT_LIKE = st.lists(st.sampled_from(PIECES), max_size=30).map(lambda pieces: "".join(pieces).encode())
OPTIONS = [{}, {"target": "y"}, {"separator": ","}, {"separator": ",", "time": "x"}, {"date_format": "%d/%m/%y"}]


@settings(SEEDED, max_examples=300)
@given(st.sampled_from(STARTS), st.binary(max_size=200) | TEXT_LIKE, st.sampled_from(OPTIONS))
def test_arbitrary_bytes_give_a_table_or_a_refusal(path, start, rest, options):
    path.write_bytes(start + rest)
    with contextlib.suppress(InputError):
        table = read_table(path, Options(**options))
        assert len(table) and list(table.kinds) == list(table.frame)

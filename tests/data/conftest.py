import itertools

import pytest

from bakeoff.data.read import read_table
from bakeoff.options import Options


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a new file, and give its path."""
    numbers = itertools.count()

    def save(content):
        path = tmp_path / f"table{next(numbers)}.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def read(saved):
    return lambda content, **options: read_table(saved(content), Options(**options))


@pytest.fixture
def read_column(read):
    """Read these cells as the column x, beside a column of labels."""

    def read_one(cells, separator=",", **options):
        lines = [f"x{separator}y", *(f'"{cell}"{separator}{"ab"[row % 2]}' for row, cell in enumerate(cells))]
        return read("\n".join(lines), separator=separator, **options)

    return read_one

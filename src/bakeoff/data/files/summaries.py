"""Rows that speak about the data: units under the header, subtotals, totals and footnotes."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bakeoff.data.columns.kinds import BLANKS
from bakeoff.data.columns.numerals import Numerals
from bakeoff.data.files.cells import among, even_sample, mask, trimmed
from bakeoff.data.words import folded

LAST_ROWS = 20
MOST_SUBTOTALS = 1_000
AVERAGE = r"averages?|avg\.?|mean|durchschnitt|mittelwert|moyenne|promedio|平均"
TOTAL = re.compile(
    r"(grand |sub-?)?totals?|sum|summe|gesamt(summe|ergebnis)?|insgesamt"
    rf"|totaa?le?|somme|suma|合計|合计|итого|(overall |grand )?({AVERAGE})"
)
Row = Sequence[str]
FilledCells = list[tuple[str, pa.Array]]


def rows_that_are_not_data(texts: Sequence[pa.Array], rows: np.ndarray) -> dict[str, list[int]]:
    """Find the rows to leave out, grouped by the reason."""
    found: dict[str, list[int]] = defaultdict(list)
    if len(rows) > 2 and _is_units(texts, rows):
        found["units"].append(int(rows[0]))
        rows = rows[1:]
    if subtotals := _subtotals(texts, rows):
        found["totals"] = subtotals
        rows = np.setdiff1d(rows, subtotals)
    for end in range(len(rows) - 1, max(len(rows) - 1 - LAST_ROWS, 0), -1):
        row, above = cells_of(texts, rows[end]), rows[:end]
        has_room = is_footnote(row) and (len(row) > 2 or (len(row) == 2 and _holds_numbers(texts[0], above)))
        if has_room and not _is_usual(row[0], texts[0], above):
            found["a footnote"].append(int(rows[end]))
        elif _is_totals(row, texts, above):
            found["totals"].append(int(rows[end]))
        else:
            break
    return {reason: sorted(rows) for reason, rows in found.items()}


def cells_of(texts: Sequence[pa.Array], row: int) -> list[str]:
    return [column[row].as_py().strip() for column in texts]


def is_footnote(row: Row) -> bool:
    """Tell whether the row holds nothing but a remark, such as "Source: CRM export"."""
    is_alone = not any(cell.strip() for cell in row[1:])
    return is_alone and bool(re.search(r"^[#*`(\x1a]|[^\W\d]{2}[:.,]? +\S|^\d+ rows?\b", row[0].strip()))


def has_total_label(row: Row) -> bool:
    first = next((cell for cell in row if cell.strip()), "")
    return bool(TOTAL.fullmatch(re.sub(r"[:(].*| (?:of|for|all)\b.*", "", folded(first[:100])).strip()))


def _filled_cells(row: Row, texts: Sequence[pa.Array]) -> FilledCells:
    return [(cell, column) for cell, column in zip(row, texts, strict=True) if cell not in BLANKS]


def _figures(filled: FilledCells) -> FilledCells:
    return [(cell, column) for cell, column in filled if re.match(r"\W{0,2}\d(?!/[a-z])", cell)]


def _numbers(texts: pa.Array) -> np.ndarray:
    values = trimmed(texts)
    numerals = Numerals.of(pc.if_else(among(values, BLANKS), None, values), np.ones(len(values)))
    return numerals.values(numerals.proves)


def _is_usual(cell: str, column: pa.Array, rows: np.ndarray) -> bool:
    return bool(among(trimmed(column), [cell])[rows].any())


def _holds_numbers(column: pa.Array, rows: np.ndarray) -> bool:
    sample = trimmed(column.take(even_sample(pa.array(rows))))
    filled = ~among(sample, BLANKS)
    return bool(filled.any() and not np.isnan(_numbers(sample)[filled]).any())


def _is_units(texts: Sequence[pa.Array], rows: np.ndarray) -> bool:
    filled = _filled_cells(cells_of(texts, rows[0]), texts)
    if _figures(filled) or any(_is_usual(cell, column, rows[1:]) for cell, column in filled):
        return False
    return any(_holds_numbers(column, rows[1:-1]) for _, column in filled)


def _subtotals(texts: Sequence[pa.Array], rows: np.ndarray) -> list[int]:
    """Find the rows labelled as totals that add up the rows since the previous one. The last may be a grand total."""
    named = np.flatnonzero(mask(pc.match_substring(pc.ascii_lower(texts[0]), "total"))[rows])
    if not 0 < len(named) <= MOST_SUBTOTALS or named[0] == len(rows) - 1:
        return []
    found = []
    for start, end in zip([0, *(named + 1)], named, strict=False):
        if _sums_block(cells_of(texts, rows[end]), texts, rows[start:end]):
            found.append(int(rows[end]))
        elif end != named[-1]:
            return []
    return found


def _is_totals(row: Row, texts: Sequence[pa.Array], above: np.ndarray) -> bool:
    """Tell whether a row sums up those above. A label alone may be a name, and one sum alone may be chance."""
    filled = _filled_cells(row, texts)
    if not (filled and has_total_label(row)):
        return len(above) > 3 and _sums_block(row, texts, above, fewest_parts=3)
    if _is_usual(*filled[0], above):
        return False
    if _holds_numbers(filled[0][1], above) or any(_adds_up(*pair, above, 2) for pair in _figures(filled)):
        return True
    if re.search(AVERAGE, folded(filled[0][0])):
        parts = above[:-1] if has_total_label(cells_of(texts, above[-1])) else above
        if any(_is_mean(*pair, parts) for pair in _figures(filled)):
            return True
    return len(filled) < len(row) and len(_figures(filled)) == len(filled) - 1


def _figure_and_parts(cell: str, column: pa.Array, above: np.ndarray) -> tuple[float, np.ndarray]:
    """Read a cell and those above it as numbers, with one decimal mark."""
    numbers = _numbers(pa.concat_arrays([column.take(above), pa.array([cell], column.type)]))
    return numbers[-1], numbers[:-1][np.abs(numbers[:-1]) < 1e100]


def _is_mean(cell: str, column: pa.Array, above: np.ndarray) -> bool:
    """Tell whether the cell is the mean of the rows above, to as many decimals as it shows."""
    mean, parts = _figure_and_parts(cell, column, above)
    decimals = re.search(r"[.,](\d+)\D*$", cell)
    rounding = 0.51 * 10.0 ** -len(decimals[1] if decimals else "")
    return len(parts) > 1 and bool(np.isclose(parts.mean(), mean, rtol=1e-4, atol=rounding))


def _sums_block(row: Row, texts: Sequence[pa.Array], block: np.ndarray, fewest_parts: int = 1) -> bool:
    """Tell whether the row holds at most one word, and each of its figures is the sum of that column in the block."""
    filled = _filled_cells(row, texts)
    figures = _figures(filled)
    words = [(cell, column) for cell, column in filled if not _figures([(cell, column)])]
    is_unlike_data = len(filled) < len(row) or len(figures) > 1 or any("total" in cell.lower() for cell, _ in words)
    if not figures or len(words) > 1 or not is_unlike_data:
        return False
    if not all(_adds_up(*pair, block, fewest_parts) for pair in figures):
        return False
    return not any(_is_usual(*pair, block) for pair in words)


def _adds_up(cell: str, column: pa.Array, above: np.ndarray, fewest_parts: int) -> bool:
    total, parts = _figure_and_parts(cell, column, above)
    return bool(np.count_nonzero(parts) >= fewest_parts and total and np.isclose(parts.sum(), total, rtol=1e-4, atol=0))

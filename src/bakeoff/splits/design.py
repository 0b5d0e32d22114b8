"""The classes, groups and times that every split must respect, and the units (rows or groups) that none may cut."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from bakeoff.options import Period


@dataclass(frozen=True, eq=False)
class Design:
    """Each row's class, group and time, with the names that messages give them."""

    classes: np.ndarray | None = None
    class_names: tuple[str, ...] = ()
    groups: np.ndarray | None = None
    group_name: str = ""
    # datetime64, or floats where time is a plain number such as a year or a week count.
    times: np.ndarray | None = None
    time_name: str = ""
    gap: np.timedelta64 | float | None = None
    period: Period | None = None
    # How many rows the design describes, where known: for independent rows with no classes, no array says so.
    size: int | None = None
    # How many of them are in use, sealed or not, so that a refusal can tell whether the holdout is to blame.
    rows_in_use: int = 0

    def take(self, rows: np.ndarray) -> Self:
        def part(values: np.ndarray | None) -> np.ndarray | None:
            return None if values is None else values[rows]

        return replace(
            self, classes=part(self.classes), groups=part(self.groups), times=part(self.times), size=len(rows)
        )

    def classes_of(self, rows: np.ndarray) -> np.ndarray:
        """Give the rows' class codes, which are all 0 where the task has no classes."""
        return np.zeros(len(rows), np.intp) if self.classes is None else self.classes[rows].astype(np.intp, copy=False)

    def class_counts(self, rows: np.ndarray) -> np.ndarray:
        return np.bincount(self.classes_of(rows), minlength=max(len(self.class_names), 1))

    def is_too_late(self, trained: np.ndarray, tested: np.ndarray) -> np.ndarray:
        """Tell whether a training row's time fails to precede a test row's, by the gap if there is one."""
        return trained > tested - self.gap if self.gap else trained >= tested

    def class_name(self, code: int | np.integer) -> str:
        return self.class_names[code] if code < len(self.class_names) else str(code)


@dataclass(frozen=True, eq=False)
class UnitComposition:
    """
    Units are numbered by their first row, and classes from the scarcest, so nothing depends on how either was coded.

    A cell is the rows of one class in one unit. Cells are sorted by unit, then class.
    """

    unit_of_row: np.ndarray
    cell_unit: np.ndarray
    cell_class: np.ndarray
    cell_rows: np.ndarray
    # For each class that occurs: the design's code for it, and the number of units that hold it.
    class_codes: np.ndarray
    class_units: np.ndarray

    @classmethod
    def of(cls, design: Design, rows: np.ndarray) -> Self:
        classes = design.classes_of(rows)
        width = int(classes.max()) + 1
        if design.groups is None:
            units = np.arange(len(rows))
            cell_unit, cell_code, cell_rows = units, classes, np.ones(len(rows), np.intp)
        else:
            units = pd.factorize(design.groups[rows])[0]
            cells, cell_rows = np.unique(units * width + classes, return_counts=True)
            cell_unit, cell_code = np.divmod(cells, width)
        holders = np.bincount(cell_code, minlength=width)
        codes = np.lexsort((first_positions(classes, width), holders))
        codes = codes[holders[codes] > 0]
        rank = np.zeros(width, np.intp)
        rank[codes] = np.arange(len(codes))
        cell_class = rank[cell_code]
        if len(cell_unit) > cell_unit[-1] + 1:
            order = np.argsort(cell_unit * width + cell_class, kind="stable")
            cell_class, cell_rows = cell_class[order], cell_rows[order]
        return cls(units, cell_unit, cell_class, cell_rows, codes, holders[codes])

    @property
    def unit_count(self) -> int:
        return int(self.cell_unit[-1]) + 1

    @property
    def class_count(self) -> int:
        return len(self.class_codes)

    @property
    def units_are_rows(self) -> bool:
        return self.unit_count == len(self.unit_of_row)

    @cached_property
    def starts(self) -> np.ndarray:
        """Unit u owns the cells from starts[u] up to starts[u + 1]."""
        return np.concatenate([[0], np.cumsum(np.bincount(self.cell_unit))])

    @cached_property
    def strata(self) -> np.ndarray:
        """Each unit's scarcest class, in the narrowest type: NumPy sorts 16-bit keys in linear time."""
        scarcest = self.cell_class if self.units_are_rows else self.cell_class[self.starts[:-1]]
        return scarcest.astype(np.min_scalar_type(self.class_count))

    @cached_property
    def cell_share(self) -> np.ndarray:
        """Each cell's share of the rows of its class."""
        return self.cell_rows / np.bincount(self.cell_class, self.cell_rows)[self.cell_class]


def first_positions(codes: np.ndarray, count: int) -> np.ndarray:
    """Where each of 0..count-1 first occurs; len(codes) for one that does not."""
    first = np.full(count, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return first

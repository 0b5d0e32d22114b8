"""Deal rows or whole groups into parts of like size and like class shares."""

import numpy as np

from bakeoff.splits.design import UnitComposition

# A group with under a twentieth of one part's rows, in every class, cannot unbalance the parts wherever it lands.
LIGHT = 1 / 20
ATTEMPTS = 30


def assign_folds(composition: UnitComposition, count: int, rng: np.random.Generator) -> np.ndarray:
    """Give each row or group a part, from 0 to count - 1. A class in too few of them is missing from some parts."""
    return (
        _deal_rows(composition, count, rng)
        if composition.units_are_rows
        else _GroupAssignment(composition, count, rng).parts()
    )


def deal_every_class(composition: UnitComposition, count: int, rng: np.random.Generator) -> np.ndarray | None:
    """Assign the units so that every part has every class. Return None if no way was found."""
    if composition.class_units[0] < count:
        return None
    if composition.units_are_rows:
        return _deal_rows(composition, count, rng)
    # With two classes the first attempt always succeeds. With more, groups that mix scarce classes make it a puzzle.
    for attempt in range(ATTEMPTS):
        groups = _GroupAssignment(composition, count, rng, thrifty=attempt > 0)
        if groups.filled.all():
            return groups.parts()
    return None


def _deal_rows(composition: UnitComposition, count: int, rng: np.random.Generator) -> np.ndarray:
    order = rng.permutation(composition.unit_count)
    parts = np.empty(len(order), np.intp)
    parts[order[np.argsort(composition.strata[order], kind="stable")]] = np.arange(len(order)) % count
    return parts


class _GroupAssignment:
    """Assigns groups to parts: first one with each class, then the large groups singly, then the small in bulk."""

    def __init__(
        self, composition: UnitComposition, count: int, rng: np.random.Generator, thrifty: bool = False
    ) -> None:
        self.composition, self.count, self.rng = composition, count, rng
        self.part = np.full(composition.unit_count, -1)
        # The share of each class's rows that each part has so far.
        self.filled: np.ndarray = np.zeros((count, composition.class_count))
        self.weight = np.maximum.reduceat(composition.cell_share, composition.starts[:-1])
        for scarce in range(composition.class_count):
            self._spread(scarce, thrifty)

    def parts(self) -> np.ndarray:
        heavy = np.flatnonzero((self.part < 0) & (self.weight > LIGHT / self.count))
        for unit in self._roughly_heaviest_first(heavy).tolist():
            self._place(unit, int(self._crowding(unit).argmin()))
        light = self.rng.permutation(np.flatnonzero(self.part < 0))
        strata = self.composition.strata[light]
        for stratum in np.flatnonzero(np.bincount(strata)).tolist():
            self._pour(light[strata == stratum], stratum)
        return self.part

    def _roughly_heaviest_first(self, units: np.ndarray) -> np.ndarray:
        # In the exact order every repeat would be the same deal.
        return units[np.argsort(-self.weight[units] * self.rng.uniform(0.25, 1, len(units)))]

    def _cells(self, unit: int) -> slice:
        return slice(self.composition.starts[unit], self.composition.starts[unit + 1])

    def _crowding(self, unit: int) -> np.ndarray:
        """How much the unit would add, in each part, to the sum of squared class shares."""
        cells = self._cells(unit)
        return self.filled[:, self.composition.cell_class[cells]] @ self.composition.cell_share[cells]

    def _place(self, unit: int, part: int) -> None:
        cells = self._cells(unit)
        self.part[unit] = part
        self.filled[part, self.composition.cell_class[cells]] += self.composition.cell_share[cells]

    def _spread(self, scarce: int, thrifty: bool) -> None:
        """Give a holder of this class to each part that lacks it."""
        lacking = np.flatnonzero(self.filled[:, scarce] == 0)
        if not len(lacking):
            return
        holders = self.composition.cell_unit[self.composition.cell_class == scarce]
        free = self._roughly_heaviest_first(holders[self.part[holders] < 0])
        for part in lacking[np.argsort(self.filled[lacking].sum(axis=1), kind="stable")][: len(free)].tolist():
            choice = self._least_wasteful(free, part) if thrifty else 0
            self._place(free[choice], part)
            free = np.delete(free, choice)

    def _least_wasteful(self, units: np.ndarray, part: int) -> int:
        """Pick the unit that brings the part the most classes that it lacks, and the fewest scarce ones that it has."""
        worth = np.where(self.filled[part] == 0, 1, -1) / self.composition.class_units
        gain = np.bincount(self.composition.cell_unit, worth[self.composition.cell_class])[units]
        return int((gain + self.rng.uniform(0, 1 / self.count, len(units))).argmax())

    def _pour(self, units: np.ndarray, stratum: int) -> None:
        """Cut a shuffled run of light groups into stretches that level the parts."""
        composition = self.composition
        shares = composition.cell_share[composition.starts[units]]
        lowest = np.sort(self.filled[:, stratum])
        level = ((np.cumsum(lowest) + shares.sum()) / np.arange(1, self.count + 1)).min()
        ends = np.cumsum(np.maximum(level - self.filled[:, stratum], 0))
        self.part[units] = np.searchsorted(ends[:-1], np.cumsum(shares) - shares / 2)
        cell_part = self.part[composition.cell_unit]
        placed = cell_part >= 0
        slots = cell_part[placed] * composition.class_count + composition.cell_class[placed]
        self.filled = np.bincount(slots, composition.cell_share[placed], self.filled.size).reshape(self.filled.shape)

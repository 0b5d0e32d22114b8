"""A column that names who or what each row is about, where rows repeat it and no --group says so."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np

from bakeoff.data.table import Table
from bakeoff.notes import Note, flag, listed
from bakeoff.plan.audits.columns import named_like_a_key
from bakeoff.plan.audits.levels import Levels
from bakeoff.plan.audits.values import GLANCE_ROWS, SAMPLE_ROWS, as_numbers, ranks, row_keys, sample_of

FEWEST_LEVELS = 20
FEWEST_LEVELS_OF_A_KEY = 10
ALIKE = 0.5
NEARLY_CONSTANT = 0.9
FIXES_THE_TARGET = 0.95
ROUGH = 0.4
# An entity covers a good part of the rows, and no one of them is a catch-all such as 0 or "none".
LEAST_COVER = 0.3
LARGEST_LEVEL = 0.3
MOST_PAIRS = 20


@dataclass(frozen=True)
class Entity:
    columns: tuple[str, ...]
    likeness: float
    # Another column that is nearly constant for each entity, as a person's age is.
    companion: str | None
    levels: int


@dataclass(frozen=True, eq=False)
class EntitySearch:
    """`rows` are positions in the table, no two of them copies or of one declared group; `y` is their target."""

    table: Table
    names: Sequence[str]
    rows: np.ndarray
    y: np.ndarray
    y_is_numeric: bool

    def entities(self) -> list[Entity]:
        """The likeliest first."""
        sample = sample_of(len(self.rows))
        keys = [name for name in self.names if self.table.kinds[name] != "date"]
        found = [entity for name in keys if (entity := self._entity((name,), sample))]
        if not found:
            # Patients are often numbered afresh at each site.
            pairs = (pair for pair in combinations(keys, 2) if any(map(named_like_a_key, pair)))
            coded = (pair for pair in pairs if all(self._holds_codes(name, sample) for name in pair))
            found = [entity for pair in islice(coded, MOST_PAIRS) if (entity := self._entity(pair, sample))]
        return sorted(found, key=lambda entity: self._likelihood(entity, sample), reverse=True)

    def note(self, entity: Entity) -> Note:
        names = listed(map(repr, entity.columns))
        count = len(np.unique(self._key(entity.columns, np.arange(len(self.rows)))))
        companion = f", and {entity.companion!r} hardly changes within one" if entity.companion else ""
        message = (
            f"{names} look{'s' if len(entity.columns) == 1 else ' together'} like a repeated entity: {count:,} values "
            f"in {len(self.rows):,} rows, with much the same target for each (intraclass correlation "
            f"{entity.likeness:.2f}){companion}. Plain folds reward a model for recognising them. If it will be used "
            f"on new ones, keep each on one side with {' '.join(flag('group', name) for name in entity.columns)}."
        )
        if entity.likeness >= FIXES_THE_TARGET:
            message += f" If it is recorded after the outcome, it is a leak: {flag('drop', entity.columns[-1])}."
        return Note.warning("repeated_entity", message)

    def _likelihood(self, entity: Entity, sample: np.ndarray) -> tuple[bool, bool, int]:
        name = entity.columns[0]
        return named_like_a_key(name), self._holds_codes(name, sample), entity.levels

    def _values(self, name: str, at: np.ndarray) -> np.ndarray:
        return as_numbers(self.table.frame[name].iloc[self.rows[at]])

    def _holds_codes(self, name: str, sample: np.ndarray) -> bool:
        return not np.any(self._values(name, sample[:GLANCE_ROWS]) % 1 > 0)

    def _key(self, columns: Sequence[str], at: np.ndarray) -> np.ndarray:
        if len(columns) == 1:
            return self._values(columns[0], at)
        return row_keys((self._values(name, at) for name in columns), len(at)).astype(float)

    def _levels(self, columns: Sequence[str], sample: np.ndarray) -> tuple[Levels, np.ndarray]:
        """The repeated values, and the rows among which they were sought."""
        levels = Levels.of(self._key(columns, sample))
        if len(sample) < len(self.rows) and 0 < len(levels.rows) < len(sample) / 2:
            # A sample of rows parts most of an entity's rows. A stretch of the key's values keeps them together.
            key = self._key(columns, np.arange(len(self.rows)))
            middle = len(levels) // 2
            reach = max(int(len(levels) * SAMPLE_ROWS / len(self.rows)), 1)
            low, high = levels.values[max(middle - reach, 0)], levels.values[min(middle + reach, len(levels) - 1)]
            sample = np.flatnonzero((low <= key) & (key <= high))
            levels = Levels.of(key[sample])
        return levels, sample

    def _entity(self, columns: tuple[str, ...], sample: np.ndarray) -> Entity | None:
        levels, sought = self._levels(columns, sample)
        is_key = len(columns) == 1 and named_like_a_key(columns[0])
        if len(levels) < (FEWEST_LEVELS_OF_A_KEY if is_key else FEWEST_LEVELS):
            return None
        if len(levels.rows) < LEAST_COVER * len(sought) or levels.sizes.max() > LARGEST_LEVEL * len(levels.rows):
            return None
        at = sought[levels.rows]
        y = ranks(self.y[at]) if self.y_is_numeric else self.y[at]
        if (likeness := levels.likeness(y, self.y_is_numeric)) < ALIKE:
            return None
        # The target also follows a measurement, but smoothly; so do the columns that are derived from it.
        is_measure = len(columns) == 1 and self.table.kinds[columns[0]] == "number" and not is_key
        smooth = is_measure and levels.roughness(y, self.y_is_numeric) < ROUGH
        others = (name for name in self.names if name not in columns)
        companion = next((name for name in others if self._accompanies(name, columns, levels, at, smooth)), None)
        if companion or (is_key and len(levels) >= FEWEST_LEVELS):
            return Entity(columns, likeness, companion, len(levels))
        return None

    def _accompanies(self, name: str, columns: Sequence[str], levels: Levels, at: np.ndarray, rough: bool) -> bool:
        values, ordered = ranks(self._values(name, at)), self.table.kinds[name] in ("number", "date")
        if levels.likeness(values, ordered) < NEARLY_CONSTANT or (rough and levels.roughness(values, ordered) < ROUGH):
            return False
        # What one column of a pair fixes alone says nothing about the pair.
        alone = (Levels.of(self._values(column, at)) for column in columns if len(columns) > 1)
        return all(len(one) > 1 and one.likeness(values[one.rows], ordered) < ALIKE for one in alone)

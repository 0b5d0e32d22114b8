"""A column that names who or what each row is about, where rows repeat it and no --group says so."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from bakeoff.data.row_keys import row_keys
from bakeoff.data.table import Table
from bakeoff.plan.audits.columns import KEY_WORDS, identifier_evidence, named_like_a_key, named_like_a_period, words_of
from bakeoff.plan.audits.values import (
    CHANCE,
    GLANCE_ROWS,
    SAMPLE_ROWS,
    RepeatedValues,
    as_numbers,
    means_by,
    ranks,
    sample_of,
)

FEWEST_LEVELS = 10
MANY_LEVELS = 20
# A column that is called "subject" or "patient" needs fewer values, and is not one of a thousand that were tried.
FEWEST_SUBJECTS = 5
CHANCE_FOR_SUBJECTS = 0.01
# The intraclass correlation that is needed where the table's shape speaks for an entity, and where it says little.
SOMEWHAT_ALIKE, ALIKE = 0.15, 0.5
# Four or five yes-or-no outcomes say little about one subject: 50 such subjects with an intraclass correlation of 0.2
# reach only p = 0.005. So a faint likeness will do where the other columns mark a panel.
FAINTLY_ALIKE, CHANCE_IN_A_PANEL, FEW_VISITS = 0.05, 0.1, 10
# The places of a region lie close together too, so a coordinate marks an entity only if it stays the same.
NEARLY_CONSTANT, CONSTANT = 0.9, 0.999
COORDINATE_WORDS = {"latitude", "longitude", "lat", "lon", "long", "lng", "easting", "northing"}
# Beyond this, a key with little else to show is a site or a shop, which new rows will come from too.
MOST_ROWS_EACH = 50
ROUGH = 0.4
# An entity covers a good part of the rows, and no one of them is a catch-all such as 0 or "none".
LEAST_COVER = 0.3
LARGEST_LEVEL = 0.3
# Each key is compared with every other column, so a limit on the keys keeps the cost linear in the columns.
MOST_KEYS = 10
MOST_PAIRS = 20
COVARIATES = 4
BINS = 12
ENTITY_WORDS = {"subject", "subj", "patient", "participant", "respondent", "person", "customer", "user", "animal"}
ENTITY_WORDS |= {"client", "student", "employee", "player", "speaker", "pid", "mrn", "child", "household", "donor"}
# New rows come from the same places, so a place is an ordinary feature unless it is a panel's member.
PLACE_WORDS = {"zip", "zipcode", "postcode", "postal", "city", "neighborhood", "neighbourhood", "suburb", "borough"}
PLACE_WORDS |= {"county", "district", "province", "region"}
TIME_WORDS = {"time", "day", "days", "date", "hour", "age", "visit", "wave", "occasion", "session"}


@dataclass(frozen=True)
class Entity:
    """A key that has `values` different values in `rows` rows, and whose rows are alike in their target."""

    columns: tuple[str, ...]
    likeness: float
    # Whether the likeness is that of the target less the effects of other columns.
    adjusted: bool
    # What else in the table speaks for an entity, in words.
    sign: str | None
    values: int
    rows: int
    # Whether the key is also a quantity, as a coordinate is.
    is_measurement: bool
    # Whether a region, a kind of product or an amount could not look the same.
    is_certain: bool


@dataclass(frozen=True, eq=False)
class CandidateKey:
    """A key whose rows are alike in their target. `at` holds the positions of the rows of its `levels`."""

    columns: tuple[str, ...]
    levels: RepeatedValues
    at: np.ndarray
    plain_likeness: float
    likeness: float
    # The target follows a measurement too, but smoothly.
    smooth: bool
    # The likeness alone could be chance.
    faint: bool


@dataclass(frozen=True, eq=False)
class EntitySearch:
    """
    A search of the named columns for one whose values stand for people or things that several rows describe.

    `rows` are positions in the table, no two of them copies or of one declared group, and `y` is their target.
    """

    table: Table
    names: Sequence[str]
    rows: np.ndarray
    y: np.ndarray
    y_is_numeric: bool
    # Where most rows were set aside as copies, any two coarse columns meet once, as a panel's member and time do.
    were_mostly_copies: bool

    def entities(self) -> list[Entity]:
        """Find the repeated entities, the likeliest first."""
        keys = [name for name in self.names if self.table.kinds[name] != "date"]
        found = self._confirmed([(name,) for name in keys])
        if not any(entity.is_certain for entity in found):
            found += self._confirmed(list(islice(self._pairs(keys), MOST_PAIRS)))
        return sorted(found, key=lambda entity: not entity.is_certain)

    @cached_property
    def _sample(self) -> np.ndarray:
        return sample_of(len(self.rows))

    def _pairs(self, keys: Sequence[str]) -> Iterator[tuple[str, ...]]:
        """Yield pairs of which one is named like a key, since patients are often numbered afresh at each site."""
        named = [name for name in keys if named_like_a_key(name) and self._holds_codes(name)]
        for place, name in enumerate(named):
            for other in keys:
                if other not in named[: place + 1] and self._holds_codes(other):
                    yield tuple(sorted((name, other), key=keys.index))

    def _confirmed(self, keys: Sequence[tuple[str, ...]]) -> list[Entity]:
        suspects = sorted(filter(None, map(self._suspect, keys)), key=self._likelihood, reverse=True)
        return list(filter(None, map(self._entity, suspects[:MOST_KEYS])))

    def _likelihood(self, suspect: CandidateKey) -> tuple[bool, bool, bool, bool, int]:
        name, count = suspect.columns[0], len(suspect.levels)
        return not suspect.faint, _named_like_an_entity(name), self._holds_codes(name), not suspect.smooth, count

    def _is_ordered(self, name: str) -> bool:
        return self.table.kinds[name] in ("number", "date")

    def _values(self, name: str, at: np.ndarray) -> np.ndarray:
        column, rows = self.table.frame[name], self.rows[at]
        return column.to_numpy()[rows] if self.table.kinds[name] == "number" else as_numbers(column.iloc[rows])

    def _holds_codes(self, name: str) -> bool:
        return not np.any(self._values(name, self._sample[:GLANCE_ROWS]) % 1 > 0)

    def _key(self, columns: Sequence[str], at: np.ndarray) -> np.ndarray:
        if len(columns) == 1:
            return self._values(columns[0], at)
        return row_keys(self.table.frame[list(columns)].iloc[self.rows[at]], columns, exact=True).astype(float)

    def _levels(self, columns: Sequence[str], sample: np.ndarray) -> tuple[RepeatedValues, np.ndarray]:
        """Return the key's repeated values, and the rows among which they were sought."""
        levels = RepeatedValues.of(self._key(columns, sample))
        if len(sample) < len(self.rows) and 0 < len(levels.rows) < len(sample) / 2:
            # A sample of rows parts most of an entity's rows. A stretch of the key's values keeps them together.
            key = self._key(columns, np.arange(len(self.rows)))
            middle = len(levels) // 2
            reach = max(int(len(levels) * SAMPLE_ROWS / len(self.rows)), 1)
            low, high = levels.values[max(middle - reach, 0)], levels.values[min(middle + reach, len(levels) - 1)]
            sample = np.flatnonzero((low <= key) & (key <= high))
            levels = RepeatedValues.of(key[sample])
        return levels, sample

    def _suspect(self, columns: tuple[str, ...]) -> CandidateKey | None:
        levels, sought = self._levels(columns, self._sample)
        is_subject = len(columns) == 1 and _named_like_a_subject(columns[0])
        fewest, chance = (FEWEST_SUBJECTS, CHANCE_FOR_SUBJECTS) if is_subject else (FEWEST_LEVELS, CHANCE)
        if len(levels) < fewest:
            return None
        if len(levels.rows) < LEAST_COVER * len(sought) or levels.sizes.max() > LARGEST_LEVEL * len(levels.rows):
            return None
        at = sought[levels.rows]
        y = ranks(self.y[at]) if self.y_is_numeric else self.y[at]
        plain = likeness = levels.likeness(y, self.y_is_numeric, chance)
        if self.y_is_numeric and plain < ALIKE and self._holds_codes(columns[0]):
            # Growth over time hides how alike the weighings of one animal are.
            residuals = self._residuals(y, levels, at, columns)
            if (adjusted := levels.likeness(residuals, ordered=True, chance=chance)) > plain:
                y, likeness = residuals, adjusted
        if faint := likeness < SOMEWHAT_ALIKE:
            if self.y_is_numeric or len(columns) > 1 or len(levels) < max(MANY_LEVELS, len(y) / FEW_VISITS):
                return None
            if (likeness := levels.likeness(y, ordered=False, chance=CHANCE_IN_A_PANEL)) < FAINTLY_ALIKE:
                return None
            plain = likeness
        name = columns[0]
        is_measure = len(columns) == 1 and self._is_ordered(name) and not _named_like_an_entity(name)
        # In a weak likeness, even arbitrary ids have little variance between neighbours.
        smooth = is_measure and levels.roughness(y, self.y_is_numeric) < ROUGH * min(likeness / ALIKE, 1)
        return CandidateKey(columns, levels, at, plain, likeness, smooth, faint)

    @cached_property
    def _covariates(self) -> dict[str, np.ndarray]:
        """The few columns that explain most of a numeric target, each cut into bins."""
        y, explained = ranks(self.y[self._sample]), {}
        for name in self.names:
            bins = self._bins(name, self._sample)
            explained[name] = means_by(bins, y).var() - bins.max() * y.var() / len(y)
        best = sorted(explained, key=lambda name: -explained[name])[:COVARIATES]
        return {name: self._bins(name, np.arange(len(self.rows))) for name in best}

    def _bins(self, name: str, at: np.ndarray) -> np.ndarray:
        places = ranks(self._values(name, at))
        distinct, codes = np.unique(places, return_inverse=True)
        return codes if len(distinct) <= 2 * BINS else (places * BINS).astype(np.intp)

    def _residuals(self, y: np.ndarray, levels: RepeatedValues, at: np.ndarray, columns: Sequence[str]) -> np.ndarray:
        """Take from the target the effects of the covariates that change within a level."""
        for name, bins in self._covariates.items():
            if name not in columns and levels.likeness(bins[at].astype(float), ordered=True) < ALIKE:
                y = y - means_by(bins[at], y)
        return y

    def _entity(self, suspect: CandidateKey) -> Entity | None:
        columns = suspect.columns
        is_named = len(columns) == 1 and _named_like_an_entity(columns[0])
        is_place = not PLACE_WORDS.isdisjoint(words_of(columns[0]))
        is_doubtful = suspect.faint or is_place
        if is_named and is_doubtful:
            sign = self._occasion(suspect, self.names) or self._companion(suspect, self.names, rough=True)
        elif is_place:
            sign = None if _tells_time(columns[0]) else self._occasion(suspect, list(filter(_tells_time, self.names)))
        else:
            sign = self._sign(suspect)
        is_small = len(suspect.at) <= MOST_ROWS_EACH * len(suspect.levels)
        is_alike = suspect.plain_likeness >= ALIKE
        if not sign and (is_doubtful or len(suspect.levels) < MANY_LEVELS):
            return None
        if is_named:
            is_certain = bool(sign) or is_small or is_alike
        elif sign:
            is_amount = suspect.smooth and not self._counts_from_one(columns[0])
            is_certain = not is_amount and (is_small or is_alike or bool(self._occasion(suspect, self.names)))
        elif is_small and is_alike and not self._is_ordered(columns[0]):
            is_certain = False
        else:
            return None
        values = len(np.unique(self._key(columns, np.arange(len(self.rows)))))
        adjusted, is_measurement = suspect.likeness > suspect.plain_likeness, not all(map(self._holds_codes, columns))
        return Entity(columns, suspect.likeness, adjusted, sign, values, len(self.rows), is_measurement, is_certain)

    def _sign(self, suspect: CandidateKey) -> str | None:
        """Say what besides the target speaks for an entity."""
        name, is_single = suspect.columns[0], len(suspect.columns) == 1
        sign, is_named = None, is_single and _named_like_an_entity(name)
        if suspect.plain_likeness >= ALIKE and (is_named or len(suspect.levels) >= MANY_LEVELS):
            sign = self._companion(suspect, self._fine_enough(suspect), rough=suspect.smooth)
        # Members are often numbered by their treatment or their size, and then the target follows the number smoothly.
        could_be_key = is_single and self._holds_codes(name) and (not suspect.smooth or self._counts_from_one(name))
        if not sign and could_be_key and not _tells_time(name):
            numbers = [other for other in self.names if self._is_ordered(other)]
            sign = self._occasion(suspect, self.names) or self._companion(suspect, numbers, rough=True)
        return sign

    def _counts_from_one(self, name: str) -> bool:
        """Tell whether the column's values are 1, 2, 3 and so on, with hardly a gap."""
        values = self._values(name, self._sample)
        distinct = np.unique(values[~np.isnan(values)])
        return bool(distinct[0] == 1 and len(distinct) >= 0.9 * distinct[-1])

    def _fine_enough(self, suspect: CandidateKey) -> Sequence[str]:
        """List the columns that can vouch for the key. A key with fractions needs a second one about as varied."""
        if all(map(self._holds_codes, suspect.columns)):
            return self.names
        return [
            name for name in self.names if len(np.unique(self._values(name, suspect.at))) >= len(suspect.levels) / 2
        ]

    def _occasion(self, suspect: CandidateKey, names: Sequence[str]) -> str | None:
        """Look for the mark of a panel: a column, such as a week, of which each entity has each value once."""
        if self.were_mostly_copies:
            return None
        for name in (name for name in names if name not in suspect.columns):
            values = self._values(name, suspect.at)
            is_short_list = not suspect.smooth and len(np.unique(values)) < len(suspect.levels)
            if (_tells_time(name) or is_short_list) and suspect.levels.meets_each_once(values):
                return f"each has one row for a value of {name!r}"
        return None

    def _companion(self, suspect: CandidateKey, names: Sequence[str], rough: bool) -> str | None:
        """Look for a column that is nearly constant for each entity, as a person's age is."""
        for name in (name for name in names if name not in suspect.columns):
            is_steady = self._accompanies(name, suspect.columns, suspect.levels, suspect.at, rough)
            # A row counter moves little within any stretch of adjacent rows, and so says nothing.
            if is_steady and not identifier_evidence(self.table, name, self.rows):
                return f"{name!r} hardly changes within one"
        return None

    def _accompanies(
        self, name: str, columns: Sequence[str], levels: RepeatedValues, at: np.ndarray, rough: bool
    ) -> bool:
        values, ordered = ranks(self._values(name, at)), self._is_ordered(name)
        needed = NEARLY_CONSTANT if COORDINATE_WORDS.isdisjoint(words_of(name)) else CONSTANT
        if levels.likeness(values, ordered) < needed or (rough and levels.roughness(values, ordered) < ROUGH):
            return False
        # What one column of a pair fixes alone says nothing about the pair.
        alone = (RepeatedValues.of(self._values(column, at)) for column in columns if len(columns) > 1)
        return all(len(one) > 1 and one.likeness(values[one.rows], ordered) < ALIKE for one in alone)


def _named_like_an_entity(name: str) -> bool:
    # Alone, these words may as well be a count or nitric oxide.
    is_key = named_like_a_key(name) and words_of(name) not in (["no"], ["number"])
    return is_key or words_of(name) == ["name"] or _named_like_a_subject(name)


def _named_like_a_subject(name: str) -> bool:
    return " ".join(word for word in words_of(name) if word not in {*KEY_WORDS, "name"}) in ENTITY_WORDS


def _tells_time(name: str) -> bool:
    return named_like_a_period(name) or not TIME_WORDS.isdisjoint(words_of(name))

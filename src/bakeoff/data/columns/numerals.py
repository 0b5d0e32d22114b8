"""Numbers as people write them: either decimal mark, thousands separators, currencies, percentages and units."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bakeoff.data.files.cells import even_sample, mask, matches
from bakeoff.data.reading import ColumnReading

OTHER_MARK = {".": ",", ",": "."}
EXPONENT = r"(?:[eE][-+]?\d+)?"
INFINITY = r"(?i:inf|infinity)"
PLAIN = rf"[-+]?(?:(?:\d+\.?\d*|\.\d+){EXPONENT}|{INFINITY})"
EITHER_WAY = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
CURRENCY = r"(?:US|[ACRS]|NZ|HK|MX)?\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL|kr|Rs|zł"
# Without a space, only these are units: 12A is a seat and 4G a network.
CLOSE_UNITS = r"%|°[CF]?|[kmµμ]?g|[kcm]?m[23]?|ml|lbs?|oz|ft|mph|km/h|kWh?|[kMG]?Hz|[kKMGT]B|m?s|min|hrs?|h|[kKM]|bn|Cr"
# Spelled out, since \pL takes a hundred times as long to compile.
LETTERS = "A-Za-zÀ-žΑ-ωА-я"
SCALES = {"k": 1e3, "thousand": 1e3, "lac": 1e5, "lakh": 1e5, "million": 1e6, "mio": 1e6, "cr": 1e7, "crore": 1e7}
SCALES |= {"bn": 1e9, "billion": 1e9}
# The units that a column may mix, in lower case and in the singular, each with its size.
RELATED_UNITS: tuple[Mapping[str, float], ...] = (
    SCALES | {"": 1, "m": 1e6},
    {"mg": 1, "g": 1e3, "kg": 1e6, "kgs": 1e6},
    {"mm": 1, "cm": 10, "m": 1e3, "km": 1e6},
    {"ml": 1, "l": 1e3},
    {"ms": 1, "s": 1e3, "sec": 1e3, "min": 6e4, "minute": 6e4, "h": 36e5, "hr": 36e5, "hrs": 36e5, "hour": 36e5},
    {"hour": 1, "day": 24, "week": 168},
    {"month": 1, "year": 12},
    *({sign: 1, code: 1} for sign, code in (("$", "usd"), ("€", "eur"), ("£", "gbp"))),
)
BODY = rf"(?:\d(?:[\d.,' ]*\d)?|[.,]\d+){EXPONENT}"
FORMATTED = (
    rf"^(?P<open>\(?)(?P<sign>[-+]?) ?(?P<before>{CURRENCY}|%|) ?(?P<inner>\(|[-+]?)"
    r"0(?P<shut>\)?)"
    rf"(?P<after> ?(?:{CURRENCY}|{CLOSE_UNITS})| [{LETTERS}°][{LETTERS}\d/°.]{{0,11}}|)(?P<close>[-)]?)$"
)


def _pattern(mark: str) -> str:
    marks = (rf"\{OTHER_MARK[mark]}", " ", "'")
    thousands = "|".join(rf"[1-9]\d{{0,2}}(?:{separator}\d{{3}})+" for separator in marks)
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "." else ""
    return rf"[-+]?(?:(?:(?:\d+|{thousands}{lakhs})(?:\{mark}\d*)?|\{mark}\d+){EXPONENT}|{INFINITY})"


@dataclass(frozen=True, eq=False)
class Numerals:
    """Texts that may be numbers. `fits[mark]` says which are numbers when that is the decimal mark."""

    bodies: pa.Array
    fits: dict[str, np.ndarray]
    # The mark that the column itself shows, and else the values that the two marks read differently.
    proves: str | None
    doubtful: np.ndarray
    unit: str = ""
    is_formatted: bool = False
    plain: np.ndarray | None = None
    # What converts each value to `unit`.
    factors: np.ndarray | float = 1.0

    @classmethod
    def of(cls, values: pa.Array, counts: np.ndarray, like: ColumnReading | None = None) -> Self:
        """Read the texts as numbers. `values` is null for a missing cell, and `counts` says how many rows hold each."""
        if (quick := cls.of_plain(values)) is not None:
            return quick
        bodies, unit, factors = _strip_units(values, counts, like)
        fits = {mark: matches(bodies, _pattern(mark)) for mark in OTHER_MARK}
        alone = {mark: counts[fits[mark] & ~fits[other]].sum() for mark, other in OTHER_MARK.items()}
        proves = max(alone, key=alone.__getitem__) if any(alone.values()) else None
        is_formatted = bool(((fits["."] | fits[","]) & ~matches(values, PLAIN)).any())
        doubtful = matches(bodies, EITHER_WAY) & (proves is None)
        return cls(bodies, fits, proves, doubtful, unit, is_formatted, factors=factors)

    @classmethod
    def of_plain(cls, values: pa.Array) -> Self | None:
        """Convert a column of plain numbers in one step, or return None if it needs closer reading."""
        sample = even_sample(values).drop_null()
        if not matches(sample, PLAIN).all():
            return None
        shows_point = (mask(pc.match_substring(sample, ".")) & ~matches(sample, EITHER_WAY)).any()
        if not shows_point and mask(pc.match_substring(values, ".")).any():
            return None
        try:
            plain = values.cast(pa.float64()).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            return None
        fits = dict.fromkeys(OTHER_MARK, mask(values.is_valid()))
        return cls(values, fits, "." if shows_point else None, np.zeros(len(values), bool), plain=plain)

    @property
    def readable(self) -> np.ndarray:
        return self.fits["."] | self.fits[","]

    def against(self, mark: str) -> np.ndarray:
        """Mark the values that are numbers only with the other decimal mark."""
        return self.readable & ~self.fits[mark]

    def likely_mark(self, separator: str | None) -> str | None:
        """Guess the decimal mark of a column that nothing else settles, or return None if both are as likely."""
        doubtful = self.bodies.filter(self.doubtful)
        written = "," if "," in doubtful[0].as_py() else "."
        if written == "." and separator in (",", None):
            return "."
        # Fixed decimals would not leave 950 bare, and trimmed ones would not write 12,500.
        uneven = matches(self.bodies, r"[-+]?[1-9]\d{0,2}").any() and mask(pc.ends_with(doubtful, "0")).any()
        if uneven or (written == "," and self.unit in ("$", "£")):
            return OTHER_MARK[written]
        return "." if written == "." and separator != ";" else None

    def values(self, mark: str | None) -> np.ndarray:
        if self.plain is not None:
            return self.plain
        mark = mark or "."
        numbers = np.full(len(self.bodies), np.nan)
        for used, chosen in ((mark, self.fits[mark]), (OTHER_MARK[mark], self.against(mark))):
            digits = self.bodies.filter(chosen)
            for separator in (OTHER_MARK[used], " ", "'"):
                digits = pc.replace_substring(digits, separator, "")
            numbers[chosen] = _floats(pc.replace_substring(digits, used, "."), percent=self.unit == "%")
        return numbers * self.factors


def _floats(digits: pa.Array, *, percent: bool) -> np.ndarray:
    if not percent:
        return digits.cast(pa.float64()).to_numpy()
    # Moving the exponent gives exactly the float that 0.123 would; dividing 12.3 by 100 does not.
    shifted = pc.replace_substring_regex(digits, r"^([-+]?[\d.]+)$", r"\1e-2")
    return shifted.cast(pa.float64()).to_numpy() / np.where(mask(pc.equal(shifted, digits)), 100, 1)


def _strip_units(values: pa.Array, counts: np.ndarray, like: ColumnReading | None) -> tuple[pa.Array, str, np.ndarray]:
    """Give the values' signed digits, the column's unit, and each value's factor. One in an unrelated unit is null."""
    factors = np.ones(len(values))
    formatted = ~matches(values, rf"[-+]?(?:[\d.,]+{EXPONENT}|{INFINITY})") & mask(values.is_valid())
    if not formatted.any():
        return values, "", factors
    texts = values.filter(formatted).cast(pa.string())
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        texts = pc.replace_substring_regex(pc.utf8_normalize(texts, "NFKC"), "[−–]", "-")
        texts = pc.replace_substring(texts, "’", "'")
    texts = pc.replace_substring_regex(texts, r"(kr|Rs)\. ?", r"\1")
    # With the digits replaced by 0 a column has few distinct shapes, and only those meet the slow pattern.
    shapes = pc.replace_substring_regex(texts, BODY, "0", max_replacements=1).dictionary_encode()
    parts = (found.take(shapes.indices) for found in pc.extract_regex(shapes.dictionary, FORMATTED).flatten())
    part = dict(zip(re.findall(r"<(\w+)>", FORMATTED), parts, strict=True))
    part["body"] = pc.extract_regex(texts, f"(?P<body>{BODY})").flatten()[0]
    signs = pc.binary_join_element_wise(*(part[name] for name in ("open", "sign", "inner", "shut", "close")), "")
    digits = pc.binary_join_element_wise(pc.if_else(matches(signs, r"\+?"), "", "-"), part["body"], "")
    units = pc.utf8_trim_whitespace(pc.binary_join_element_wise(part["before"], part["after"], ""))
    unit = _usual_unit(units, counts[formatted], bare=int(counts[~formatted & mask(values.is_valid())].sum()))
    if like and matches(units, ".+").any():
        unit = like.unit or ("" if _is_scale(unit) else unit)
    encoded = units.dictionary_encode()
    sizes = [_factor(one, unit, converts=not like or like.converts) for one in encoded.dictionary.to_pylist()]
    factors[formatted] = np.array([*sizes, np.nan])[encoded.indices.fill_null(-1).to_numpy()]
    agrees = ~np.isnan(factors[formatted])
    bodies = pc.if_else(agrees & matches(signs, r"[-+]?|\(\)"), digits, None).cast(values.type)
    if unit == "%" or _is_scale(unit):
        # Among percentages a bare 5 could be 5% or 500%.
        values = pc.if_else(matches(values, r"0+(?:[.,]0+)?"), values, None)
    return pc.replace_with_mask(values, pa.array(formatted), bodies), unit, factors


def _is_scale(unit: str) -> bool:
    name = re.sub(r"^\W+", "", unit)
    return name == "M" or name.lower().removesuffix("s") in SCALES


def _factor(written: str, unit: str, *, converts: bool) -> float:
    """Give the size of a cell's unit in the column's, or NaN if they measure different things."""
    written, unit = (re.sub(r"([a-z]{3})s$", r"\1", one) for one in (written, unit))
    if written in ("", unit):
        return 1
    if not (converts and unit):
        return np.nan
    if written[0] == unit[0] and not unit[0].isalpha():
        written, unit = written[1:].strip(), unit[1:].strip()  # The currency of $2 million and $900 thousand.
    ours, theirs = written.lower(), unit.lower()
    return next((size[ours] / size[theirs] for size in RELATED_UNITS if ours in size and theirs in size), np.nan)


def _usual_unit(units: pa.Array, counts: np.ndarray, bare: int) -> str:
    named = matches(units, ".+")
    if not named.any():
        return ""
    encoded = units.filter(named).dictionary_encode()
    rows = np.bincount(encoded.indices.to_numpy(), counts[named])
    unit = encoded.dictionary[int(rows.argmax())].as_py()
    # A currency on a few cells changes no value, whereas "3 million" or "5%" among bare numbers would.
    return unit if rows.max() >= bare or matches(pa.array([unit]), CURRENCY)[0] else ""

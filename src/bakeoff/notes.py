"""Findings that do not stop a run, as data, and the small words that messages share."""

import math
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self

# The code of the warning that the user overruled an audit. It stays with a model that leaves the run.
AUDIT_OVERRULED = "audit_overruled"
# The code of the warning that imported scores are of bootstraps, which a report must not call folds.
BOOTSTRAPS = "scores_bootstraps"


@dataclass(frozen=True)
class Note:
    """A finding for the user. Programs tell notes apart by `code`, since the message may be reworded."""

    level: Literal["info", "warning"]
    code: str
    message: str

    @classmethod
    def info(cls, code: str, message: str) -> Self:
        return cls("info", code, message)

    @classmethod
    def warning(cls, code: str, message: str) -> Self:
        return cls("warning", code, message)


def counted(count: int, noun: str, plural: str = "") -> str:
    """Write a count with its noun, as in '1 row' or '1,200 rows'."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(words: Iterable[str], most: int | None = None) -> str:
    """Join words as a sentence does, as in 'a, b and c'. Those after the first `most` are only counted."""
    every = list(words)
    *rest, last = every if most is None or len(every) <= most else [*every[:most], f"{len(every) - most:,} more"]
    return f"{', '.join(rest)} and {last}" if rest else last


def shortened(text: str) -> str:
    """Quote a user's text, cut to a length that fits a message."""
    return repr(text if len(text) <= 60 else f"{text[:59]}…")


def flag(option: str, value: object) -> str:
    """Write an option so that it can be pasted into a shell, as in --drop 'unit price'."""
    text = str(value)
    return f"--{option}{'=' if text.startswith('-') else ' '}{shell_word(text)}"


def shell_word(value: object) -> str:
    return shlex.quote(str(value))


def printable(text: str) -> str:
    """Spell out control characters, so that a name from a file cannot drive the terminal."""
    return "".join(char if char.isprintable() or char == "\u00a0" else repr(char)[1:-1] for char in text)


def figure(value: float, digits: int = 3) -> str:
    """Write a number to a few significant digits, as in 0.0512 or 1,234. Only a tiny one gets an exponent."""
    if abs(value) < 1e-6:
        return f"{value:.{digits}g}"
    decimals = decimals_for(abs(value), digits)
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def decimals_for(size: float, digits: int) -> int:
    """Count the decimals that show a number of this size to so many significant digits."""
    return max(0, digits - 1 - math.floor(math.log10(size))) if size else 0


def size_in_words(size: float) -> str:
    unit, scale = next((unit for unit in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)) if size >= unit[1]), ("B", 1))
    return f"{figure(size / scale)} {unit}"

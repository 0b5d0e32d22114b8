"""Refusals and failures: the cause, then the remedy."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher, get_close_matches

# Between "leafs" and "leaves", which are 0.73 alike, and "region" and "reason", which are 0.67.
LEAST_LIKENESS = 0.7


class BakeoffError(Exception):
    """An error whose message gives the cause and then the remedy. The command line shows it without a traceback."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause}\n{remedy}" if remedy else cause)


class InputError(BakeoffError, ValueError):
    """
    The input or the options were refused. The message gives the cause, and then the remedy.

    Examples
    --------
    >>> import bakeoff
    >>> try:
    ...     bakeoff.compare("customers.csv", "churned", trails=5)
    ... except bakeoff.InputError as error:
    ...     print(error)
    There is no option 'trails'.
    Did you mean 'trials'?
    """


class RunError(BakeoffError, RuntimeError):
    """The input was accepted, but the work could not be finished, as when the disk is full or a final fit fails."""


def nearest(name: str, known: Iterable[str]) -> str:
    """Suggest the known name that is closest to a mistyped one, or else list the choices."""
    by_folded = {choice.casefold(): choice for choice in known}
    for close in get_close_matches(name.casefold(), by_folded, n=10):
        if _is_slip(name.casefold(), close):
            return f"Did you mean {by_folded[close]!r}?"
    shown = [repr(choice) for choice in by_folded.values()]
    return f"Choose from {', '.join(shown[:20])}{', …' if len(shown) > 20 else '.'}"


def _is_slip(typed: str, known: str) -> bool:
    """Tell whether two names differ only by a slip. Shared words are no evidence: max_depth is not max_bin."""
    words, known_words = (re.findall(r"[^\W_]+", name) for name in (typed, known))
    own = "".join(word for word in words if word not in known_words)
    other = "".join(word for word in known_words if word not in words)
    is_cut_short = own.startswith(other) or other.startswith(own)
    return is_cut_short or sorted(own) == sorted(other) or SequenceMatcher(None, own, other).ratio() >= LEAST_LIKENESS

"""Refusals and failures: the cause, then the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class BakeoffError(Exception):
    """Something to tell the user in words, with no traceback."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause}\n{remedy}" if remedy else cause)


class InputError(BakeoffError, ValueError):
    """The input or the options were refused."""


class RunError(BakeoffError, RuntimeError):
    """The input was accepted, but the work could not be finished."""


def nearest(name: str, known: Iterable[str]) -> str:
    """A remedy for a mistyped name: the closest known name, or else the choices."""
    by_folded = {choice.casefold(): choice for choice in known}
    if close := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[close[0]]!r}?"
    shown = [repr(choice) for choice in by_folded.values()]
    return f"Choose from {', '.join(shown[:20])}{', …' if len(shown) > 20 else '.'}"

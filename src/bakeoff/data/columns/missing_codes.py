"""Find the numbers that seem to be codes for a missing value, such as -9999."""

import re
from typing import NamedTuple

import numpy as np

from bakeoff.data.files.cells import cell_text
from bakeoff.notes import Note, counted, flag, listed

USUAL_CODE = re.compile(r"-?9{2,}(\.9+)?|-9|-1|-999\.25|-?(7{3,}|8{3,})|-32768|32767|65535|-?214748364[78]")
# Surveys put "refused" and "does not know" next to the nines.
NEIGHBOURING_CODE = re.compile(r"-?9+[678]|-[78]|-?(77|88)")
SUSPECTED = "suspected_missing_code"
MOST_CODES = 4
FEWEST_ROWS = 20


class SuspectedCodes(NamedTuple):
    # The codes that could hardly be real values. The others deserve only a warning.
    clear: tuple[str, ...]
    evidence: str
    advice: str


def about_suspected(name: str, numbers: np.ndarray) -> list[Note]:
    codes = suspected(name, numbers)
    return [Note.warning(SUSPECTED, f"{codes.evidence} {codes.advice}")] if codes else []


def suspected(name: str, numbers: np.ndarray) -> SuspectedCodes | None:
    """Find customary codes that lie apart from the column's other values."""
    known = numbers[~np.isnan(numbers)]
    if len(known) < FEWEST_ROWS or not any(USUAL_CODE.fullmatch(cell_text(end)) for end in (known.min(), known.max())):
        return None
    values, counts = np.unique(known, return_counts=True)
    is_code = np.zeros(len(values), bool)
    for step, start in ((1, 0), (-1, -1)):
        for at in range(start, start + step * min(MOST_CODES, len(values)), step):
            text = cell_text(values[at])
            if not (USUAL_CODE.fullmatch(text) or NEIGHBOURING_CODE.fullmatch(text)):
                break
            is_code[at] = True
    others = values[~is_code]
    # Among prices such as 19 and 49, 99 is one more.
    if len(others) < 2 or (values[0] > 0 and all(cell_text(value).endswith("9") for value in others[:FEWEST_ROWS])):
        return None
    codes = [
        code for code, count in zip(values[is_code], counts[is_code], strict=True) if _is_apart(code, count, others)
    ]
    texts = [cell_text(code) for code in codes]
    if not any(map(USUAL_CODE.fullmatch, texts)):
        return None
    evidence = (
        f"{name!r} holds {listed(texts)} in {counted(int(np.isin(known, codes).sum()), 'row')}, while its other values "
        f"run from {others[0]:g} to {others[-1]:g}. That looks like a code for missing."
    )
    declaring = " ".join(flag("missing", f"{name}={text}") for text in texts)
    clear = tuple(text for text in texts if not (text == "-1" and _goes_down_to_minus_one(values, counts)))
    return SuspectedCodes(clear, evidence, f"It is read as a number; {declaring} reads it as blank.")


def _goes_down_to_minus_one(values: np.ndarray, counts: np.ndarray) -> bool:
    """Tell whether the whole numbers run on to -1, in about as many rows as the counts of 0 to 4 lead one to expect."""
    if not np.array_equal(values[:6], np.arange(-1, 5)):
        return False
    roots = np.sqrt(counts[:6])
    expected = np.polyval(np.polyfit(values[1:6], roots[1:], 1), -1)
    # The root of a count has a variance of 1/4, and this line at -1 has 1.1 times that. Three standard errors are 2.2.
    return bool(abs(roots[0] - expected) < 2.2)


def _is_apart(code: float, count: int, others: np.ndarray) -> bool:
    """Tell whether a code is far from the sorted other values, or negative where they never are."""
    low, high = others[0], others[-1]
    if code == -1:
        # It is also an ordinary step of a scale, or a small change.
        return bool(low >= 0 and len(others) > 20 and count >= 5)
    if code < 0 <= low:
        return count > 1 or code <= -99
    gap = max(low - code, code - high)
    if count >= 5 and len(others) > 20:
        # A measurement thins out towards its ends, so a pile of equal values beyond them needs less of a gap.
        return bool(gap > (high - low) / 4)
    return bool(gap > (high - low) * (1 if count > 1 else 5))

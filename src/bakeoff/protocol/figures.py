"""Numbers as they stand in a sentence."""

import math


def figure(value: float, digits: int = 3) -> str:
    """To a few significant digits, with an exponent only for the very small: 0.0512, 12.3, 1,234."""
    if abs(value) < 1e-6:
        return f"{value:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def size_in_words(size: float) -> str:
    unit, scale = next((unit for unit in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)) if size >= unit[1]), ("B", 1))
    return f"{figure(size / scale)} {unit}"

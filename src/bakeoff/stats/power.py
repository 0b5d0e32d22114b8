"""How many rows would narrow an interval enough, if its width shrinks as 1/√n."""

import math

# Beyond this many times the present table, the models themselves would be different ones.
FARTHEST_GROWTH = 100


def rows_to_settle(rows: int, behind: float, reach: float, margin: float) -> tuple[int, int] | None:
    """
    A range of table sizes, for a choice that is `behind` a rival (negative when ahead), give or take `reach`.

    The decision is settled once the interval's far end is inside the margin. The lower figure gets there if the gap
    stays as measured; the upper one halves the interval again, since it will not.
    """
    room = max(margin - behind, margin / 2) if behind <= margin else behind
    if room <= 0 or (growth := max((reach / room) ** 2, 1.2)) > FARTHEST_GROWTH:
        return None
    return _round_up(rows * growth), _round_up(4 * rows * growth)


def _round_up(rows: float) -> int:
    """To two figures."""
    step = 10 ** max(0, math.floor(math.log10(rows)) - 1)
    return math.ceil(rows / step) * step

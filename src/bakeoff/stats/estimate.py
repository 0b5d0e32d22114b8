"""A difference with its standard error, and all that follows from the two: its interval, and the rows to narrow it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from scipy import special

# The usual convention for a study's power (Cohen, 1988).
POWER = 0.8
# Beyond these multiples of the present table, the models themselves would be different ones.
FARTHEST_LOW, FARTHEST_HIGH = 100, 1000

# How a new score stands to an earlier one: "better" and "worse" mean by more than the margin and the noise of both.
Agreement = Literal["agrees", "better", "worse"]


class Interval(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Estimate:
    """
    `difference` is a minus b, and `low` to `high` its interval. `p` is two-sided. Both allow for the number of models.
    `detectable_gap` is the true gap that would be found four times in five.
    """

    difference: float
    se: float
    df: float
    low: float
    high: float
    p: float
    detectable_gap: float


def estimate(difference: float, variance: float, df: float, alpha: float, models: int = 2) -> Estimate:
    """Make an interval and a p-value from a squared standard error, sharing alpha among all pairs (Bonferroni)."""
    difference, se = float(difference), math.sqrt(variance)
    reach = t_multiplier(df, alpha / math.comb(models, 2))
    return Estimate(
        difference=difference,
        se=se,
        df=df,
        low=difference - reach * se,
        high=difference + reach * se,
        p=p_of(difference, se, df, models),
        detectable_gap=(reach + float(special.stdtrit(df, POWER))) * se,
    )


def t_multiplier(df: float, alpha: float) -> float:
    """Give the number of standard errors that a two-sided interval reaches on each side."""
    return -float(special.stdtrit(df, alpha / 2))


def mean_of(parts: Sequence[Estimate], alpha: float, models: int = 2) -> Estimate:
    """Average estimates from separate rows, with the fewest degrees of freedom that any of them has."""
    difference = sum(part.difference for part in parts) / len(parts)
    variance = sum(part.se**2 for part in parts) / len(parts) ** 2
    return estimate(difference, variance, min(part.df for part in parts), alpha, models)


def p_of(difference: float, se: float, df: float, models: int = 2) -> float:
    if se == 0:
        return 1.0 if difference == 0 else 0.0
    return min(1.0, 2 * float(special.stdtr(df, -abs(difference) / se)) * math.comb(models, 2))


def agreement(new: Interval, earlier: Interval, margin: float, sign: int) -> Agreement:
    """
    Hold a score against an earlier one from other rows. `sign` is 1 where higher is better, and -1 for a loss.

    An interval may reach further on one side, so the two sides that face each other are added, in squares. This is the
    square-and-add interval for a difference (Newcombe, 1998).
    """
    lower, upper = sorted((new, earlier))
    noise = math.hypot(lower.high - lower.value, upper.value - upper.low)
    if upper.value - lower.value <= max(noise, margin):
        return "agrees"
    return "better" if sign * (new.value - earlier.value) > 0 else "worse"


def rows_to_fit(rows: int, reach: float, room: float, alpha: float) -> float:
    """
    Give the rows at which an interval that now reaches `reach` would end inside `room` four times in five.

    Its width shrinks as 1/√n. The estimate moves too, so the room must also hold the normal quantile of that power.
    """
    for_luck = 1 + special.ndtri(POWER) / special.ndtri(1 - alpha / 2)
    return rows * float(for_luck * reach / room) ** 2


def rows_to_settle(rows: int, behind: float, reach: float, margin: float) -> tuple[int, int] | None:
    """
    Give a range of table sizes, for a choice that is `behind` a rival (negative when ahead), give or take `reach`.

    A decision is settled once the interval's far end is inside the margin. The lower figure gets there if the gap stays
    as measured. The upper one takes about a standard error of the gap for luck. Neither rises with the margin.
    """
    hopeful = max(margin - behind, margin / 2, behind)
    sure_gap = max(0.0, abs(behind) - reach / 2)
    # The share of the margin that `rows_to_fit` leaves to the interval at the usual alpha: 1.96 / (1.96 + 0.84).
    room = 0.7 * margin
    wary = room + sure_gap if behind < 0 else max(room, sure_gap)
    if min(hopeful, wary) <= 0:
        return None
    # A fifth more rows is the least that is worth asking for, and four times the rows halve the interval.
    low = max((reach / hopeful) ** 2, 1.2)
    high = max((reach / wary) ** 2, 4 * low)
    return (round_up(rows * low), round_up(rows * high)) if low <= FARTHEST_LOW and high <= FARTHEST_HIGH else None


def round_up(rows: float) -> int:
    """Round up to two significant figures."""
    step = 10 ** max(len(str(int(rows))) - 2, 0)
    return math.ceil(rows / step) * step

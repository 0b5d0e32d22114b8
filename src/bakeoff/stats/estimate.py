"""A difference with its standard error, and all that follows from the two."""

import math
from dataclasses import dataclass

from scipy import special

from bakeoff.stats.studentized import multiplier, p_value

POWER = 0.8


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
    """`variance` is the squared standard error."""
    difference, se = float(difference), math.sqrt(variance)
    reach = multiplier(alpha, df, models)
    return Estimate(
        difference=difference,
        se=se,
        df=df,
        low=difference - reach * se,
        high=difference + reach * se,
        p=p_of(difference, se, df, models),
        detectable_gap=(reach + float(special.stdtrit(df, POWER))) * se,
    )


def p_of(difference: float, se: float, df: float, models: int = 2) -> float:
    if se == 0:
        return 1.0 if difference == 0 else 0.0
    return p_value(difference / se, df, models)

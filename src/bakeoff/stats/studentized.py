"""
The studentized range, on the scale of t: the largest |t| over all pairs of `models` equal means.

SciPy has it, but its import takes over a second and each quantile a tenth of one. Both integrands are smooth and die
away at the ends, so the trapezoid rule on a short grid is good to eight digits.
"""

import math
from functools import lru_cache

import numpy as np
from scipy import special

LOG_STEP, BLOCK = 0.06, 32
NORMAL_STEP = 0.2
NORMAL_GRID = np.arange(-8, 8, NORMAL_STEP)
# The chance that standard normals span more than this underflows.
WIDEST_RANGE = 56.0


def p_value(t: float, df: float, models: int = 2) -> float:
    """The chance that some pair of equal models shows a statistic as far from zero as `t`."""
    one_pair = float(2 * special.stdtr(df, -abs(t)))
    if models == 2 or one_pair in (0.0, 1.0):
        return one_pair
    return min(1.0, max(one_pair, _studentized_tail(abs(t) * math.sqrt(2), df, models)))


@lru_cache(maxsize=256)
def multiplier(alpha: float, df: float, models: int = 2) -> float:
    """The half-width, in standard errors, at which every pair's interval holds at once."""
    one_pair = -float(special.stdtrit(df, alpha / 2))
    if models == 2:
        return one_pair

    def excess(log_t: float) -> float:
        return math.log(p_value(math.exp(log_t), df, models) / alpha)

    # The secant method, from the two bounds: no adjustment, and Bonferroni's.
    before, now = math.log(one_pair), math.log(-special.stdtrit(df, alpha / (models * (models - 1))))
    excess_before = excess(before)
    while abs(excess_now := excess(now)) > 1e-10 and excess_now != excess_before:
        step = excess_now * (now - before) / (excess_now - excess_before)
        before, excess_before = now, excess_now
        now = max(now - step, math.log(one_pair))
    return math.exp(now)


def _studentized_tail(q: float, df: float, models: int) -> float:
    """Average the range's tail over the log of s, the estimated standard deviation over the true one."""
    spread = 1 / math.sqrt(2 * df)
    peak = -0.5 * math.log1p(q * q / (2 * df))
    first = peak - 7 * spread - 22 / df
    last = min(7 * spread, math.log(WIDEST_RANGE / q))
    if first >= last:
        return 0.0
    # The widths lie on one lattice whatever q and df are, so that the costly inner integral is shared between calls.
    step = LOG_STEP / 2 ** max(0, math.ceil(math.log2(LOG_STEP / (0.6 * spread))))
    start, end = (math.floor((math.log(q) + edge) / step / BLOCK) for edge in (first, last))
    tails = np.concatenate([_range_tails(models, step, block) for block in range(start, end + 1)])
    log_s = step * np.arange(start * BLOCK, (end + 1) * BLOCK) - math.log(q)
    half = df / 2
    log_density = math.log(2) + half * math.log(half) - special.gammaln(half) + df * log_s - half * np.exp(2 * log_s)
    return float(step * np.exp(log_density) @ tails)


@lru_cache(maxsize=1024)
def _range_tails(models: int, step: float, block: int) -> np.ndarray:
    """The chance that `models` standard normals span more than each width, integrated over the largest of them."""
    widths = np.exp(step * np.arange(block * BLOCK, (block + 1) * BLOCK))
    largest = widths[:, None] / 2 + NORMAL_GRID
    below = special.ndtr(largest)
    far_below = np.minimum(special.ndtr(largest - widths[:, None]) / below, 1 - 1e-16)
    some_far_below = -np.expm1((models - 1) * np.log1p(-far_below))
    density = models * np.exp(-(largest**2) / 2) / math.sqrt(2 * math.pi) * below ** (models - 1)
    return NORMAL_STEP * (density * some_far_below).sum(axis=1)

"""Whether a model's learning curve shows that it cannot be chosen. docs/large.md has the method."""

from dataclasses import dataclass

import numpy as np

from bakeoff.stats.estimate import estimate

# A curve may bend upwards, so a model that can start slowly is credited with this many times its latest gain.
SLOW_START = 2
# A bound on one side, which luck passes once in 100 looks.
ALPHA = 0.02


@dataclass(frozen=True, eq=False)
class Curve:
    """A model's losses on each block of the race's rows, after the last two samples."""

    before: np.ndarray
    now: np.ndarray

    def projected(self, steps: float) -> np.ndarray:
        """Suppose that the latest gain comes again for each of these further steps in the log of the rows."""
        return self.now - steps * max(float((self.before - self.now).mean()), 0.0)


def least_gap(ours: Curve, leader: Curve, steps: float, *, may_start_slowly: bool) -> float:
    """
    Give the least by which a model will still trail the leader when both have all the rows, `steps` from now.

    A curve flattens, so a straight line in the log of the rows is hopeful. The gap goes on closing as it last did or,
    for a model that may start slowly, the leader stands still while the model gains faster than ever.
    """
    gaps, gains = ours.now - leader.now, ours.before - ours.now
    closing = SLOW_START * gains if may_start_slowly else gains - (leader.before - leader.now)
    ends = gaps, gaps - steps * closing
    return min(estimate(end.mean(), end.var(ddof=1) / len(end), len(end) - 1, ALPHA).low for end in ends)

"""Arrays in, numbers out: paired tests, the bootstrap and power."""

from bakeoff.stats.estimate import Estimate
from bakeoff.stats.resampled import paired

__all__ = ["Estimate", "paired"]

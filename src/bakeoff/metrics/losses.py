"""The losses that a regressor can learn by: squared and absolute error, Tweedie's deviances, and pinball loss."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

Family = Literal["squared", "absolute", "quantile", "poisson", "tweedie", "gamma"]
# Their mean is learnt through a log link.
DEVIANCES: tuple[Family, ...] = ("poisson", "tweedie", "gamma")


@dataclass(frozen=True)
class Loss:
    family: Family = "squared"
    # A deviance's power, or the quantile.
    number: float = 0.0

    @classmethod
    def of(cls, metric: str | None) -> "Loss":
        """Give the loss that serves the metric with this name best. For most metrics that is squared error."""
        if match := re.fullmatch(r"(tweedie_deviance@power|pinball@q)=([\d.e+-]+)", metric or ""):
            number = float(match[2])
            if match[1] == "pinball@q":
                return cls("quantile", number)
            return cls("poisson" if number == 1 else "tweedie" if number < 2 else "gamma", number)
        named = {"mae": cls("absolute"), "poisson_deviance": cls("poisson", 1.0), "gamma_deviance": cls("gamma", 2.0)}
        return named.get(metric or "", cls())

    @property
    def power(self) -> float:
        """The power of a deviance, and otherwise 0."""
        return self.number if self.family in DEVIANCES else 0.0

    @property
    def degree(self) -> float:
        """Multiplying a target and its prediction by c multiplies their loss by c to this power."""
        return 1.0 if self.family in ("absolute", "quantile") else 2 - self.power

    def by_row(self, y: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Give each row's loss. A deviance is NaN for a prediction of 0 or less, and for a target out of its range."""
        if self.family == "quantile":
            return np.maximum(self.number * (y - values), (1 - self.number) * (values - y))
        if not (p := self.power):
            return np.abs(values - y) ** self.degree
        mean = np.where((values > 0) & (y > 0 if p >= 2 else y >= 0), values, np.nan)
        if p == 1:
            return 2 * (y * np.log(np.where(y > 0, y, 1) / mean) - y + mean)
        if p == 2:
            return 2 * (np.log(mean / y) + y / mean - 1)
        return 2 * (y ** (2 - p) / ((1 - p) * (2 - p)) - y * mean ** (1 - p) / (1 - p) + mean ** (2 - p) / (2 - p))

    def dispersion(self, y: np.ndarray, weights: np.ndarray | None) -> float:
        """Estimate by Pearson's formula what a deviance must be divided by to be a log-likelihood, in any unit."""
        mean = np.average(y, weights=weights)
        return float(np.average((y - mean) ** 2, weights=weights) / mean**self.power) if np.ptp(y) else 1.0

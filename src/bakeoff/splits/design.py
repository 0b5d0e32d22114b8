"""The one declaration that governs every split, at every depth."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bakeoff.options import Period


@dataclass(frozen=True, eq=False)
class Design:
    """Each array has one entry for each row. The names are for messages."""

    classes: np.ndarray | None = None
    class_names: tuple[str, ...] = ()
    groups: np.ndarray | None = None
    group_name: str = ""
    # datetime64, or floats where time is a plain number such as a year or a week count.
    times: np.ndarray | None = None
    time_name: str = ""
    gap: np.timedelta64 | float | None = None
    period: Period | None = None

    def take(self, rows: np.ndarray) -> Self:
        def part(values: np.ndarray | None) -> np.ndarray | None:
            return None if values is None else values[rows]

        return replace(self, classes=part(self.classes), groups=part(self.groups), times=part(self.times))

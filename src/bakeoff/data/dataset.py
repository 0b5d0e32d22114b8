"""The rows as models see them: features, target and weights, with the design that splits them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from bakeoff.data.reading import Kind
from bakeoff.options import Task
from bakeoff.splits.design import Design


@dataclass(frozen=True, eq=False)
class Dataset:
    """
    Rows are addressed by position; the frame's index keeps each row's place in the table as read.

    Numbers are finite float64 or NaN, categories are pandas categoricals of text, dates are datetime64 with no
    zone, and free text is `str`. `y` holds class codes 0..k-1 (the positive class is 1), numbers, or zeros where the
    task has no target.
    """

    features: pd.DataFrame
    kinds: Mapping[str, Kind]
    y: np.ndarray
    task: Task
    design: Design
    weights: np.ndarray | None = None
    # By feature: 1 if a prediction must never fall as it rises, and -1 if it must never rise.
    monotone: Mapping[str, int] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def class_count(self) -> int:
        return len(self.design.class_names)

    def weights_of(self, rows: np.ndarray) -> np.ndarray | None:
        return None if self.weights is None else self.weights[rows]

    def take(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            features=self.features.iloc[rows],
            y=self.y[rows],
            design=self.design.take(rows),
            weights=self.weights_of(rows),
        )

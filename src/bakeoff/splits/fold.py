"""One division of rows into a training part and a test part."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Fold:
    train: np.ndarray
    test: np.ndarray
    repeat: int = 0
    number: int = 0
    # For time folds, the test rows' span in words: "2013-09".
    period: str | None = None

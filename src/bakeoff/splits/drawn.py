"""The outer folds, with what the statistics need to know about them."""

from dataclasses import dataclass

import numpy as np

from bakeoff.notes import Note
from bakeoff.splits.fold import Fold


@dataclass(frozen=True, eq=False)
class Drawn:
    """`folds` holds `count` folds for each repeat, repeat by repeat."""

    folds: tuple[Fold, ...]
    count: int
    repeats: int
    notes: tuple[Note, ...] = ()
    # True k-fold: in each repeat every row is tested once, by a model trained on all the other rows.
    is_partition: bool = True


def folds_of_parts(rows: np.ndarray, parts: np.ndarray, count: int, repeat: int = 0) -> list[Fold]:
    """Test on each part in turn, and train on the rest."""
    tested = (parts == number for number in range(count))
    return [Fold(rows[~test], rows[test], repeat, number) for number, test in enumerate(tested)]

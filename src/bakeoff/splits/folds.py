"""The holdout and the outer folds of a run, as the user sees them and as folds.npz stores them."""

import hashlib
import io
import json
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from bakeoff.notes import Note, counted


@dataclass(frozen=True, eq=False)
class Fold:
    train: np.ndarray
    test: np.ndarray
    repeat: int = 0
    number: int = 0
    # For time folds, the test rows' span in words: "2013-09".
    period: str | None = None


Pair = tuple[np.ndarray, np.ndarray]
T = TypeVar("T")


@dataclass(frozen=True, eq=False, repr=False)
class Folds(Sequence[Pair]):
    """A sequence of (train, test) row positions in the table as read, fit to pass as scikit-learn's `cv=`."""

    holdout: np.ndarray
    folds: tuple[Fold, ...]

    def __len__(self) -> int:
        return len(self.folds)

    def __iter__(self) -> Iterator[Pair]:
        return ((fold.train, fold.test) for fold in self.folds)

    def __getitem__(self, index: Any) -> Any:
        return list(self)[index]

    def __repr__(self) -> str:
        return f"<Folds: {counted(len(self), '(train, test) pair')}, {counted(len(self.holdout), 'sealed row')}>"

    @cached_property
    def is_one_split(self) -> bool:
        """Whether the folds are the blocks of one test set, which have the same training rows and so share a fit."""
        return len(self) > 1 and all(np.array_equal(train, self.folds[0].train) for train, _ in self)

    @cached_property
    def fits(self) -> tuple[Fold, ...]:
        """The folds as a model is fitted on them: each by itself, or the blocks of one split together."""
        if not self.is_one_split:
            return self.folds
        return (Fold(self.folds[0].train, np.concatenate([fold.test for fold in self.folds])),)

    @property
    def most_rows(self) -> int:
        return max(len(fold.train) for fold in self.folds)

    def by_fold(self, of_fits: Sequence[T]) -> Sequence[T]:
        """Take one item for each fit, and give one for each fold."""
        return list(of_fits) * len(self) if len(of_fits) == 1 else of_fits

    def reader(self, keys: Sequence[str], load: Callable[[str], Any]) -> Callable[[int], Any]:
        """Make the function from a fold's position to its prediction, given the key of each fit's."""
        if len(keys) != 1:
            return lambda position: load(keys[position])
        whole, ends = load(keys[0]), np.cumsum([0, *(len(fold.test) for fold in self.folds)])
        return lambda position: whole.take(np.arange(ends[position], ends[position + 1]))

    def trained_on(self, shrink: Callable[[Fold], np.ndarray | None]) -> Self:
        """Give each fit the training rows that `shrink` picks for it, or its own where that gives None."""
        trains = self.by_fold([fit.train if (rows := shrink(fit)) is None else rows for fit in self.fits])
        return replace(
            self, folds=tuple(replace(one, train=rows) for one, rows in zip(self.folds, trains, strict=True))
        )

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256()
        for name, rows in self._arrays():
            digest.update(f"{name}:{len(rows)}:".encode())
            digest.update(rows.tobytes())
        return digest.hexdigest()

    def to_npz(self) -> bytes:
        """Write the content of folds.npz. The same folds always give the same bytes."""
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, rows in self._arrays():
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                    np.save(member, rows)
            # In the comment, the periods' names leave the archive with nothing but row positions.
            if any(periods := [fold.period for fold in self.folds]):
                comment = json.dumps(periods).encode()
                archive.comment = comment if len(comment) < 2**16 else b""
        return buffer.getvalue()

    @classmethod
    def from_npz(cls, content: bytes) -> Self:
        with np.load(io.BytesIO(content)) as arrays:
            places = sorted(tuple(map(int, name.split("_")[1:])) for name in arrays if name.startswith("test_"))
            periods = json.loads(arrays.zip.comment or "null") or [None] * len(places)
            folds = tuple(
                Fold(arrays[f"train_{repeat}_{number}"], arrays[f"test_{repeat}_{number}"], repeat, number, period)
                for (repeat, number), period in zip(places, periods, strict=True)
            )
            return cls(arrays["holdout"], folds)

    def _arrays(self) -> Iterator[tuple[str, np.ndarray]]:
        yield "holdout", np.asarray(self.holdout, "<i8")
        for fold in self.folds:
            yield f"train_{fold.repeat}_{fold.number}", np.asarray(fold.train, "<i8")
            yield f"test_{fold.repeat}_{fold.number}", np.asarray(fold.test, "<i8")


@dataclass(frozen=True, eq=False)
class OuterFolds:
    """The folds on which models are compared, repeat by repeat, and what there is to say about them."""

    folds: tuple[Fold, ...]
    notes: tuple[Note, ...] = ()


def folds_of_parts(rows: np.ndarray, parts: np.ndarray, count: int, repeat: int = 0) -> list[Fold]:
    """Test on each part in turn, and train on the rest."""
    tested = (parts == number for number in range(count))
    return [Fold(rows[~test], rows[test], repeat, number) for number, test in enumerate(tested)]

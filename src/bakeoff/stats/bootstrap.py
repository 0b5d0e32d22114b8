"""A paired bootstrap as a matrix of row weights, so that every model meets the same draws."""

from collections.abc import Iterator

import numpy as np

DRAWS = 2000
CELLS_PER_CHUNK = 500_000


def draw_weights(units: np.ndarray, strata: np.ndarray, seed: int, draws: int = DRAWS) -> Iterator[np.ndarray]:
    """Chunks of [draw, row]: how often the row's unit was drawn, with replacement, from the units of its stratum."""
    _, first_row, unit_of_row = np.unique(units, return_index=True, return_inverse=True)
    members = [np.flatnonzero(strata[first_row] == stratum) for stratum in np.unique(strata[first_row])]
    random = np.random.default_rng(seed)
    chunk = max(1, CELLS_PER_CHUNK // len(units))
    for start in range(0, draws, chunk):
        size = min(chunk, draws - start)
        picks = np.hstack([own[random.integers(len(own), size=(size, len(own)))] for own in members])
        picks += len(first_row) * np.arange(size)[:, None]
        counts = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape)
        yield counts.astype(float)[:, unit_of_row]


def variance_of_draws(values: np.ndarray, units: int) -> float | None:
    """The squared standard error. None with one unit, or when the metric is undefined in most draws."""
    defined = values[np.isfinite(values)]
    if units < 2 or 2 * len(defined) <= len(values):
        return None
    return float(defined.var(ddof=1)) * units / (units - 1)

"""
Simulated tables in which models are equal by symmetry.

Each model sees the shared columns and a block of its own. Every block bears on the target alike, so one learner has
exactly the same expected score on any of them. A blurred copy of a block makes a model that is truly worse.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri

from bakeoff.options import Task
from bakeoff.splits.design import Design

PERIODS = 30


@dataclass(frozen=True, eq=False)
class Table:
    y: np.ndarray
    shared: np.ndarray
    # [block, row, column], and noise of the same shape to blur it with.
    blocks: np.ndarray
    noise: np.ndarray
    weights: np.ndarray | None
    design: Design

    def view(self, block: int, blur: float = 0.0) -> np.ndarray:
        """`blur` is the share of the block's variance that is replaced by noise."""
        return np.hstack([self.shared, np.sqrt(1 - blur) * self.blocks[block] + np.sqrt(blur) * self.noise[block]])

    def weights_of(self, rows: np.ndarray) -> np.ndarray | None:
        return None if self.weights is None else self.weights[rows]


@dataclass(frozen=True)
class Source:
    """Strengths are standard deviations of a latent value, against noise of 1. Classes are cuts of that value."""

    # Empty for regression.
    class_shares: tuple[float, ...] = (0.5, 0.5)
    signal: float = 1.0
    columns: int = 4
    informative: int = 4
    shared_signal: float = 0.0
    shared_columns: int = 0
    curved: bool = False
    # Student's t with these degrees of freedom, in place of normal noise.
    tail_df: float | None = None
    weighted: bool = False
    rows_per_group: int | None = None
    # How fast the coefficients turn, alike in every block, in radians over the whole span of time.
    drift: float | None = None
    # Each block's strength wanders on its own around the same mean, by this share of it.
    wander: float = 0.0
    # The target is a count of claims that is 0 in this share of rows or, with `claim_shape`, their gamma amounts' sum.
    zeros: float | None = None
    claim_shape: float | None = None

    @property
    def task(self) -> Task:
        return {0: "regression", 2: "binary"}.get(len(self.class_shares), "multiclass")

    @property
    def class_names(self) -> tuple[str, ...]:
        return tuple(map(str, range(len(self.class_shares))))

    def history(self, random: np.random.Generator, blocks: int) -> np.ndarray:
        """Each block's strength in each period. One period's departure carries over into the next by 0.7."""
        departures = random.normal(size=(blocks, PERIODS))
        for period in range(1, PERIODS):
            departures[:, period] = 0.7 * departures[:, period - 1] + np.sqrt(1 - 0.7**2) * departures[:, period]
        return 1 + self.wander * departures

    def draw(
        self, random: np.random.Generator, rows: int, history: np.ndarray, times: np.ndarray | None = None
    ) -> Table:
        count = len(history)
        blocks, noise = random.standard_normal((2, count, rows, self.columns))
        shared = random.standard_normal((rows, self.shared_columns))
        error = random.standard_t(self.tail_df, rows) if self.tail_df else random.standard_normal(rows)
        strength, groups = np.ones((count, rows)), None
        if self.rows_per_group:
            sizes = random.lognormal(0, 0.6, rows // self.rows_per_group)
            groups = random.choice(len(sizes), rows, p=sizes / sizes.sum())
            blocks = (blocks + random.standard_normal((count, len(sizes), self.columns))[:, groups]) / np.sqrt(2)
            error = (error + random.standard_normal(len(sizes))[groups]) / np.sqrt(2)
            strength = 1 + 0.4 * random.standard_normal((count, len(sizes)))[:, groups]
        effects = self._effects(blocks)
        if self.drift is not None:
            times = random.integers(PERIODS, size=rows).astype(float) if times is None else times
            turn = self.drift * times / PERIODS
            effects = np.cos(turn) * effects + np.sin(turn) * (blocks[..., 0] - blocks[..., 1]) / np.sqrt(2)
            strength = history[:, times.astype(int)]
        latent = self.signal * (strength * effects).sum(axis=0) + error
        if self.shared_columns:
            latent += self.shared_signal * shared.sum(axis=1) / np.sqrt(self.shared_columns)
        y = self._claims(random, latent, count) if self.zeros else self._target(latent, count)
        design = Design(y if self.class_shares else None, self.class_names, groups, times=times, size=rows)
        return Table(y, shared, blocks, noise, random.lognormal(0, 1, rows) if self.weighted else None, design)

    def _effects(self, blocks: np.ndarray) -> np.ndarray:
        straight = blocks[..., : self.informative].sum(axis=-1) / np.sqrt(self.informative)
        return (straight + blocks[..., 0] * blocks[..., 1]) / np.sqrt(2) if self.curved else straight

    def _claims(self, random: np.random.Generator, latent: np.ndarray, blocks: int) -> np.ndarray:
        """Draw Poisson counts whose log mean is half the latent value, so that its noise makes them overdispersed."""
        usual = np.exp(np.sqrt(1 + blocks * self.signal**2) * ndtri(np.linspace(0, 1, 1001)[1:-1]) / 2)
        level = brentq(lambda level: np.exp(-level * usual).mean() - self.zeros, 0, 10)
        counts = random.poisson(level * np.exp(latent / 2)).astype(float)
        return random.gamma(self.claim_shape * counts, 1000) if self.claim_shape else counts

    def _target(self, latent: np.ndarray, blocks: int) -> np.ndarray:
        if not self.class_shares:
            # Far from zero, so that MAPE is defined.
            return latent + 20
        spread = np.sqrt(1 + blocks * self.signal**2 + self.shared_signal**2)
        return np.searchsorted(spread * ndtri(np.cumsum(self.class_shares)[:-1]), latent)

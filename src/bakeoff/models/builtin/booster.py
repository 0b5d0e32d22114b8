"""
What the gradient boosters share: a quick pilot, and a refit in small steps.

The pilot stops early at a high learning rate. That rate times its rounds is how much boosting the table needs, and the
refit spreads the same amount over more trees.
"""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from bakeoff.models.builtin.recipe import DISPERSION, Recipe
from bakeoff.models.candidate import Params
from bakeoff.options import Task
from bakeoff.preprocessing.preparation import TrainingShape
from bakeoff.preprocessing.treatments import CODES

RATE = "learning_rate"
COLUMN_SHARE = "colsample_bytree"
# A tree that draws one column of two can never learn how they interact.
FEWEST_COLUMNS = 4
PILOT_RATE = 0.15
# For a count of trees that no pilot found.
USUAL_RATE = 0.1
PATIENCE = 25
# The refit has half as many rows again as the pilot, and so bears more boosting.
STRETCH = 1.3
REFIT_TREES = 200
FINAL_TREES = 1_000
HIGHEST_REFIT_RATE = 0.2
SMALL_TABLE, LARGE_TABLE = 5_000, 20_000
# On the tuning tables of benchmarks/large, those with little noise want deep trees, and the others small ones.
LARGE_LEAVES, DEEP_LEAVES, FEW_LEAVES = 63, 160, 16
LARGE_RATE, FEWEST_LARGE_TREES = 0.06, 100
# On a wide table a tree looks at no more columns than this, since each costs time and most are noise.
MOST_COLUMNS = 100
# On the tuning tables of benchmarks/choice, deeper trees never helped where the first pilot stopped sooner than this.
FEWEST_ROUNDS_TO_DEEPEN = 40


class Booster(Recipe):
    simplicity = "trees"
    preparation = CODES
    rounds: ClassVar[str] = "n_estimators"
    most_rounds = 800
    # The setting that limits a tree's leaves.
    leaves: ClassVar[str]
    dispersion_as: ClassVar[str | None] = DISPERSION
    monotone: ClassVar[str] = "monotone_constraints"
    has_pilot = True
    is_random = False

    def suited_to(self, settings: Params, shape: TrainingShape) -> Params:
        if COLUMN_SHARE not in settings:
            return settings
        share = max(settings[COLUMN_SHARE], min(FEWEST_COLUMNS / shape.columns, 1.0))
        return {**settings, COLUMN_SHARE: min(share, MOST_COLUMNS / shape.columns) if shape.is_wide else share}

    def depths(self, task: Task, rows: int, found: Params) -> list[list[dict[str, Any]]]:
        if rows >= LARGE_TABLE:
            return [[self.with_leaves(count, rows)] for count in (DEEP_LEAVES, FEW_LEAVES)]
        usual = leaves_for(rows)
        deeper = [self.with_leaves(count, rows) for count in (4 * usual, 12 * usual) if count <= rows / 4]
        shallower = [self.with_leaves(count, rows) for count in (usual // 2, 2)]
        may_deepen = deeper and found.get(self.rounds, 0) >= FEWEST_ROUNDS_TO_DEEPEN
        return [deeper, shallower] if may_deepen else [shallower]

    def with_leaves(self, count: int, rows: int) -> dict[str, Any]:
        """Give the settings for trees of this many leaves, that number first."""
        rate = 0.1 if count > leaves_for(rows) else 0.25
        return {self.leaves: count, RATE: PILOT_RATE if rows >= LARGE_TABLE else rate}

    def without_pilot(self) -> dict[str, Any]:
        return {self.rounds: 100, RATE: USUAL_RATE}

    def settle(self, settings: Params, found: Sequence[Params], fixed: Params) -> dict[str, Any]:
        rounds = STRETCH * float(np.mean([one[self.rounds] for one in found]))
        if RATE in fixed:
            return {self.rounds: round(rounds)}
        amount = rounds * settings.get(RATE, PILOT_RATE)
        return self._spread(amount, max(REFIT_TREES, math.ceil(amount / HIGHEST_REFIT_RATE)))

    def in_smaller_steps(self, settings: Params, fixed: Params) -> dict[str, Any]:
        if RATE in fixed or self.rounds in fixed or settings.get(self.rounds, FINAL_TREES) >= FINAL_TREES:
            return {}
        return self._spread(settings[self.rounds] * settings[RATE], FINAL_TREES)

    def on_many_rows(self, settings: Params, fixed: Params) -> dict[str, Any]:
        if RATE in fixed or self.rounds in fixed or self.rounds not in settings:
            return {}
        amount = settings[self.rounds] * settings[RATE]
        return self._spread(amount, min(max(math.ceil(amount / LARGE_RATE), FEWEST_LARGE_TREES), FINAL_TREES))

    def _spread(self, amount: float, trees: int) -> dict[str, Any]:
        return {self.rounds: trees, RATE: float(f"{amount / trees:.4g}")}


def leaves_for(rows: int) -> int:
    """Give the leaves of the trees that round 1 tries first. A small table is fitted best by many small trees."""
    if rows < SMALL_TABLE:
        return 8
    return 20 if rows < LARGE_TABLE else LARGE_LEAVES


def levels_in_a_split(rows: int) -> int:
    """Give the most levels that one split may set apart. On a small table, the best half of 50 would fit pure noise."""
    return 4 if rows < SMALL_TABLE else 32

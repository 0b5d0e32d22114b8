"""How much the chosen model may be giving up to its rivals, and the chance that it is no more than the margin."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from bakeoff.decision.standings import Standings
from bakeoff.runs.evidence import Comparison
from bakeoff.stats.resampled import differences

DRAWS = 20_000


@dataclass(frozen=True, eq=False)
class Risk:
    """How the choice (the pair's a) stands to one rival (its b), in units where more is worse for the choice."""

    # Its intervals end at the one-sided bounds, so they are not those of the report's table.
    pair: Comparison
    sign: int
    # How far the choice is behind on each fold.
    by_fold: np.ndarray

    @classmethod
    def of(cls, standings: Standings, name: str, rival: str, alpha: float) -> Self:
        """Bound what `name` gives up to `rival`, so that the truth is beyond the bound with probability `alpha`."""
        ours, theirs = standings[name], standings[rival]
        pair = standings.compare_entries(ours, theirs, 2 * alpha, 2)
        return cls(pair, standings.sign, standings.sign * differences(theirs.scores, ours.scores))

    @property
    def rival(self) -> str:
        return self.pair.b

    @property
    def behind(self) -> float:
        return -self.sign * self.pair.difference

    @property
    def at_most(self) -> float:
        """Give the most that the choice may be behind, by the test."""
        return -self.pair.low if self.sign > 0 else self.pair.high

    @property
    def at_most_checked(self) -> float:
        """Give the most that the choice may be behind, by the test or by its cross-check."""
        end = self.pair.rowwise_low if self.sign > 0 else self.pair.rowwise_high
        return self.at_most if end is None else max(self.at_most, -self.sign * end)

    @property
    def checked_se(self) -> float:
        """Give the standard error with which the test would have reached as far as its cross-check does."""
        reach, checked_reach = self.at_most - self.behind, self.at_most_checked - self.behind
        # Where the folds have no spread at all, the cross-check's bound counts as two standard errors.
        return self.pair.se * checked_reach / reach if reach > 0 else checked_reach / 2

    def chance_beyond(self, margin: float) -> float:
        """Give the chance of being behind by more than the margin: the higher of the test's and the cross-check's."""
        excess = self.behind - margin
        se = self.pair.se if excess > 0 else self.checked_se
        return float(special.stdtr(self.pair.df, excess / se)) if se else float(excess > 0)

    def discounted_chance_beyond(self, margin: float) -> float:
        """Give the chance of being behind by more than the margin, once a rival's noisy lead is shrunk towards 0."""
        if self.behind <= 0:
            return self.chance_beyond(margin)
        lead = self.behind**3 / (self.behind**2 + self.pair.se**2)
        return self.chance_beyond(margin + self.behind - lead)

    def is_fragile(self, margin: float) -> bool:
        """Tell whether the test keeps the loss inside the margin, and its cross-check does not."""
        return self.at_most <= margin < self.at_most_checked


@dataclass(frozen=True, eq=False)
class CombinedRisk:
    """
    The choice against all its rivals at once. docs/statistics.md has the method.

    The choice was picked on these same folds, so each risk is bounded at alpha divided by `shares`.
    """

    risks: Sequence[Risk]
    margin: float
    alpha: float
    shares: int

    @cached_property
    def chance(self) -> float:
        """The chance that the choice gives up no more than the margin to any rival."""
        if any(risk.pair.rowwise_low is None for risk in self.risks):
            return self._by_posterior
        # Close models are more alike than the posterior supposes, so on real tables it understates a low chance.
        usual = 1 - max(risk.discounted_chance_beyond(self.margin) for risk in self.risks)
        return max(self._by_posterior, min(usual, 1 - 2 * self.alpha))

    @cached_property
    def _by_posterior(self) -> float:
        """The chance with no view of which gaps are likely. It alone can make a claim of near certainty."""
        likeliest = max(risk.chance_beyond(self.margin) for risk in self.risks)
        together = float(np.mean(self._worst_losses > self.margin))
        # Luck in the picking matters to a claim of near certainty. Further down it would only understate the chance.
        after_picking = min(self.shares * likeliest, 2 * self.alpha)
        return 1 - max(likeliest, together, after_picking)

    @property
    def is_inside_margin(self) -> bool:
        return self.chance >= 1 - self.alpha

    @property
    def at_most(self) -> float:
        """The smallest margin at which the chance would reach 1 − alpha."""
        together = np.quantile(self._worst_losses, 1 - self.alpha, method="inverted_cdf")
        return max(float(together), self.worst.at_most_checked)

    @property
    def worst(self) -> Risk:
        return max(self.risks, key=lambda risk: risk.at_most_checked)

    @cached_property
    def _worst_losses(self) -> np.ndarray:
        """Draw the true gaps from their joint t posterior, and keep the largest of each draw."""
        if len(self.risks) == 1:
            # One gap has an exact answer, which draws would only blur.
            return np.array([-np.inf])
        # Neither the order of the models nor the run's seed may move the figure.
        risks, random = sorted(self.risks, key=lambda risk: (risk.behind, risk.pair.se)), np.random.default_rng(0)
        df = min(risk.pair.df for risk in risks)
        normal = random.multivariate_normal(np.zeros(len(risks)), _correlation(risks), DRAWS, method="eigh")
        t = normal / np.sqrt(random.chisquare(df, (DRAWS, 1)) / df)
        behind, se, checked_se = np.array([(risk.behind, risk.pair.se, risk.checked_se) for risk in risks]).T
        return (behind + np.maximum(t * se, t * checked_se)).max(axis=1)


def _correlation(risks: Sequence[Risk]) -> np.ndarray:
    """Correlate the gaps over the folds. One that never varies is taken to be independent of the others."""
    centred = np.array([risk.by_fold - risk.by_fold.mean() for risk in risks])
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    directions = centred / np.where(lengths > 0, lengths, 1)
    correlation = directions @ directions.T
    np.fill_diagonal(correlation, 1)
    return correlation

"""How much the chosen model may be giving up to its rivals, and the chance that it is no more than the margin."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from bakeoff.decision.standings import Standings
from bakeoff.stats.resampled import differences

# A chance of 95% is then known to within √(0.95 × 0.05 / 20,000), or 0.15 of a point.
DRAWS = 20_000
# The fence is three spreads above the median, after Tukey's for a far-out value. The spread is the one below it.
FAR_OUT = 3


@dataclass(frozen=True, eq=False)
class Risk:
    """How the choice stands to one rival, in units where more is worse for the choice."""

    rival: str
    # How far the choice is behind on each fold.
    by_fold: np.ndarray
    se: float
    df: float
    # How far the one-sided bound lies beyond the mean, by the test and by its cross-check, if it has one.
    reach: float
    checked_reach: float | None
    # The largest gap that the rule counts as noise.
    bound: float
    # The same risk without the folds in which the choice blew up, if it did.
    if_steady: "Risk | None" = None

    @classmethod
    def of(cls, standings: Standings, name: str, rival: str, alpha: float) -> Self:
        """
        Bound what `name` gives up to `rival`, so that the truth is beyond the bound with probability `alpha`.

        A fold in which one model blew up widens the standard error, as if it might as easily have won by that much.
        So the risk is also worked out without such folds, and the model that blew up gets the worse of the two.
        """
        ours, theirs = standings[name], standings[rival]
        pair = standings.compare_entries(ours, theirs, 2 * alpha, 2)
        checked = None if pair.rowwise_high is None else pair.rowwise_high - pair.difference
        by_fold = standings.sign * differences(theirs.scores, ours.scores)
        risk = cls(rival, by_fold, pair.se, pair.df, pair.high - pair.difference, checked, standings.bound)
        # A count of rows moves in steps, and a single step can look like a blow-up.
        if standings.counts_rows:
            return risk
        steady_rival = risk._with_gaps(-_without_blow_ups(-by_fold, ours.scores))
        risk = min(risk, steady_rival, key=lambda one: one.at_most_checked)
        steady = _without_blow_ups(risk.by_fold, theirs.scores)
        return replace(risk, if_steady=risk._with_gaps(steady)) if (steady < risk.by_fold).any() else risk

    def _with_gaps(self, by_fold: np.ndarray) -> Self:
        share = float(by_fold.std() / self.by_fold.std()) if self.by_fold.std() else 1.0
        checked = self.checked_reach and share * self.checked_reach
        return replace(self, by_fold=by_fold, se=share * self.se, reach=share * self.reach, checked_reach=checked)

    @property
    def behind(self) -> float:
        return float(self.by_fold.mean())

    @property
    def at_most(self) -> float:
        """The most that the choice may be behind, by the test."""
        return self.behind + self.reach

    @property
    def at_most_checked(self) -> float:
        """The most that the choice may be behind, by the test or by its cross-check."""
        return self.behind + max(self.reach, self.checked_reach or 0)

    @property
    def checked_se(self) -> float:
        """The standard error with which the test would have reached as far as its cross-check does."""
        reach = self.at_most_checked - self.behind
        # Where the folds have no spread at all, the cross-check's bound counts as two standard errors.
        return self.se * reach / self.reach if self.reach > 0 else reach / 2

    def chance_beyond(self, margin: float, *, discounted: bool = False) -> float:
        """
        Give the chance of being behind by more than the margin: the higher of the test's and the cross-check's.

        `discounted` first shrinks the rival's lead towards 0, as a normal prior as wide as that lead would. Noise
        beyond the bound earns no further discount.
        """
        lead = self.behind
        if discounted and lead > 0:
            lead = lead**3 / (lead**2 + min(self.se, self.bound) ** 2)
        se = self.se if lead > margin else self.checked_se
        chance = float(special.stdtr(self.df, (lead - margin) / se)) if se else float(lead > margin)
        return max(chance, self.if_steady.chance_beyond(margin, discounted=discounted)) if self.if_steady else chance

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
        if any(risk.checked_reach is None for risk in self.risks):
            return self._by_posterior
        # Close models are more alike than the posterior supposes, so on real tables it understates a low chance.
        usual = 1 - max(risk.chance_beyond(self.margin, discounted=True) for risk in self.risks)
        return max(self._by_posterior, min(usual, 1 - 2 * self.alpha))

    @cached_property
    def _by_posterior(self) -> float:
        """The chance if a gap of any size is as likely as any other beforehand. Only this can settle a decision."""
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
    def is_fragile(self) -> bool:
        """Whether the test keeps every loss inside the margin, and only its cross-check does not."""
        return self.worst.is_fragile(self.margin) and all(risk.at_most <= self.margin for risk in self.risks)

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
        risks, random = sorted(self.risks, key=lambda risk: (risk.behind, risk.se)), np.random.default_rng(0)
        df = min(risk.df for risk in risks)
        normal = random.multivariate_normal(np.zeros(len(risks)), _correlation(risks), DRAWS, method="eigh")
        t = normal / np.sqrt(random.chisquare(df, (DRAWS, 1)) / df)
        behind, se, checked_se = np.array([(risk.behind, risk.se, risk.checked_se) for risk in risks]).T
        return (behind + np.maximum(t * se, t * checked_se)).max(axis=1)


def _without_blow_ups(deficits: np.ndarray, others_scores: np.ndarray) -> np.ndarray:
    """
    Take how far one model trails another in each fold, and lower each blow-up to the worst of the other folds.

    A blow-up lies beyond the deficits' fence by more than the other model's own scores ever differ.
    """
    usual = np.median(deficits)
    ordinary = deficits <= usual + FAR_OUT * (usual - deficits.min()) + np.ptp(others_scores)
    return np.minimum(deficits, deficits[ordinary].max())


def _correlation(risks: Sequence[Risk]) -> np.ndarray:
    """Correlate the gaps over the folds. One that never varies is taken to be independent of the others."""
    centred = np.array([risk.by_fold - risk.by_fold.mean() for risk in risks])
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    directions = centred / np.where(lengths > 0, lengths, 1)
    correlation = directions @ directions.T
    np.fill_diagonal(correlation, 1)
    return correlation

"""Verdicts over many data sets: ranks, and a test of each pair that no third model can change."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from bakeoff.metrics.metric import Scorer
from bakeoff.runs.across import Across, DatasetScores, Friedman, ModelStanding, PairAcross
from bakeoff.runs.evidence import Verdict
from bakeoff.stats.across import datasets_needed, friedman, holm, leads, ranks_of, signed_rank_test
from bakeoff.stats.wilcoxon import hodges_lehmann

# A difference in one of these means nothing beside one from a table whose target has other units.
IN_TARGET_UNITS = ("rmse", "mae", "mse", "mean_squared_error", "median_absolute_error", "reconstruction_error")


def compare_across(tables: Sequence[DatasetScores], alpha: float, *, relative: bool) -> Across:
    """Rank the models on each data set and test every pair, by `relative` loss or by the scores as they are."""
    names = list(tables[0].scores)
    ahead = leads(np.array([_gains(table, names) for table in tables]), relative=relative)
    ranks = ranks_of(ahead)
    order = np.argsort(ranks.mean(axis=0), kind="stable").tolist()
    standings = [
        ModelStanding(
            name=names[at],
            mean_rank=float(ranks[:, at].mean()),
            ranks=tuple(ranks[:, at].tolist()),
            behind_best=_behind_best(ahead[[table.scores[names[at]].mean is not None for table in tables], :, at]),
        )
        for at in order
    ]
    gaps = {(names[a], names[b]): ahead[:, a, b] for a, b in combinations(order, 2)}
    return Across(
        datasets=tuple(table.name for table in tables),
        models=tuple(standings),
        friedman=Friedman(*friedman(ranks)),
        pairs=tuple(_pairs(gaps, tables, alpha)),
        scale="relative_loss" if relative else "metric",
        datasets_needed=datasets_needed(len(names), alpha),
    )


def share_a_scale(metrics: Sequence[str]) -> bool:
    """Tell whether differences in these metrics, one for each data set, can be set beside one another."""
    return len(set(metrics)) == 1 and metrics[0] not in IN_TARGET_UNITS


def perfect_score(metric: Scorer) -> float:
    """Give the best score that a metric allows, or 0 if it has no limit."""
    return float(metric.best) if np.isfinite(metric.best) else 0.0


def _gains(table: DatasetScores, names: Sequence[str]) -> np.ndarray:
    """Measure each score from the perfect one, so that it is a loss with its sign turned. A failure is NaN."""
    means = np.array([table.scores[name].mean for name in names], dtype=float)
    # Beside a loss of zero, a last bit of rounding would be a relative loss of 100%.
    means[np.isclose(means, table.perfect, rtol=1e-12, atol=0)] = table.perfect
    return table.metric.sign * (means - table.perfect)


def _behind_best(leads_over_it: np.ndarray) -> float | None:
    return float(np.median(leads_over_it.max(axis=1))) if len(leads_over_it) else None


def _pairs(
    gaps: dict[tuple[str, str], np.ndarray], tables: Sequence[DatasetScores], alpha: float
) -> Iterator[PairAcross]:
    tests = [signed_rank_test(lead) for lead in gaps.values()]
    adjusted = holm([p for p, _ in tests])
    for ((a, b), lead), (p, is_ahead), adjusted_p in zip(gaps.items(), tests, adjusted, strict=True):
        both_scored = [None not in (table.scores[a].mean, table.scores[b].mean) for table in tables]
        gap, low, high = hodges_lehmann(lead[both_scored], alpha)
        verdict: Verdict = "inconclusive"
        if adjusted_p <= alpha:
            verdict = "better" if is_ahead else "worse"
        elif all(both_scored) and not lead.any():
            verdict = "identical"
        yield PairAcross(
            a=a,
            b=b,
            wins=int((lead > 0).sum()),
            ties=int((lead == 0).sum()),
            losses=int((lead < 0).sum()),
            p=p,
            adjusted_p=adjusted_p,
            verdict=verdict,
            gap=gap,
            low=low,
            high=high,
        )

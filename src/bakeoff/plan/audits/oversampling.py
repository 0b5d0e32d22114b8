"""Rows of one class that were made from other rows before the split, as SMOTE and jittered copies are."""

import numpy as np
from scipy.spatial.distance import cdist

from bakeoff.plan.audits.draft import Draft, Finding, Stop
from bakeoff.plan.audits.values import sample_of, standardised

FEWEST_ROWS = 40
FEWEST_VALUES = 10
MANY_VALUES = 200
# In this many columns, rows seldom line up by chance, so whole numbers such as ages are fine enough.
MANY_COLUMNS, VALUES_IN_MANY_COLUMNS = 6, 25
FEWEST_COLUMNS = 2
MOST_COLUMNS = 30
ROWS_EXAMINED = 200
NEIGHBOURS = 30
# How far from straight a line may be, as 1 + the cosine. Rounded values need the first, and few columns the last.
BENDS = (1e-2, 1e-3, 1e-5, 1e-8)
# A near copy is this much closer than the farthest of the neighbours.
CLOSE = 0.1
# The share of a class that must show a sign, and how many times that of another class. In real tables up to 37% of a
# class all but repeat a row, or line up in two columns. SMOTE that made most of a class gives 74%.
LEAST_SHARE, TIMES_THE_USUAL = 0.45, 8
# In more than three dimensions, real rows seldom line up. If the other class confirms that, less will do: SMOTE gives
# 14% once its values are rounded to one decimal.
ROOMY, LEAST_SHARE_ON_LINES, TIMES_THE_USUAL_ON_LINES = 3.3, 0.12, 30
# A class whose columns all follow from one, as age does from the year of birth, is crowded on a single line.
ONE_LINE = 1.2
# Oversampling brings a class up to the largest, and not far beyond it.
MOST_TIMES_THE_NEXT = 2
SIGNS = [*("lie on a straight line between two others" for _ in BENDS), "all but repeat another"]


def find_oversampling(draft: Draft) -> list[Finding]:
    """Find a class whose rows look made up. Another class shows how often real rows look so by chance."""
    dataset = draft.dataset
    if dataset.design.classes is None or draft.sample.classes is None:
        return []
    classes = [code for code in draft.sample.classes.tolist() if np.count_nonzero(dataset.y == code) >= FEWEST_ROWS]
    members = {code: np.flatnonzero(dataset.y == code) for code in classes}
    members = {code: rows[sample_of(len(rows))] for code, rows in members.items()}
    if len(members) < 2 or len(names := _measurements(draft, list(members.values()))) < FEWEST_COLUMNS:
        return []
    measured = dataset.features[names]
    points = {code: np.unique(measured.iloc[rows].dropna().to_numpy(float), axis=0) for code, rows in members.items()}
    shares = {code: _shares_made_up(rows) for code, rows in points.items() if len(rows) >= FEWEST_ROWS}
    if len(shares) < 2:
        return []
    usual = np.min(list(shares.values()), axis=0)
    counts = np.bincount(dataset.y)
    for code, share in shares.items():
        if counts[code] > MOST_TIMES_THE_NEXT * np.delete(counts, code).max() or _on_a_grid(points[code]):
            continue
        if (dimensions := _dimensions(points[code])) < ONE_LINE:
            continue
        needed = np.maximum(LEAST_SHARE, TIMES_THE_USUAL * usual)
        if dimensions >= ROOMY:
            needed[:-1] = np.minimum(needed, LEAST_SHARE_ON_LINES + TIMES_THE_USUAL_ON_LINES * usual)[:-1]
        if len(found := np.flatnonzero(share >= needed)):
            sign = found[0]
            evidence = (
                f"The rows of class {dataset.design.class_name(code)!r} look like near copies made by oversampling, "
                f"such as SMOTE: {share[sign]:.0%} of them {SIGNS[sign]}, against {usual[sign]:.0%} in another class. "
                "Test rows then resemble training rows, so every score is too high, the holdout's too."
            )
            return [Finding("oversampled", evidence, "Give the table as it was before oversampling.", Stop())]
    return []


def _measurements(draft: Draft, classes: list[np.ndarray]) -> list[str]:
    """List the numeric columns that are seldom blank and take many values in every class."""
    whole, fractional = [], []
    for name in (name for name, kind in draft.dataset.kinds.items() if kind == "number"):
        values = draft.dataset.features[name].to_numpy()
        if np.isnan(values).mean() > 0.1 or any(len(np.unique(values[rows])) < FEWEST_VALUES for rows in classes):
            continue
        if np.any(values % 1 > 0):
            fractional.append(name)
        else:
            whole.append(name)
        if len(fractional) == MOST_COLUMNS:
            break
    # Made-up whole numbers are rounded, which moves them off their line.
    return fractional if len(fractional) > FEWEST_COLUMNS else (fractional + whole)[:MOST_COLUMNS]


def _dimensions(points: np.ndarray) -> float:
    """Count the columns, less those that move together: the participation ratio of their correlations."""
    standard = standardised(points)
    products = standard.T @ standard
    return float(np.trace(products) ** 2 / np.sum(products**2))


def _on_a_grid(points: np.ndarray) -> bool:
    """Tell whether most columns are so coarse that honest rows fall on straight lines."""
    values = [len(np.unique(column)) for column in points.T]
    needed = VALUES_IN_MANY_COLUMNS if len(values) >= MANY_COLUMNS else MANY_VALUES
    return bool(np.median(values) < min(len(points) / 2, needed))


def _shares_made_up(points: np.ndarray) -> np.ndarray:
    """Return, for each of SIGNS, the share of the rows that show it. No two of `points` may be equal."""
    points = standardised(points)
    examined = points[sample_of(len(points), ROWS_EXAMINED)]
    nearest = np.argpartition(cdist(examined, points), range(NEIGHBOURS + 1), axis=1)[:, 1 : NEIGHBOURS + 1]
    steps = points[nearest] - examined[:, None]
    distances = np.linalg.norm(steps, axis=2)
    directions = steps / np.maximum(distances, 1e-300)[:, :, None]
    # Rows that differ in just a few columns line up along those, while SMOTE moves a row in all of them.
    directions[np.count_nonzero(steps, axis=2) <= max(1, points.shape[1] // 4)] = 0
    bend = 1 + (directions @ directions.transpose(0, 2, 1)).min(axis=(1, 2))
    on_a_line = [np.mean(bend < allowed) for allowed in BENDS]
    return np.array([*on_a_line, np.mean(distances[:, 0] < CLOSE * distances[:, -1])])

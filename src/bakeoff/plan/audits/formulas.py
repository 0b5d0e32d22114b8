"""Columns that give the target away together: by a sum, a product, or a difference such as that of two dates."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bakeoff.data.reading import Kind
from bakeoff.notes import listed
from bakeoff.plan.audits.columns import named_as_earlier
from bakeoff.plan.audits.draft import Draft, Finding, flags, leave_out
from bakeoff.plan.audits.strength import TargetSample
from bakeoff.plan.audits.values import as_numbers, not_extreme, ranks, sample_of, standardised

GIVES_AWAY = 0.99
# A formula must leave unexplained at most this share of what the best of its columns leaves.
LEFT_OVER = 0.1
FEWEST_ROWS = 40
FEWEST_OF_A_CLASS = 10
SCREENED_ROWS = 2_000
MOST_COLUMNS = 300
MOST_CLASSES = 3
PAIRS_TRIED = 3
SAME_ORDER = 0.9999
UNEXPLAINED = 0.001
ROWS_PER_TERM = 5
MOST_TERMS = 60
FEWEST_ROWS_OF_A_SUM = 15


def find_formula(draft: Draft) -> list[Finding]:
    """Find columns that give the target away together: as a sum or product, or else as a pair."""
    return _find_sum(draft) or _find_pair(draft) if draft.has_target else []


def _leak(code: str, evidence: str, terms: list[str], draft: Draft) -> list[Finding]:
    """Leave out every term but the target's earlier values and those kept: nothing shows which is known in time."""
    terms = [name for name in terms if not named_as_earlier(name, draft.target.name)]
    suspects = tuple(name for name in terms if name not in draft.options.keep) or tuple(terms)
    advice = f"Leave out what is not known when the prediction is made, with {flags('drop', terms)}."
    return [Finding(code, evidence, advice, leave_out(suspects), suspects)] if terms else []


def _find_pair(draft: Draft) -> list[Finding]:
    sample, kinds = draft.sample, draft.dataset.kinds
    if len(sample.rows) < FEWEST_ROWS:
        return []
    dates, numbers = _columns_of(draft, "date"), _columns_of(draft, "number")
    logarithms = {name: np.log(np.where(values > 0, values, np.nan)) for name, values in numbers.items()}
    for columns, relation in ((dates, "difference"), (numbers, "difference"), (logarithms, "ratio")):
        for first, second in _likeliest_pairs(columns, sample):
            if strength := _strength_together(columns[first], columns[second], sample):
                evidence = (
                    f"{first!r} and {second!r} give the target away: their {relation} predicts it almost perfectly "
                    f"({sample.in_words(strength)})."
                )
                terms = [name for name in (first, second) if name in kinds and name != draft.options.time]
                if columns is dates and len(terms) == 2:
                    # The earlier date, such as that of arrival, is the one that can be known in time.
                    terms = [first if np.nanmean(dates[first] - dates[second]) > 0 else second]
                return _leak("leak_by_pair", evidence, terms, draft)
    return []


def _columns_of(draft: Draft, kind: Kind) -> dict[str, np.ndarray]:
    """Collect the features of one kind, and the --time column if it is of that kind, since other features imply it."""
    dataset, design = draft.dataset, draft.dataset.design
    columns = {name: dataset.features[name] for name in dataset.kinds if dataset.kinds[name] == kind}
    if design.times is not None and draft.table.kinds[design.time_name] == kind:
        columns[design.time_name] = pd.Series(design.times)
    return {name: as_numbers(column)[draft.sample.rows] for name, column in columns.items()}


def _strength_together(first: np.ndarray, second: np.ndarray, sample: TargetSample) -> float | None:
    """Return the strength of the difference, if it gives the target away and neither column comes close alone."""
    present = ~np.isnan(first - second)
    if present.sum() < max(FEWEST_ROWS, len(present) / 4):
        return None
    first, second, part = first[present], second[present], sample.where(present)
    if sample.classes is not None and np.sort(np.bincount(part.y, minlength=2))[-2] < FEWEST_OF_A_CLASS:
        return None
    together = part.strength(first - second, ordered=True)
    # The sign alone tells "earlier, same, later" apart exactly, where bins of the difference would blur the edges.
    together = max(together, part.strength(np.sign(first - second), ordered=False))
    if together < GIVES_AWAY:
        return None
    alone = max(part.strength(first, ordered=True), part.strength(second, ordered=True))
    return together if alone < GIVES_AWAY and 1 - together <= LEFT_OVER * (1 - alone) else None


def _likeliest_pairs(columns: dict[str, np.ndarray], sample: TargetSample) -> Iterator[tuple[str, str]]:
    """Yield the few pairs whose difference is most correlated with the target, or with being of some class."""
    if len(columns) < 2:
        return
    rows, names = sample_of(len(sample.rows), SCREENED_ROWS), list(columns)
    X = np.ma.masked_invalid(np.column_stack([values[rows] for values in columns.values()]))
    present, centred = ~np.ma.getmaskarray(X), (X - X.mean(axis=0)).filled(0)
    y = sample.y[rows]
    targets = [ranks(y)]
    if sample.classes is not None and len(sample.classes) > 2:
        targets += [(y == code).astype(float) for code in range(MOST_CLASSES)]
    for target in targets:
        # Pairs grow as the square of the columns, so a wide table offers only those most related to the target.
        related = np.abs(target @ standardised(centred))
        kept = np.sort(np.argsort(-related)[:MOST_COLUMNS])
        fits = np.triu(_fits_of_differences(centred[:, kept], present[:, kept].astype(float), target), 1)
        for best in np.argsort(-fits, axis=None)[:PAIRS_TRIED]:
            first, second = divmod(best, len(kept))
            if fits[first, second] > 0:
                yield names[kept[first]], names[kept[second]]


def _fits_of_differences(X: np.ndarray, present: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the squared correlation of y with the difference of each two columns. Blanks in X must be 0."""
    counts = np.maximum(present.T @ present, 1)

    def mean(values: np.ndarray) -> np.ndarray:
        return values.T @ present / counts

    y = y[:, None]
    level, square, product, mean_y = mean(X), mean(X**2), mean(X * y), mean(present * y)
    difference = level - level.T
    variance = square + square.T - 2 * (X.T @ X) / counts - difference**2
    spread = variance * (mean(present * y**2) - mean_y**2)
    covariance = product - product.T - difference * mean_y
    usable = (counts >= len(y) / 4) & (variance > 1e-12 * (square + square.T)) & (spread > 0)
    return np.divide(covariance**2, spread, out=np.zeros_like(spread), where=usable)


def _find_sum(draft: Draft) -> list[Finding]:
    """Find numeric columns whose weighted sum or product is the target."""
    dataset, quantity = draft.dataset, _quantity(draft)
    names = [name for name, kind in dataset.kinds.items() if kind == "number"]
    if quantity is None or len(names) < 2:
        return []
    rows = sample_of(len(dataset), SCREENED_ROWS)
    X, y = dataset.features.iloc[rows][names].to_numpy(float), quantity[rows]
    verb, found = "add up to", _formula(X, y) or (np.isnan(X).any() and _formula(np.nan_to_num(X), y))
    if not found:
        positive = y > 0
        verb, found = "multiply to", _formula(np.log(np.where(X > 0, X, np.nan))[positive], np.log(y[positive]))
    if not found or len(found[0]) < 2:
        return []
    # A column that is the target on another scale is a leak of its own, and its partner here would be innocent.
    if (pd.DataFrame(X[:, found[0]]).rank().corrwith(pd.Series(y).rank()).abs() > SAME_ORDER).any():
        return []
    terms, fit = [names[term] for term in found[0]], found[1]
    evidence = f"{listed(map(repr, terms))} {verb} the target, allowing for constant factors (R² {fit:.4f})."
    return _leak("leak_by_sum", evidence, terms, draft)


def _quantity(draft: Draft) -> np.ndarray | None:
    """Return the target as numbers, or None. A score of a few whole points counts, though it is read as classes."""
    dataset = draft.dataset
    if dataset.task == "regression":
        return dataset.y
    if dataset.task == "multiclass" and not any(isinstance(label, str) for label in draft.target.labels):
        return np.array(draft.target.labels, float)[dataset.y]
    return None


def _formula(X: np.ndarray, y: np.ndarray) -> tuple[list[int], float] | None:
    """Find a linear formula that gives y, and return its columns and its R²."""
    if len(y) < FEWEST_ROWS_OF_A_SUM:
        return None
    usual = not_extreme(y)
    X, y = X[usual], y[usual]
    terms, unexplained = _best_terms(X, y)
    if not terms or unexplained > 0.5:
        return None
    # Blanks were filled with means to find the terms; the verdict is on the rows that have them all.
    complete = ~np.isnan(X[:, terms]).any(axis=1)
    if complete.sum() < max(FEWEST_ROWS_OF_A_SUM, len(y) / 4):
        return None
    X, y = standardised(X[complete]), standardised(y[complete])
    unexplained = _unexplained(X[:, terms], y)
    if unexplained > UNEXPLAINED or len(y) < ROWS_PER_TERM * len(terms):
        return None
    if unexplained > LEFT_OVER * _unexplained(X[:, terms[:1]], y):
        return None
    for term in terms[::-1]:
        others = [other for other in terms if other != term]
        if _unexplained(X[:, others], y) <= 1.5 * unexplained + 1e-12:
            terms = others
    return sorted(terms), 1 - unexplained


def _unexplained(X: np.ndarray, y: np.ndarray) -> float:
    residual = y - X @ np.linalg.lstsq(X, y)[0]
    return float(residual @ residual) if y.any() else 1.0


def _best_terms(X: np.ndarray, y: np.ndarray) -> tuple[list[int], float]:
    """Add the best column at a time, until the next explains no more than noise would. Also return 1 − R²."""
    X, y = standardised(X), standardised(y)
    terms: list[int] = []
    while len(terms) < min(MOST_TERMS, len(y) // ROWS_PER_TERM) and y @ y > 1e-12:
        lengths = np.einsum("ij,ij->j", X, X)
        gains = np.where(lengths > 1e-12, (y @ X) ** 2 / np.maximum(lengths, 1e-12), 0)
        best = int(gains.argmax())
        if gains[best] <= (y @ y) * 4 / len(y):
            break
        direction = X[:, best] / np.sqrt(lengths[best])
        X -= np.outer(direction, direction @ X)
        y = y - direction * (direction @ y)
        terms.append(best)
    return terms, float(y @ y)

"""Pairing every model's scores fold by fold, and settling how many folds make one repeat."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bakeoff.errors import InputError
from bakeoff.notes import BOOTSTRAPS, Note, counted, flag, listed
from bakeoff.options import Options
from bakeoff.score_import.columns import fold_and_repeat, natural_key

# More labels than this are as likely to count through the repeats as to be folds.
MOST_USUAL_FOLDS = 10
# A bootstrap leaves out 1/e of the rows, and trains on the distinct others.
BOOTSTRAP_RATIO = 1 / (math.e - 1)
SAME_FOLDS = "Score every model on the same folds, once each"


@dataclass(frozen=True, eq=False)
class PairedScores:
    # For each model, its rows repeat by repeat.
    rows: dict[str, pd.DataFrame]
    folds: int
    repeats: int
    # Test rows over training rows, where the labels show that the splits are not k-fold.
    test_train_ratio: float | None = None

    def by_model(self, column: str) -> dict[str, np.ndarray]:
        """Give each model's values in a column, or nothing unless every model has a number on every fold."""
        if any(column not in rows or not np.isfinite(rows[column]).all() for rows in self.rows.values()):
            return {}
        return {model: rows[column].to_numpy(dtype=float, copy=True) for model, rows in self.rows.items()}


def pair(rows: pd.DataFrame, options: Options, recorded_folds: int | None, notes: list[Note]) -> PairedScores:
    called_folds = "fold" in rows or ("split" in rows and rows["split"].str.contains("fold", case=False).all())
    rows = _with_folds(rows.rename(columns={"split": "fold"}), options, notes)
    has_repeats = "repeat" in rows
    repeats = rows["repeat"] if has_repeats else [""] * len(rows)
    rows = rows.assign(key=[(natural_key(r), natural_key(f)) for r, f in zip(repeats, rows["fold"], strict=True)])
    by_model = {str(model): own.sort_values("key") for model, own in rows.groupby("model", sort=False)}
    every_fold = rows.drop_duplicates("key").sort_values("key")
    for model, own in by_model.items():
        _require_each_fold_once(model, own, every_fold)

    total = len(every_fold)
    if total < 2:
        raise InputError("Each model has one score, which shows no spread.", "Give the score of every fold.")
    if ratio := _ratio_of_resamples(every_fold["fold"], notes):
        return PairedScores(by_model, total, 1, ratio)
    stated = _folds_in_a_repeat(every_fold) if has_repeats else recorded_folds
    folds = _asked_folds(total, stated, options) or stated or _evident_folds(total, called_folds, notes)
    if folds < 2:
        raise InputError("Each repeat has one score for a model.", "Give the score of every fold, not their mean.")
    return _without_copies(PairedScores(by_model, folds, total // folds), notes)


def _ratio_of_resamples(labels: pd.Series, notes: list[Note]) -> float | None:
    """Give the test rows over the training rows where caret's or tidymodels' labels are not those of folds."""
    if labels.str.fullmatch(r"(?i)(slice|training|testing)\d+").all():
        raise InputError(
            f"Splits such as {labels.iloc[0]!r} follow time, and the scores do not say how large they were.",
            "Compare two models' scores with bakeoff.stats.paired(a, b, test_train_ratio=...).",
        )
    if not labels.str.fullmatch(r"(?i)(boot(strap)?|resample)[\W_]*\d+").all():
        return None
    message = (
        f"Splits such as {labels.iloc[0]!r} are taken as bootstraps, and not as folds: each tests 37% of the rows, so "
        "the intervals are wider. For random splits of another size, use bakeoff.stats.paired with test_train_ratio=."
    )
    notes.append(Note.warning(BOOTSTRAPS, message))
    return BOOTSTRAP_RATIO


def _with_folds(rows: pd.DataFrame, options: Options, notes: list[Note]) -> pd.DataFrame:
    if "fold" not in rows:
        message = (
            "The scores have no fold labels, so they are paired by their order. All must come from the same folds."
        )
        notes.append(Note.info("scores_order", message))
        turn = rows.groupby([name for name in ("model", "repeat") if name in rows]).cumcount()
        return rows.assign(fold=(turn + 1).astype(str))
    if "repeat" in rows:
        return rows
    if rows["fold"].str.fullmatch("train|test|valid|validation", case=False).any():
        raise InputError("The splits are train and test sets, not folds.", "Give the test score of every fold.")
    parts = {label: fold_and_repeat(label) for label in rows["fold"].unique()}
    if all(len(found) == 2 for found in parts.values()):
        return rows.assign(**{part: [parts[label][part] for label in rows["fold"]] for part in ("repeat", "fold")})
    turn = rows.groupby(["model", "fold"]).cumcount() + 1
    if options.repeats == turn.max() > 1:
        message = "The scores have no repeat labels, so each fold's repeats are paired by their order."
        notes.append(Note.info("scores_order", message))
        return rows.assign(repeat=turn.astype(str))
    return rows


def _require_each_fold_once(model: str, own: pd.DataFrame, every_fold: pd.DataFrame) -> None:
    leave_out = f"leave that model out with {flag('drop', model)}."
    if len(twice := own[own["key"].duplicated()]):
        times = list(own["key"]).count(twice["key"].iloc[0])
        remedy = f"{SAME_FOLDS}, from one data set."
        if "repeat" not in own:
            remedy += f" If these are repeats, give --repeat-column or --repeats {times}."
        raise InputError(f"{model!r} has {times} scores for {_named(twice.head(1))}.", remedy)
    if len(missing := every_fold[~every_fold["key"].isin(set(own["key"]))]):
        cause = f"{model!r} has {counted(len(own), 'score')} for {len(every_fold)} folds: none for {_named(missing)}."
        raise InputError(cause, f"{SAME_FOLDS}, or {leave_out}")
    if len(failed := own[~np.isfinite(own["score"])]):
        cause = f"The score of {model!r} is missing or infinite for {_named(failed)}."
        raise InputError(cause, f"The other folds alone would flatter it. Score it again, or {leave_out}")


def _named(rows: pd.DataFrame) -> str:
    names = "fold " + rows["fold"] + (" of repeat " + rows["repeat"] if "repeat" in rows else "")
    return listed(names, most=3)


def _folds_in_a_repeat(every_fold: pd.DataFrame) -> int:
    sizes = every_fold["repeat"].groupby([repr(repeat) for repeat, _ in every_fold["key"]]).agg(["first", "size"])
    (short, fewest), (long, most) = sizes.sort_values("size").to_numpy()[[0, -1]]
    if fewest != most:
        cause = f"Repeat {short} has {counted(fewest, 'fold')}, and repeat {long} has {most}."
        raise InputError(cause, "Give every fold of each repeat, or remove the incomplete repeat.")
    return int(most)


def _asked_folds(total: int, stated: int | None, options: Options) -> int | None:
    if not (asked := {name: count for name in ("folds", "repeats") if (count := getattr(options, name))}):
        return None
    folds = options.folds or total // asked["repeats"]
    given = " ".join(flag(name, count) for name, count in asked.items())
    if not folds or folds * (options.repeats or total // folds) != total:
        cause = f"Each model has {total} scores, which {given} does not account for."
        raise InputError(cause, "The number of scores must be the folds times the repeats.")
    if stated not in (None, folds):
        raise InputError(f"The scores say that a repeat has {stated} folds, against {given}.", f"Leave out {given}.")
    return folds


def _evident_folds(total: int, called_folds: bool, notes: list[Note]) -> int:
    """Assume one repeat only where little else is possible, since taking repeats for folds narrows the interval."""
    divisors = [folds for folds in range(2, total) if total % folds == 0]
    other = 5 if 5 in divisors else max(divisors, default=0)
    if total > MOST_USUAL_FOLDS or (divisors and not called_folds):
        either = f"{total} folds or repeats of fewer, such as {other} × {total // other}" if other else "all folds"
        raise InputError(
            f"Each model has {total} scores, and nothing says whether they are {either}.",
            "The interval depends on it. Give the folds in one repeat with --folds K (folds= in Python).",
        )
    message = f"The scores are taken as one repeat of {total}-fold cross-validation."
    if divisors:
        message += f" If they are {other} folds × {total // other} repeats, the intervals are too narrow: give --folds."
    notes.append(Note("warning" if divisors else "info", "scores_folds", message))
    return total


def _without_copies(paired: PairedScores, notes: list[Note]) -> PairedScores:
    by_repeat = np.array(list(paired.by_model("score").values())).reshape(-1, paired.repeats, paired.folds)
    if paired.repeats == 1 or (by_repeat != by_repeat[:, :1]).any():
        return paired
    message = f"All {paired.repeats} repeats have the very same scores, as if the folds were not redrawn. One is used."
    notes.append(Note.warning("scores_copies", message))
    return PairedScores({model: rows.head(paired.folds) for model, rows in paired.rows.items()}, paired.folds, 1)

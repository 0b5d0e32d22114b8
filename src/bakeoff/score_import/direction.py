"""Whether a higher score is better, where the name of a metric or its source says so."""

import re

import numpy as np

from bakeoff.errors import InputError
from bakeoff.metrics.catalogue import BY_TASK, operating_point, plain_name, tasks_of
from bakeoff.metrics.metric import Scorer
from bakeoff.notes import Note

# Well-known metrics that bakeoff does not compute under these names.
OTHER_SCORES = re.compile(
    r"(precision|recall|f1)(_(macro|micro|weighted))?|recall\[.*\]|acc|balacc|bal_accuracy|roc|auroc|auprc|kap(pa)?"
    r"|rsq(uared)?|sens(itivity)?|spec(ificity)?|prec\.|f_meas"
)
OTHER_LOSSES = re.compile(
    r"mse|mean_squared_error|median_absolute_error|cross_entropy|error|error_rate|loss|mn_log_loss|brier_class"
)
ASK = "Give --higher-is-better or --lower-is-better (higher_is_better= in Python)."


def bare_name(name: str) -> str:
    """Reduce a column's name to its metric's, so that 'test_neg_log_loss' is log_loss and 'value' is score."""
    plain = re.sub(r"^(metrics\.)?((test|val|valid|validation|cv)_)?(neg_)?", "", plain_name(name))
    plain = plain_name(re.sub(r"(?<=.)_score$", "", plain))
    return "score" if plain in ("value", "scores", "estimate", ".estimate", "result", "metric_value") else plain


def known_metric(name: str) -> Scorer | None:
    if "@" in name:
        try:
            return operating_point(name)
        except InputError:
            return None
    bare = bare_name(name)
    return next((BY_TASK[task][bare] for task in tasks_of(bare)), None)


def is_metric(name: str) -> bool:
    bare = bare_name(name)
    return bool(known_metric(name) or OTHER_SCORES.fullmatch(bare) or OTHER_LOSSES.fullmatch(bare))


def names_scores(name: str) -> bool:
    return is_metric(name) or bare_name(name) == "score"


def direction_of(
    metric: str, scores: np.ndarray, given: bool | None, from_scikit_learn: bool, notes: list[Note]
) -> bool:
    if given not in (None, True, False):
        raise InputError(f"higher_is_better cannot be {given!r}.", "Give True for a score, or False for a loss.")
    implied = _implied(metric, scores, from_scikit_learn)
    if given is not None:
        if implied not in (None, given):
            message = f"{_side(given)} is taken as better, as asked, but for {metric!r} it is usually the opposite."
            notes.append(Note.warning("scores_direction", message))
        return bool(given)
    if implied is None:
        raise InputError(f"The scores do not say whether a higher or a lower {metric!r} is better.", ASK)
    message = f"{_side(implied)} {metric!r} is better. --{_side(not implied).lower()}-is-better reverses that."
    notes.append(Note.info("scores_direction", message))
    return implied


def _implied(metric: str, scores: np.ndarray, from_scikit_learn: bool) -> bool | None:
    scorer, bare = known_metric(metric), bare_name(metric)
    is_negated = bool(re.search(r"(^|[_.])neg_", plain_name(metric)))
    if is_negated or OTHER_LOSSES.fullmatch(bare) or (scorer and not scorer.higher_is_better):
        if scores.max() <= 0 and (is_negated or scores.min() < 0):
            return True
        # scikit-learn would maximise a positive loss, and a positive neg_ has been flipped: someone must say which.
        return False if scores.min() >= 0 and not (is_negated or from_scikit_learn) else None
    if scorer or OTHER_SCORES.fullmatch(bare):
        # Tools that minimise report such a score with its sign turned.
        return None if scores.max() < 0 and (not scorer or scorer.bounds[0] == 0) else True
    return from_scikit_learn or None


def _side(higher: bool) -> str:
    return "Higher" if higher else "Lower"

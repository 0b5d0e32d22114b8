"""Did a fit finish? Read from its warnings and from what the estimator shows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from warnings import WarningMessage

import numpy as np

from bakeoff.models.families import comes_from, is_pipeline, simplicity_of
from bakeoff.notes import counted

LIMITS = ("max_iter", "max_iters", "max_iterations", "max_epochs", "epochs", "n_epochs", "n_iter", "n_iters")
CURVES = ("loss_curve_", "loss_history_", "losses_", "loss_curve", "loss_history", "losses")
INNER = ("best_estimator_", "regressor_", "estimator_", "final_estimator_")
UNCONVERGED = re.compile(r"(not|n't|never|failed to|fail to|without|no) +converg", re.IGNORECASE)

# A loss is still falling when a tenth of the run lowers it by more than this share of its value...
FALL_SHARE = 1e-3
# ...and by more than this share of its fall since the first tenth, so that a loss on its way to zero can finish.
LATER_FALL_SHARE = 1e-5
# Under a tiny learning rate the loss barely moves, but it never slows: a tenth of the run still makes this much of it.
CREEP_SHARE = 0.05
# A loss has diverged when it ends this share of its whole fall above its best.
REBOUND_SHARE = 0.5


@dataclass(frozen=True)
class Convergence:
    """Whether a fit finished, and how that is known. `converged` is None if the model shows nothing."""

    converged: bool | None
    evidence: str


FINISHED = Convergence(True, "It has no iterations to finish.")
UNKNOWN = Convergence(
    None, "It shows nothing about convergence: give it a loss_curve_, a converged_, or n_iter_ and max_iter."
)


def check_convergence(estimator: Any, caught: Sequence[WarningMessage]) -> Convergence:
    findings = [_look_at(part) for part in _parts(estimator)]
    failed = next((finding for finding in findings if finding.converged is False), None)
    for warning in caught:
        text = " ".join(str(warning.message).split())
        if "Convergence" in warning.category.__name__ or UNCONVERGED.search(text):
            remedy = failed.evidence if failed else "Raise its iteration limit, or scale its inputs."
            return Convergence(False, f'It warned "{re.split(r"[.:] ", text)[0].rstrip(".")[:160]}". {remedy}')
    # The last part is the model itself; earlier ones only prepare its input.
    return failed or findings[-1]


def _parts(estimator: Any) -> Iterator[Any]:
    inner = []
    if is_pipeline(estimator):
        inner = [step for _, step in estimator.steps if step is not None and not isinstance(step, str)]
    elif comes_from(estimator, "sklearn.") and simplicity_of(estimator) != "trees":
        inner = [getattr(estimator, name) for name in INNER if hasattr(estimator, name)]
        inner = [
            *(part for part in inner if not hasattr(estimator, "estimators_")),
            *getattr(estimator, "estimators_", ()),
        ]
    if not inner:
        yield estimator
    for part in inner:
        yield from _parts(part)


def _look_at(estimator: Any) -> Convergence:
    # Boosters run for as many rounds as they are told to, so n_iter_ at max_iter means nothing there.
    if simplicity_of(estimator) in ("trees", "additive", "kernel"):
        return FINISHED
    curve = _loss_curve(estimator)
    if curve is not None and (divergence := _divergence(curve)):
        return divergence
    limit = next((name for name in LIMITS if _is_count(getattr(estimator, name, None))), None)
    remedy = f"Raise {limit} from {getattr(estimator, limit):,}" if limit else "Train it for longer"
    flag = getattr(estimator, "converged_", None)
    if isinstance(flag, bool | np.bool_):
        return Convergence(bool(flag), "Its converged_ is True." if flag else f"Its converged_ is False. {remedy}.")
    used = _iterations(estimator)
    # A loop that counts from zero ends one short of its limit.
    short = 0 if comes_from(estimator, "sklearn.") else 1
    if limit and used is not None and used < getattr(estimator, limit) - short:
        return Convergence(True, f"It stopped by itself after {counted(used, 'iteration')}.")
    at_limit = limit and used is not None
    if curve is not None and len(curve) > 1:
        return _trend(curve, remedy)
    if at_limit or curve is not None:
        return Convergence(False, f"It used all of its {counted(used or 1, 'iteration')}. {remedy}.")
    return FINISHED if comes_from(estimator, "sklearn.") else UNKNOWN


def _is_count(value: object) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool) and bool(value > 0)


def _iterations(estimator: Any) -> int | None:
    counts = np.asarray(getattr(estimator, "n_iter_", None))
    return int(counts.max()) if counts.size and counts.dtype.kind in "iuf" else None


def _loss_curve(estimator: Any) -> np.ndarray | None:
    for name in CURVES:
        try:
            curve = np.asarray(getattr(estimator, name), dtype=float).squeeze()
        except (AttributeError, TypeError, ValueError):
            continue
        if curve.ndim == 1 and curve.size:
            return curve
    return None


def _divergence(curve: np.ndarray) -> Convergence | None:
    remedy = "Lower the learning rate, or check the gradient with bakeoff.testing.check_gradient."
    if not np.isfinite(curve[-1]):
        return Convergence(False, f"Its loss ended at {curve[-1]}. {remedy}")
    curve = curve[np.isfinite(curve)]
    tenths = [part.mean() for part in np.array_split(curve, min(10, len(curve)))]
    end, best = tenths[-1], min(curve[0], *tenths)
    jitter = np.median(np.abs(np.diff(curve))) if len(curve) >= 10 else 0
    if end - best > max(REBOUND_SHARE * (curve[0] - best), 0.05 * abs(best), 3 * jitter):
        return Convergence(False, f"Its loss diverged, from a best of {best:.4g} to {end:.4g}. {remedy}")
    return None


def _trend(curve: np.ndarray, remedy: str) -> Convergence:
    """Compare the last two tenths of the run, allowing for the jitter of mini-batches."""
    curve = curve[np.isfinite(curve)]
    width = max(1, len(curve) // 10)
    last = curve[-2 * width :]
    before, after = last[:width].mean(), last[width:].mean()
    jitter = np.diff(last).std() / np.sqrt(width)
    fall = before - after
    whole_fall = curve[0] - after
    matters = fall > max(FALL_SHARE * abs(after), LATER_FALL_SHARE * (curve[width] - after))
    creeps = fall > CREEP_SHARE * whole_fall > 0
    if not (matters or creeps) or fall <= max(2 * jitter, 1e-10 * abs(curve[0])):
        return Convergence(True, f"Its loss had levelled off at {after:.4g}.")
    return Convergence(
        False,
        f"Its loss was still falling, from {before:.4g} to {after:.4g} over the last {width:,} of "
        f"{counted(len(curve), 'step')}. {remedy}, or raise the learning rate; without a penalty the loss may never "
        "level off.",
    )

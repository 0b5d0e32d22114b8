"""What a user's model brings with it: its settings, the place of its code, and any training that it has had."""

import inspect
import re
import textwrap
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bakeoff.models.candidate import Candidate
from bakeoff.models.custom.building import parameters_of
from bakeoff.models.custom.candidate import CustomCandidate
from bakeoff.models.custom.recognition import INSTALLED
from bakeoff.models.custom.refs import git_state
from bakeoff.models.families import comes_from, final_step, parts_of
from bakeoff.notes import Note
from bakeoff.quiet import quietly

LONGEST_CALL = 300
# It differs from one process to the next, for the same model.
MEMORY_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def sample_of(candidate: Candidate) -> Any:
    """Build an unfitted estimator, or give None for a built-in and for a model that cannot be built."""
    if isinstance(candidate, CustomCandidate):
        with suppress(Exception, SystemExit), quietly(), candidate.local_code.importable():
            return candidate.builder.build(candidate.fixed)
    return None


def built_as(candidate: Candidate) -> str | None:
    """Write the call that builds a Python object, such as MyLogReg(lr=0.1, epochs=400), from its attributes."""
    if candidate.source or (sample := sample_of(candidate)) is None:
        return None
    if comes_from(sample, "sklearn."):
        return textwrap.shorten(MEMORY_ADDRESS.sub("", repr(sample)), LONGEST_CALL, placeholder=" …")
    kept = {key: getattr(sample, key, None) for key in parameters_of(type(sample))}
    plain = (f"{key}={value!r}" for key, value in kept.items() if isinstance(value, int | float | str | tuple))
    return textwrap.shorten(f"{type(sample).__name__}({', '.join(plain)})", LONGEST_CALL, placeholder=" …")


def with_code(candidate: Candidate) -> Candidate:
    """Add to a Python object the file and commit of its class, or else of its factory."""
    if candidate.source or not isinstance(candidate, CustomCandidate):
        return candidate
    for definition in (type(final_step(sample_of(candidate))), candidate.builder.source):
        with suppress(TypeError, OSError):
            file = Path(inspect.getfile(definition)).resolve()
            if file.is_file() and not INSTALLED & set(file.parts):
                commit, dirty = git_state([file])
                return replace(candidate, code={"file": str(file), "commit": commit, "dirty": dirty, "hash": None})
    return candidate


@dataclass(frozen=True)
class PriorTraining:
    model: str
    # Whether the copy that each fold is given still holds it, as a FrozenEstimator's does.
    is_kept: bool

    @property
    def warning(self) -> Note:
        if self.is_kept:
            message = (
                f"{self.model!r} is, or holds, a trained model that keeps its training in every fold. If it was "
                "trained on any of these rows, its scores are too good, on the holdout too. Pass it untrained, or "
                "compare on rows that it has never seen."
            )
            return Note.warning("frozen_model", message)
        message = (
            f"{self.model!r} was already trained. That training is not used: a copy with the same settings is fitted "
            "in each fold. To judge the trained model, put its predictions in a column and give --incumbent-column."
        )
        return Note.warning("fitted_again", message)


def prior_training(candidate: Candidate) -> PriorTraining | None:
    """Look for training in the copy that a fold would get, and then in the object that it was copied from."""
    if not isinstance(candidate, CustomCandidate):
        return None
    sample = sample_of(candidate)
    parts = list(parts_of(sample))
    if inspect.isclass(candidate.builder.source):
        # What a constructor sets on the new object is a starting value, though it may also load a trained part.
        parts = [part for part in parts if part is not sample]
    if any(map(_is_trained, parts)):
        return PriorTraining(candidate.name, is_kept=True)
    if any(map(_is_trained, parts_of(_original(candidate)))):
        return PriorTraining(candidate.name, is_kept=False)
    return None


def _original(candidate: CustomCandidate) -> Any:
    """The estimator as it was given, or as its factory returns it. A class has none."""
    builder = candidate.builder
    if builder.is_estimator:
        return builder.source
    if not inspect.isclass(builder.source):
        # A factory that raises is reported in the model's own row.
        with suppress(Exception, SystemExit), quietly(), candidate.local_code.importable():
            return builder.source(**builder.called_with(candidate.fixed))
    return None


def _is_trained(part: Any) -> bool:
    if type(part).__name__ == "Booster":
        return True
    if not hasattr(type(part), "fit"):
        return False
    if comes_from(part, "catboost."):
        return bool(part.is_fitted())
    # scikit-learn's check_is_fitted would not do: it passes a step that learns nothing, and a `coef_` that is None.
    return any(name.endswith("_") and _is_learnt(value) for name, value in vars(part).items())


def _is_learnt(value: Any) -> bool:
    """Tell a learnt value from the None, zero, infinity or empty list that a constructor leaves in its place."""
    if isinstance(value, np.ndarray):
        return bool(np.count_nonzero(value))
    if isinstance(value, int | float | np.number):
        return bool(value and np.isfinite(value))
    return isinstance(value, list | dict) and bool(value)

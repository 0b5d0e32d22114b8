"""A user's model, with what the protocol cannot work out by looking at it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

from bakeoff.errors import InputError, nearest
from bakeoff.models.space import check_space
from bakeoff.options import Prepare

Simplicity = Literal["linear", "additive", "trees", "neural"]


@dataclass(frozen=True)
class Model:
    """
    `build(**params)` returns a new estimator. `space` maps a parameter to a list or a SciPy distribution, and lets the
    model be tuned. `prepare` is "numeric", "unscaled" or "raw".
    """

    build: Any
    space: Mapping[str, Any] | None = None
    simplicity: Simplicity | None = None
    explainable: bool = False
    prepare: Prepare | None = None

    def __post_init__(self) -> None:
        if not callable(self.build) and not hasattr(self.build, "fit"):
            raise InputError(
                f"A Model cannot be built from {self.build!r}.",
                "Give a class, a function that returns a new estimator, or an estimator.",
            )
        for field, choices in (("simplicity", get_args(Simplicity)), ("prepare", get_args(Prepare))):
            if (value := getattr(self, field)) not in (None, *choices):
                raise InputError(f"A Model's {field} cannot be {value!r}.", nearest(str(value), choices))
        if self.space is not None:
            check_space(self.space)

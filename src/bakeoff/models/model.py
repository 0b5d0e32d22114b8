"""A model as a user declares it: what the protocol cannot work out by looking at it, and any variant of it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Final, Literal, get_args

from bakeoff.errors import InputError, nearest
from bakeoff.models.space import check_space
from bakeoff.models.variant import Variant
from bakeoff.options import Prepare

DeclaredSimplicity = Literal["linear", "additive", "trees", "neural"]
Simplicity = Literal[DeclaredSimplicity, "kernel", "blend"]
# The name of the one built-in that holds its training rows, and of its class.
KERNEL: Final = "kernel"
# The name of the built-in average of the other models, and of the class that it has to itself.
BLEND: Final = "blend"


@dataclass(frozen=True)
class Model:
    """
    A model with a search space of its own, or a variant of a model.

    Parameters
    ----------
    build
        A class or a function that takes the settings and returns a new estimator, or an estimator. For a variant it may
        also be a built-in name, a REF or another Model, whose search space the variant keeps.
    space
        For each setting to tune, a list or a SciPy distribution.
    simplicity
        "linear", "additive", "trees" or "neural".
    explainable
        Whether the model counts as explainable.
    prepare
        How the columns reach the model: "numeric", "unscaled" or "raw".
    drop
        Columns that this model does without.
    columns
        The only columns that this model gets.
    target
        "log" fits on the log of the target. Predictions and scores stay in the target's unit.
    calibrate
        Whether to calibrate the probabilities on inner folds.
    derive
        Whether the model also gets ratios, differences, products and crossed categories, made inside each fold.

    Examples
    --------
    >>> lean = Model("lightgbm", drop=["income", "assets"])
    """

    build: Any
    space: Mapping[str, Any] | None = None
    simplicity: DeclaredSimplicity | None = None
    explainable: bool = False
    prepare: Prepare | None = None
    _: KW_ONLY
    drop: str | Sequence[str] | None = None
    columns: str | Sequence[str] | None = None
    target: Literal["log"] | None = None
    calibrate: bool = False
    derive: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.build, str | Model):
            if self.space or self.simplicity or self.explainable or self.prepare:
                raise InputError(
                    f"A variant of {self.build!r} keeps that model's space, simplicity and preparation.",
                    "Give only drop, columns, target, calibrate or derive. To fix a setting, use param.",
                )
        elif not callable(self.build) and not hasattr(self.build, "fit"):
            raise InputError(
                f"A Model cannot be built from {self.build!r}.",
                "Give a built-in name, a class, a function that returns a new estimator, or an estimator.",
            )
        allowed = {"simplicity": get_args(DeclaredSimplicity), "prepare": get_args(Prepare), "target": ("log",)}
        for field, choices in allowed.items():
            if (value := getattr(self, field)) not in (None, *choices):
                raise InputError(f"A Model's {field} cannot be {value!r}.", nearest(str(value), choices))
        if self.space is not None:
            check_space(self.space)
        for field in ("calibrate", "derive"):
            if (value := getattr(self, field)) not in (True, False):
                raise InputError(f"A Model's {field} cannot be {value!r}.", "Give True or False.")
        for field in ("drop", "columns"):
            if (names := getattr(self, field)) is not None:
                several = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
                object.__setattr__(self, field, tuple(map(str, several)))


def variant_fields(model: Model) -> dict[str, Any]:
    """Give the fields of a Variant that this Model sets."""
    fields = {key: getattr(model, key) for key in vars(Variant())}
    return {key: value for key, value in fields.items() if value is not None and value is not False}

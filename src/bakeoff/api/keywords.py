"""
The options as typed keywords, for editors and type checkers, which cannot read them from Options.

An option is listed here under the functions that use it. tests/api/test_keywords.py fails when the two disagree.
"""

import inspect
import os
import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, TypeVar, get_args

from bakeoff.options import Options, Period, Prepare, Task, Test, Within

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from bakeoff.metrics.metric import Metric

Function = TypeVar("Function", bound=Callable[..., Any])
# Columns and classes may be named by numbers, as in a frame that was made from an array.
Name: TypeAlias = str | float
Names: TypeAlias = Name | Sequence[Name]

PYTHON_ONLY = {"cv": "A scikit-learn splitter, or a list of (train, test) row positions, in place of `folds`."}


class CommonKeywords(TypedDict, total=False):
    """The keywords that every function takes."""

    drop: Names | None
    sheet: str | int | None
    header_row: int | None
    separator: str | None
    decimal: Literal[".", ","] | None
    encoding: str | None
    metric: "str | Metric | None"
    alpha: float


class FoldKeywords(CommonKeywords, total=False):
    """The keywords of the functions that compare scores over folds."""

    folds: int | None
    repeats: int | None
    test: Test


class TableKeywords(CommonKeywords, total=False):
    """The keywords of the functions that score models on a table's rows."""

    positive: Name | None
    drop_class: Names | None
    categorical: Names | None
    missing: Names | None
    weight: "str | ArrayLike | None"
    date_format: str | None
    group: "str | Sequence[str] | ArrayLike | None"
    time: "str | ArrayLike | None"
    seed: int


class FittingKeywords(TableKeywords, FoldKeywords, total=False):
    """The keywords of the functions that fit models."""

    keep: Names | None
    text: Names | None
    also_group: Names | None
    group_duplicates: bool
    period: Period | None
    gap: str | float | None
    holdout: float
    param: Mapping[str, Any] | str | Sequence[str] | None
    prepare: Prepare | None
    allow_unconverged: bool
    secondary: "str | Metric | Sequence[str | Metric] | None"
    trials: int
    inner_folds: int
    search: Literal["random", "tpe"]
    no_race: bool
    out: str | os.PathLike[str] | None
    jobs: int | None
    scheduler: Any
    timeout: float | None
    timing_runs: int | None
    importance: bool


class ChoosingKeywords(FoldKeywords, total=False):
    """The keywords of the functions that choose a model."""

    incumbent: str | None
    margin: float | None
    within: Within
    max_latency: float | None
    max_size: str | int | None
    max_fit_seconds: float | None
    explainable: bool


class CompareKeywords(FittingKeywords, ChoosingKeywords, total=False):
    task: Task | None
    ignore: str | Sequence[str] | None
    as_is: bool
    exposure: "str | ArrayLike | None"
    monotone: Mapping[str, str] | str | Sequence[str] | None
    holdout_file: Any
    incumbent_column: "str | ArrayLike | None"
    variant: str | Sequence[str] | None
    finalists: int
    time_limit: float | str | None
    question: str | Sequence[str] | None
    by: Names | None
    learning_curve: bool
    interval: float | None


class ParityKeywords(FittingKeywords, total=False):
    target: str | None
    cv: Any


class BenchmarkKeywords(FittingKeywords, total=False):
    target: str | None
    task: Task | None
    variant: str | Sequence[str] | None
    margin: float | None


class ScoresKeywords(ChoosingKeywords, total=False):
    model_column: Names | None
    fold_column: Name | None
    repeat_column: Name | None
    value_column: Name | None
    dataset: str | None
    out: str | os.PathLike[str] | None
    models: str | Sequence[str] | None


class CheckKeywords(TableKeywords, total=False):
    task: Task | None
    margin: float | None
    by: Names | None


def spell_out_keywords(**defaults: object) -> Callable[[Function], Function]:
    """
    Show each keyword of a function's `**options: Unpack[...]` in its signature and at the end of its docstring.

    `defaults` holds those of the function's defaults that differ from the ones in Options.
    """

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        *parameters, options = signature.parameters.values()
        [keywords] = get_args(options.annotation)
        lines = [inspect.getdoc(function) or "", "", "Other Parameters", "----------------"]
        described = {name: field.description or "" for name, field in Options.model_fields.items()} | PYTHON_ONLY
        usual = {name: field.default for name, field in Options.model_fields.items()}
        for name, description in described.items():
            if name in keywords.__annotations__:
                annotation = keywords.__annotations__[name]
                written = getattr(annotation, "__forward_arg__", annotation)
                default = defaults.get(name, usual.get(name))
                parameters.append(
                    inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=written)
                )
                lines += [name, textwrap.indent(textwrap.fill(_in_python(description), 100), "    ")]
        function.__dict__["__signature__"] = signature.replace(parameters=parameters)
        function.__doc__ = "\n".join(lines)
        return function

    return decorate


def _in_python(description: str) -> str:
    """Reword what a description says of flags."""
    return (
        description.replace("Repeat for more", "Give a list for more")
        .replace("Repeat it", "Give a list")
        .replace("--", "")
    )

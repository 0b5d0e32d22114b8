"""Assertions for a test suite: parity with a library, a retrained model, and a gradient against central differences."""

from typing import TYPE_CHECKING, Any, Unpack

from bakeoff.api.keywords import CheckKeywords, ParityKeywords, spell_out_keywords
from bakeoff.errors import InputError
from bakeoff.notes import Note
from bakeoff.options import PARITY_DEFAULTS
from bakeoff.parity_check.gradients import check_gradient

if TYPE_CHECKING:
    from bakeoff.api.result import Result

__all__ = ["assert_no_worse", "assert_parity", "check_gradient"]

# A passing test shows no report, and these weaken what its passing means.
CAVEATS = ("unequal_components", "no_search_space")


@spell_out_keywords(**PARITY_DEFAULTS, timing_runs=1)
def assert_parity(
    mine: Any,
    baseline: Any,
    X: Any,
    y: Any = None,
    task: str | None = None,
    margin: float | None = None,
    **options: Unpack[ParityKeywords],
) -> "Result":
    """
    Fail a test unless your model scores as a baseline does on held-out folds.

    Parameters
    ----------
    mine, baseline, X, y, task, margin, **options
        As for `bakeoff.parity`, except that each fit is timed once unless `timing_runs` is given.

    Returns
    -------
    Result
        The check that passed.

    Raises
    ------
    AssertionError
        If parity does not hold. Its message is the report.

    Examples
    --------
    >>> from bakeoff.testing import assert_parity
    >>> from sklearn.datasets import make_regression
    >>> from sklearn.linear_model import LinearRegression, Ridge
    >>> X, y = make_regression(200, 3, noise=10, random_state=0)
    >>> result = assert_parity(Ridge(alpha=0.001), LinearRegression(), X, y, repeats=1, jobs=1)
    """
    __tracebackhide__ = True
    # Here, so that checking a gradient does not wait for pandas.
    from bakeoff.api.parity import parity
    from bakeoff.api.result import warn_of
    from bakeoff.runs.results import ParityResult

    options.setdefault("timing_runs", 1)
    result = parity(mine, baseline, X, y, task, margin, **options)
    found = result._run.result
    assert isinstance(found, ParityResult)
    if not found.succeeded:
        raise AssertionError(f"{found.parity.summary}\n\n{result.report()}")
    warn_of(Note.warning(note.code, note.message) for note in found.notes if note.code in CAVEATS)
    return result


@spell_out_keywords()
def assert_no_worse(candidate: Any, current: Any, data: Any, target: Any, **options: Unpack[CheckKeywords]) -> "Result":
    """
    Fail a test unless a trained model is shown to be no worse than the one in production.

    Parameters
    ----------
    candidate, current, data, target, **options
        As for `bakeoff.check`.

    Returns
    -------
    Result
        The check that passed. Its warnings are raised as Python's, since a passing test shows no report.

    Raises
    ------
    AssertionError
        If the candidate is worse, or the rows are too few to tell. Its message is the report.

    Examples
    --------
    >>> from bakeoff.testing import assert_no_worse
    >>> from sklearn.datasets import make_regression
    >>> from sklearn.linear_model import Ridge
    >>> X, y = make_regression(1000, 3, noise=10, random_state=0)
    >>> old, new = Ridge(alpha=100).fit(X[:300], y[:300]), Ridge().fit(X[:600], y[:600])
    >>> result = assert_no_worse(new, old, X[600:], y[600:])
    """
    __tracebackhide__ = True
    from bakeoff.api.check import check
    from bakeoff.api.result import warn_of

    if candidate is None:
        raise InputError("The candidate is None.", "Pass the trained model, or its path.")
    result = check(data, target, current, candidate, **options)
    if not result.holds:
        raise AssertionError(str(result))
    warn_of(result._run.result.notes)
    return result

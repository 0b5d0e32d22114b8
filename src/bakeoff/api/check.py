"""Check trained models from Python."""

import os
from typing import Any, Unpack

from bakeoff.api.calls import sort_keywords
from bakeoff.api.keywords import CheckKeywords, spell_out_keywords
from bakeoff.api.result import Result
from bakeoff.model_check.run import run_check
from bakeoff.model_check.sealed import SealedRows
from bakeoff.options import Options
from bakeoff.runs.checks import Requirement
from bakeoff.runs.stored_run import StoredRun
from bakeoff.workflow import publish_into, require_own_folder


@spell_out_keywords()
def check(
    data: Any,
    target: Any = None,
    current: Any = None,
    candidate: Any = None,
    *,
    require: Requirement = "no_worse",
    out: str | os.PathLike[str] | None = None,
    **options: Unpack[CheckKeywords],
) -> Result:
    """
    Check that a trained model is no worse than the one in production. Nothing is fitted.

    Parameters
    ----------
    data : path, DataFrame or array
        Labelled rows that neither model was trained on.
    target : str or array
        The column of labels, or one label for each row.
    current, candidate
        Each is a fitted estimator or booster, its file, a confirmed `Result`, a run folder, an export's folder, a
        REF, or "column:NAME" for scores in the table. Loading a pickle runs code. With no candidate, the current model
        must be shown to beat guessing and, if bakeoff made it, be no worse than on its holdout.
    require : "no_worse" or "better"
        What the candidate must be shown to be.
    out : path, optional
        A folder for report.html, report.md and result.json.
    **options
        Any option of `bakeoff check`, with _ for -.

    Returns
    -------
    Result
        Its `holds` is the verdict, and `to_dict()["check"]` has the figures. Print it for the report.

    Examples
    --------
    >>> import bakeoff
    >>> from sklearn.datasets import make_regression
    >>> from sklearn.linear_model import Ridge
    >>> X, y = make_regression(1000, 3, noise=10, random_state=0)
    >>> old, new = Ridge(alpha=100).fit(X[:300], y[:300]), Ridge().fit(X[:600], y[:600])
    >>> bakeoff.check(X[600:], y[600:], current=old, candidate=new).holds
    True
    """
    values, objects, _ = sort_keywords({"target": target, **options})
    require_own_folder(out, "check")
    results = {id(model): model for model in (current, candidate) if isinstance(model, Result)}.values()
    models = [model._trained if isinstance(model, Result) else model for model in (current, candidate)]
    unsaved = [result for result in results if result.folder is None]
    sealed = [SealedRows.of_plan(result._request_and_plan()[1], result._run.store) for result in unsaved]
    run = run_check(data, Options.of(values), objects, models[0], models[1], require, sealed)
    for result in unsaved:
        # The check may have gone on its record.
        result._run = StoredRun.latest(result._run.store)
    return Result(publish_into(out, run))

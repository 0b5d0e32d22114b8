"""Run a bake-off from Python, open one that was saved, or judge the fold scores that another tool made."""

import os
from pathlib import Path
from typing import Any, Unpack

from bakeoff.api.benchmark import BenchmarkResult
from bakeoff.api.calls import run_request, sort_keywords
from bakeoff.api.keywords import CompareKeywords, ScoresKeywords, spell_out_keywords
from bakeoff.api.result import Result
from bakeoff.metrics.metric import Metric
from bakeoff.request import Request
from bakeoff.runs.folder import open_store
from bakeoff.runs.stored_run import StoredRun
from bakeoff.score_import.judge import judge_scores
from bakeoff.workflow import publish_into


@spell_out_keywords()
def compare(
    data: Any, target: Any = None, *, models: Any = None, cv: Any = None, **options: Unpack[CompareKeywords]
) -> Result:
    """
    Compare models on identical folds, tune the best with equal budgets, and choose the simplest within noise.

    A share of the rows stays sealed until you call `confirm` on the result. Without `out`, nothing is left on disk.

    Parameters
    ----------
    data : path, DataFrame or array
        The table: a file, a pandas or polars frame, an array, or a saved plan.toml.
    target : str or array-like, optional
        The name of the column to predict, or one value for each row.
    models : list or dict, optional
        Built-in names, or a dict from a name to a built-in name, class, factory, estimator or `Model`. By default,
        a shortlist that suits the task.
    cv : splitter or list, optional
        A scikit-learn splitter, or a list of (train, test) row positions, in place of `folds` and `repeats`.
    **options
        Any option of `bakeoff run`, with _ for -. `group`, `time`, `weight`, `exposure` and `incumbent_column` may
        also be one value for each row, a metric a `Metric` or a scikit-learn scorer, `holdout_file` a frame, and
        `scheduler` a Dask client.

    Returns
    -------
    Result
        The decision, with the scores and predictions behind it. Print it for the report.

    Raises
    ------
    InputError
        If the table or an option is refused.

    Examples
    --------
    >>> import bakeoff
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(200, 5, random_state=0)
    >>> result = bakeoff.compare(X, y, models=["logreg"], trials=0, repeats=1, jobs=1)
    >>> result.decision.model
    'logreg'
    """
    values, objects, client = sort_keywords({"target": target, "models": models, "cv": cv, **options})
    return run_request(Request.of(data, values, objects, client=client))


def load(folder: str | os.PathLike[str], models: Any = None, metric: Metric | None = None) -> Result:
    """
    Open the latest result in a run folder, without unpickling anything or importing your code.

    Parameters
    ----------
    folder : path
        A run folder, as `out` or the command line made it.
    models : dict, optional
        The models that were Python objects, which a folder cannot hold. Only `add` and `confirm` need them.
    metric : Metric, optional
        The metric that decided, if it was a Python object. Only `add` and `confirm` need it.

    Returns
    -------
    Result

    Examples
    --------
    >>> import bakeoff
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(200, 5, random_state=0)
    >>> saved = bakeoff.compare(X, y, models=["logreg"], trials=0, repeats=1, jobs=1, out="first-run")
    >>> bakeoff.load("first-run").decision.model
    'logreg'
    """
    _, objects, _ = sort_keywords({"models": models, "metric": metric})
    return Result(StoredRun.latest(open_store(Path(folder).expanduser().absolute())), objects=objects)


@spell_out_keywords()
def compare_scores(table: Any, higher_is_better: bool | None = None, **options: Unpack[ScoresKeywords]) -> Result:
    """
    Compare models by per-fold scores from any tool, and choose one. Nothing is fitted.

    Parameters
    ----------
    table : path, DataFrame or dict
        A long or wide table of scores or its path, a dict from names to arrays or to the output of
        `cross_validate`, or a search's `cv_results_`.
    higher_is_better : bool, optional
        Whether the scores are gains, and not losses. By default it follows from the metric's name.
    **options
        Any option of `bakeoff scores`, with _ for -. Give `folds` where the scores do not say how many there are,
        and `dataset` where they come from many data sets.

    Returns
    -------
    Result
        The decision and the comparisons behind it. Print it for the report. With `dataset`, a `BenchmarkResult`.

    Examples
    --------
    >>> import bakeoff
    >>> scores = {"forest": [0.91, 0.93, 0.92, 0.94, 0.92], "tree": [0.80, 0.83, 0.80, 0.84, 0.79]}
    >>> bakeoff.compare_scores(scores, higher_is_better=True, folds=5).decision.model
    'forest'
    """
    request = Request.of(None, {name: value for name, value in options.items() if name != "cv"})
    _, objects, client = sort_keywords(options)
    given = {"models": objects.models, "cv": objects.cv, "holdout_file": objects.holdout_table, "scheduler": client}
    unused = [*objects.arrays, *(name for name, value in given.items() if value is not None)]
    judged = judge_scores(table, request.options, higher_is_better, unused)
    if request.options.dataset is None:
        return Result(judged)
    return BenchmarkResult(publish_into(request.options.out, judged))

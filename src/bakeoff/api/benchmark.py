"""Compare the same models over many tables from Python."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, NoReturn, Unpack

import pandas as pd

from bakeoff.api.calls import sort_keywords
from bakeoff.api.keywords import BenchmarkKeywords, spell_out_keywords
from bakeoff.api.result import Result
from bakeoff.benchmarking.run import run_benchmark, table_request
from bakeoff.benchmarking.suite import merged
from bakeoff.errors import InputError
from bakeoff.options import BENCHMARK_DEFAULTS, Options
from bakeoff.report.formats import across_table
from bakeoff.report.latex import latex_table
from bakeoff.report.plots.ranks import RankDiagram
from bakeoff.request import Request
from bakeoff.runs.results import AcrossResult


class BenchmarkResult(Result):
    """
    Models compared over many data sets, by `benchmark` or by `compare_scores` with `dataset`. Print it for the report.

    It chooses no model, so it has no `decision`, and holds no predictions. Each table's run folder has its own.
    """

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each data set and model, with its `metric`, mean `score`, `rank` and `fit_seconds`."""
        return across_table(self._across)

    @property
    def comparisons(self) -> pd.DataFrame:
        """A row for each pair of models, with its wins, ties, losses, p-values, `verdict` and `gap`."""
        return pd.DataFrame(self.to_dict()["across"]["pairs"])

    @property
    def folder(self) -> Path | None:
        """The folder of the reports, or None unless `out` was given."""
        out = self._across.plan.out
        return None if out is None else Path(out).expanduser()

    def to_latex(self) -> str:
        """Write the table of scores as LaTeX, which needs no package."""
        return latex_table(self._across)

    def to_svg(self) -> str:
        """Draw the critical-difference diagram as SVG."""
        return RankDiagram.of(self._across.across).svg

    @property
    def _across(self) -> AcrossResult:
        assert isinstance(self._run.result, AcrossResult)
        return self._run.result

    @property
    def _compared(self) -> NoReturn:
        cause = "A comparison over data sets chooses no model, and holds no predictions."
        raise InputError(cause, "See its comparisons, or open one table's run folder with bakeoff.load.")


FORM = 'Give a dict such as {"churn": ("churn.csv", "churned"), "iris": (X, y)}.'


@spell_out_keywords(**BENCHMARK_DEFAULTS)
def benchmark(datasets: Mapping[str, Any], models: Any = None, **options: Unpack[BenchmarkKeywords]) -> BenchmarkResult:
    """
    Run the same models, with equal budgets, on each of many tables, and compare them in pairs over all of these.

    Every table is checked before the first fit. Without `out`, nothing is left on disk.

    Parameters
    ----------
    datasets : dict
        For each table's name, `(data, target)` as in `compare`, or `(data, target, options)` with a dict of options
        for that table alone.
    models : list or dict, optional
        The models, as in `compare`. All of them are tuned.
    **options
        Any option of `bakeoff benchmark`, with _ for -. It applies to every table.

    Returns
    -------
    BenchmarkResult
        The scores, the ranks and the verdict on each pair. Print it for the report.

    Examples
    --------
    >>> import bakeoff
    >>> from sklearn.datasets import make_regression
    >>> tables = {f"draw {seed}": make_regression(60, 3, noise=50, random_state=seed) for seed in (0, 1)}
    >>> result = bakeoff.benchmark(tables, models=["ridge", "lightgbm"], trials=0, folds=2, repeats=1, jobs=1)
    >>> result.scores[["dataset", "model", "score", "rank"]].shape
    (4, 4)
    """
    if not isinstance(datasets, Mapping) or not datasets:
        raise InputError("No tables were given by name.", f"{FORM} A suite file is for the command, bakeoff benchmark.")
    shared = {"models": models, **options}
    requests = {str(name): partial(_request, entry, shared) for name, entry in datasets.items()}
    if len(requests) < len(datasets):
        raise InputError("Two tables have the same name once it is written as text.", "Give each its own.")
    common = Options.of(sort_keywords(shared)[0])
    return BenchmarkResult(run_benchmark(requests, common, "Data set", log=False))


def _request(entry: Any, shared: Mapping[str, Any]) -> Request:
    match entry:
        case (data, target):
            own: Mapping[str, Any] = {}
        case (data, target, Mapping() as own):
            pass
        case _:
            raise InputError("It is not (data, target) or (data, target, options).", FORM)
    if "out" in own:
        raise InputError("Its run folder lies in the benchmark's, and is not set by out.", "Give out= to benchmark.")
    settings = merged(*({"param": Options.of({"param": layer.get("param")}).param} for layer in (shared, own)))
    keywords = {**shared, **own, **settings}
    values, objects, client = sort_keywords(keywords if target is None else keywords | {"target": target})
    return table_request(data, values, objects, client=client)

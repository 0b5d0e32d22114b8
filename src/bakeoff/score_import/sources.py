"""A file, a frame, a dict of scores or a fitted search, as one frame with text for column names."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from bakeoff.data.read import read_cells, read_table
from bakeoff.errors import InputError
from bakeoff.notes import Note, counted
from bakeoff.options import Options
from bakeoff.score_import.columns import is_index, is_search, texts, word
from bakeoff.splits.folds import Fold
from bakeoff.splits.given import folds_per_repeat

ACCEPTED = "Give a file, a frame, a dict from each model's name to its scores, or a search's cv_results_."


@dataclass(frozen=True, eq=False)
class ScoreSheet:
    frame: pd.DataFrame
    # The same cells as written. Labels come from here, so that a model called 0.10 or None keeps its name.
    written: pd.DataFrame
    # Folds in one repeat, where the source records its splitter or its rows.
    folds: int | None = None
    notes: tuple[Note, ...] = ()

    def take(self, rows: pd.Series) -> "ScoreSheet":
        return replace(self, frame=self.frame[rows], written=self.written[rows])

    def without(self, names: list[str]) -> "ScoreSheet":
        return replace(self, frame=self.frame.drop(columns=names), written=self.written.drop(columns=names))


def load_sheet(source: Any, options: Options) -> ScoreSheet:
    if isinstance(source, str | os.PathLike):
        return _of_file(source, options)
    if hasattr(source, "cv_results_"):
        return replace(_of_frame(pd.DataFrame(source.cv_results_)), folds=_folds_of_search(source))
    if isinstance(source, Mapping):
        return _of_mapping(source, options)
    if isinstance(source, pd.DataFrame):
        return _of_frame(source)
    if hasattr(source, "to_pandas"):
        return _of_frame(source.to_pandas())
    if isinstance(source, list | tuple) and source and all(isinstance(row, Mapping) for row in source):
        return _of_frame(pd.DataFrame(source))
    raise InputError(f"Scores cannot be read from this {type(source).__name__}.", ACCEPTED)


def _of_file(path: str | os.PathLike[str], options: Options) -> ScoreSheet:
    # Here --drop may name a model, which the reader would refuse as an unknown column.
    reading = options.model_copy(update={"drop": ()})
    table = read_table(path, reading)
    header = " ".join(table.kinds)
    if options.header_row is None and re.search(r"[.,]\d", header) and not re.search(r"[^\W\d_]", header):
        raise InputError(
            f"The first row of {os.fspath(path)!r} holds numbers where the names of the columns should be.",
            "Add a row that names the models. If these are their names, give --header-row 1.",
        )
    used = [name for name, kind in table.kinds.items() if kind == "number" and not is_index(name)]
    notes = table.notes_about(set(used) - {*options.drop, options.dataset})
    return ScoreSheet(table.frame, read_cells(path, reading).apply(texts), notes=notes)


def _of_frame(frame: pd.DataFrame) -> ScoreSheet:
    index = frame.index
    # Two levels of names are joined as caret joins a model and a metric.
    joined = ["~".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name) for name in frame]
    frame = frame.reset_index(drop=True).set_axis(joined, axis=1)
    if index.nlevels > 1 or index.name is not None or index.dtype.kind not in "iu":
        names = [str(name or f"Unnamed: {level}") for level, name in enumerate(index.names)]
        levels = {name: index.get_level_values(level) for level, name in enumerate(names) if name not in frame}
        frame = pd.concat([pd.DataFrame(levels), frame], axis=1)
    if frame.columns.has_duplicates:
        name = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"Two columns of the scores are named {name!r}.", "Give each its own name.")
    return ScoreSheet(frame, frame.apply(texts))


def _of_mapping(given: Mapping[Any, Any], options: Options) -> ScoreSheet:
    names = [str(name) for name in given]
    has_labels = {"model", "fold", "repeat"}.intersection(map(word, names)) and not any(map(_is_run, given.values()))
    if not given or has_labels or is_search(names) or {options.dataset, *options.model_column}.intersection(names):
        return _of_frame(_columns(given, "The columns of the scores"))
    if _is_run(given):
        cause = "This is the output of cross_validate for one model."
        raise InputError(cause, 'Give one for each model: {"first": cross_validate(...), "second": ...}.')
    parts = [_of_model(name, scores) for name, scores in zip(names, given.values(), strict=True)]
    if not all(map(_is_run, given.values())):
        parts = [part.rename(columns={"test_score": "score"}) for part in parts]
    if len({"split" in part for part in parts}) > 1:
        cause = "Some models' scores have fold labels and others have none, so they cannot be paired."
        raise InputError(cause, "Give every model's scores in the same form.")
    return replace(_of_frame(pd.concat(parts, ignore_index=True)), folds=_folds_of_indices(given))


def _is_run(scores: Any) -> bool:
    """Whether this is what cross_validate returns."""
    return isinstance(scores, Mapping | pd.DataFrame) and ("fit_time" in scores or "test_score" in scores)


def _of_model(name: str, scores: Any) -> pd.DataFrame:
    what = f"The scores of {name!r}"
    if isinstance(scores, pd.DataFrame):
        frame = _of_frame(scores.drop(columns=["estimator", "indices"], errors="ignore")).frame
    elif isinstance(scores, Mapping) and any(map(is_list_like, scores.values())):
        frame = _columns({key: scores[key] for key in scores if key not in ("estimator", "indices")}, what)
    elif isinstance(scores, Mapping | pd.Series):
        frame = pd.DataFrame(list(scores.items()), columns=["split", "score"])
    elif np.asarray(scores, dtype=object).ndim == 1:
        frame = pd.DataFrame({"score": list(scores)})
    else:
        raise InputError(f"{what} are not one number for each fold.", "Give a flat list, repeat after repeat.")
    if frame.empty:
        raise InputError(f"{what} are empty.", "Give one score for each fold.")
    return frame.assign(model=name)


def _columns(columns: Mapping[Any, Any], what: str) -> pd.DataFrame:
    try:
        return pd.DataFrame(dict(columns))
    except ValueError as error:
        raise InputError(f"{what} do not make a table: {error}.", "Give lists of one length.") from None


def _folds_of_search(search: Any) -> int | None:
    splitter = getattr(search, "cv", object())
    if splitter is None or isinstance(splitter, int) or type(splitter).__name__.endswith("KFold"):
        return search.n_splits_ // getattr(splitter, "n_repeats", 1)
    return None


def _folds_of_indices(given: Mapping[Any, Any]) -> int | None:
    """Check the pairing and count the folds, if cross_validate was given return_indices=True."""
    tests = {name: run["indices"]["test"] for name, run in given.items() if _is_run(run) and "indices" in run}
    if not tests:
        return None
    first, *others = tests
    for name in others:
        pairs = zip(tests[first], tests[name], strict=False)
        if differing := sum(not np.array_equal(np.sort(a), np.sort(b)) for a, b in pairs):
            raise InputError(
                f"{first!r} and {name!r} were tested on different rows in {counted(differing, 'fold')}.",
                "Score every model on the same folds: give the splitter a fixed random_state.",
            )
    folds = list(map(Fold, given[first]["indices"]["train"], tests[first]))
    if count := folds_per_repeat(folds, np.union1d(folds[0].train, folds[0].test)):
        return count
    raise InputError(
        f"The splits of {first!r} do not test every row once in each repeat, as k-fold does.",
        "Compare two models' scores with bakeoff.stats.paired(a, b, test_train_ratio=...), or use k-fold.",
    )

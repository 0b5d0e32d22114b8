"""Long tables, wide tables and search results, each turned into one row for a model and a fold."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bakeoff.data.words import find_column, folded, matching
from bakeoff.errors import InputError, nearest
from bakeoff.metrics.metric import COST_COLUMNS, DESIGN_COLUMNS
from bakeoff.notes import Note, counted, flag, listed
from bakeoff.options import Options
from bakeoff.score_import import columns
from bakeoff.score_import.columns import LabelColumns, is_training, numbers, scores_in, word
from bakeoff.score_import.direction import bare_name, is_metric, names_scores
from bakeoff.score_import.sources import ScoreSheet

SIZE_COLUMNS = ("n_train", "n_test")
COSTS = {**{name: name for name in COST_COLUMNS}, "fit_time": "fit_seconds"}
NOT_SCORES = {*COSTS, *SIZE_COLUMNS, "score_time", "n", "rows", "n_rows", "train_size", "test_size", "std_err"}
HELD_OUT = "test|testing|val|valid|validation|holdout|oof|dev|eval"
PART_OF_THE_ROWS = rf"(?i)(cv[\W_]?)?(train|training|{HELD_OUT})([\W_]?set)?"
# Such as split0_test_score or metrics.auc_fold_3: what stands around the fold names the metric.
FOLD_COLUMN = re.compile(r"(?i)(?:metrics\.)?(.*?)(?:split|(?=fold))((?:fold)?_?\d+)(?:_test(?=_))?(.*)")
MEND_CELL = "Give one plain number in each cell."


@dataclass(frozen=True, eq=False)
class LongScores:
    # The columns model, metric and score, and where the source has them: dataset, round, repeat, fold or split, costs.
    # A `split` pairs the scores as a `fold` does, but may be counting through the repeats.
    rows: pd.DataFrame
    from_scikit_learn: bool = False
    from_bakeoff: bool = False


def as_long(sheet: ScoreSheet, options: Options, notes: list[Note]) -> LongScores:
    """Read the scores into one row for each model and fold, without the columns or models that --drop names."""
    if sheet.frame.empty:
        raise InputError("The table of scores has no rows.", "Give one score for each model and fold.")
    names = list(sheet.frame.columns)
    long = _by_layout(_without_training_rows(sheet, notes), options, notes)
    models = list(long.rows["model"].unique())
    for name in options.drop:
        if not matching(name, names + models):
            raise InputError(f"There is no column or model {name!r} for --drop.", nearest(name, names + models))
    unwanted = [found for name in options.drop for found in matching(name, models)]
    return replace(long, rows=long.rows[~long.rows["model"].isin(unwanted)])


def _without_training_rows(sheet: ScoreSheet, notes: list[Note]) -> ScoreSheet:
    """Keep the held-out scores, where a column says on which part of the rows each score was taken."""
    # A printed table names each part only in its first row.
    for name, cells in sheet.written.where(sheet.written != "").ffill().fillna("").items():
        if not cells.str.fullmatch(PART_OF_THE_ROWS).all():
            continue
        is_held_out = ~cells.map(is_training).astype(bool)
        if len(parts := cells[is_held_out].unique()) != 1:
            cause = f"Column {name!r} says that the scores are of {listed(map(repr, cells.unique()))}, and not folds."
            raise InputError(cause, "Give the held-out score of every fold, and keep the rows of one held-out part.")
        message = f"Only the rows where {name!r} is {parts[0]!r} are read, since training scores never decide."
        notes.append(Note.info("scores_training", message))
        return sheet.take(is_held_out).without([str(name)])
    return sheet


def _with_one_model_column(sheet: ScoreSheet, options: Options) -> tuple[ScoreSheet, str | None]:
    """Join the columns that name a model together, such as a learner and its settings, in the first of them."""
    written = sheet.written
    names = [find_column(name, list(written), "model_column") for name in dict.fromkeys(options.model_column)]
    if {".metric", "wflow_id", ".config"}.intersection(written) and not names:
        # tidymodels names a workflow, and each tuned setting of it. Its `model` is only the kind of model.
        names = [name for name in ("wflow_id" if "wflow_id" in written else "model", ".config") if name in written]
        if len(names) == 2 and written.groupby(names[0])[".config"].nunique().max() == 1:
            names.pop()
    unused = [name for name in (".estimator", ".config") if name in written and name not in names]
    if not names:
        return sheet.without(unused), None
    # A bare number says little, so it gets its column's name.
    parts = [written[name] if columns.first_word_in(written[name]) else name + "=" + written[name] for name in names]
    joined = [", ".join(cell for cell in row if cell[-1:] not in ("", "=")) for row in zip(*parts, strict=True)]
    sheet = sheet.without([*names[1:], *unused])
    return replace(sheet, written=sheet.written.assign(**{names[0]: joined})), names[0]


def _by_layout(whole: ScoreSheet, options: Options, notes: list[Note]) -> LongScores:
    whole, model = _with_one_model_column(whole, options)
    dropped = [found for name in options.drop for found in matching(name, list(whole.frame))]
    roles = columns.roles_of(whole.written.drop(columns=dropped), model, options)
    roles = replace(roles, model=roles.model or _index_of_names(whole.without(dropped), roles))
    if columns.is_search(whole.frame.columns):
        return _of_search(whole.without(dropped), roles, options)
    whole = _without_summaries(whole, roles, notes)
    notes += columns.doubts_about(whole.written, roles, options)
    sheet, roles = _rows_of_one_metric(whole.without(dropped), roles, options)
    others = [name for name in sheet.frame if name not in roles.names]
    if roles.model is None:
        return LongScores(_column_per_model(sheet, roles, others, options, notes))
    by_fold = _columns_by_fold(others)
    if roles.fold is None and options.value_column is None and any(len(folds) > 1 for folds in by_fold.values()):
        return LongScores(_row_per_model(sheet, _labels(sheet, roles, options), by_fold, options))
    return _row_per_score(sheet, roles, others, options, notes)


def _columns_by_fold(names: Iterable[str]) -> dict[str, dict[str, str]]:
    """Find the columns that each hold one fold. For each metric, map the folds' labels to them."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for name in names:
        if "fold" in columns.fold_and_repeat(name) or name.isdecimal():
            found["score"][name] = name
        elif match := FOLD_COLUMN.fullmatch(name):
            found[(match[1].rstrip("_") + match[3]).strip("_ .") or "score"][match[2].lstrip("_")] = name
    return found


def _row_per_model(
    sheet: ScoreSheet, labels: pd.DataFrame, by_fold: dict[str, dict[str, str]], options: Options
) -> pd.DataFrame:
    if (metric := _pick(list(by_fold), options.metric)) != "score":
        labels = labels.assign(metric=metric)
    scores = {fold: scores_in(sheet.frame[name], MEND_CELL) for fold, name in by_fold[metric].items()}
    return pd.concat([labels.assign(split=fold, score=values) for fold, values in scores.items()], ignore_index=True)


def _row_per_score(
    sheet: ScoreSheet, roles: LabelColumns, others: Sequence[str], options: Options, notes: list[Note]
) -> LongScores:
    frame, rows = sheet.frame, _labels(sheet, roles, options)
    is_own = {*DESIGN_COLUMNS, *COST_COLUMNS} <= set(frame.columns)
    possible = _score_columns(frame, others)
    if options.value_column:
        column = _pick([find_column(options.value_column, others, "value_column")], None)
    elif is_own and options.metric is None:
        column = possible[0]
        notes.append(Note.info("scores_metric", f"{column!r}, the first metric, decides. --metric picks another."))
    else:
        if roles.metric or not (any(map(is_metric, possible)) or matching(options.metric or "", possible)):
            possible = [name for name in possible if bare_name(name) == "score"] or possible
        column = _pick(possible, None if roles.metric else options.metric, "value-column" if roles.metric else "metric")
    if roles.metric is None:
        is_renamed = options.metric and not is_metric(column) and not matching(options.metric, [column])
        rows["metric"] = options.metric if is_renamed else column
    costs = {COSTS[word(name)]: numbers(frame[name]) for name in others if word(name) in COSTS}
    rows = rows.assign(score=scores_in(frame[column], MEND_CELL), **costs)
    if is_own:
        rows = rows.assign(**{name: numbers(frame[name]) for name in SIZE_COLUMNS if name in frame})
        rows = rows[rows["model"] != "dummy"]
    from_scikit_learn = "score_time" in frame and frame["score_time"].notna().all() and column.startswith("test_")
    return LongScores(rows, bool(from_scikit_learn), is_own)


def _score_columns(frame: pd.DataFrame, others: Sequence[str]) -> list[str]:
    possible = [name for name in others if not (columns.is_index(name) or word(name) in NOT_SCORES)]
    if not possible:
        raise InputError(f"None of {listed(map(repr, frame.columns))} holds scores.", "Add a column named score.")
    possible = [name for name in possible if name.startswith("metrics.")] or possible
    possible = [name for name in possible if not _is_counter(frame[name])] or possible
    return [name for name in possible if np.isfinite(numbers(frame[name])).any()] or possible


def _column_per_model(
    sheet: ScoreSheet, roles: LabelColumns, others: Sequence[str], options: Options, notes: list[Note]
) -> pd.DataFrame:
    frame, labels = sheet.frame, _labels(sheet, roles, options)
    others = [name for name in others if not _is_saved_index(frame[name])]
    if options.value_column or any(map(names_scores, others)):
        scores = options.value_column or next(filter(names_scores, others))
        levels = {name: sheet.written[name].nunique() for name in others if name != scores}
        recurring = sorted((name for name in levels if 1 < levels[name] <= len(frame) / 2), key=levels.__getitem__)
        remedy = f"Name the column of models, such as {flag('model-column', next(iter(recurring), 'NAME'))}"
        cause = f"The scores have no model column, and {scores!r} is the name of a metric, not of a model."
        raise InputError(cause, f"{remedy}, or give one column for each model.")
    models = [name for name in others if word(name) not in NOT_SCORES | columns.SUMMARIES]
    models = [name for name in models if not _is_counter(frame[name])]
    # Alone, self_training may be a model. Beside forest_test, forest_train is not.
    if all(map(is_training, models)) or any(re.search(rf"(^|_)({HELD_OUT})(_|$)", word(name)) for name in models):
        models = [name for name in models if not is_training(name)]
    if not models:
        cause = f"None of {listed(map(repr, frame.columns))} holds held-out scores."
        raise InputError(cause, "Give a column for each model.")
    message = f"Each of {listed(map(repr, models))} is read as a model; --drop leaves a column out."
    if unused := [name for name in others if name not in models]:
        message += f" Not read as scores: {listed(map(repr, unused))}."
    pairs = _models_and_metrics(models)
    metrics = list(dict.fromkeys(metric for _, metric in pairs.values()))
    names = dict(zip(models, models, strict=True))
    if len(metrics) > 1 or (pairs and "~" in models[0]):
        labels["metric"] = metric = _pick(metrics, options.metric)
        names = {name: pair[0] for name, pair in pairs.items() if pair[1] == metric}
        message = f"The columns name a model and a metric, and {listed(map(repr, names))} are read."
    notes.append(Note.info("scores_layout", message))
    parts = []
    for name, model in names.items():
        remedy = f"If it names the models, give {flag('model-column', name)}. Otherwise mend it, or give"
        if roles.dataset:
            remedy = "Leave a cell blank where a model failed. If the column is no model, give"
        parts.append(labels.assign(model=model, score=scores_in(frame[name], f"{remedy} {flag('drop', name)}.")))
    return pd.concat(parts, ignore_index=True)


def _models_and_metrics(names: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Split names such as caret's gbm~ROC, or forest_auc or auc_forest, into a model and a metric: all, or none."""
    known = {name: [pair for pair in _splits(name) if is_metric(pair[1])] for name in names}
    # Beside svm.ROC and rf.ROC, svm.Dist is a metric too, though its name is not known.
    models = {pairs[0][0] for pairs in known.values() if pairs}
    others = {name: [pair for pair in _splits(name) if "~" in name or pair[0] in models] for name in names}
    is_grid = len(models) > 1 or all(known[name] or "~" in name for name in names)
    found = {name: known[name] or others[name] for name in names}
    return {name: pairs[0] for name, pairs in found.items()} if is_grid and all(found.values()) else {}


def _splits(name: str) -> list[tuple[str, str]]:
    """List the ways to cut a name in two, and then the same with the halves swapped."""
    marks = [mark.start() for mark in re.finditer("~" if "~" in name else r"[_ .:/-]", name)]
    return [(name[:at], name[at + 1 :]) for at in marks] + [(name[at + 1 :], name[:at]) for at in reversed(marks)]


def _of_search(sheet: ScoreSheet, roles: LabelColumns, options: Options) -> LongScores:
    models = sheet.written[roles.model] if roles.model else _candidate_names(sheet)
    labels = _labels(sheet, LabelColumns(roles.dataset), options).assign(model=models)
    if {"iter", "n_resources"} <= set(sheet.frame.columns):
        # Successive halving gives each round more rows, so only scores of one round can be compared.
        labels["round"] = numbers(sheet.frame["iter"]).astype(int)
    turn = labels.groupby(list(labels.columns)).cumcount() + 1
    labels["model"] = labels["model"].where(turn == 1, labels["model"] + " #" + turn.astype(str))
    by_fold = _columns_by_fold(filter(columns.SEARCH_COLUMN.fullmatch, sheet.frame.columns))
    return LongScores(_row_per_model(sheet, labels, by_fold, options), from_scikit_learn=True)


def _candidate_names(sheet: ScoreSheet) -> list[str]:
    written = sheet.written
    if "params" in written and all(isinstance(params, Mapping) for params in sheet.frame["params"]):
        names = [", ".join(f"{key}={value}" for key, value in params.items()) for params in sheet.frame["params"]]
    elif len((settings := written.filter(regex="^param_")).columns):
        names = [", ".join(f"{key[6:]}={cell}" for key, cell in row.items() if cell) for _, row in settings.iterrows()]
    else:
        names = list(written.get("params", [""] * len(written)))
    return [" ".join(name.split()) or f"candidate {row}" for row, name in enumerate(names)]


def _labels(sheet: ScoreSheet, roles: LabelColumns, options: Options) -> pd.DataFrame:
    labels = pd.DataFrame({"metric": options.metric or "score"}, index=sheet.frame.index)
    for role in ("dataset", *DESIGN_COLUMNS, "metric"):
        if (name := getattr(roles, role)) is None:
            continue
        if blanks := int((sheet.written[name] == "").sum()):
            cause = f"Column {name!r} of the scores is blank in {counted(blanks, 'row')}."
            raise InputError(cause, f"Give every score its {role}, or remove those rows.")
        labels[role] = sheet.written[name]
    if roles.fold:
        # Bare numbers count bootstraps where their column's name says so, or a method that is named in every row.
        constant = (cells.iloc[0] for _, cells in sheet.written.items() if cells.nunique() == 1)
        if any(map(columns.is_bootstrap, (roles.fold, *constant))):
            labels["fold"] = labels["fold"].str.replace(r"^(\d+)$", r"Bootstrap\1", regex=True)
        if "fold" not in word(roles.fold) and not options.fold_column:
            labels = labels.rename(columns={"fold": "split"})
    if "round" in labels:
        rounds = labels["round"].map(folded)
        labels["round"] = pd.Categorical(rounds, sorted(set(rounds), key=columns.natural_key), ordered=True)
    return labels


def _without_summaries(sheet: ScoreSheet, roles: LabelColumns, notes: list[Note]) -> ScoreSheet:
    """Leave out rows such as Mean and Std under the folds, and those of MLflow's runs that are no fold's score."""
    written = sheet.written
    if (name := roles.fold or next(filter(columns.is_index, written), None)) is None:
        return sheet
    is_summary = written[name].map(word).isin(columns.SUMMARIES)
    if is_summary.any():
        shown = listed(map(repr, written[name][is_summary].unique()))
        notes.append(Note.info("scores_summaries", f"The rows labelled {shown} are not folds, and are left out."))
    by_word = {word(column): column for column in written}
    if roles.fold and {"run_id", "status"} <= by_word.keys():
        is_unfinished = written[by_word["status"]] != "FINISHED"
        is_redone = is_unfinished & ~is_unfinished.groupby([written[one] for one in roles.names]).transform("all")
        if (is_other := is_redone | (written[name] == "")).any():
            message = f"Left out, with no {name!r} or with a finished rerun: {counted(int(is_other.sum()), 'run')}."
            notes.append(Note.info("scores_summaries", message))
            is_summary |= is_other
    return sheet.take(~is_summary)


def _rows_of_one_metric(sheet: ScoreSheet, roles: LabelColumns, options: Options) -> tuple[ScoreSheet, LabelColumns]:
    """Where a column names each row's metric, keep the metric that decides. Each data set may have its own."""
    if roles.metric is None:
        return sheet, roles
    if any(map(is_metric, matching(options.value_column or options.metric or "", list(sheet.frame)))):
        return sheet.without([roles.metric]), replace(roles, metric=None)
    metrics = sheet.written[roles.metric].replace("", None)
    by_dataset = metrics.groupby(sheet.written[roles.dataset] if roles.dataset else np.zeros(len(metrics)))
    if has_one_each := (by_dataset.nunique() == 1).all():
        # A run that failed may not have got as far as naming its metric.
        metrics = by_dataset.transform("first")
    sheet = replace(sheet, written=sheet.written.assign(**{roles.metric: metrics.fillna("")}))
    named = list(sheet.written[roles.metric].unique())
    if has_one_each and options.metric is None and not any(map(is_training, named)):
        return sheet, roles
    return sheet.take(sheet.written[roles.metric] == _pick(named, options.metric)), roles


def _pick(names: Sequence[str], asked: str | None, option: str = "metric") -> str:
    """Choose the metric or the column that decides. One of training scores never does."""
    metrics = [name for name in names if not is_training(name)]
    if not metrics or (asked and is_training(asked)):
        cause = f"{asked if metrics else names[0]!r} is a training score, which favours the model that overfits most."
        raise InputError(cause, "Compare scores on held-out rows.")
    if asked is None:
        if len(metrics) == 1:
            return metrics[0]
        cause = f"The scores could be any of {listed(map(repr, metrics))}."
        raise InputError(cause, f"Say which decides, such as {flag(option, max(metrics, key=is_metric))}.")
    found = matching(asked, metrics) or [name for name in metrics if bare_name(name) == bare_name(asked)]
    if len(found) == 1:
        return found[0]
    if len(metrics) == 1 and bare_name(metrics[0]) == "score":
        return metrics[0]
    remedy = f"{nearest(asked, metrics)} To give a column another metric's name, add --value-column."
    raise InputError(f"No one metric of the scores is called {asked!r}.", remedy)


def _index_of_names(sheet: ScoreSheet, roles: LabelColumns) -> str | None:
    """Find a saved index of words, which names the models where the columns are folds or metrics."""
    names = [name for name in sheet.written if name not in roles.names]
    has_folds = columns.is_search(names) or any("fold" in columns.fold_and_repeat(name) for name in names)
    indexes = (name for name in names if columns.is_index(name) and columns.first_word_in(sheet.written[name]))
    return next(indexes, None) if has_folds or any(map(names_scores, names)) else None


def _is_saved_index(cells: pd.Series) -> bool:
    """Tell whether a column numbers the folds, which only whole numbers can do."""
    return columns.is_index(str(cells.name)) and all(value.is_integer() for value in numbers(cells).tolist())


def _is_counter(cells: pd.Series) -> bool:
    """Tell whether a column counts from 0 or 1: once through the rows, or equally often for each number."""
    values = numbers(cells)
    distinct, times = np.unique(values, return_counts=True)
    counts_up = len(distinct) > 2 and distinct[0] in (0, 1) and (np.diff(distinct) == 1).all()
    return bool(counts_up and (times == times[0]).all() and (times[0] > 1 or (values == distinct).all()))

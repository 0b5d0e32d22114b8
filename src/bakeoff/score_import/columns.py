"""What the columns and labels in other tools' tables of scores mean, and the refusals where that is in doubt."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.data.words import NOT_A_VALUE, find_column, folded
from bakeoff.errors import InputError
from bakeoff.notes import Note, flag, listed
from bakeoff.options import Options
from bakeoff.score_import.direction import names_scores

# A column with the role's own name has that role. The other names are taken where only one of them is in the table.
NAMES = {
    "model": "model model_name model_type learner learner_id wflow_id framework estimator algorithm method classifier "
    "regressor candidate pipeline name",
    "round": "round",
    "fold": "fold fold_id fold_index fold_idx fold_no fold_number cv_fold split split_id split_index resample "
    "iteration",
    "repeat": "repeat repeat_id repeat_index repetition rep run seed",
    "metric": "metric metric_name measure",
}
DATASET_NAME = re.compile(r"(openml_)?(data_?sets?|data|task|table|problem|benchmark|corpus)(_?(id|name))?")
SUMMARIES = {"mean", "average", "avg", "median", "std", "sd", "stdev", "std_dev", "se", "min", "max", "apparent"}
SEARCH_COLUMN = re.compile(r"split(\d+)_test_(.+)")
FOLD = re.compile(r"(?:fold|split|bootstrap|resample|slice|(?<![a-z])f)[\W_]*(\d+)")
REPEAT = re.compile(r"(?:repetition|repeat|rep|run|(?<![a-z])r)[\W_]*(\d+)")
# What pandas, R and bakeoff's own reader call a saved index.
INDEX_COLUMN = re.compile(r"|index|level_\d+|(unnamed|column)_\d+|index_level_\d+")


@dataclass(frozen=True)
class LabelColumns:
    """The columns that label the scores. One column such as Fold1.Rep2 can give both the fold and the repeat."""

    dataset: str | None = None
    model: str | None = None
    round: str | None = None
    repeat: str | None = None
    fold: str | None = None
    metric: str | None = None

    @property
    def names(self) -> list[str]:
        return [name for name in astuple(self) if name]


def word(name: str) -> str:
    """Normalise a column's name, so that 'Fold ID' becomes fold_id, and MLflow's 'params.model' becomes model."""
    return re.sub(r"[\W_]+", "_", re.sub(r"^(params|tags)\.", "", name.casefold())).strip("_")


def is_search(columns: Iterable[str]) -> bool:
    return any(map(SEARCH_COLUMN.fullmatch, columns))


def is_index(name: str) -> bool:
    return bool(INDEX_COLUMN.fullmatch(word(name)))


def is_bootstrap(name: str) -> bool:
    return bool(re.fullmatch(r"boot(strap)?s?(_(id|index|no|sample))?", word(name)))


def is_training(name: str) -> bool:
    """Tell whether a name such as train_auc, CV-Train or TrainRMSE speaks of the rows that a model learnt from."""
    words = word(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).split("_")
    return "train" in words or "training" in words


def roles_of(written: pd.DataFrame, model: str | None, options: Options) -> LabelColumns:
    """Give each role the column that an option names, or else the one whose name or labels say so."""
    asked = {"model": model} | {role: getattr(options, f"{role}_column") for role in ("fold", "repeat", "value")}
    given = {role: find_column(name, list(written), f"{role}_column") for role, name in asked.items() if name}
    if options.dataset is not None:
        given["dataset"] = find_column(options.dataset, list(written), "dataset")
    if len(set(given.values())) < len(given):
        raise InputError("One column is named for two roles.", "Give each option a column of its own.")
    free = [name for name in written if name not in given.values() and _could_be_labels(written[name])]
    found = {"dataset": given.get("dataset")}
    for role, words in NAMES.items():
        named = [name for name in free if word(name) in words.split()]
        if role == "fold":
            named = named or [name for name in free if _counts(written[name], {"fold"}, {"fold", "repeat"})]
            named = named or [name for name in free if is_bootstrap(name) and written[name].str.isdecimal().all()]
        if role == "repeat":
            others = [name for name in free if name not in found.values()]
            named = [name for name in others if _counts(written[name], {"repeat"})] or named
            named = [name for name in named if _spans_folds(written, name, found["model"], found["fold"])]
        found[role] = given.get(role) or _only_one(written, role, named)
    return LabelColumns(**found)


def _only_one(written: pd.DataFrame, role: str, named: Sequence[str]) -> str | None:
    """Choose among the columns that are named for a role, unless the choice would change the result."""
    named = [name for name in named if word(name) == role] or named
    varying = [name for name in named if written[name].nunique() > 1]
    if varying and written.groupby(varying).ngroups > written[varying].nunique().min():
        remedy = "Leave all but one out with --drop" if role in ("round", "metric") else None
        remedy = remedy or f"Say which does, such as {flag(f'{role}-column', varying[0])}"
        raise InputError(f"Any of the columns {listed(map(repr, varying))} could name the {role}.", f"{remedy}.")
    return next(iter(varying or named), None)


def _could_be_labels(cells: pd.Series) -> bool:
    """Tell scores from labels. Fractions are scores under any name, unless they recur as a setting's values do."""
    if not cells.str.fullmatch(r"|-?\d*[.,]?\d+([eE]-\d+)?").all() or not cells.str.contains(r"[.,]\d*[1-9]").any():
        return True
    return word(str(cells.name)) == "model" and cells.value_counts().min() > 1


def _counts(cells: pd.Series, *wanted: set[str]) -> bool:
    """Tell whether the labels say by themselves that they count the wanted things, as Fold01 does."""
    labels = [text for text in cells.unique() if word(text) not in SUMMARIES]
    return bool(labels) and all(fold_and_repeat(label).keys() in wanted for label in labels)


def _spans_folds(written: pd.DataFrame, name: str, model: str | None, fold: str | None) -> bool:
    """Tell whether a model has several folds under one label. A seed or a run for each fold is no repeat."""
    return fold is None or written.groupby([name, *filter(None, [model])])[fold].nunique().max() > 1


def doubts_about(written: pd.DataFrame, roles: LabelColumns, options: Options) -> list[Note]:
    """Refuse a table in which a column with no role may be what tells data sets, models, repeats or folds apart."""
    spare = [name for name in written if name not in roles.names and written[name].nunique() > 1]
    for name in spare:
        if DATASET_NAME.fullmatch(word(name)) and _could_be_datasets(written, name, roles):
            raise InputError(*_like_datasets(written[name]))
    notes = []
    for name in spare:
        if roles.fold:
            _refuse_folds_that_recur(written, name, roles, options)
        elif roles.dataset is None:
            if _are_names(written[name], written) and _could_be_datasets(written, name, roles):
                cause, remedy = _like_datasets(written[name])
                if options.folds is None:
                    raise InputError(cause, remedy)
                notes.append(Note.warning("scores_datasets", f"{cause} --folds says that they are. {remedy}"))
            _require_same_order(written, name, roles)
    return notes


def _could_be_datasets(written: pd.DataFrame, name: str, roles: LabelColumns) -> bool:
    """Tell whether the same models, and the same folds, come again under the labels of a column."""
    if roles.dataset or (roles.model and written.groupby(name)[roles.model].nunique().max() < 2):
        return False
    return roles.fold is None or written.groupby(replace(roles, metric=None).names)[name].nunique().max() > 1


def _like_datasets(labels: pd.Series) -> tuple[str, str]:
    name = labels.name
    return (
        f"Column {name!r} looks like {labels.nunique()} data sets, such as {labels.iloc[0]!r}, which are not folds.",
        f"To compare the models over data sets, give {flag('dataset', name)} (dataset= in Python). "
        f"If it labels folds or models, give {flag('fold-column', name)} or {flag('model-column', name)}.",
    )


def _refuse_folds_that_recur(written: pd.DataFrame, name: str, roles: LabelColumns, options: Options) -> None:
    """Refuse where a model has several scores for a fold, and each label of this column has its own set of folds."""
    if options.repeats or name in options.drop or names_scores(name):
        return
    if written.groupby(roles.names)[name].nunique().max() < 2 or written.groupby(name)[roles.fold].nunique().min() < 2:
        return
    named = options.model_column or filter(None, [roles.model])
    models = " ".join(flag("model-column", one) for one in (*named, name))
    raise InputError(
        f"The same fold comes several times, under different values of {name!r}, such as {written[name].iloc[0]!r}.",
        f"If those are different models, give {models}; if repeats of the folds, {flag('repeat-column', name)}; "
        f"if data sets, {flag('dataset', name)}. Otherwise keep the rows of one value.",
    )


def _require_same_order(written: pd.DataFrame, name: str, roles: LabelColumns) -> None:
    """Refuse to pair by order where a column gives every model the same labels, once each, in another order."""
    if roles.model is None or written.duplicated([*roles.names, name]).any():
        return
    orders = {tuple(labels) for _, labels in written.groupby(roles.names)[name]}
    if len(orders) > 1 and len(set(map(frozenset, orders))) == 1 and not names_scores(name):
        cause = f"No column is named for the folds, and the models have the labels of {name!r} in different orders."
        raise InputError(cause, f"If they are the folds, give {flag('fold-column', name)}. If not, remove it.")


def _are_names(cells: pd.Series, written: pd.DataFrame) -> bool:
    """Tell whether a column holds words that differ by more than a number, and is no key to a long table's rows."""
    if cells.is_unique and any(map(names_scores, written)):
        return False
    labels = {text for text in cells if word(text) not in SUMMARIES}
    stems = {re.sub(r"[\W\d_]+", "", label) for label in labels}
    is_words = all(stems) and not any(re.fullmatch(r"[-+.,\deE]+", label) for label in labels)
    return is_words and len(stems) > 1 and not {stem.casefold() for stem in stems} <= {"true", "false"}


def fold_and_repeat(label: str) -> dict[str, str]:
    """Split a label such as 'Fold1.Rep2' into its fold and repeat. Any other label gives an empty dict."""
    rest, parts = label.casefold(), {}
    for part, pattern in (("fold", FOLD), ("repeat", REPEAT)):
        if found := pattern.search(rest):
            parts[part], rest = str(int(found[1])), rest.replace(found[0], " ", 1)
    # Alone, f1 and r2 are metrics.
    return {} if word(rest) or re.fullmatch(r"[fr]_?\d+", word(label)) else parts


def natural_key(label: str) -> tuple[Any, ...]:
    """A key that is the same for Fold01 and fold1, and puts 2 before 10."""
    pieces = re.split(r"(\d+)", folded(label))
    return tuple(int(piece) if position % 2 else piece for position, piece in enumerate(pieces))


def texts(cells: pd.Series) -> pd.Series:
    return cells.astype(object).map(lambda cell: " ".join(str(cell).split())).mask(cells.isna(), "").astype(object)


def numbers(cells: pd.Series) -> np.ndarray:
    """Read the cells as numbers, with NaN for a blank and for anything else."""
    if cells.dtype.kind not in "iuf":
        # pandas tells which are numbers, but only Python reads every digit exactly.
        cells = texts(cells).where(lambda written: pd.to_numeric(written, errors="coerce").notna())
    return cells.to_numpy(dtype=float, na_value=np.nan)


def first_word_in(cells: pd.Series) -> str | None:
    """The first cell that is neither a number nor missing."""
    unread = (text for text, number in zip(texts(cells), numbers(cells), strict=True) if np.isnan(number))
    return next((text for text in unread if text and text.lower() not in NOT_A_VALUE), None)


def scores_in(cells: pd.Series, remedy: str) -> np.ndarray:
    if (text := first_word_in(cells)) is not None:
        raise InputError(f"Column {cells.name!r} of the scores holds {text!r}, which is not a number.", remedy)
    return numbers(cells)

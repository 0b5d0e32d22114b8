"""Give a trained model its own columns, in the order and the types that it learnt from."""

import io
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from pandas.api import types

from bakeoff.data.columns.labels import value_of
from bakeoff.data.files.cells import Cells
from bakeoff.data.files.layout import WantedNames
from bakeoff.data.files.sources import open_source
from bakeoff.data.read import read_like
from bakeoff.data.reading import Reading
from bakeoff.data.table import Table
from bakeoff.data.words import folded, matching
from bakeoff.errors import InputError
from bakeoff.models.families import comes_from, is_pipeline, parts_of
from bakeoff.notes import Note, flag, listed
from bakeoff.options import Options
from bakeoff.trained.boosters import Booster, booster_in
from bakeoff.trained.model import TrainedModel

# The names that LightGBM and CatBoost make up for the first column of an array.
MADE_UP = ("Column_0", "0")


@dataclass(frozen=True, eq=False)
class RowSource:
    """Rows that have been read as `table`, and that each model reads again in its own way."""

    data: Any
    table: Table
    options: Options

    def read_like(self, reading: Reading, required: Sequence[str]) -> Table:
        """Read the rows as a run's table was read."""
        table = read_like(self.data, reading, required, self.options)
        self._require_every_row(len(table))
        return table

    def for_model(self, model: TrainedModel, scores: Collection[str] = ()) -> tuple[pd.DataFrame, list[Note]]:
        """Make the frame that the model takes. It never gets the target, those of --drop or the columns of `scores`."""
        if model.is_served:
            features = list(model.reading.columns)
            table = self.read_like(model.reading, features)
            return model.typed(table.frame), [note for note in table.notes_about(features) if note.level == "warning"]
        frame, written = self._raw
        booster = booster_in(_receiver(model.estimator))
        wanted = booster.columns if booster else getattr(model.estimator, "feature_names_in_", ())
        width = len(wanted) or getattr(model.estimator, "n_features_in_", None)
        picked, notes = self._pick(model, list(map(str, wanted)), width, scores)
        X = frame[list(picked.values())].set_axis(list(picked), axis=1)
        texts = {name: written[own] for name, own in picked.items() if own in written}
        declared = [name for name, own in picked.items() if matching(str(own), self.options.categorical)]
        return X, notes + _retype(X, texts, declared, model, booster)

    def _pick(
        self, model: TrainedModel, wanted: list[str], width: int | None, scores: Collection[str]
    ) -> tuple[dict, list[Note]]:
        """Map the model's name for each of its columns to the frame's. One that names none gets all that are free."""
        options, labels = self.options, {str(label): label for label in self._raw[0]}

        def without(names: Collection[str], *withheld: str | None) -> list[str]:
            found = {one for name in filter(None, withheld) for one in matching(name, names)}
            return [name for name in names if name not in found]

        offered = without(labels, options.target, *scores, *options.drop)
        # LightGBM puts underscores in place of spaces.
        loosely = {folded(name).replace(" ", "_"): name for name in offered}
        found = {name: name if name in offered else loosely.get(folded(name).replace(" ", "_")) for name in wanted}
        if wanted and (wanted[0] not in MADE_UP or all(found.values())):
            lacking = [repr(name) for name, own in found.items() if own is None]
            # A ColumnTransformer may never use some of the columns that it was fitted with.
            if lacking and (len(lacking) == len(wanted) or not hasattr(_receiver(model.estimator), "transformers_")):
                cause = f"{model.title} was trained with {listed(lacking[:5])}, which it cannot be given."
                raise InputError(cause, "Add or rename columns to match its training table, and check --drop.")
            return {name: labels[own] for name, own in found.items() if own is not None}, []
        if width not in (None, len(offered)):
            offered = without(offered, options.weight, options.time, *options.group)
        if width not in (None, len(offered)):
            cause = f"{model.title} takes {width} columns without names, and the table has {listed(offered, most=20)}."
            raise InputError(cause, "Put its columns in the order that it learnt, and leave out others with --drop.")
        message = f"{model.title} takes columns without names. It must have learnt them as {listed(offered, most=20)}."
        is_in_doubt = width and width > 1 and offered[0] not in ("x0", *MADE_UP)
        notes = [Note.warning("column_order", f"{message} If not, put them in its order.")] if is_in_doubt else []
        return {labels[name]: labels[name] for name in offered}, notes

    @cached_property
    def _raw(self) -> tuple[pd.DataFrame, dict[str, pd.Series]]:
        """The user's own frame or the one that pandas would make of the file, and the file's text as it is written."""
        reading, texts = self.table.reading, {}
        if isinstance(self.data, pd.DataFrame):
            frame = self.data
        elif hasattr(self.data, "to_pandas"):
            frame = self.data.to_pandas()
        elif reading.format == "parquet":
            frame = pd.read_parquet(Path(self.data).expanduser())
        elif reading.format == "frame":
            frame = self.table.frame
        else:
            cells = open_source(self.data, self.options, WantedNames([self.options.target or ""], self.options.drop))
            assert isinstance(cells, Cells)
            texts = {name: column.text() for name, column in cells.columns.items() if column.is_text}
            guessed = _as_pandas_would(texts, reading)
            columns = {name: one.values.to_pandas() for name, one in cells.columns.items() if name not in texts}
            frame = pd.DataFrame(columns | guessed, columns=list(cells.columns))
        self._require_every_row(len(frame))
        return frame.reset_index(drop=True), {name: text.to_pandas() for name, text in texts.items()}

    def _require_every_row(self, count: int) -> None:
        if count != len(self.table):
            cause = f"The table has {len(self.table):,} rows for the target, and {count:,} for a model's columns."
            raise InputError(cause, "Remove its empty rows and totals, or give --header-row.")


def _as_pandas_would(texts: dict[str, pa.Array], reading: Reading) -> dict[str, pd.Series]:
    """Let read_csv guess the types, since a user's model has most likely learnt from its guesses."""
    if not texts:
        return {}
    file = io.BytesIO()
    pyarrow.csv.write_csv(pa.table(texts), file)
    file.seek(0)
    codes = {name: how.missing_codes for name, how in reading.columns.items()}
    frame = pd.read_csv(file, decimal=reading.decimal or ".", na_values=codes, skip_blank_lines=False, low_memory=False)
    return dict(frame.items())


def _receiver(estimator: Any) -> Any:
    """Find the part of a model that gets the columns as they are given."""
    if is_pipeline(estimator):
        return _receiver(estimator.steps[0][1])
    inner = [getattr(estimator, name) for name in ("best_estimator_", "regressor_") if hasattr(estimator, name)]
    inner += [one.estimator for one in getattr(estimator, "calibrated_classifiers_", ())]
    return _receiver(inner[0]) if inner else estimator


def _retype(
    X: pd.DataFrame, texts: dict[str, pd.Series], declared: list[str], model: TrainedModel, booster: Booster | None
) -> list[Note]:
    """Give the categories of X, in place, the levels that the model learnt. Name those whose reading is in doubt."""
    encoded = {} if booster else dict(_encoder_levels(model.estimator))
    boosted = _booster_levels(X, declared, model, booster) if booster else dict(_inner_levels(model, declared))
    learnt = boosted | encoded
    hashed = [X.columns[at] for at in booster.categorical] if booster and booster.levels is None else []
    doubts = {}
    for name, column in list(X.items()):
        text, levels = texts.get(name), learnt.get(name, pd.Index([]))
        if len(levels):
            X[name] = _as_levels(column, text, levels)
            codes = levels.get_indexer(X[name])
            if codes.max() < 0 and column.notna().any():
                doubts[name] = f"none of its values is a level that the model learnt, such as {levels[0]!r}."
            if name not in encoded:
                X[name] = pd.Categorical.from_codes(codes, levels)
            continue
        is_label = name in (*learnt, *declared) or (name in hashed and not types.is_numeric_dtype(column))
        if text is not None and is_label:
            column = text.replace("", None)
        elif text is not None and (cell := _changed_cell(column, text)):
            remedy = f"If it was in training, give {flag('categorical', name)}."
            doubts[name] = f"pandas does not read {cell!r} as text. {remedy}"
        if name in hashed:
            # CatBoost takes a level as text or as a whole number, alike. It takes True for 1, and takes no blank.
            cells = column.astype(object).convert_dtypes()
            X[name] = (cells.astype("Int64") if types.is_bool_dtype(cells) else cells).astype("str").fillna("nan")
            if column.hasnans:
                doubts[name] = "its blanks are given as 'nan'. Fill them in as they were in training."
        elif is_label:
            X[name] = column.astype("category")
            if booster:
                doubts[name] = "its levels cannot be read from the model, so these rows must have them all, in order."
    return [
        Note.warning("doubtful_reading", f"{model.title} may misread {one!r}: {why}") for one, why in doubts.items()
    ]


def _changed_cell(column: pd.Series, text: pd.Series) -> str | None:
    """Find a cell that reads as a label, and that read_csv changed: a code with a zero before it, or None."""
    is_number = types.is_numeric_dtype(column)
    changed = text[column.notna() & text.str.fullmatch(r"0\d+") if is_number else column.isna() & (text == "None")]
    return changed.iloc[0] if len(changed) else None


def _as_levels(column: pd.Series, text: pd.Series | None, levels: pd.Index) -> pd.Series:
    """Replace each cell that spells one of the levels, as it is written or else as a number, by that level."""
    cells = column.astype(object) if text is None else text.astype(object)
    by_text = {str(level): level for level in levels}
    by_value = {value_of(str(level)): level for level in levels}
    found = {cell: by_text.get(str(cell), by_value.get(value_of(str(cell)))) for cell in cells.dropna().unique()}
    if all(level is None or (level == cell and text is None) for cell, level in found.items()):
        return column
    is_text = types.is_string_dtype(levels)
    others = cells.astype("str").where(column.notna()) if is_text else column
    known = pd.Series(found, dtype=object).reindex(cells).set_axis(cells.index)
    return known.where(known.notna(), others.astype(object)).infer_objects()


def _encoder_levels(estimator: Any) -> Iterator[tuple[str, pd.Index]]:
    """Yield the columns that scikit-learn's encoders inside a model know by name, with their levels."""
    for part in parts_of(estimator):
        # An encoder that follows an imputer was fitted without the names.
        is_imputed = is_pipeline(part) and len(part.steps) > 1 and comes_from(part.steps[0][1], "sklearn.impute.")
        first, encoder = (part.steps[0][1], part.steps[1][1]) if is_imputed else (part, part)
        names, categories = vars(first).get("feature_names_in_", ()), getattr(encoder, "categories_", ())
        if len(names) == len(categories):
            yield from ((name, pd.Index(list(one)).dropna()) for name, one in zip(names, categories, strict=True))


def _inner_levels(model: TrainedModel, declared: list[str]) -> Iterator[tuple[str, pd.Index]]:
    """Yield the declared columns that reach a booster inside a pipeline or an ensemble, with its levels."""
    for booster in filter(None, map(booster_in, parts_of(model.estimator) if declared else ())):
        if booster.levels and len(booster.levels) == len(booster.categorical):
            # A ColumnTransformer puts its part's name before a column's.
            names = (booster.columns[at].rpartition("__")[2] for at in booster.categorical)
            yield from (pair for pair in zip(names, booster.levels, strict=True) if pair[0] in declared)


def _booster_levels(X: pd.DataFrame, declared: list[str], model: TrainedModel, booster: Booster) -> dict[str, pd.Index]:
    """Find whose levels a booster lists. LightGBM names neither an ordered categorical nor a constant one."""
    if not booster.levels:
        return {}
    sure = {name for name in X if name in declared or not types.is_numeric_dtype(X[name])}
    split = set(X.columns[list(booster.categorical)])
    for names in (sure, sure | split, split):
        if len(names) == len(booster.levels):
            return dict(zip([name for name in X if name in names], booster.levels, strict=True))
    found = listed(repr(name) for name in X if name in sure | split) if sure | split else "none"
    cause = f"{model.title} learnt from {len(booster.levels)} categorical columns, and these seem to be: {found}."
    raise InputError(cause, "Name each of them with --categorical, and write its other columns as plain numbers.")

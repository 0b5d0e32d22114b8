"""Every audit, on the development rows."""

import numpy as np
import pandas as pd

from bakeoff.data.dataset import Dataset
from bakeoff.data.table import Table
from bakeoff.data.target import Target
from bakeoff.notes import Note, flag, listed
from bakeoff.options import UNSUPERVISED, Options
from bakeoff.plan.audits.duplicates import duplicate_notes, feature_keys
from bakeoff.plan.audits.entities import EntitySearch
from bakeoff.plan.audits.leaks import leak_notes
from bakeoff.plan.audits.scarcity import scarcity_notes
from bakeoff.plan.audits.sums import sum_notes


def audit(dataset: Dataset, options: Options, table: Table, target: Target) -> list[Note]:
    """`dataset` holds the development rows. `table` adds their dropped columns, and `target` only its names."""
    dropped = [name for given in options.drop if (name := table.column(given, "drop")) != target.name]
    keys = feature_keys(dataset.features)
    notes = duplicate_notes(dataset, keys, options, dropped)
    if dataset.task not in UNSUPERVISED:
        search = _entity_search(dataset, keys, table, dropped)
        entities = [] if dataset.design.times is not None else search.entities()
        notes += [search.note(entity) for entity in entities[:1]]
        notes += leak_notes(dataset, {name for entity in entities for name in entity.columns})
        if (quantity := _quantity(dataset, target)) is not None:
            notes += sum_notes(dataset, quantity)
    return notes + scarcity_notes(dataset) + _date_notes(dataset)


def _entity_search(dataset: Dataset, keys: np.ndarray | None, table: Table, dropped: list[str]) -> EntitySearch:
    """Dropping an id does not stop a model from recognising the entity, so dropped columns are searched too."""
    # Copies, and the rows of a declared group, would make an entity of every column.
    repeats = np.zeros(len(dataset), bool)
    if keys is not None and dataset.features.shape[1] > 1:
        repeats |= pd.Series(keys).duplicated().to_numpy()
    if dataset.design.groups is not None:
        repeats |= pd.Series(dataset.design.groups).duplicated().to_numpy()
    rows = dataset.features.index.to_numpy()[~repeats]
    names = list(dict.fromkeys([*dataset.kinds, *dropped]))
    return EntitySearch(table, names, rows, dataset.y[~repeats], dataset.design.classes is None)


def _quantity(dataset: Dataset, target: Target) -> np.ndarray | None:
    """The target as a number. A score of a few whole points is taken for classes, and is a sum all the same."""
    if dataset.task == "regression":
        return dataset.y
    if dataset.task == "multiclass" and not any(isinstance(label, str) for label in target.labels):
        return np.array(target.labels, float)[dataset.y]
    return None


def _date_notes(dataset: Dataset) -> list[Note]:
    dates = [name for name, kind in dataset.kinds.items() if kind == "date"]
    if not dates or dataset.design.times is not None:
        return []
    message = (
        f"{listed(map(repr, dates))} hold{'s' if len(dates) == 1 else ''} dates, and the folds mix earlier rows with "
        f"later ones. If the model will predict the future, test it that way with {flag('time', dates[0])}."
    )
    return [Note.info("date_without_time", message)]

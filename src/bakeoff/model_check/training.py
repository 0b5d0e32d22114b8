"""How the checked rows stand to those that a model learnt from: which are the same, and which columns have drifted."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from bakeoff.notes import Note, counted, listed
from bakeoff.runs.checks import ColumnDrift
from bakeoff.trained.model import ROWS_FILE, TrainedModel
from bakeoff.trained.training_summary import TrainingSummary

ROWS_NAMED = 5
COLUMNS_NAMED = 5
# The chance, over all columns, that rows like the training rows are said to have drifted.
FALSE_ALARMS = 0.01


def rows_trained_on(
    models: Mapping[str, TrainedModel], typed: Mapping[str, pd.DataFrame], usable: np.ndarray
) -> dict[str, np.ndarray]:
    """Mark the rows that each model was trained on, for the models that were trained on any."""
    marked = {role: usable & summary.was_trained_on(typed[role]) for role, summary in _summaries(models)}
    return {role: rows for role, rows in marked.items() if rows.any()}


def training_notes(
    models: Mapping[str, TrainedModel],
    typed: Mapping[str, pd.DataFrame],
    trained_on: Mapping[str, np.ndarray],
    used: np.ndarray,
) -> Iterator[Note]:
    for role, marked in trained_on.items():
        first = listed(f"{row + 1:,}" for row in np.flatnonzero(marked)[:ROWS_NAMED])
        message = (
            f"The {role} model was trained on {counted(int(marked.sum()), 'row')} of these, left out for every model. "
            f"The first are rows {first} under the header."
        )
        yield Note.warning("trained_on", message)
    for role, model in models.items():
        summary = model.training
        if model.is_served and not (summary and len(summary.trained)):
            message = (
                f"The {role} model comes without the hashes of its training rows, so those cannot be left out. "
                f"Give its run folder, or an export with its {ROWS_FILE}."
            )
            yield Note.warning("training_unknown", message)
        elif summary and role not in trained_on and not summary.can_tell_rows_apart:
            message = f"The {role} model's columns take so few values that its training rows cannot be recognised."
            yield Note.warning("training_unknown", message)
        if summary and model.folder is None and (held := int(summary.was_held_out(typed[role].iloc[used]).sum())):
            message = f"These rows include {counted(held, 'row')} of the {role} model's holdout, which are not new."
            yield Note.warning("holdout_rows", message)
    if others := [role for role, model in models.items() if not model.is_served]:
        message = f"What the {' or the '.join(others)} model was trained on is not known. These rows must be new to it."
        yield Note.info("training_on_trust", message)


def drifted_columns(
    models: Mapping[str, TrainedModel], typed: Mapping[str, pd.DataFrame], used: np.ndarray
) -> Iterator[ColumnDrift]:
    """Yield each model's columns that have shifted most, starting with those whose shift is beyond noise."""
    for role, summary in _summaries(models):
        found = []
        for name, histogram in summary.columns.items():
            shift, p = histogram.shift(typed[role][name].iloc[used])
            found.append(ColumnDrift(role, name, shift, p < FALSE_ALARMS / len(summary.columns)))
        yield from sorted(found, key=lambda drift: (not drift.beyond_noise, -drift.shift))[:COLUMNS_NAMED]


def _summaries(models: Mapping[str, TrainedModel]) -> Iterator[tuple[str, TrainingSummary]]:
    return ((role, model.training) for role, model in models.items() if model.training)

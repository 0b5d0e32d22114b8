"""An export as the incumbent. It is trained already, so it scores the table once and takes part as a column."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from bakeoff.data.columns.target import resolve_target
from bakeoff.data.read import read_like, read_table
from bakeoff.data.table import Table
from bakeoff.data.words import matching_labels
from bakeoff.errors import InputError
from bakeoff.notes import Note, counted
from bakeoff.options import Options
from bakeoff.plan.sources import PythonObjects, Sources
from bakeoff.quiet import quietly
from bakeoff.trained.loading import export_folder, load_trained
from bakeoff.trained.model import TrainedModel


def with_exported_incumbent(
    data: object, sources: Sources, options: Options, objects: PythonObjects
) -> tuple[Sources, Options, PythonObjects]:
    """If the incumbent is a model that bakeoff made, add its scores to the tables and make them the incumbent."""
    if not options.incumbent or options.incumbent_column:
        return sources, options, objects
    models = dict(objects.models or {})
    name, _, place = (part.strip() for part in options.incumbent.rpartition("="))
    if TrainedModel(source="", estimator=models.get(options.incumbent)).is_served:
        name, model = options.incumbent, load_trained(models.pop(options.incumbent))
        objects = replace(objects, models=models or None)
    elif options.incumbent not in (*models, *options.models) and (folder := export_folder(Path(place).expanduser())):
        name, model = name or folder.resolve().name, load_trained(folder)
    else:
        return sources, options, objects
    if name in sources.table.kinds:
        raise InputError(f"{name!r} names both the incumbent and a column.", "Rename it: --incumbent NAME=FOLDER.")

    positive = resolve_target(sources.together, options).positive
    sources = replace(sources, table=_scored(model, name, data, sources.table, positive, options))
    if sources.holdout_table is not None:
        source = options.holdout_file if objects.holdout_table is None else objects.holdout_table
        sources = replace(sources, holdout_table=_scored(model, name, source, sources.holdout_table, positive, options))
    return sources, options.model_copy(update={"incumbent": None, "incumbent_column": name}), objects


def _scored(
    model: TrainedModel, name: str, source: object, table: Table, positive: str | None, options: Options
) -> Table:
    rows = model.typed(read_like(source, model.reading, list(model.reading.columns), options).frame)
    answering = model.estimator[1:]
    classes = [str(label) for label in getattr(answering[-1], "classes_", ())]
    with quietly():
        if positive is None or not hasattr(answering, "predict_proba"):
            scores = answering.predict(rows)
        elif found := matching_labels(positive, classes):
            scores = answering.predict_proba(rows)[:, classes.index(found[0])]
        else:
            raise InputError(f"The incumbent {name!r} has no class {positive!r}.", "Check --target and --positive.")
    scored = table.with_columns(read_table(pd.DataFrame({name: scores}), Options.of({"keep": name})))
    if model.training is None or not (seen := int(model.training.was_trained_on(rows).sum())):
        return scored
    message = (
        f"The incumbent {name!r} was trained on {seen:,} of these {counted(len(rows), 'row')}, so its scores are too "
        "good and it may be kept wrongly. Remove those rows, or use `bakeoff check`, which leaves them out."
    )
    return replace(scored, notes=(*scored.notes, Note.warning("incumbent_trained_on", message)))

"""The labelled rows of a check, read as the models' own runs read theirs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from bakeoff.data.columns.target import Target, resolve_target
from bakeoff.data.table import Table
from bakeoff.data.words import find_column, matching, matching_labels
from bakeoff.errors import InputError
from bakeoff.notes import Note, flag
from bakeoff.options import CLASSIFICATION, UNSUPERVISED, Options
from bakeoff.plan.declaration import DeclaredDesign, declare
from bakeoff.plan.metric_choice import target_for
from bakeoff.plan.sources import PythonObjects, read_sources
from bakeoff.trained.asking import is_numbered
from bakeoff.trained.columns import RowSource
from bakeoff.trained.model import Confirmation, TrainedModel


@dataclass(frozen=True, eq=False)
class LabelledRows(RowSource):
    """Its options have the real names of columns, and what was inherited from the models."""

    name: str | None
    target: Target
    declared: DeclaredDesign
    # The columns that hold the models' scores.
    scores: tuple[str, ...]
    notes: tuple[Note, ...]

    @classmethod
    def read(cls, data: Any, options: Options, objects: PythonObjects, models: Sequence[TrainedModel]) -> Self:
        task = options.task or next((model.task for model in models if model.task), None)
        if task in UNSUPERVISED:
            raise InputError(f"A check scores models against labels, and the {task} task has none.", "Use parity.")
        given = options.model_copy(update={"task": task})
        sources, options = read_sources(data, given, objects)
        runs = [model.confirmation for model in models if model.confirmation]
        inherited, on_inheriting = _inherited(runs, sources.table, options)
        if inherited:
            # A column's part decides how it is typed.
            sources, options = read_sources(data, given.model_copy(update=inherited), objects)
        table = sources.table
        target = _target(table, options, objects, models)
        scores = tuple(find_column(one.column, table.kinds, one.role) for one in models if one.column is not None)
        if target.name in scores:
            raise InputError(f"{target.name!r} is the target, and cannot be a model's scores.", "Name another column.")
        declared = declare(table, target, options, allow_blank_groups="group" in inherited)
        notes = (
            *table.notes_about(filter(None, [target.name, *scores, *declared.reserved])),
            *target.notes,
            *(note for note in declared.notes if note.code not in ("group_and_time", "group_duplicates")),
            *on_inheriting,
        )
        return cls(data, table, options, sources.name, target, declared, scores, notes)


def _inherited(runs: Sequence[Confirmation], table: Table, options: Options) -> tuple[dict[str, Any], list[Note]]:
    """Find the options that the models were confirmed with and the user left unsaid. The first model's come first."""
    then: dict[str, Any] = {}
    for run in runs:
        then = {name: value for name, value in {**run.options, "group": run.group}.items() if value} | then
    found = {name: then[name] for name in ("group_duplicates",) if name in then}
    offered, notes = [name for name in table.kinds if name not in options.drop], []
    if "exposure" in then and matching(then["exposure"], offered):
        found["exposure"] = then["exposure"]
    for option in ("weight", "group", "time"):
        if option not in then or getattr(options, option):
            continue
        columns = then[option] if option == "group" else [then[option]]
        flags = " ".join(flag(option, name) for name in columns)
        if all(matching(name, offered) for name in columns):
            found[option] = then[option]
            notes.append(Note.info("inherited", f"The rows are judged with {flags}, as they were in the run."))
        else:
            effect = (
                "the score is not the one that was confirmed" if option == "weight" else "intervals may be too narrow"
            )
            message = f"The run had {flags}, and these rows do not, so {effect}. Name the column with --{option}."
            notes.append(Note.warning(f"{option}_not_given", message))
    if "time" in found and "date_format" in then and not options.date_format:
        found["date_format"] = then["date_format"]
    return found | dict(_of_the_target(then, table, options)), notes


def _of_the_target(then: dict[str, Any], table: Table, options: Options) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield the run's dropped classes that these rows have, and its codes for a missing target."""
    if (target := options.target) is None:
        return
    if "drop_class" in then and not options.drop_class:
        names = list(map(str, table.frame[target].dropna().unique()))
        yield "drop_class", tuple(label for label in then["drop_class"] if matching_labels(label, names))
    spelt = (text.rpartition("=") for text in then.get("missing", ()))
    if codes := [f"{target}={code}" for column, _, code in spelt if not column or matching(column, [target])]:
        yield "missing", (*options.missing, *codes)


def _target(table: Table, options: Options, objects: PythonObjects, models: Sequence[TrainedModel]) -> Target:
    """Read the target. The positive class is that of the models' runs, and a class that only they know is added."""
    target = target_for(table, options, objects.metrics)
    if target.task not in CLASSIFICATION:
        return target
    names = target.class_names
    inherited = (model.confirmation.positive for model in models if model.confirmation)
    positive = next((label for label in inherited if label and matching_labels(label, names)), None)
    if positive and options.positive is None and target.task == "binary":
        target = resolve_target(table, options.model_copy(update={"positive": positive}))
    target = replace(target, notes=tuple(note for note in target.notes if note.code != "task" or options.task is None))
    # Classes that are only numbered may be codes for another model's, so they are heard only if no other model is.
    knowing = [
        one.classes for one in models if all(matching_labels(name, list(map(str, one.classes))) for name in names)
    ]
    named = [classes for classes in knowing if not is_numbered(classes)] or knowing
    absent = {label: None for classes in named for label in classes if not matching_labels(str(label), names)}
    if not absent:
        return target
    return replace(
        target,
        task="multiclass",
        positive=None,
        labels=(*target.labels, *absent),
        class_names=(*target.class_names, *map(str, absent)),
        notes=tuple(note for note in target.notes if note.code != "positive"),
    )

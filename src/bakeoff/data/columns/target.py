"""The target: which rows have one, what task it poses, and which class is positive."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bakeoff.data.table import Table
from bakeoff.data.words import TRUE_WORDS, are_yes_and_no, folded, matching_labels
from bakeoff.errors import InputError, nearest
from bakeoff.notes import Note, counted, flag, listed
from bakeoff.options import UNSUPERVISED, Options, Task

FEW_WHOLE_NUMBERS = 10
MOST_CLASSES = 1_000
PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?(e[-+]?\d\d?)?", re.ASCII)
Label = str | int | float | bool


@dataclass(frozen=True, eq=False)
class Target:
    """
    The column to predict, and the task that it poses.

    `y` has one entry for each row of the table: class codes (-1 where unusable), numbers (NaN), or zeros.
    """

    name: str | None
    task: Task
    y: np.ndarray
    labels: tuple[Label, ...]
    class_names: tuple[str, ...]
    positive: str | None
    usable: np.ndarray
    rows_left_out: dict[str, int]
    notes: tuple[Note, ...]


def resolve_target(table: Table, options: Options, needs_numbers: str | None = None) -> Target:
    """Find the task and the classes. `needs_numbers` names a metric or a model that is only for regression."""
    if options.task in UNSUPERVISED:
        name = None if options.target is None else table.column(options.target, "target")
        return Target(name, options.task, np.zeros(len(table)), (), (), None, np.ones(len(table), bool), {}, ())
    if options.target is None:
        without = f"Where there is none, give --task {'|'.join(UNSUPERVISED)}."
        remedy = f"Name the column to predict with --target. {nearest('', table.kinds)} {without}"
        raise InputError("No target was given.", remedy)
    name = table.column(options.target, "target")
    if table.kinds[name] == "date":
        remedy = f"Predict a number derived from it, or take each date as a class with {flag('categorical', name)}."
        raise InputError(f"The target {name!r} holds dates.", remedy)

    column = table.frame[name]
    usable, left_out, notes = _usable_rows(column, name, options)
    codes, values = _distinct(column[usable], table.reading.columns[name].order)
    _require_two_values(name, values, options)
    task = _task(name, values, len(codes), options, needs_numbers, notes)
    if options.positive is not None and task != "binary":
        cause = f"--positive is for two classes, and {name!r} has {counted(len(values), 'value')} ({task})."
        raise InputError(cause, "Leave --positive out, or come down to two classes with --drop-class.")
    if task == "regression":
        y = np.full(len(table), np.nan)
        y[usable] = _quantities(name, values)[codes]
        return Target(name, task, y, (), (), None, usable, left_out, tuple(notes))

    labels = _labels(values)
    names = [str(label) for label in labels]
    if task == "binary" and _positive_code(name, names, np.bincount(codes), options, notes) == 0:
        codes, labels, names = 1 - codes, labels[::-1], names[::-1]
    classes = np.full(len(table), -1, dtype=np.int64)
    classes[usable] = codes
    positive = names[1] if task == "binary" else None
    return Target(name, task, classes, tuple(labels), tuple(names), positive, usable, left_out, tuple(notes))


def target_hash(table: Table, name: str | None) -> str:
    """Hash the column's values in order, or the whole table, in a way that does not depend on how it was saved."""
    digest, table = hashlib.sha256(), table.as_written()
    for column in table.kinds if name is None else [name]:
        digest.update(_canonical_bytes(table.frame[column], exact=name is None))
    return digest.hexdigest()


def _canonical_bytes(column: pd.Series, *, exact: bool) -> bytes:
    if column.dtype.kind == "M":
        return column.to_numpy("datetime64[us]").astype("<i8").tobytes()
    if column.dtype.kind != "f":
        codes, values = pd.factorize(column)
        numbers = None if exact else _as_numbers(np.asarray(values, dtype=object))
        if numbers is None:
            words = values.tolist() if exact else map(folded, values)
            return codes.astype("<i8").tobytes() + "\0".join(words).encode()
        column = pd.Series(np.append(numbers, np.nan)[codes])
    numbers = column.to_numpy() + 0.0
    if not exact:
        # Spreadsheets keep 15 digits and pandas.read_csv may miss the last one, yet it is the same target.
        numbers = np.where(numbers == np.round(numbers), numbers, numbers.astype(np.float32))
    return np.where(np.isnan(numbers), np.inf, numbers).astype("<f8").tobytes()


def _distinct(column: pd.Series, order: Sequence[str] = ()) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's code and the distinct values: in `order`, or else sorted, as numbers if they are."""
    codes, found = pd.factorize(column, sort=True)
    if column.dtype.kind == "f":
        return codes, found.to_numpy()
    values = np.asarray(found, dtype=object)
    # Two classes are ordered by which is positive.
    place = {level: at for at, level in enumerate(order)} if len(values) > 2 else {}
    ranks = np.array([place.get(value, len(place)) for value in values]) if place else _as_numbers(values)
    if ranks is None:
        return codes, values
    ranked = np.argsort(ranks, kind="stable")
    return np.argsort(ranked)[codes], values[ranked]


def _as_numbers(values: np.ndarray) -> np.ndarray | None:
    if values.dtype.kind == "f":
        return values
    return values.astype(float) if all(map(PLAIN_NUMBER.fullmatch, values)) else None


def _labels(values: np.ndarray) -> list[Label]:
    numbers = _as_numbers(values)
    if numbers is not None and len(set(numbers)) == len(values):
        return [int(number) if number.is_integer() else number for number in numbers.tolist()]
    if set(values) <= {"True", "False"}:
        return [value == "True" for value in values]
    return values.tolist()


def _find_class(given: str, names: list[str], column: str, option: str) -> int:
    if len(found := matching_labels(given, names)) == 1:
        return names.index(found[0])
    raise InputError(f"The target {column!r} has no class {given!r} for --{option}.", nearest(given, names))


def _usable_rows(column: pd.Series, name: str, options: Options) -> tuple[np.ndarray, dict[str, int], list[Note]]:
    present = column.notna().to_numpy()
    usable, left_out, notes = present.copy(), {}, []
    if missing := int((~present).sum()):
        left_out["no target"] = missing
        what = "missing or infinite" if column.dtype.kind == "f" else "missing"
        message = f"The target {name!r} is {what} in {counted(missing, 'row')}, left out for every model."
        notes.append(Note.warning("missing_target", message))
    if options.drop_class and present.any():
        codes, values = _distinct(column[present])
        names = [str(label) for label in _labels(values)]
        dropped = sorted({_find_class(given, names, name, "drop-class") for given in options.drop_class})
        usable[present] = ~np.isin(codes, dropped)
        left_out["--drop-class"] = count = int(present.sum() - usable.sum())
        which = listed(repr(names[code]) for code in dropped)
        notes.append(Note.info("dropped_class", f"--drop-class left out {counted(count, 'row')} of {which}."))
    return usable, left_out, notes


def _require_two_values(name: str, values: np.ndarray, options: Options) -> None:
    if len(values) >= 2:
        return
    holds = f"only one value, {str(_labels(values)[0])!r}" if len(values) else "no values"
    if options.drop_class:
        raise InputError(f"After --drop-class the target {name!r} has {holds}.", "Keep at least two classes.")
    remedy = "Check --target, and that the table was not filtered on the outcome."
    raise InputError(f"The target {name!r} has {holds}, so there is nothing to predict.", remedy)


def _task(
    name: str, values: np.ndarray, rows: int, options: Options, needs_numbers: str | None, notes: list[Note]
) -> Task:
    count, numeric = len(values), values.dtype.kind == "f"
    task = options.task
    if task is None:
        task, evidence = _guess_task(values, rows)
        if needs_numbers and task != "regression" and _as_numbers(values) is not None:
            task, evidence = "regression", f"{count:,} different numbers, and {needs_numbers} is for regression"
        other = "multiclass" if task == "regression" else "regression"
        could_be_other = numeric and (task != "regression" or count <= min(rows / 2, MOST_CLASSES))
        override = flag("task", other) if could_be_other else "--task"
        message = f"The task is taken to be {task}: {name!r} has {evidence}. {override} overrides that."
        notes.append(Note.info("task", message))
    if task == "binary" and count > 2:
        cause = f"--task binary needs two classes, and {name!r} has {count:,}."
        raise InputError(cause, "Leave --task out, or leave the other classes out with --drop-class.")
    if task == "multiclass" and count == 2:
        notes.append(Note.info("task", f"{name!r} has two classes, so the task is binary."))
        return "binary"
    if task == "multiclass" and (count > MOST_CLASSES or count > max(rows / 2, 20)):
        cause = f"The target {name!r} has {count:,} different values in {counted(rows, 'row')}: too many for classes."
        example = f"Check --target. If values like {values[0]!r} are quantities, write them as plain numbers."
        raise InputError(cause, "Use --task regression." if _as_numbers(values) is not None else example)
    return task


def _guess_task(values: np.ndarray, rows: int) -> tuple[Task, str]:
    count = len(values)
    if count == 2:
        return "binary", "two values"
    if values.dtype.kind != "f":
        return "multiclass", counted(count, "label")
    if count <= min(FEW_WHOLE_NUMBERS, rows / 2) and np.all(values == np.round(values)):
        return "multiclass", f"only {count} different whole numbers"
    return "regression", f"{count:,} different numbers"


def _quantities(name: str, values: np.ndarray) -> np.ndarray:
    numbers = _as_numbers(values)
    if numbers is None:
        word = next(value for value in values if _as_numbers(np.array([value], dtype=object)) is None)
        raise InputError(f"--task regression needs numbers, and {name!r} holds {word!r}.", "Leave --task out.")
    return numbers


def _positive_code(name: str, names: list[str], counts: np.ndarray, options: Options, notes: list[Note]) -> int:
    if options.positive is not None:
        return _find_class(options.positive, names, name, "positive")
    keys = [folded(label) for label in names]
    if are_yes_and_no(keys) or keys == ["-1", "1"]:
        code, why = int(keys[1] in TRUE_WORDS), ""
    else:
        code = int(counts[1] <= counts[0])
        why = ", the rarer one" if counts[0] != counts[1] else ""
    share = f"{counts[code] / counts.sum():.1%} of rows"
    override = flag("positive", names[1 - code])
    notes.append(Note.info("positive", f"The positive class is {names[code]!r}{why} ({share}). {override} swaps them."))
    return code

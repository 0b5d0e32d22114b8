"""From the group, time and weight options to the one design that governs every split."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bakeoff.data.columns.target import Target
from bakeoff.data.row_keys import row_keys
from bakeoff.data.table import Table
from bakeoff.errors import InputError
from bakeoff.notes import Note, counted, flag, listed
from bakeoff.options import CLASSIFICATION, Options
from bakeoff.plan.audits.columns import record_columns
from bakeoff.plan.incumbent import TRAINED_ON, columns_beside, unseen_rows
from bakeoff.splits.design import Design
from bakeoff.splits.periods import read_gap

# Rows that agree more often than this, on average, are a coarse table and not copies.
MOST_COPIES = 10


@dataclass(frozen=True, eq=False)
class DeclaredDesign:
    """The design and weights that the options declare. They cover every row, but only `usable` rows may be split."""

    design: Design
    weights: np.ndarray | None
    # The group, time, weight and exposure columns, each with the reason why it is not a feature.
    reserved: dict[str, str]
    # The target's usable rows, less those of weight 0 or that the incumbent learnt from, which `rows_left_out` counts.
    usable: np.ndarray
    rows_left_out: dict[str, int]
    notes: tuple[Note, ...]


def declare(table: Table, target: Target, options: Options, *, allow_blank_groups: bool = False) -> DeclaredDesign:
    """
    Read the design from the columns that the options give by their real names.

    A blank in a group that was only guessed is allowed: such a row stands alone.
    """
    for option in ("gap", "period"):
        if (value := getattr(options, option)) is not None and options.time is None:
            raise InputError(f"{flag(option, value)} needs a time column.", "Name it with --time.")
    if options.also_group and not options.group:
        raise InputError("--also-group adds a second key, and there is no first.", "Name that one with --group.")
    roles: dict[str, Sequence[str | None]]
    roles = {"group": options.group, "time": [options.time], "weight": [options.weight], "exposure": [options.exposure]}
    reserved = _reserved({"also-group": options.also_group}, target) | _reserved(roles, target)
    beside = columns_beside(table, options.incumbent_column, TRAINED_ON, *target.class_names)
    reserved |= dict.fromkeys(beside, "the incumbent's scores")

    usable, notes = unseen_rows(table, target.usable, options)
    seen, weights = int(target.usable.sum() - usable.sum()), None
    left_out = {"the incumbent's training": seen} if seen else {}
    if options.weight is not None:
        weights = _weights(table, options.weight, usable)
        if weightless := int(np.count_nonzero(usable & (weights == 0))):
            usable, left_out = usable & (weights > 0), left_out | {"weight 0": weightless}
            message = (
                f"Left out for every model: {counted(weightless, 'row')} with a weight of 0 in {options.weight!r}."
            )
            notes.append(Note.info("zero_weight", message))

    if options.exposure is not None:
        if target.task != "regression":
            cause = f"--exposure is for a count or an amount, and the task is {target.task}."
            raise InputError(cause, "Leave it out, or give a --target of numbers with --task regression.")
        require_exposure(table, options.exposure, usable)
    times = None if options.time is None else _times(table, options.time, usable, options)
    groups, group_name = _groups(table, options.group, usable, allow_blank_groups), " + ".join(options.group)
    if groups is not None and (second := _groups(table, options.also_group, usable, allow_blanks=True)) is not None:
        groups, group_name = _connected(groups, second, usable), listed([group_name, " + ".join(options.also_group)])
    if times is not None:
        notes += _notes_under_time(group_name, options)
    elif options.group_duplicates:
        keys = _record_keys(table, target, usable, options)
        groups, group_name = _with_copies_together(groups, group_name, keys, usable, notes)

    design = Design(
        classes=np.where(usable, target.y, -1) if target.task in CLASSIFICATION else None,
        class_names=target.class_names,
        groups=groups,
        group_name=group_name,
        times=times,
        time_name=options.time or "",
        gap=None if times is None or options.gap is None else read_gap(options.gap, times[usable], options.time or ""),
        period=options.period,
        size=len(table),
        rows_in_use=int(usable.sum()),
    )
    return DeclaredDesign(design, weights, reserved, usable, left_out, tuple(notes))


def _reserved(roles: Mapping[str, Sequence[str | None]], target: Target) -> dict[str, str]:
    role_of: dict[str, str] = {}
    for role, names in roles.items():
        for name in filter(None, names):
            if name == target.name:
                raise InputError(f"{name!r} is the target, and cannot be --{role} too.", "Name another column.")
            if role_of.setdefault(name, role) != role:
                raise InputError(f"{name!r} cannot be both --{role_of[name]} and --{role}.", "Give it one part.")
    return {name: f"the --{role} column" for name, role in role_of.items()}


def _refuse_rows(faulty: np.ndarray, column: str, fault: str, remedy: str) -> None:
    if count := int(np.count_nonzero(faulty)):
        where = f"{counted(count, 'row')} (the first is row {int(faulty.argmax()) + 1:,} under the header)"
        raise InputError(f"The {column} is {fault} in {where}.", remedy)


def _amounts(table: Table, name: str, role: str, usable: np.ndarray, remedy: str) -> np.ndarray:
    """Give the column's numbers, with 0 in the rows that are not usable. Refuse blanks, words and negative numbers."""
    column, values = f"{role} column {name!r}", table.frame[name]
    _refuse_rows(values.isna().to_numpy() & usable, column, "blank or infinite", remedy)
    if table.kinds[name] != "number":
        raise InputError(f"The {column} holds {_odd_value(values[usable])!r}, which is not a number.", remedy)
    amounts = np.where(usable, values.to_numpy(float), 0.0)
    _refuse_rows(amounts < 0, column, "negative", remedy)
    return amounts


def _weights(table: Table, name: str, usable: np.ndarray) -> np.ndarray:
    mend = "Give every row a weight of 0 or more (0 leaves the row out), or leave out --weight."
    if not (weights := _amounts(table, name, "weight", usable, mend)).any():
        cause = f"The weight column {name!r} is 0 in all {counted(int(usable.sum()), 'row')}."
        raise InputError(cause, "Leave out --weight.")
    return weights


def require_exposure(table: Table, name: str, usable: np.ndarray) -> None:
    """Refuse a table in which a usable row's exposure is not a number above 0."""
    mend = "A rate needs an exposure above 0. Mend or remove those rows."
    _refuse_rows(
        (_amounts(table, name, "exposure", usable, mend) == 0) & usable, f"exposure column {name!r}", "0", mend
    )


def _odd_value(values: pd.Series) -> str:
    """Pick a value that is not a number, or the first value if all are."""
    texts = values.astype(str).drop_duplicates()
    return str(texts.iloc[int(pd.to_numeric(texts, errors="coerce").isna().argmax())])


def _times(table: Table, name: str, usable: np.ndarray, options: Options) -> np.ndarray:
    values, kind = table.frame[name], table.kinds[name]
    mend = "Fill in those times or remove the rows: a row with no time belongs on neither side of a split."
    _refuse_rows(values.isna().to_numpy() & usable, f"time column {name!r}", "blank", mend)
    if kind not in ("date", "number"):
        cause = (
            f"The time column {name!r} was read as neither dates nor numbers: it holds {_odd_value(values[usable])!r}."
        )
        raise InputError(cause, "Say how its dates are written with --date-format, such as --date-format %d/%m/%Y.")
    if kind == "number" and options.period:
        cause = f"--period {options.period} needs dates, and {name!r} holds plain numbers."
        example = flag("date-format", "%Y" if options.period == "year" else "%Y%m")
        raise InputError(cause, f"Leave out --period, or say how to read them as dates, such as {example}.")
    return values.to_numpy("datetime64[us]" if kind == "date" else float)


def _groups(table: Table, names: Sequence[str], usable: np.ndarray, allow_blanks: bool) -> np.ndarray | None:
    key = None
    for name in names:
        codes, levels = pd.factorize(table.frame[name])
        mend = "Fill in those groups or remove the rows. A row that stands alone needs an id of its own."
        blank = (codes < 0) & usable
        if not allow_blanks:
            _refuse_rows(blank, f"group column {name!r}", "blank", mend)
        codes[blank] = len(levels) + np.arange(blank.sum())
        key = codes + 1 if key is None else pd.factorize(key * (codes.max() + 2) + codes + 1)[0]
    return key


def _notes_under_time(group_name: str, options: Options) -> list[Note]:
    notes = []
    if group_name:
        message = (
            f"With --time, the folds follow time alone: a group of {group_name!r} can be trained on and tested later, "
            "as it would be in use. The bootstrap resamples whole groups."
        )
        notes.append(Note.info("group_and_time", message))
    if options.group_duplicates:
        message = "--group-duplicates adds nothing to --time: identical rows share a time, and no split cuts one."
        notes.append(Note.info("group_duplicates", message))
    return notes


def _record_keys(table: Table, target: Target, usable: np.ndarray, options: Options) -> np.ndarray:
    """Give copies one key. They may differ in a dropped column, unless the other columns hardly tell rows apart."""
    apart = (target.name, *options.group, *options.also_group)
    names = record_columns(table, np.flatnonzero(usable), [name for name in table.kinds if name not in apart])
    keys = row_keys(table.frame, [name for name in names if options.as_is or name not in options.drop], exact=True)
    is_fine_enough = len(pd.unique(keys[usable])) * MOST_COPIES >= usable.sum()
    return keys if is_fine_enough else row_keys(table.frame, names, exact=True)


def _with_copies_together(
    groups: np.ndarray | None, group_name: str, keys: np.ndarray, usable: np.ndarray, notes: list[Note]
) -> tuple[np.ndarray | None, str]:
    if not (copies := int(pd.Series(keys[usable]).duplicated().sum())):
        notes.append(Note.info("group_duplicates", "--group-duplicates found no identical rows."))
        return groups, group_name
    message = f"--group-duplicates keeps {counted(copies, 'copy', 'copies')} with the rows that they repeat"
    joined = _connected(keys if groups is None else groups, keys, usable)
    if groups is not None:
        message += f", which makes {joined.max() + 1:,} of the {len(set(groups[usable])):,} groups of {group_name!r}"
    notes.append(Note.info("group_duplicates", f"{message}. The target and identifiers are not compared."))
    return joined, listed([group_name, "identical rows"] if group_name else ["identical rows"])


def _connected(groups: np.ndarray, keys: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """Merge the groups that share a key, and return each usable row's merged group, with -1 for the other rows."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    groups, keys, count = pd.factorize(groups[usable])[0], pd.factorize(keys[usable])[0], int(usable.sum())
    links = coo_array((np.ones(count, bool), (groups, count + keys)), shape=(2 * count, 2 * count))
    joined = np.full(len(usable), -1)
    joined[usable] = pd.factorize(connected_components(links, directed=False)[1][groups])[0]
    return joined

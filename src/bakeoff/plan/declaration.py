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
from bakeoff.plan.gap import read_gap
from bakeoff.plan.incumbent import TRAINED_ON, columns_beside, unseen_rows
from bakeoff.splits.composition import numbered_by_appearance
from bakeoff.splits.design import Design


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
    """Read the design from the table. A blank in a group that was only guessed is allowed: such a row stands alone."""
    for option in ("gap", "period"):
        if (value := getattr(options, option)) is not None and options.time is None:
            raise InputError(f"{flag(option, value)} needs a time column.", "Name it with --time.")
    group_names = list(dict.fromkeys(table.column(name, "group") for name in options.group))
    time_name = None if options.time is None else table.column(options.time, "time")
    weight_name = None if options.weight is None else table.column(options.weight, "weight")
    roles: dict[str, Sequence[str | None]]
    roles = {"group": group_names, "time": [time_name], "weight": [weight_name], "exposure": [options.exposure]}
    reserved = _reserved(roles, target)

    beside = columns_beside(table, options.incumbent_column, TRAINED_ON, *target.class_names)
    reserved |= dict.fromkeys(beside, "the incumbent's scores")

    usable, notes = unseen_rows(table, target.usable, options)
    seen, weights = int(target.usable.sum() - usable.sum()), None
    left_out = {"the incumbent's training": seen} if seen else {}
    if weight_name is not None:
        weights = _weights(table, weight_name, usable)
        if weightless := int(np.count_nonzero(usable & (weights == 0))):
            usable, left_out = usable & (weights > 0), left_out | {"weight 0": weightless}
            message = f"Left out for every model: {counted(weightless, 'row')} with a weight of 0 in {weight_name!r}."
            notes.append(Note.info("zero_weight", message))

    if options.exposure is not None:
        _require_exposure(table, options.exposure, usable, target)
    times = None if time_name is None else _times(table, time_name, usable, options)
    groups, group_name = _groups(table, group_names, usable, allow_blank_groups), " + ".join(group_names)
    if times is not None:
        notes += _notes_under_time(group_name, options)
    elif options.group_duplicates:
        names = [name for name in table.kinds if name not in (target.name, *group_names)]
        keys = row_keys(table.frame, record_columns(table, np.flatnonzero(usable), names), exact=True)[usable]
        groups, group_name = _with_copies_together(groups, group_name, keys, usable, notes)

    design = Design(
        classes=np.where(usable, target.y, -1) if target.task in CLASSIFICATION else None,
        class_names=target.class_names,
        groups=groups,
        group_name=group_name,
        times=times,
        time_name=time_name or "",
        gap=None if times is None or options.gap is None else read_gap(options.gap, times[usable], time_name or ""),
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


def _weights(table: Table, name: str, usable: np.ndarray) -> np.ndarray:
    column = f"weight column {name!r}"
    values = table.frame[name]
    mend = "Give every row a weight of 0 or more (0 leaves the row out), or leave out --weight."
    _refuse_rows(values.isna().to_numpy() & usable, column, "missing or infinite", mend)
    if table.kinds[name] != "number":
        raise InputError(f"The {column} holds {_odd_value(values[usable])!r}, which is not a number.", mend)
    weights = np.where(usable, values.to_numpy(float), 0.0)
    _refuse_rows(weights < 0, column, "negative", mend)
    if not weights.any():
        raise InputError(f"The {column} is 0 in all {counted(int(usable.sum()), 'row')}.", "Leave out --weight.")
    return weights


def _require_exposure(table: Table, name: str, usable: np.ndarray, target: Target) -> None:
    if target.task != "regression":
        cause = f"--exposure is for a count or an amount, and the task is {target.task}."
        raise InputError(cause, "Leave it out, or give a --target of numbers with --task regression.")
    column, values = f"exposure column {name!r}", table.frame[name]
    mend = "A rate needs an exposure above 0. Mend or remove those rows."
    _refuse_rows(values.isna().to_numpy() & usable, column, "blank", mend)
    if table.kinds[name] != "number":
        raise InputError(f"The {column} holds {_odd_value(values[usable])!r}, which is not a number.", mend)
    _refuse_rows((values < 0).to_numpy() & usable, column, "negative", mend)
    _refuse_rows((values == 0).to_numpy() & usable, column, "0", mend)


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


def _with_copies_together(
    groups: np.ndarray | None, group_name: str, keys: np.ndarray, usable: np.ndarray, notes: list[Note]
) -> tuple[np.ndarray | None, str]:
    records, distinct = pd.factorize(keys)
    if not (copies := len(keys) - len(distinct)):
        notes.append(Note.info("group_duplicates", "--group-duplicates found no identical rows."))
        return groups, group_name
    message = f"--group-duplicates keeps {counted(copies, 'copy', 'copies')} with the rows that they repeat"
    if groups is not None:
        declared = numbered_by_appearance(groups[usable])
        records = _connected(declared, records)
        message += f", which makes {records.max() + 1:,} of the {declared.max() + 1:,} groups of {group_name!r}"
    notes.append(Note.info("group_duplicates", f"{message}. The target and identifiers are not compared."))
    joined = np.full(len(usable), -1)
    joined[usable] = records
    return joined, listed([group_name, "identical rows"] if group_name else ["identical rows"])


def _connected(groups: np.ndarray, records: np.ndarray) -> np.ndarray:
    """Merge the groups that share a record, and return each row's merged group."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first_record = groups.max() + 1
    nodes = first_record + records.max() + 1
    links = coo_array((np.ones(len(groups), bool), (groups, first_record + records)), shape=(nodes, nodes))
    return numbered_by_appearance(connected_components(links, directed=False)[1][groups])

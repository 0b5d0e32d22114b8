"""plan.toml: a plan written out, and read back as options."""

import json
import os
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import tomli_w
from pydantic import TypeAdapter, ValidationError

from bakeoff.errors import InputError
from bakeoff.options import Options

if TYPE_CHECKING:
    from bakeoff.plan.plan import Plan, Purpose

STORE_FILE = "store.sqlite"
PLAN_FILE = "plan.toml"
DATA_FILE = "data.parquet"
HOLDOUT_FILE = "holdout.parquet"
FOLDS_FILE = "folds.npz"

HEADER = """\
# Run this plan with: bakeoff run plan.toml [options that override it]
# [guessed] repeats what was guessed. While a value above still equals its guess, it follows the other options.
"""
# These say where and how to run, and change no score.
OF_THE_CALL = ("jobs", "scheduler")
OPEN_UNDER_CV = {"folds": True, "repeats": True, "group": False, "also_group": False, "group_duplicates": False}


@dataclass(frozen=True)
class Allotment:
    """What a time limit allowed a plan. It is kept in plan.toml, so that the run resumes and repeats as it was."""

    # A hash of the plan as it was asked. Any other plan is timed afresh.
    plan: str
    trials: int
    repeats: int
    # The models that did not finish round 1.
    cut: tuple[str, ...] = ()
    # On a large table: the training rows of a fit, with 0 for all, and why each model that left the race did so.
    rows: int = 0
    left: Mapping[str, str] = field(default_factory=dict)
    # Whether round 2 was begun, and given up.
    ran_late: bool = False
    # The trials and repeats that the user gave, as against those that were left to bakeoff.
    asked: Mapping[str, int] = field(default_factory=dict)
    # False until round 2 has been timed: `trials` is then only what the plan asked for.
    trials_are_set: bool = True

    @classmethod
    def read(cls, written: Mapping[str, Any]) -> Self | None:
        """Find the allotment among the values of a plan.toml."""
        if "allotted" not in written:
            return None
        try:
            found = TypeAdapter(cls).validate_python(written["allotted"])
        except ValidationError:
            found = None
        if found is None or min(found.trials, found.rows) < 0 or found.repeats < 1:
            raise InputError("The plan's [allotted] table cannot be read.", "bakeoff writes that table: remove it.")
        return found

    def as_asked(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Put back what the user asked for, wherever a value is still the allotted one."""
        allotted = {"trials": self.trials, "repeats": self.repeats}
        untouched = [name for name in allotted if name in self.asked and values.get(name) == allotted[name]]
        return {**values, **{name: self.asked[name] for name in untouched}}


@dataclass(frozen=True)
class PlanFile:
    data: str | None
    values: dict[str, Any]
    # The path of an .npz of the user's own folds.
    cv: str | None = None
    # Models, metrics and settings that were Python objects, which a file cannot hold.
    python_objects: tuple[str, ...] = ()
    purpose: "Purpose" = "run"
    allotment: Allotment | None = None
    # The name of the file that `data` is a run's copy of, which is empty for a frame. None if it is no such copy.
    source: str | None = None


def plan_toml(plan: "Plan", folder: Path | None) -> str:
    home = (folder or Path()).absolute()
    values = _with_paths(plan.options.model_dump(exclude=set(OF_THE_CALL)), Path.absolute)
    settings = {name: _inline(value) for name, value in plan.options.param.items()}
    values |= {"out": str(home), "param": [f"{name}={text}" for name, text in settings.items() if text]}
    if plan.sources.holdout_table is not None:
        values["holdout_file"] = str(home / HOLDOUT_FILE)
    # With its source, the incumbent outlasts another --models.
    for entry in values["models"]:
        if entry.startswith(f"{plan.options.incumbent}="):
            values["incumbent"] = entry
    if plan.own_folds:
        values["cv"] = str(home / FOLDS_FILE)
    if plan.purpose != "run":
        values["purpose"] = plan.purpose
    objects = [one.name for one in plan.candidates if one.source is None or not can_be_spelt(one.name)]
    if objects := objects + list(plan.metrics.python_objects) + [name for name, text in settings.items() if not text]:
        values["python_objects"] = objects
    table = {"data": str(home / DATA_FILE), "source": plan.sources.name or ""}
    values = table | {name: value for name, value in values.items() if value is not None}
    values["guessed"] = {name: values[name] for name in plan.guessed if name in values}
    if plan.allotment:
        values["allotted"] = asdict(plan.allotment)
    return HEADER + tomli_w.dumps(values)


def can_be_spelt(name: str) -> bool:
    """Tell whether a model of this name can be written in --models."""
    return "=" not in name and "," not in name


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text.", "Save it as UTF-8, as TOML requires.") from None
    except tomllib.TOMLDecodeError as error:
        remedy = "Mend that line. Put text in quotes, and a Windows path in single quotes."
        raise InputError(f"{path} is not valid TOML: {error}.", remedy) from None


def saved_plan(written: Mapping[str, Any], folder: Path, *, guess_again: bool = True) -> PlanFile:
    """Read a plan's values, with relative paths starting at `folder`. Files that moved with a run are found."""
    values = {name.replace("-", "_"): value for name, value in written.items()}
    for name, kind in {"guessed": dict, "python_objects": list, "source": str}.items():
        if not isinstance(values.get(name, kind()), kind):
            raise InputError(f"The plan's {name} cannot be {values[name]!r}.", "bakeoff writes that key: remove it.")
    if values.get("purpose", "run") not in ("run", "parity"):
        raise InputError(f"The plan's purpose cannot be {values['purpose']!r}.", "bakeoff writes that key: remove it.")
    if allotment := Allotment.read(values):
        del values["allotted"]
        values = allotment.as_asked(values) if guess_again else values
    for name, guess in dict(values.pop("guessed", {})).items():
        # The folds of cv= bring their own counts, and keep the groups by which they were drawn.
        is_open = OPEN_UNDER_CV.get(name, guess_again) if "cv" in values else guess_again
        if values.get(name) == guess and is_open:
            del values[name]
    old_home = Path(str(values.get("out", "."))) if (folder / STORE_FILE).is_file() else None

    def place(path: Path) -> Path:
        if old_home and path.is_absolute() and path.is_relative_to(old_home):
            return folder / path.relative_to(old_home)
        if old_home and old_home.is_absolute() and path.is_absolute() and not path.exists():
            # The whole project may have moved, with the file as far from the run folder as it was.
            moved = Path(os.path.normpath(folder.absolute() / os.path.relpath(path, old_home)))
            return moved if moved.exists() else path
        return folder / path

    data, cv, source = (values.pop(name, None) for name in ("data", "cv", "source"))
    objects, purpose = tuple(values.pop("python_objects", ())), values.pop("purpose", "run")
    values = _with_paths(Options.of(values).model_dump(exclude_unset=True), place)
    data, cv = (path and str(place(Path(str(path)))) for path in (data, cv))
    is_copy = data is not None and Path(data).name == DATA_FILE
    return PlanFile(data, values, cv, objects, purpose, allotment, source if is_copy else None)


def placed_ref(ref: str, place: Callable[[Path], Path]) -> str:
    file, colon, name = ref.rpartition(":")
    return f"{place(Path(file))}:{name}" if colon and file.endswith(".py") else ref


def _with_paths(values: Mapping[str, Any], place: Callable[[Path], Path]) -> dict[str, Any]:
    def model(entry: str) -> str:
        name, equals, ref = entry.partition("=")
        return f"{name}={placed_ref(ref, place)}" if equals else placed_ref(entry, place)

    moves: dict[str, Callable[[Any], Any]] = {
        "out": lambda path: os.fspath(place(Path(path))),
        "holdout_file": lambda path: os.fspath(place(Path(path))),
        "metric": lambda ref: placed_ref(ref, place),
        "secondary": lambda refs: [placed_ref(ref, place) for ref in refs],
        "incumbent": model,
        "models": lambda entries: [model(entry) for entry in entries],
    }
    return {name: moves[name](value) if name in moves and value else value for name, value in values.items()}


def _inline(value: Any, *, nested: bool = False) -> str | None:
    """Write the value as --param reads it, or return None if it cannot be written."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if value is None:
        return None if nested else "None"
    if isinstance(value, bool | str):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, int | float):
        return repr(value)
    if not isinstance(value, list | tuple | Mapping):
        return None
    items = [_inline(item, nested=True) for item in (value.values() if isinstance(value, Mapping) else value)]
    if None in items:
        return None
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_inline(str(key))} = {item}" for key, item in zip(value, items, strict=True)) + "}"
    return f"[{', '.join(map(str, items))}]"

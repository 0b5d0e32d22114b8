"""What a caller asks for, whether by a command, a plan.toml or Python keywords."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

from bakeoff.errors import InputError
from bakeoff.models.shortlist import entry_name
from bakeoff.notes import Note, listed, shell_word
from bakeoff.options import PARITY_DEFAULTS, Options, flag_of, options_for
from bakeoff.plan.ignored import ignored_options
from bakeoff.plan.plan import Plan, Purpose, readings_of
from bakeoff.plan.saved import PLAN_FILE, STORE_FILE, Allotment, PlanFile, read_toml, saved_plan
from bakeoff.plan.sources import PythonObjects
from bakeoff.runs import migrations
from bakeoff.runs.folder import require_intact_copy
from bakeoff.splits.folds import Folds


@dataclass(frozen=True, eq=False)
class Request:
    """A table, the options for it, and whatever an option cannot spell."""

    data: Any
    options: Options
    objects: PythonObjects = field(default_factory=PythonObjects)
    purpose: Purpose = "run"
    # A distributed.Client, in place of the address in the options.
    client: Any = None
    # From the target's name and hash to the run folder, where there is no --out. None leaves nothing on disk.
    default_folder: Callable[[str | None, str], Path] | None = None
    # Whether progress goes to a log that nobody watches.
    log: bool = False
    # What to call the data in place of its file's name, if it has one. Empty text leaves it unnamed.
    source: str | None = None
    # The options that the caller gave, as against defaults and those of a saved plan.
    given: tuple[str, ...] = ()
    # What the command line had to say about its flags.
    notes: tuple[Note, ...] = ()
    # When the time limit starts, by time.monotonic, and whether the confirmation must fit in it too.
    started: float = field(default_factory=time.monotonic)
    confirms: bool = False
    # What the time limit allowed the saved plan that this request repeats.
    allotment: Allotment | None = None

    @classmethod
    def of(cls, data: Any, values: Mapping[str, Any], objects: PythonObjects | None = None, **rest: Any) -> Self:
        """Make the request for a table, or for a saved plan or its folder, whose options `values` then override."""
        objects = objects or PythonObjects()
        if (path := _plan_file(data)) is None:
            return cls(data, Options.of(values), objects, given=tuple(values), **rest)
        try:
            saved = saved_plan(migrations.stored_plan(read_toml(path)), path.parent)
            if saved.data is None:
                raise InputError(f"{path} names no table.", 'Add a line such as: data = "table.csv"')
        except InputError as error:
            if path.name != PLAN_FILE or not path.with_name(STORE_FILE).is_file():
                raise
            remedy = f"Or delete it, and have it written again: bakeoff report {shell_word(path.parent)}"
            raise InputError(str(error), remedy) from None
        return cls.of_saved(saved, values, objects, **rest)

    @classmethod
    def of_saved(cls, saved: PlanFile, values: Mapping[str, Any], objects: PythonObjects, **rest: Any) -> Self:
        given = Options.of(values).model_dump(exclude_unset=True)
        merged = saved.values | given
        # A saved setting or variant goes when its model does.
        models = tuple(f"{entry_name(entry)}." for entry in given.get("models", ()))
        kept = {name: value for name, value in saved.values.get("param", {}).items() if name.startswith(models or "")}
        merged["param"] = kept | given.get("param", {})
        staying = [text for text in saved.values.get("variant", ()) if text.startswith(models or "")]
        merged["variant"] = merged_variants(staying, given.get("variant", ()))
        merged["question"] = _merged_questions(saved.values, given)
        if "holdout" in given:
            merged["holdout_file"] = given.get("holdout_file")
        for table in filter(None, (saved.data, merged.get("holdout_file"))):
            require_intact_copy(Path(table))
        if saved.cv and objects.cv is None and not given.keys() & {"folds", "repeats"}:
            remedy = "Point cv at the folds.npz of a run folder, or give --folds to draw new ones."
            objects = replace(objects, cv=list(read_folds(Path(saved.cv), remedy)))
        if objects.models is not None:
            objects = replace(objects, models=_with_saved_models(objects.models, saved))
        request = cls(saved.data, Options.of(merged), objects, saved.purpose, given=tuple(values), **rest)
        request._require(saved.python_objects)
        return replace(request, allotment=saved.allotment, source=saved.source)

    @classmethod
    def for_parity(cls, data: Any, values: Mapping[str, Any], objects: PythonObjects, **rest: Any) -> Self:
        options = Options.of(PARITY_DEFAULTS | dict(values))
        taken = options_for("parity")
        for name, declared in Options.model_fields.items():
            # An option that always has a value, such as `within`, asks for nothing that parity would fail to do.
            asks_for_a_choice = name == "holdout" or (name not in taken and not declared.default)
            if asks_for_a_choice and getattr(options, name):
                raise InputError(f"{flag_of(name)} is for choosing a model, and parity chooses none.", "Leave it out.")
        return cls(data, options, objects, "parity", given=tuple(values), **rest)

    def notes_for(self, plan: Plan) -> tuple[Note, ...]:
        """Warn of whatever was asked for that has no effect on the plan."""
        return (*self.notes, *ignored_options(self.given, self.data, plan))

    def _require(self, python_objects: tuple[str, ...]) -> None:
        options, objects = self.options, self.objects
        in_use = {*options.models, options.metric, *options.secondary}
        supplied = {*(objects.models or ()), *objects.metrics, *options.param}
        wanted = (name for name in python_objects if _as_entries(name) <= in_use or "." in name)
        missing = [name for name in wanted if name not in supplied]
        if missing:
            cause = f"{listed(map(repr, missing))} came from Python, and a plan cannot hold a Python object."
            remedy = "Make the same call again, or pass the objects: bakeoff.load(folder, models={...}, metric=...)."
            raise InputError(cause, remedy)


def models_as_objects(models: Any) -> dict[str, object] | None:
    """Give each model a name, taken from its class in a list. Return None if all are names, which Options holds."""
    if isinstance(models, Mapping):
        return dict(models)
    several = list(models) if isinstance(models, list | tuple | set) else [models]
    if all(isinstance(model, str) for model in several):
        return None
    names, values = zip(*map(_named, several), strict=True)
    if len(set(names)) < len(names) or "<lambda>" in names:
        raise InputError("These models need names of their own.", 'Give a dict: models={"first": ..., "second": ...}.')
    return dict(zip(names, values, strict=True))


def named_models(entries: Any) -> dict[str, object]:
    """Read entries as --models spells them into a dict from each name to its built-in name or REF."""
    return dict(map(_named, Options.of({"models": entries}).models))


def _named(model: Any) -> tuple[str, object]:
    if isinstance(model, str):
        return entry_name(model), model.split("=", 1)[-1].strip()
    return getattr(model, "__name__", type(model).__name__), model


def _plan_file(data: Any) -> Path | None:
    if not isinstance(data, str | os.PathLike):
        return None
    path = Path(data).expanduser()
    if (path / PLAN_FILE).is_file() or (path / STORE_FILE).is_file():
        return path / PLAN_FILE
    return path if path.suffix.lower() == ".toml" else None


def merged_variants(saved: Sequence[str], given: Sequence[str]) -> tuple[str, ...]:
    """Keep the saved variants, unless their NAME.KEY is given again."""
    replaced = {text.partition("=")[0].strip() for text in given}
    return (*(text for text in saved if text.partition("=")[0].strip() not in replaced), *given)


def _merged_questions(saved: Mapping[str, Any], given: Mapping[str, Any]) -> tuple[str, ...]:
    """Keep the saved questions whose models both stay, and add those that are given."""
    questions = saved.get("question", ())
    if given.get("models"):
        incumbents = filter(None, (saved.get("incumbent"), saved.get("incumbent_column")))
        names = set(map(entry_name, (*given["models"], *incumbents)))
        questions = [text for text in questions if any(set(sides) <= names for sides in readings_of(text))]
    return tuple(dict.fromkeys((*questions, *given.get("question", ()))))


def read_folds(path: Path, remedy: str) -> Folds:
    try:
        return Folds.from_npz(path.read_bytes())
    except (OSError, EOFError, KeyError, TypeError, ValueError, BadZipFile):
        raise InputError(f"The plan's folds cannot be read from {path}, which is missing or damaged.", remedy) from None


def _with_saved_models(objects: Mapping[str, object], saved: PlanFile) -> dict[str, object]:
    """Add the saved models to those given, so that a caller supplies only the ones that a plan cannot hold."""
    held = _as_entries(*saved.python_objects)
    entries = (entry.partition("=") for entry in saved.values.get("models", ()) if entry not in held)
    return {name: source or name for name, _, source in entries} | dict(objects)


def _as_entries(*names: str) -> set[str]:
    """Split names as --models does, which cuts them at any comma."""
    return set(Options.of({"models": names}).models)

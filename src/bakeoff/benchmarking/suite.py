"""What the suites of `parity` and `benchmark` share: layers of options, their data, and planning before any fit."""

import sys
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from bakeoff import workflow
from bakeoff.errors import InputError, nearest
from bakeoff.hashing import digest
from bakeoff.models.custom.refs import load_ref
from bakeoff.notes import printable
from bakeoff.options import Options
from bakeoff.plan.plan import Plan
from bakeoff.plan.saved import placed_ref, saved_plan
from bakeoff.plan.sources import PythonObjects
from bakeoff.quiet import quietly
from bakeoff.request import Request
from bakeoff.runs.folder import folder_name
from bakeoff.runs.stored_run import StoredRun


@dataclass
class Suite:
    """Runs by name, which are all planned, and so checked, before the first is fitted."""

    # What an error calls an entry, before its name: "suite.toml, pair".
    label: str
    # Whether each name is printed as its run starts.
    log: bool = True
    requests: dict[str, Request] = field(default_factory=dict)
    plans: dict[str, Plan] = field(default_factory=dict)

    def add(self, name: str, make_request: Callable[[], Request]) -> None:
        with self._about(name):
            self.requests[name] = make_request()
            self.plans[name] = workflow.plan_for(self.requests[name])

    def run(self) -> Iterator[tuple[str, StoredRun]]:
        for name, plan in self.plans.items():
            if self.log:
                print(printable(name), file=sys.stderr, flush=True)
            with self._about(name):
                # Each entry has the whole of its time limit, however long those before it took.
                finished = workflow.run(replace(self.requests[name], started=time.monotonic()), plan)
            yield name, finished

    @contextmanager
    def _about(self, name: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.label} {name!r}: {error}") from None


def options_in(written: Mapping[str, Any], keys: Collection[str], folder: Path) -> dict[str, Any]:
    """Read the options among the keys of one table of a suite file, with relative paths starting at `folder`."""
    values = {key.replace("-", "_"): value for key, value in written.items()}
    for key in values:
        if key not in keys:
            raise InputError(f"A suite has no key {key!r}.", nearest(key, keys))
    return saved_plan({key: value for key, value in values.items() if key in Options.model_fields}, folder).values


def merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Let each layer of options override those before it. The settings of `param` do so one by one."""
    values = {option: value for layer in layers for option, value in layer.items()}
    values["param"] = {setting: value for layer in layers for setting, value in layer.get("param", {}).items()}
    return values


def folder_for(name: str, root: Path) -> Callable[[str | None, str], Path]:
    """Place an entry's run folder. The name is hashed too, since two can be alike once made safe for a folder."""
    return lambda _, target_hash: root / folder_name(name, digest(name, target_hash))


def data_of(source: str, values: Mapping[str, Any], folder: Path) -> tuple[Any, PythonObjects, str | None]:
    """Find an entry's table. Where a function makes it, also give any target that it made, and its name."""
    _, colon, function = source.rpartition(":")
    if not (colon and function.isidentifier()):
        return folder / Path(source).expanduser(), PythonObjects(), None
    data, y = _made_by(source, folder)
    return data, PythonObjects(arrays={} if y is None or "target" in values else {"target": y}), function


def _made_by(ref: str, folder: Path) -> tuple[Any, Any]:
    """Get X and y from a function that returns a table, (X, y), or what scikit-learn's loaders return."""
    loaded = load_ref(placed_ref(ref, folder.joinpath))
    remedy = "It is called with no arguments, and must return a table or (X, y)."
    try:
        with quietly(), loaded.code.importable():
            made = loaded.value() if callable(loaded.value) else loaded.value
    except (Exception, SystemExit) as error:
        raise InputError(f"{ref} raised {type(error).__name__}: {error}", remedy) from error
    if made is None or (isinstance(made, tuple) and len(made) != 2):
        raise InputError(f"{ref} returned {'None' if made is None else f'a tuple of {len(made)}'}.", remedy)
    if isinstance(made, Mapping) and "feature_names" in made and "data" in made:
        return pd.DataFrame(made["data"], columns=made["feature_names"]), made.get("target")
    return made if isinstance(made, tuple) else (made, None)

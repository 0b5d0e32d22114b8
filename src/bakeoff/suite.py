"""A suite file: several parity checks, each with its data, task, settings and margin."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bakeoff import workflow
from bakeoff.engine.folder import RUNS_FOLDER, folder_name
from bakeoff.errors import InputError
from bakeoff.models.refs import load_ref
from bakeoff.plan.objects import Objects
from bakeoff.plan.saved import placed_ref, read_toml, saved_plan
from bakeoff.protocol.finished import Finished
from bakeoff.protocol.parity import BASELINE, MINE
from bakeoff.request import Request

FORM = (
    'Give each pair a [[pair]] table with name, data, mine and baseline; other keys are options, such as target = "y".'
)


def run_suite(path: Path, overrides: Mapping[str, Any]) -> dict[str, Finished]:
    """Keys above the first [[pair]] apply to every pair. Every pair is planned before any is fitted."""
    shared = read_toml(path)
    pairs = shared.pop("pair", None)
    if not isinstance(pairs, list) or not pairs or not all(isinstance(pair, dict) for pair in pairs):
        raise InputError(f"{path} has no [[pair]].", FORM)
    planned = {}
    for number, pair in enumerate(pairs, 1):
        name = str(pair.pop("name", f"pair {number}"))
        with _about(name, path):
            if name in planned:
                raise InputError("Two pairs have this name.", "Give each its own.")
            request = _request(name, shared | pair, overrides, path)
            planned[name] = request, workflow.plan_for(request)
    results = {}
    for name, (request, plan) in planned.items():
        with _about(name, path):
            results[name] = workflow.run(request, plan)
    return results


def _request(name: str, pair: dict[str, Any], overrides: Mapping[str, Any], path: Path) -> Request:
    if missing := [key for key in ("data", MINE, BASELINE) if not isinstance(pair.get(key), str)]:
        raise InputError(f"It has no {missing[0]}.", FORM)
    source = pair.pop("data")
    models = [f"{side}={pair.pop(side)}" for side in (MINE, BASELINE)]
    values = saved_plan(pair | {"models": models}, path.parent).values | dict(overrides)
    root = Path(values.pop("out", None) or RUNS_FOLDER / path.stem)
    data, objects = _data(source, path.parent)
    return Request.for_parity(
        data, values, objects, default_folder=lambda _, hash: root / folder_name(name, hash), source=Path(source).name
    )


def _data(source: str, folder: Path) -> tuple[Any, Objects]:
    """A file, or a REF to a function that returns a table, (X, y), or what scikit-learn's loaders return."""
    if not source.rpartition(":")[2].isidentifier() or ":" not in source:
        return folder / source, Objects()
    made = load_ref(placed_ref(source, folder.joinpath)).value
    made = made() if callable(made) else made
    if isinstance(made, Mapping) and "data" in made:
        made = made["data"], made.get("target")
    X, y = made if isinstance(made, tuple) and len(made) == 2 else (made, None)
    return X, Objects(arrays={} if y is None else {"target": y})


@contextmanager
def _about(name: str, path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}, pair {name!r}: {error}") from None

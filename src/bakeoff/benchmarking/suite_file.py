"""Suite files: options for every entry, then a benchmark's [datasets.NAME] tables or the [[pair]]s of parity checks."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from bakeoff.benchmarking.run import run_benchmark, table_request
from bakeoff.benchmarking.suite import Suite, data_of, folder_for, merged, options_in
from bakeoff.errors import InputError
from bakeoff.notes import Note, shell_word
from bakeoff.options import Options, options_for
from bakeoff.parity_check.verdict import BASELINE, MINE
from bakeoff.plan.saved import placed_ref, read_toml
from bakeoff.request import Request
from bakeoff.runs.folder import RUNS_FOLDER
from bakeoff.runs.stored_run import StoredRun

KEYS = ("data", *options_for("run"))
FORM = 'Give each table a section such as [datasets.churn], with data = "churn.csv" and target = "churned".'
# A pair names its models as mine and baseline. Request.for_parity judges the other options.
PAIR_KEYS = ("name", "data", MINE, BASELINE, *(option for option in Options.model_fields if option != "models"))
PAIR_FORM = (
    'Give each pair a [[pair]] table with name, data, mine and baseline; other keys are options, such as target = "y".'
)


def run_benchmark_suite(path: Path, overrides: Mapping[str, Any], notes: tuple[Note, ...] = ()) -> StoredRun:
    """Run the benchmark that a file describes. `overrides` apply to every table, whatever the file says."""
    if path.suffix.lower() != ".toml":
        raise InputError(f"{path} is not a suite's .toml file.", FORM)
    shared = read_toml(path)
    datasets = shared.pop("datasets", None)
    if not isinstance(datasets, dict) or not datasets or not all(isinstance(one, dict) for one in datasets.values()):
        remedy = f"It is a parity suite: bakeoff parity {shell_word(path)}" if "pair" in shared else FORM
        raise InputError(f"{path} has no [datasets.NAME].", remedy)
    given = Options.of(overrides).model_dump(exclude_unset=True)
    common = merged({"out": RUNS_FOLDER / path.stem}, options_in(shared, KEYS, path.parent), given)
    requests = {name: partial(_request, shared, own, given, path.parent) for name, own in datasets.items()}
    return run_benchmark(requests, Options.of(common), f"{path}, data set", log=True, notes=notes)


def _request(shared: Mapping[str, Any], own: Mapping[str, Any], given: Mapping[str, Any], folder: Path) -> Request:
    if "out" in own:
        raise InputError("Its run folder lies in the benchmark's, and is not set by out.", "Move out to the top.")
    values = merged(options_in(shared, KEYS, folder), options_in(own, KEYS, folder), given)
    data, objects, source = data_of(_text("data", {**shared, **own}, FORM), values, folder)
    return table_request(data, values, objects, source=source, log=True)


def run_parity_suite(path: Path, overrides: Mapping[str, Any]) -> dict[str, StoredRun]:
    """
    Run each parity check of a suite file, and return the runs by name.

    Keys above the first [[pair]] apply to every pair. Every pair is planned before any is fitted.
    """
    shared = read_toml(path)
    pairs = shared.pop("pair", None)
    if not isinstance(pairs, list) or not pairs or not all(isinstance(pair, dict) for pair in pairs):
        if "datasets" in shared:
            raise InputError(f"{path} has no [[pair]].", f"It is a benchmark: bakeoff benchmark {shell_word(path)}")
        is_plan = "models" in shared and "data" in shared
        raise InputError(
            f"{path} has no [[pair]].", f"It is a plan: bakeoff run {shell_word(path)}" if is_plan else PAIR_FORM
        )
    suite = Suite(f"{path}, pair")
    for number, pair in enumerate(pairs, 1):
        name = str(pair.get("name", f"pair {number}"))
        if name in suite.plans:
            raise InputError(f"{suite.label} {name!r}: Two pairs have this name.", "Give each its own.")
        suite.add(name, partial(_pair_request, name, shared, pair, overrides, path))
    return dict(suite.run())


def _pair_request(
    name: str, shared: Mapping[str, Any], pair: Mapping[str, Any], overrides: Mapping[str, Any], path: Path
) -> Request:
    folder, written = path.parent, {**shared, **pair}
    given = Options.of(overrides).model_dump(exclude_unset=True)
    values = merged(options_in(shared, PAIR_KEYS, folder), options_in(pair, PAIR_KEYS, folder), given)
    table, *sides = (_text(key, written, PAIR_FORM) for key in ("data", MINE, BASELINE))
    root = Path(values.pop("out", None) or RUNS_FOLDER / path.stem)
    data, objects, source = data_of(table, values, folder)
    models = {side: placed_ref(ref, folder.joinpath) for side, ref in zip((MINE, BASELINE), sides, strict=True)}
    objects = replace(objects, models=models)
    return Request.for_parity(data, values, objects, default_folder=folder_for(name, root), source=source)


def _text(key: str, written: Mapping[str, Any], remedy: str) -> str:
    if not isinstance(value := written.get(key), str):
        raise InputError(f"It has no {key}." if value is None else f"Its {key} is {value!r}, not text.", remedy)
    return value

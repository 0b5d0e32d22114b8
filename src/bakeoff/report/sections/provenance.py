"""Where and with what the result was made."""

import json
from collections.abc import Iterator

from bakeoff.notes import counted
from bakeoff.report.blocks import Facts
from bakeoff.report.sections.scores import timing_in_words
from bakeoff.report.view import Json, View


def provenance(view: View) -> Facts:
    versions = view.record["environment"]["versions"]
    software = ("Software", ", ".join(f"{name} {version}" for name, version in versions.items()))
    return Facts([software] if view.kind == "scores" else [*_inputs(view), software, *_machine(view)])


def source_in_words(view: View) -> str:
    data = view.record["data"]
    return f"{data['source']} ({data['reading']})" if data["source"] else data["reading"]


def settings_in_words(view: View, name: str) -> str:
    """What the user fixed. Whatever else a Python object was built with is known only where it can say."""
    model = view.models[name]
    fixed = {
        key.removeprefix(f"{name}."): value for key, value in view.plan["param"].items() if key.startswith(f"{name}.")
    }
    made_from = model.get("built_as") or model["source"] or "a Python object"
    if not fixed:
        return f"{made_from}, " + ("tuned" if model["tuning"] else "as given")
    return f"{made_from} with {_keywords(fixed)}" + (", the rest tuned" if model["tuning"] else "")


def code_in_words(code: Json) -> str:
    if code["commit"] is None:
        return f"{code['file']}, not in a git repository"
    return f"{code['file']} at commit {code['commit'][:12]}, {'with' if code['dirty'] else 'no'} uncommitted changes"


def _inputs(view: View) -> Iterator[tuple[str, str]]:
    data, place = view.record["data"], view.record["environment"]
    size = f"{counted(data['rows'], 'row')}, {counted(len(data['features']), 'feature')}"
    yield "Data", f"{source_in_words(view)}: {size}"
    if data["rows_left_out"]:
        yield "Rows left out", "; ".join(f"{count:,} ({reason})" for reason, count in data["rows_left_out"].items())
    for name, model in view.models.items():
        if (model["fitted"] and model["source"] != name) or any(
            key.startswith(f"{name}.") for key in view.plan["param"]
        ):
            yield f"Model {name}", settings_in_words(view, name)
    yield from ((f"Code of {name}", code_in_words(code)) for name, code in place["code"].items())
    for name, fit in view.record["holdout"].get("fits", {}).items():
        yield f"Final fit of {name}", _keywords(fit["params"] | {"seed": fit["seed"]})
    yield "Seed", str(place["seed"])
    yield "Hash of the data", place["data_hash"]
    yield "Hash of the folds", place["folds_hash"]


def _machine(view: View) -> Iterator[tuple[str, str]]:
    place = view.record["environment"]
    machine = f"{place['system']}, {place['cpu']}, {counted(place['cores'], 'core')}"
    yield "Client" if place["on_cluster"] else "Machine", machine
    yield "BLAS", place["blas"] or "unknown"
    yield "Timings", timing_in_words(view)


def _keywords(settings: Json) -> str:
    return ", ".join(f"{key}={_shown(value)}" for key, value in settings.items())


def _shown(value: object) -> str:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else str(value)

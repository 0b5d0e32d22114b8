"""Where and with what the result was made."""

import json
from collections.abc import Iterator, Mapping

from bakeoff.notes import counted
from bakeoff.report.blocks import LabelledValues, Section
from bakeoff.report.sections.scores import timing_in_words
from bakeoff.report.view import PlanView, RunView
from bakeoff.runs.descriptions import CodeOrigin, Environment


def provenance(view: RunView) -> Section:
    facts = LabelledValues([*_inputs(view), software(view.result.environment), *_machine(view)])
    return Section("Provenance", [facts], folded=True)


def software(environment: Environment) -> tuple[str, str]:
    return "Software", ", ".join(f"{name} {version}" for name, version in environment.versions.items())


def source_in_words(view: PlanView) -> str:
    data = view.result.data
    return f"{data.source} ({data.reading})" if data.source else data.reading


def settings_in_words(view: RunView, name: str) -> str:
    """Say what a model was made from, which settings the user fixed, and whether the rest were tuned."""
    model = view.models[name]
    fixed = view.plan.fixed_for(name)
    made_from = model.built_as or model.source or "a Python object"
    if model.variant:
        made_from = f"{made_from} ({model.variant})"
    if not fixed:
        return f"{made_from}, " + ("tuned" if model.tuning else "as given")
    return f"{made_from} with {_keywords(fixed)}" + (", the rest tuned" if model.tuning else "")


def code_in_words(code: CodeOrigin) -> str:
    if code.commit is None:
        return f"{code.file}, not in a git repository"
    return f"{code.file} at commit {code.commit[:12]}, {'with' if code.dirty else 'no'} uncommitted changes"


def _inputs(view: RunView) -> Iterator[tuple[str, str]]:
    data, place = view.result.data, view.result.environment
    size = f"{counted(data.rows, 'row')}, {counted(len(data.features), 'feature')}"
    yield "Data", f"{source_in_words(view)}: {size}"
    if data.rows_left_out:
        yield "Rows left out", "; ".join(f"{count:,} ({reason})" for reason, count in data.rows_left_out.items())
    for name, model in view.models.items():
        is_changed = model.variant or view.plan.fixed_for(name)
        if is_changed or (model.fitted and model.source != name):
            yield f"Model {name}", settings_in_words(view, name)
    yield from ((f"Code of {name}", code_in_words(code)) for name, code in place.code.items())
    if confirmation := view.result.confirmation:
        for name, fit in confirmation.fits.items():
            yield f"Final fit of {name}", _keywords(fit.params | {"seed": fit.seed})
    yield "Seed", str(place.seed)
    yield "Hash of the data", place.data_hash
    yield f"Hash of the {view.terms.fold}s", place.folds_hash


def _machine(view: RunView) -> Iterator[tuple[str, str]]:
    place = view.result.environment
    machine = f"{place.system}, {place.cpu}, {counted(place.cores, 'core')}"
    yield "Client" if place.on_cluster else "Machine", machine
    yield "BLAS", place.blas or "unknown"
    yield "Timings", timing_in_words(view)


def _keywords(settings: Mapping[str, object]) -> str:
    return ", ".join(f"{key}={_shown(value)}" for key, value in settings.items())


def _shown(value: object) -> str:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else str(value)

"""An export: all that it takes to serve the confirmed model without bakeoff."""

import io
import json
import pickle
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from bakeoff.data.reading import ColumnReading
from bakeoff.errors import InputError
from bakeoff.handoff.confirmed import ConfirmedModel
from bakeoff.models.builtin.catalogue import RECIPES
from bakeoff.models.families import comes_from
from bakeoff.notes import Note, listed
from bakeoff.plan.saved import STORE_FILE
from bakeoff.preprocessing.prepared_columns import prepared_names
from bakeoff.quiet import quietly
from bakeoff.runs.folder import NOT_CONTENT, write
from bakeoff.runs.results import as_plain
from bakeoff.runs.stored_plan import StoredPlan
from bakeoff.serving.pipeline import variant_of
from bakeoff.serving.reader import lost_levels
from bakeoff.trained.model import DESCRIPTION_FILE, EXPORTED_BY, MODEL_FILE, ROWS_FILE

FORMAT = 1
REQUIREMENTS_FILE = "requirements.txt"
EXPORTED_FILES = (MODEL_FILE, DESCRIPTION_FILE, REQUIREMENTS_FILE, ROWS_FILE)
READ_AS_WRITTEN = f"Read new rows with the keywords under read_csv in {DESCRIPTION_FILE}."
# scikit-learn's sparse matrices are SciPy's, and pandas keeps text in Arrow, whether or not the pickle names them.
ALWAYS_PINNED = ("numpy", "pandas", "pyarrow", "scipy", "sklearn")


def export_model(confirmed: ConfirmedModel, destination: Path) -> list[Note]:
    """Write an export into a folder that `require_ours` has allowed, and give its warnings."""
    features, trained, refit = confirmed.reading.columns, confirmed.trained(), confirmed.refit
    assert trained.confirmation is not None
    versions = refit.versions if refit else confirmed.result.environment.versions
    modules = modules_in(confirmed.pickled)
    code, imported, notes = _own_code(confirmed, modules)
    pinned, unknown = _pins(modules | imported, versions)
    if unknown:
        message = f"The model imports {listed(map(repr, unknown))}, which no index provides: ship that with it."
        notes.append(Note.warning("unpinned_module", message))
    if refit and refit.fits[confirmed.name].converged is False:
        notes.append(Note.warning("unconverged", "The new fit did not converge with the confirmed settings."))
    notes += _lost_by_read_csv(features)
    notes += confirmed.confirmation.doubts
    of_columns, of_rows = trained.training.to_json() if trained.training else (None, {})
    description = _description(confirmed, asdict(trained.confirmation)) | {
        "coefficients": _coefficients(confirmed.pipeline, confirmed.result.data.labels),
        "python": versions["python"],
        "requirements": pinned,
        "own_code": code,
        "warnings": [note.message for note in notes],
        "training": of_columns,
    }
    try:
        destination.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {destination}: {error.strerror}.", "Choose another.") from None
    # First, since it marks the folder as ours should the export be interrupted.
    write(destination / DESCRIPTION_FILE, json.dumps(description, indent=2, ensure_ascii=False) + "\n")
    write(destination / MODEL_FILE, confirmed.pickled)
    write(destination / ROWS_FILE, json.dumps(of_rows))
    write(destination / REQUIREMENTS_FILE, _requirements(pinned, unknown, versions["python"], code))
    return notes


def require_ours(destination: Path) -> None:
    """Refuse a folder that is not new, empty or an earlier export."""
    remedy = "Nothing was changed. Choose a new or empty folder."
    if not destination.is_dir():
        if destination.exists():
            raise InputError(f"{destination} is a file, not a folder.", remedy)
        return
    ours = NOT_CONTENT - {STORE_FILE}
    with suppress(OSError, ValueError, TypeError, KeyError):
        if json.loads((destination / DESCRIPTION_FILE).read_bytes())["made_by"] == EXPORTED_BY:
            ours |= set(EXPORTED_FILES)
    if others := sorted(path.name for path in destination.iterdir() if path.name not in ours):
        raise InputError(f"{destination} holds files that no export wrote, such as {others[0]!r}.", remedy)


def _description(confirmed: ConfirmedModel, confirmation: dict[str, Any]) -> dict[str, Any]:
    result, holdout, refit = confirmed.result, confirmed.holdout, confirmed.refit
    plan, data, metric = result.plan, result.data, result.metric
    note = "This score is that of model.pkl, on rows that it never saw."
    if confirmed.is_on_new_table:
        note = "The confirmed score belongs to the earlier fit, and is not this model's. Test it with bakeoff check."
    elif refit:
        note = "This score belongs to the earlier fit, on the development rows alone. model.pkl has seen the holdout."
    # As text, no cell is changed by pandas' guesses before the pipeline reads it.
    as_written = {"sep": data.separator or ",", "encoding": data.encoding, "dtype": "str", "na_filter": False}
    return {
        "format": FORMAT,
        "made_by": EXPORTED_BY,
        **confirmation,
        "source": confirmed.source,
        "settings": confirmed.fits[confirmed.name].params,
        "members": _members(confirmed),
        "holds_rows": result.holds_rows(confirmed.name),
        "target": plan.target,
        "columns": {name: how.kind for name, how in confirmed.reading.columns.items()},
        "exposure": plan.exposure,
        "monotone": {} if confirmed.wrong_ways or confirmed.name in result.decision.set_aside else plan.monotone,
        "spelling": {name: told for name, how in confirmed.reading.columns.items() if (told := _spelling(how))},
        "read_csv": as_written,
        "positive": data.labels[1] if plan.task == "binary" else None,
        "all_rows": refit is not None and not refit.is_on_new_table,
        "refitted": confirmed.is_on_new_table,
        "training_rows": len(refit.rows) if refit else result.design.development_rows,
        "holdout": {
            **confirmation["holdout"],
            "higher_is_better": metric.higher_is_better,
            "rows": holdout.rows,
            "opened": holdout.opened,
            "operating_point": None if confirmed.is_on_new_table else as_plain(holdout.operating_point),
            "interval": None if confirmed.is_on_new_table else as_plain(holdout.interval),
            "note": note,
        },
    }


def _members(confirmed: ConfirmedModel) -> list[dict[str, Any]] | None:
    """Describe the models that a blend averages; None for any other model."""
    if confirmed.weights is None:
        return None
    result, fits = confirmed.result, confirmed.fits
    return [
        {"model": name, "source": result.model(name).source, "weight": weight, "settings": fits[name].params}
        for name, weight in confirmed.weights.items()
    ]


def _coefficients(pipeline: Any, in_order: Sequence[Any]) -> list[dict[str, Any]] | None:
    """Name a linear model's weights. There is one entry for each row of its `coef_`; None for any other model."""
    model = pipeline["model"]
    names = prepared_names(vars(model).get("preparation_", pipeline["prepare"]))
    linear, scale, centre = model, 1.0, 0.0
    scaler: Any = getattr(model, "transformer_", None)
    if comes_from(scaler, "sklearn.preprocessing._data.StandardScaler") and scaler.with_mean and scaler.with_std:
        # The model learnt a standardised target, and its weights are given in the target's own unit.
        linear, scale, centre = model.regressor_, scaler.scale_.item(), scaler.mean_.item()
    weights = getattr(linear, "coef_", None)
    if not names or not isinstance(weights, np.ndarray) or weights.shape[-1:] != (len(names),):
        return None
    weights = np.atleast_2d(weights) * scale
    intercepts = np.ravel(getattr(linear, "intercept_", 0.0)) * scale + centre
    labels = [label for label in in_order if label in model.classes_] or [None]
    if len(labels) == 2:
        labels = labels[1:]
    if len(weights) != len(labels) or len(intercepts) not in (1, len(labels)):
        return None
    variant, caveat = variant_of(pipeline), {}
    if variant.target:
        caveat = {"note": "These give the natural log of the target, of which the prediction is the exponential."}
    elif getattr(linear, "link", None) == "log":
        caveat = {"note": "The exponential of each is a multiplier: their product is the prediction, or the rate."}
    elif variant.calibrate:
        caveat = {"note": "These give the model's score before calibration, and not the probability that is served."}
    return [
        {"label": label, "intercept": float(intercept), "weights": dict(zip(names, row.tolist(), strict=True))} | caveat
        for label, intercept, row in zip(labels, np.broadcast_to(intercepts, len(labels)), weights, strict=True)
    ]


def _spelling(how: ColumnReading) -> dict[str, Any]:
    told = {key: getattr(how, key) for key in ("decimal", "unit", "date_order", "date_format", "levels")}
    return {key: value for key, value in told.items() if value}


def _lost_by_read_csv(features: Mapping[str, ColumnReading]) -> Iterator[Note]:
    for name, how in features.items():
        if lost := lost_levels(how):
            message = f"By default pandas.read_csv cannot tell the level {lost[0]!r} of {name!r} from a blank."
            yield Note.warning("read_csv_level", f"{message} {READ_AS_WRITTEN}")
    if any(how.decimal == "," for how in features.values()):
        message = "The training file has a decimal comma, and by default pandas.read_csv takes 1.234 for a fraction."
        yield Note.warning("read_csv_decimal", f"{message} {READ_AS_WRITTEN}")


def _own_code(confirmed: ConfirmedModel, modules: set[str]) -> tuple[dict[str, Any] | None, set[str], list[Note]]:
    """Describe the user's code, and list the libraries that it imports anywhere, inside its methods too."""
    codes: list[dict[str, Any]] = []
    imported, notes = set(), []
    for name, estimator in confirmed.estimators.items():
        ran, source = confirmed.result.environment.code.get(name), confirmed.result.model(name).source
        if ran and source and source not in RECIPES:
            codes.append({"object": source, "files": [ran.file], "commit": ran.commit, "dirty": ran.dirty})
            try:
                loaded = StoredPlan.of(confirmed.run).load(name)
                codes[-1]["files"] = list(map(str, loaded.files))
                imported |= set(loaded.code.libraries) - {"bakeoff", ""}
            except InputError as error:
                unseen = "Libraries that it imports inside its methods are not pinned."
                notes.append(Note.warning("own_code", f"{str(error).splitlines()[0]} {unseen}"))
        elif source not in RECIPES and "cloudpickle" in modules:
            codes.append({"object": f"{type(estimator).__module__}.{type(estimator).__qualname__}", "files": []})
    if len(codes) < 2:
        return next(iter(codes), None), imported, notes
    files = list(dict.fromkeys(file for code in codes for file in code["files"]))
    return {"object": listed(code["object"] for code in codes), "files": files}, imported, notes


def _requirements(pinned: Mapping[str, str], unknown: list[str], python: str, code: Mapping[str, Any] | None) -> str:
    lines = [f"# For Python {python.rpartition('.')[0]}.", *(f"{name}=={version}" for name, version in pinned.items())]
    # Quoted, so that no name can end the comment and become a requirement.
    lines += [f"# Also required, and not from an index: the module {module!a}." for module in unknown]
    if code:
        lines += [
            f"# Also required: your own model code, {code['object']!a}.",
            f"# {MODEL_FILE} holds it as bytecode for that Python, but not what it imports inside its methods.",
            *(f"#   {file!a}" for file in code["files"]),
        ]
    return "\n".join(lines) + "\n"


class _ImportRecorder(pickle.Unpickler):
    def __init__(self, pickled: bytes) -> None:
        super().__init__(io.BytesIO(pickled))
        self.modules: set[str] = set()

    def find_class(self, module: str, name: str) -> Any:
        self.modules.add(module)
        found = super().find_class(module, name)
        if (module, name) != ("cloudpickle.cloudpickle", "subimport"):
            return found

        def subimport(imported: str) -> Any:
            # How cloudpickle restores a module that the user's own code refers to.
            self.modules.add(imported)
            return found(imported)

        return subimport


def modules_in(pickled: bytes) -> set[str]:
    """List the top-level modules that loading the pickle imports by name."""
    recorder = _ImportRecorder(pickled)
    with quietly():
        recorder.load()
    return {module.partition(".")[0] for module in recorder.modules}


def _pins(modules: Iterable[str], fitted_with: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """Give the version of each distribution that provides these modules, and the modules that no index provides."""
    providers = metadata.packages_distributions()
    pinned: dict[str, str] = {}
    unknown: list[str] = []
    for module in sorted({*ALWAYS_PINNED, *modules} - sys.stdlib_module_names):
        names = list(filter(_is_published, providers.get(module, ())))
        pinned |= {name: fitted_with.get(name) or fitted_with.get(module) or metadata.version(name) for name in names}
        if not names:
            unknown.append(module)
    return dict(sorted(pinned.items())), unknown


def _is_published(name: str) -> bool:
    """Tell whether a package came from an index. Pinning a private one would install a stranger's of its name."""
    origin = json.loads(metadata.distribution(name).read_text("direct_url.json") or "{}")
    return name != "bakeoff" and "vcs_info" not in origin and not origin.get("dir_info", {}).get("editable")

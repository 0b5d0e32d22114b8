"""Load a trained model from whatever the user has. A run folder's is loaded by handoff/confirmed.py."""

import inspect
import json
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from bakeoff.errors import InputError
from bakeoff.models.custom.refs import load_ref
from bakeoff.models.outputs import METHODS
from bakeoff.notes import Note
from bakeoff.quiet import quietly
from bakeoff.trained.boosters import load_native
from bakeoff.trained.model import DESCRIPTION_FILE, EXPORTED_BY, MODEL_FILE, ROWS_FILE, Confirmation, TrainedModel
from bakeoff.trained.training_summary import TrainingSummary

COLUMN_PREFIX = "column:"
KINDS = "Give a run folder, an export's folder, a pickle, a booster's own file, path/to/file.py:Name, or column:NAME."


def load_trained(given: object) -> TrainedModel:
    if isinstance(given, TrainedModel):
        return given
    if not isinstance(given, str | os.PathLike):
        return _of_object(given, type(given).__name__)
    text = os.fspath(given)
    if text.startswith(COLUMN_PREFIX):
        return TrainedModel(source=text, column=text.removeprefix(COLUMN_PREFIX))
    path = Path(text).expanduser()
    if folder := export_folder(path):
        return _of_export(folder, text)
    if path.is_file():
        return _of_file(path, text)
    if ":" in text.removeprefix(path.drive):
        return _of_ref(text)
    raise InputError(f"{text} holds no model." if path.exists() else f"There is no model {text!r}.", KINDS)


def folder_of(path: Path) -> Path:
    """Give the folder that a path names, itself or by its model.pkl."""
    return path.parent if path.name == MODEL_FILE else path


def folder_holding(path: Path, marker: str) -> Path | None:
    folder = folder_of(path)
    return folder if (folder / marker).is_file() else None


def export_folder(path: Path) -> Path | None:
    """Give the export's folder that a path names. Other tools write a model.json too, without our mark."""
    folder = folder_holding(path, DESCRIPTION_FILE)
    return folder if folder and json.dumps(EXPORTED_BY).encode() in (folder / DESCRIPTION_FILE).read_bytes() else None


@contextmanager
def unpickling(source: str, remedy: str) -> Iterator[list[Note]]:
    """Refuse a model that fails to load within. The list then holds a warning if its library's version differs."""
    notes: list[Note] = []
    try:
        with quietly() as caught:
            yield notes
    except Exception as error:
        first_line = str(error).partition("\n")[0]
        raise InputError(f"{source} cannot be loaded. {type(error).__name__}: {first_line}", remedy) from None
    if any("Version" in warning.category.__name__ for warning in caught):
        message = f"{source} was saved with another version of its library. A pickled model is safe only with its own."
        notes.append(Note.warning("other_version", message))


def _of_export(folder: Path, source: str) -> TrainedModel:
    with unpickling(f"The export in {folder}", "Install what its requirements.txt lists, or export it again.") as notes:
        about = json.loads((folder / DESCRIPTION_FILE).read_bytes())
        confirmation = TypeAdapter(Confirmation).validate_python({"separator": about["read_csv"]["sep"]} | about)
        of_rows = json.loads((folder / ROWS_FILE).read_bytes()) if (folder / ROWS_FILE).is_file() else {}
        training = TrainingSummary.from_json(about["training"] | of_rows) if about.get("training") else None
        model = pickle.loads((folder / MODEL_FILE).read_bytes())
    return TrainedModel(source=source, estimator=model, confirmation=confirmation, training=training, notes=(*notes,))


def _of_file(path: Path, source: str) -> TrainedModel:
    import joblib

    own_code = partial(_importable, Path.cwd(), path.parent.absolute())
    remedy = f"It needs the libraries and the classes that it was saved with. {KINDS}"
    with unpickling(source, remedy) as notes, own_code():
        estimator = joblib.load(path) if (native := load_native(path)) is None else native
    return replace(_of_object(estimator, source), own_code=own_code, notes=tuple(notes))


def _of_ref(ref: str) -> TrainedModel:
    """Take the trained model that a REF names, or that it returns if it names a function or a class."""
    loaded = load_ref(ref)
    estimator = loaded.value
    if inspect.isroutine(estimator) or inspect.isclass(estimator):
        try:
            with quietly(), loaded.code.importable():
                estimator = estimator()
        except (Exception, SystemExit) as error:
            cause = f"Calling {ref} raised {type(error).__name__}: {error}"
            raise InputError(cause, "Name a trained model, or a function of no arguments that returns one.") from None
    return replace(_of_object(estimator, ref), own_code=loaded.code.importable)


def _of_object(estimator: Any, source: str) -> TrainedModel:
    model = TrainedModel(source=source, estimator=estimator)
    if not model.is_served and not any(hasattr(estimator, method) for method in METHODS.values()):
        cause = f"{source} cannot predict: it is a {type(estimator).__name__}, with no predict or predict_proba."
        raise InputError(cause, f"The model must be trained. {KINDS}")
    return model


@contextmanager
def _importable(*folders: Path) -> Iterator[None]:
    """Let a pickle find the user's classes, as it would in a script that runs from one of these folders."""
    before = sys.path[:]
    sys.path.extend(map(str, folders))
    try:
        yield
    finally:
        sys.path[:] = before

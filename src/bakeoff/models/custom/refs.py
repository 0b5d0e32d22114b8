"""Load `path/to/file.py:Name` or `package.module:Name`, and know exactly which code that was."""

import hashlib
import importlib
import importlib.util
import subprocess
import sys
from collections.abc import Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from bakeoff.errors import InputError, nearest
from bakeoff.models.custom.local_code import LocalCode, local_file
from bakeoff.models.custom.recognition import INSTALLED
from bakeoff.quiet import quietly

FORMS = "Write path/to/file.py:Name or package.module:Name."


@dataclass(frozen=True, eq=False)
class LoadedRef:
    value: Any
    # Covers the name, every local file and the versions of the libraries that those import.
    fingerprint: str
    # The user's own files, the named one first; empty for an installed library.
    files: tuple[Path, ...]
    commit: str | None
    dirty: bool | None
    versions: dict[str, str]
    code: LocalCode


def load_ref(ref: str) -> LoadedRef:
    place, colon, attribute = (part.strip() for part in ref.rpartition(":"))
    if not (place and colon and all(part.isidentifier() for part in attribute.split("."))):
        raise InputError(f"{ref!r} does not name an object.", FORMS)
    is_file = place.endswith(".py") or "/" in place or "\\" in place
    name, file, roots = _locate_file(place) if is_file else _locate_module(place)
    code = LocalCode.reached_from(name, file, roots) if file else LocalCode(libraries=frozenset(name.split(".")[:1]))
    with code.importable(afresh=True):
        module = _import(name, place)
        for local in code.sources.keys() & sys.modules.keys():
            cloudpickle.register_pickle_by_value(sys.modules[local])
    try:
        value = reduce(getattr, attribute.split("."), module)
    except AttributeError:
        public = [key for key, value in vars(module).items() if key[0] != "_" and not isinstance(value, ModuleType)]
        raise InputError(f"{place} has no {attribute!r}.", nearest(attribute, public) if public else FORMS) from None
    files = tuple(Path(path) for path, _ in code.sources.values() if Path(path).is_file())
    versions = library_versions(code.libraries)
    fingerprint = hashlib.sha256(repr((name, attribute, code.digest, versions)).encode()).hexdigest()
    return LoadedRef(value, fingerprint, files, *git_state(files), versions, code)


def library_versions(modules: Set[str]) -> dict[str, str]:
    """Give the versions of those modules that are imported and are not part of Python."""
    names = sorted(modules - sys.stdlib_module_names - {"bakeoff"})
    versions = {name: getattr(sys.modules.get(name), "__version__", None) for name in names}
    return {
        "scikit-learn" if name == "sklearn" else name: str(version) for name, version in versions.items() if version
    }


def _locate_file(place: str) -> tuple[str, Path, tuple[str, ...]]:
    file = Path(place).expanduser().resolve()
    if not file.is_file():
        beside = [path.name for path in file.parent.glob("*.py")]
        raise InputError(f"There is no file {place!r}.", nearest(file.name, beside) if beside else FORMS)
    parts, root = [file.stem.replace(".", "_")], file.parent
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        parts.insert(0, root.name)
        root = root.parent
    name = ".".join(parts)
    roots = tuple(dict.fromkeys(map(str, (root, file.parent, Path.cwd()))))
    return f"local_{name}" if name in sys.stdlib_module_names else name, file, roots


def _locate_module(name: str) -> tuple[str, Path | None, tuple[str, ...]]:
    """Find a module's file and import roots. An installed library has no file, since workers import it themselves."""
    roots = [str(Path.cwd())]
    if not local_file(name, roots):
        with suppress(ImportError, ValueError):
            spec = importlib.util.find_spec(name.partition(".")[0])
            origin = Path(spec.origin) if spec and spec.origin and spec.has_location else None
            if origin and not INSTALLED & set(origin.parts):
                roots.append(str(origin.parents[origin.name == "__init__.py"]))
    return name, local_file(name, roots), tuple(roots)


def _import(name: str, place: str) -> ModuleType:
    try:
        with quietly():
            return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise InputError(f"There is no module {place!r}.", f"Install it, or name a file. {FORMS}") from None
        raise InputError(
            f"Importing {place} raised {type(error).__name__}: {error}",
            'Mend that, and keep code that should run only as a script under `if __name__ == "__main__":`.',
        ) from error


def git_state(files: Sequence[Path]) -> tuple[str | None, bool | None]:
    """Give the commit, and whether tracked files or the model's own differ from it."""

    def git(*arguments: str) -> str:
        command = ["git", "--no-optional-locks", *arguments]
        done = subprocess.run(command, cwd=files[0].parent, capture_output=True, check=True, timeout=10)
        return done.stdout.decode(errors="replace").strip()

    try:
        if not files:
            return None, None
        commit, top = git("rev-parse", "HEAD"), Path(git("rev-parse", "--show-toplevel"))
        own = [str(file) for file in files if file.is_relative_to(top)]
        changes = git("status", "--porcelain", "--untracked-files=no") or git("status", "--porcelain", "--", *own)
    except (OSError, subprocess.SubprocessError):
        return None, None
    return commit, bool(changes)

"""Load `path/to/file.py:Name` or `package.module:Name`, and know exactly which code that was."""

import ast
import hashlib
import importlib
import importlib.util
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from bakeoff.errors import InputError, nearest
from bakeoff.models.quiet import quietly

FORMS = "Write path/to/file.py:Name or package.module:Name."


@dataclass(frozen=True, eq=False)
class Loaded:
    value: Any
    # Covers the name, every local file and the versions of the libraries that those import.
    fingerprint: str
    # The user's own files, the named one first; empty for an installed library.
    files: tuple[Path, ...]
    modules: tuple[ModuleType, ...]
    commit: str | None
    dirty: bool | None
    versions: dict[str, str]
    # Where its imports are looked for.
    roots: tuple[str, ...]


def load_ref(ref: str) -> Loaded:
    place, colon, attribute = (part.strip() for part in ref.rpartition(":"))
    if not (place and colon and all(part.isidentifier() for part in attribute.split("."))):
        raise InputError(f"{ref!r} does not name an object.", FORMS)
    is_file = place.endswith(".py") or "/" in place or "\\" in place
    name, file, roots = _locate_file(place) if is_file else _locate_module(place)
    sources, imported = _local_sources(name, file, roots) if file else ({}, {name.partition(".")[0]})
    with _fresh_imports(sources), importing_from(roots):
        module = _import(name, file if is_file else None, place)
        modules = tuple(sys.modules[local] for local in sources if local in sys.modules)
        for local in modules:
            cloudpickle.register_pickle_by_value(local)
    try:
        value = reduce(getattr, attribute.split("."), module)
    except AttributeError:
        public = [key for key, value in vars(module).items() if key[0] != "_" and not isinstance(value, ModuleType)]
        raise InputError(f"{place} has no {attribute!r}.", nearest(attribute, public) if public else FORMS) from None
    files = tuple(path for path in sources.values() if path.is_file())
    versions = library_versions(imported)
    contents = [path.read_bytes() for path in files]
    fingerprint = hashlib.sha256(repr((name, attribute, contents, versions)).encode()).hexdigest()
    return Loaded(value, fingerprint, files, modules, *_git_state(files), versions, roots if files else ())


def library_versions(modules: set[str]) -> dict[str, str]:
    """Of those that are imported and are not Python's own."""
    names = sorted(modules - sys.stdlib_module_names - {"bakeoff"})
    versions = {name: getattr(sys.modules.get(name), "__version__", None) for name in names}
    return {
        "scikit-learn" if name == "sklearn" else name: str(version) for name, version in versions.items() if version
    }


@contextmanager
def importing_from(roots: Sequence[str]) -> Iterator[None]:
    """As for a script in those folders, but leaving no __pycache__, which could also hide a quick edit."""
    path, writes = sys.path[:], sys.dont_write_bytecode
    sys.path[:0] = roots
    sys.dont_write_bytecode = writes or bool(roots)
    try:
        yield
    finally:
        sys.path[:], sys.dont_write_bytecode = path, writes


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
    """The file is None for an installed library, which workers import for themselves."""
    roots = [str(Path.cwd())]
    if not _find(name, roots):
        with suppress(ImportError, ValueError):
            spec = importlib.util.find_spec(name.partition(".")[0])
            origin = Path(spec.origin) if spec and spec.origin and spec.has_location else None
            if origin and not {"site-packages", "dist-packages"} & set(origin.parts):
                roots.append(str(origin.parents[origin.name == "__init__.py"]))
    return name, _find(name, roots), tuple(roots)


def _find(name: str, roots: Sequence[str]) -> Path | None:
    """A local module's file."""
    if name.partition(".")[0] in (*sys.stdlib_module_names, "bakeoff", ""):
        return None
    bases = (Path(root, *name.split(".")) for root in roots)
    return next((file for base in bases for file in (base / "__init__.py", Path(f"{base}.py")) if file.is_file()), None)


def _local_sources(name: str, file: Path, roots: Sequence[str]) -> tuple[dict[str, Path], set[str]]:
    """Local modules reached by import statements, even inside functions, and the other packages that they import."""
    sources, others, queue = {name: file}, set(), [name]
    while queue:
        current = queue.pop()
        for wanted in (current, *_imports(current, sources[current])):
            parts = wanted.split(".")
            chain = [".".join(parts[: count + 1]) for count in range(len(parts))]
            found = {link: path for link in chain if (path := _find(link, roots))}
            if not found and wanted not in sources:
                others.add(parts[0])
            for link in chain[: chain.index(max(found, key=len)) + 1] if found else ():
                if link not in sources:
                    # A package without an __init__.py is only a folder.
                    sources[link] = found.get(link, Path())
                    queue += [link] * (link in found)
    return sources, others


def _imports(name: str, file: Path) -> Iterator[str]:
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        # Importing the file reports it.
        return
    package = name.split(".")[: None if file.name == "__init__.py" else -1]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else []
            yield from (".".join(filter(None, [*base, node.module, alias.name])) for alias in node.names)


@contextmanager
def _fresh_imports(names: dict[str, Path]) -> Iterator[None]:
    """Run the files as they are now, and leave no trace: two folders may each have a model.py."""
    before = {name: sys.modules.pop(name) for name in names if name in sys.modules}
    importlib.invalidate_caches()
    try:
        yield
    finally:
        for name in names:
            sys.modules.pop(name, None)
        sys.modules.update(before)


def _import(name: str, file: Path | None, place: str) -> ModuleType:
    try:
        with quietly():
            if file is None or "." in name:
                return importlib.import_module(name)
            module = sys.modules[name] = ModuleType(name)
            module.__file__ = str(file)
            exec(compile(file.read_bytes(), file, "exec"), vars(module))
            return module
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise InputError(f"There is no module {place!r}.", f"Install it, or name a file. {FORMS}") from None
        raise InputError(
            f"Importing {place} raised {type(error).__name__}: {error}",
            'Mend that, and keep code that should run only as a script under `if __name__ == "__main__":`.',
        ) from error


def _git_state(files: Sequence[Path]) -> tuple[str | None, bool | None]:
    """The commit, and whether tracked files or the model's own differ from it."""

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

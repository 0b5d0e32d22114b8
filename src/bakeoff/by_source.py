"""
A function or an object that can be unpickled without this package, because the pickle holds its source text.

Source text, unlike bytecode, is not tied to one version of Python. The pickle holds this module, the function's module,
and every module of this package which that imports. Beyond those they may import only the standard library, NumPy,
SciPy, pandas, PyArrow and scikit-learn.
"""

import builtins
import inspect
import re
import sys
from collections.abc import Callable, Sequence
from functools import cache
from types import ModuleType, SimpleNamespace
from typing import Any

PACKAGE = __name__.partition(".")[0]
# The package goes by this name inside a pickle, so that no installed release is taken for the one that travelled.
ALIAS = "exported_model"
# Unpickling evaluates this in a namespace that holds the source of this module.
RESTORE = "exec(source, globals()) or object.__new__(PickledBySource)"


class PickledBySource:
    """Like `functools.partial(function, *arguments)`, for a function at the top level of a module."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.module = function.__module__.replace(PACKAGE, ALIAS)
        self.name = function.__name__
        self.arguments = arguments
        self.sources = _sources_needed_by(function.__module__)
        self.own_source = _source_of(__name__)

    def __call__(self, *more: Any, **keywords: Any) -> Any:
        function = getattr(_executed(self.sources, self.module), self.name)
        return function(*self.arguments, *more, **keywords)

    def __reduce__(self) -> tuple[Any, ...]:
        return eval, (RESTORE, {"__name__": ALIAS, "source": self.own_source}), vars(self)

    def __repr__(self) -> str:
        return f"PickledBySource({self.name})"


class CarriesSource:
    """A base for a class whose objects are pickled with its source. Its constructor must need no arguments."""

    def __reduce__(self) -> tuple[Any, ...]:
        # An object that was unpickled has no module to read the source from, so it keeps what made it.
        maker = vars(self).get("_maker") or PickledBySource(type(self))
        return maker, (), vars(self) | {"_maker": maker}


@cache
def _source_of(module: str) -> str:
    return inspect.getsource(sys.modules[module]).replace(PACKAGE, ALIAS)


@cache
def _sources_needed_by(module: str) -> tuple[tuple[str, str], ...]:
    """Give the name and the source of a module, and of each module of this package that it needs."""
    sources = {module.replace(PACKAGE, ALIAS): _source_of(module)}
    for parent, names in re.findall(rf"^from {ALIAS}(\S*) import (.*)", _source_of(module), re.MULTILINE):
        is_folder = hasattr(sys.modules[PACKAGE + parent], "__path__")
        for imported in [f"{parent}.{name}" for name in names.split(", ")] if is_folder else [parent]:
            sources.update(_sources_needed_by(PACKAGE + imported))
    return tuple(sources.items())


@cache
def _executed(sources: tuple[tuple[str, str], ...], name: str) -> ModuleType:
    """Run one of the sources as a module that imports the others, and leave `sys.modules` as it is."""
    by_name = dict(sources)

    def import_(wanted: str, scope: Any = None, local: Any = None, names: Sequence[str] = (), level: int = 0) -> Any:
        if wanted in by_name:
            return _executed(sources, wanted)
        if wanted.partition(".")[0] == ALIAS:
            return SimpleNamespace(**{one: _executed(sources, f"{wanted}.{one}") for one in names})
        return __import__(wanted, scope, local, names, level)

    module = ModuleType(name)
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": import_}
    # Otherwise `from __future__ import annotations` in the code that unpickles would reach here, and break dataclasses.
    exec(compile(by_name[name], f"<model.pkl: {name}>", "exec", dont_inherit=True), vars(module))
    return module

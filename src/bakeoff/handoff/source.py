"""Python source for a script: plain values, unfitted scikit-learn objects, and copies of bakeoff's own functions."""

import ast
import inspect
import math
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby, takewhile
from operator import attrgetter, itemgetter, methodcaller
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.by_source import CarriesSource
from bakeoff.models.builtin.recipe import Blueprint
from bakeoff.models.steps import Step

WIDTH = 120
INDENT = "    "
LONGEST_RUN = 3
ALIASES = {"np": np, "pd": pd}
# Their steps' names change nothing, so the shorthand will do.
SHORTHANDS = {"Pipeline": ("make_pipeline", "steps"), "FeatureUnion": ("make_union", "transformer_list")}


@dataclass(frozen=True)
class Code:
    """Source text, with any items between brackets. It is never made from a user's text except through repr."""

    opening: str
    items: tuple["Code", ...] = ()
    closing: str = ""

    def after(self, prefix: str) -> "Code":
        return Code(prefix + self.opening, self.items, self.closing)

    def __str__(self) -> str:
        return f"{self.opening}{', '.join(map(str, self.items))}{self.closing}"

    def laid_out(self, depth: int = 0, margin: int = 0) -> str:
        """Format the source on one line if it fits, and otherwise with an item a line. Flat items share lines."""
        if not self.items or len(INDENT) * depth + margin + len(str(self)) < WIDTH:
            return str(self)
        inner, lines = INDENT * (depth + 1), [""]
        packed = not any(item.items for item in self.items)
        for item in self.items:
            text = f"{item.laid_out(depth + 1)},"
            if lines[-1] and not (packed and len(inner + lines[-1] + text) < WIDTH):
                lines.append("")
            lines[-1] = f"{lines[-1]} {text}".lstrip()
        return "\n".join([self.opening, *(inner + line for line in lines), INDENT * depth + self.closing.lstrip(",")])


@dataclass(frozen=True)
class SourceWriter:
    """Collects the imports and the definitions that its source needs."""

    imports: dict[str, set[str]] = field(default_factory=dict)
    # By name, the source of what was copied from bakeoff, each after those that it uses.
    copies: dict[str, str] = field(default_factory=dict)

    def name(self, path: str) -> str:
        module, _, name = path.rpartition(".")
        if module.startswith("bakeoff."):
            return self.copy(resolve_name(path))
        public = ".".join(takewhile(lambda part: not part.startswith("_"), module.split(".")))
        self.imports.setdefault(public, set()).add(name)
        return name

    def copy(self, definition: Any) -> str:
        """Copy one of bakeoff's functions or classes, with all that it uses, and give its name."""
        self._copy(definition.__module__, definition.__name__, set())
        return definition.__name__

    def _copy(self, module: str, name: str, seen: set[tuple[str, str]]) -> None:
        if (module, name) in seen or name not in _top_level(module):
            return
        seen.add((module, name))
        statement, source = _top_level(module)[name]
        if name == CarriesSource.__name__:
            self.copies[name] = f'class {name}:\n    """Only a pickle needs what this adds."""'
        elif isinstance(statement, ast.ImportFrom):
            if str(statement.module).startswith("bakeoff."):
                self._copy(str(statement.module), name, seen)
            else:
                self.name(f"{statement.module}.{name}")
        elif name not in ALIASES:
            for node in ast.walk(statement):
                if isinstance(node, ast.Name):
                    self._copy(module, node.id, seen)
            self.copies[name] = source

    def import_lines(self) -> list[str]:
        return [f"from {module} import {', '.join(sorted(names))}" for module, names in sorted(self.imports.items())]

    def call(self, function: str, /, *arguments: Any, **keywords: Any) -> Code:
        named = (self.value(value).after(f"{key}=") for key, value in keywords.items())
        return Code(f"{function}(", (*map(self.value, arguments), *named), ")")

    def value(self, value: Any) -> Code:
        """Write a value as source, or raise TypeError if it has none."""
        if isinstance(value, Code):
            return value
        if isinstance(value, np.generic):
            return self.value(value.item())
        if isinstance(value, float) and not math.isfinite(value):
            return Code(str(value).replace("nan", "np.nan").replace("inf", "np.inf"))
        if value is None or type(value) in (bool, int, float, str):
            return Code(repr(value))
        if isinstance(value, Mapping):
            return Code("{", tuple(self.value(one).after(f"{self.value(key)}: ") for key, one in value.items()), "}")
        if isinstance(value, tuple):
            return Code("(", tuple(map(self.value, value)), ",)" if len(value) == 1 else ")")
        if isinstance(value, list):
            return Code("[", tuple(self._items(value)), "]")
        return self._object(value)

    def _items(self, values: list[Any]) -> Iterable[Code]:
        for code, run in groupby(map(self.value, values)):
            count = len(list(run))
            yield from [Code(f"*[{code}] * {count}")] if count > LONGEST_RUN else [code] * count

    def _object(self, value: Any) -> Code:
        kind = type(value)
        if isinstance(value, Blueprint):
            return self.call(self.name(value.path), **value.arguments)
        if isinstance(value, Step):
            return self.call(self.copy(kind), **vars(value))
        if isinstance(value, pd.Timestamp | pd.Timedelta):
            return Code(f"pd.{value!r}")
        if isinstance(value, attrgetter | itemgetter | methodcaller):
            reduced: Any = value.__reduce__()
            maker, arguments = reduced[:2]
            first: Any = getattr(maker, "args", ())
            return self.call(
                self.name(f"operator.{kind.__name__}"), *first, *arguments, **getattr(maker, "keywords", {})
            )
        if value is float or value is object:
            return Code(value.__name__)
        for alias, module in ALIASES.items():
            if getattr(module, name := getattr(value, "__name__", ""), None) is value:
                return Code(f"{alias}.{name}")
        if not kind.__module__.startswith(("sklearn.", "bakeoff.")):
            raise TypeError(f"{value!r} cannot be written as source.")
        if kind.__name__ in SHORTHANDS:
            maker, holder = SHORTHANDS[kind.__name__]
            return self.call(self.name(f"sklearn.pipeline.{maker}"), *(step for _, step in getattr(value, holder)))
        changed = {
            key: getattr(value, key)
            for key, parameter in inspect.signature(kind).parameters.items()
            if repr(getattr(value, key)) != repr(parameter.default)
        }
        first = [changed.pop(key) for key in ("func", "transformers") if key in changed]
        return self.call(self.name(f"{kind.__module__}.{kind.__name__}"), *first, **changed)


@cache
def _top_level(module: str) -> dict[str, tuple[ast.stmt, str]]:
    """Give the statement that binds each name at the top of a module, with its source."""
    text = inspect.getsource(sys.modules[module])
    lines = text.splitlines()
    found: dict[str, tuple[ast.stmt, str]] = {}
    for statement in ast.parse(text).body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            names = [alias.asname or alias.name for alias in statement.names]
        elif isinstance(statement, ast.FunctionDef | ast.ClassDef):
            names = [statement.name]
        else:
            assigned = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
            names = [node.id for node in assigned if isinstance(node.ctx, ast.Store)]
        first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
        found |= dict.fromkeys(names, (statement, "\n".join(lines[first - 1 : statement.end_lineno])))
    return found

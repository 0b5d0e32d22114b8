"""
Fair comparison of machine-learning models on tables.

Start with `compare`, which chooses among models. `parity` checks that one model matches another, and `compare_scores`
judges fold scores from any tool. Each returns a `Result`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bakeoff.errors import InputError, RunError
from bakeoff.version import __version__

if TYPE_CHECKING:
    from bakeoff import stats, testing
    from bakeoff.api.benchmark import BenchmarkResult, benchmark
    from bakeoff.api.check import check
    from bakeoff.api.compare import compare, compare_scores, load
    from bakeoff.api.parity import parity, parity_table
    from bakeoff.api.result import Result
    from bakeoff.metrics.metric import Metric
    from bakeoff.models.model import Model

__all__ = [
    "BenchmarkResult",
    "InputError",
    "Metric",
    "Model",
    "Result",
    "RunError",
    "__version__",
    "benchmark",
    "check",
    "compare",
    "compare_scores",
    "load",
    "parity",
    "parity_table",
    "stats",
    "testing",
]

# Names load on first use, so that `bakeoff --help` and each worker import only what they need.
# A function is in the module of its own name under api/, and these are the exceptions. No module directly under
# bakeoff/ may bear a function's name, since importing the module would put it in the function's place.
_HOMES = {
    "BenchmarkResult": "api.benchmark",
    "Metric": "metrics.metric",
    "Model": "models.model",
    "Result": "api.result",
    "compare_scores": "api.compare",
    "load": "api.compare",
    "parity_table": "api.parity",
}


def __getattr__(name: str) -> Any:
    if name in ("stats", "testing"):
        return import_module(f"bakeoff.{name}")
    if name in __all__:
        home = _HOMES.get(name, f"api.{name}")
        return getattr(import_module(f"bakeoff.{home}"), name)
    raise AttributeError(f"module 'bakeoff' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

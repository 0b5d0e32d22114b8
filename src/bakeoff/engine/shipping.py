"""Pickle a job so that a worker needs none of the user's files."""

import site
import sys
import sysconfig
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from types import ModuleType

import cloudpickle

from bakeoff.engine.job import Job
from bakeoff.errors import InputError


def users_modules() -> list[ModuleType]:
    """The modules that are imported, and are not installed libraries."""
    by_value = cloudpickle.list_registry_pickle_by_value()
    return [module for name, module in list(sys.modules.items()) if name not in by_value and _is_users(name, module)]


def ship(job: Job, modules: Sequence[ModuleType]) -> bytes:
    """
    The user's own modules travel by value. By name, a cluster would not find them, and a local worker that has outlived
    an edit and a reload would run the old code.
    """
    work = job.make_work()
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(work)
    except Exception:
        # A module may hold what cannot be pickled, such as a lock. Workers can still import it for themselves.
        pass
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    try:
        return cloudpickle.dumps(work)
    except Exception as error:
        remedy = "Open files, connections and locks cannot be sent: create them inside fit."
        raise InputError(f"{job.model!r} or the metric cannot be sent to a worker: {error}.", remedy) from None


def _is_users(name: str, module: object) -> bool:
    if type(module) is not ModuleType or vars(module).get("__name__") != name:
        return False
    file = vars(module).get("__file__")
    return isinstance(file, str) and file.endswith(".py") and not file.startswith(_installed())


@cache
def _installed() -> tuple[str, ...]:
    libraries = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    others = [entry for entry in sys.path if Path(entry).name in ("site-packages", "dist-packages")]
    return (*libraries, *others, site.getusersitepackages(), str(Path(__file__).parents[1]))

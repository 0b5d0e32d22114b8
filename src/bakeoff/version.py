"""The version of bakeoff, and those of the installed libraries, found without importing them."""

from functools import cache
from importlib import metadata

__version__ = "0.3.0"


@cache
def installed_version(*distributions: str) -> str | None:
    """Give the version of the first of these distributions that is installed."""
    for name in distributions:
        try:
            return metadata.version(name)
        except metadata.PackageNotFoundError:
            continue
    return None


def core_versions() -> dict[str, str]:
    """Give the versions of the libraries that every fit depends on."""
    names = ("numpy", "pandas", "scikit-learn", "scipy")
    return {"bakeoff": __version__} | {name: installed_version(name) or "unknown" for name in names}

"""Read the levels and the names of the prepared columns from a fitted transformer."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np


def levels_learnt(transformer: Any) -> dict[str, list[object]]:
    """Collect the levels of each column from the fitted encoders, however deeply they are nested."""
    learnt: dict[str, list[object]] = {}
    for part in _parts(transformer):
        for _, steps, names in getattr(part, "transformers_", ()):
            # A date or a text is named alone, and has no levels.
            for step in () if isinstance(names, str) else _parts(steps):
                for name, levels in zip(names, getattr(step, "categories_", ()), strict=False):
                    learnt.setdefault(name, []).extend(levels.tolist())
    return learnt


def prepared_names(transformer: Any) -> list[str] | None:
    """Name each column that the preparation gives, such as `age`, `plan_basic` and `joined_month`."""
    if not hasattr(transformer, "output_indices_"):
        return None
    names: list[str] = []
    for part, steps, columns in transformer.transformers_:
        place = transformer.output_indices_[part]
        if place.stop == place.start:
            continue
        found = _names_of_part(part, steps, [columns] if isinstance(columns, str) else list(columns))
        if len(found) != place.stop - place.start:
            return None
        names += found
    # The level `b` of a column `a` may meet a column `a_b`.
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name}#{place}" for place, name in enumerate(names)]


def source_columns(transformer: Any) -> list[str] | None:
    """Name the feature that each prepared column comes from. None if some come from several, or it cannot be told."""
    table = next((part for part in _parts(transformer) if hasattr(part, "output_indices_")), None)
    if table is None or "derived" in table.output_indices_:
        return None
    sources: list[str] = []
    for part, steps, columns in (one for one in table.transformers_ if one[0] != "remainder"):
        names, place = [columns] if isinstance(columns, str) else columns, table.output_indices_[part]
        # Only one-hot encoding gives a part's columns different widths, which scikit-learn keeps private.
        widths = getattr(steps[-1], "_n_features_outs", None) if names[1:] else None
        sources += np.repeat(names, widths or (place.stop - place.start) // len(names)).tolist()
    return sources


def derived_names(transformer: Any) -> list[str]:
    """Name the columns that the preparation derived from pairs, such as `price / area`."""
    parts = (getattr(part, "named_transformers_", {}) for part in _parts(transformer))
    return [name for part in parts if "derived" in part for name in part["derived"][0].get_feature_names_out()]


def _parts(transformer: Any) -> Iterator[Any]:
    """Yield the transformer, and all that its pipelines and unions hold."""
    yield transformer
    for _, part in (*getattr(transformer, "steps", ()), *getattr(transformer, "transformer_list", ())):
        yield from _parts(part)


def _names_of_part(part: str, steps: Any, columns: list[str]) -> list[str]:
    from bakeoff.preprocessing.transformers import SEASONS

    if part == "blanks":
        return [f"{column}_is_blank" for column in columns]
    if part.startswith("trend_"):
        return [f"{columns[0]}_elapsed_days"]
    if part.startswith("seasons_"):
        seasons = zip(SEASONS, steps[-1].categories_, strict=True)
        return [f"{columns[0]}_{name.removeprefix('dt.')}_{value:g}" for name, values in seasons for value in values]
    return _names_after(steps, columns)


def _names_after(steps: Any, columns: list[str]) -> list[str]:
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import FeatureUnion

    from bakeoff.preprocessing.transformers import DATE_PARTS

    names = columns
    for _, step in getattr(steps, "steps", ()):
        if isinstance(step, FeatureUnion):
            names = [f"{columns[0]}_{part.removeprefix('dt.')}" for part in ("elapsed_days", *DATE_PARTS)]
        elif isinstance(step, TfidfVectorizer | TruncatedSVD):
            names = [f"{columns[0]}_{name}" for name in step.get_feature_names_out()]
        elif hasattr(step, "get_feature_names_out") and getattr(step, "n_features_in_", None) == len(names):
            names = step.get_feature_names_out(getattr(step, "feature_names_in_", names)).tolist()
    return names

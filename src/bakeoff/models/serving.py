"""The confirmed model as one stock pipeline, from a raw table to the original labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bakeoff.data.reading import ColumnReading
from bakeoff.models.preparation import Prepared


@dataclass(frozen=True)
class Serving:
    # How each feature was read, in the order in which the preparation takes them.
    columns: Mapping[str, ColumnReading]
    labels: tuple[Any, ...]
    threshold: float | None


def serving_pipeline(prepared: Prepared, estimator: Any, serving: Serving) -> Any:
    from sklearn.pipeline import Pipeline

    return Pipeline([("prepare", prepared.transformer), ("model", estimator)])

"""What a Python caller can pass that no option can spell."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bakeoff.metrics.metric import Metric


@dataclass(frozen=True, eq=False)
class Objects:
    models: Mapping[str, object] | None = None
    # By name; the options hold the names.
    metrics: Mapping[str, Metric] = field(default_factory=dict)
    # By option, such as target or group: one value for each row, in place of a column's name.
    arrays: Mapping[str, Any] = field(default_factory=dict)
    cv: Any = None
    holdout_table: Any = None

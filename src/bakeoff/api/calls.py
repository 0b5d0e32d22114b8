"""What the public functions share: sorting their keywords, and running the request that those make."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from bakeoff import workflow
from bakeoff.api.result import Result
from bakeoff.engine.local import LocalPool
from bakeoff.errors import InputError
from bakeoff.metrics.custom import as_metric
from bakeoff.metrics.metric import Metric
from bakeoff.plan.sources import PythonObjects
from bakeoff.request import Request, models_as_objects

ARRAY_OPTIONS = ("target", "group", "time", "weight", "exposure", "incumbent_column")


def run_request(request: Request) -> Result:
    """Plan a request, fit its models and judge them."""
    if out := request.options.out:
        # The result outlives a change of directory.
        absolute = str(Path(out).expanduser().absolute())
        request = replace(request, options=request.options.model_copy(update={"out": absolute}))
    if not (request.client or request.options.scheduler):
        LocalPool(request.options.jobs).warm_up()
    plan = workflow.plan_for(request)
    return Result(workflow.run(request, plan), (request, plan))


def sort_keywords(keywords: Mapping[str, Any]) -> tuple[dict[str, Any], PythonObjects, Any]:
    """Sort keywords into the values that Options can hold, the Python objects, and a Dask client."""
    values = {name: value for name, value in keywords.items() if value is not None}
    arrays = {name: values.pop(name) for name in ARRAY_OPTIONS if name in values and _is_array(name, values[name])}
    models = models_as_objects(values["models"]) if "models" in values else None
    if models is not None:
        del values["models"]
    metrics: dict[str, Metric] = {}
    if "metric" in values:
        values["metric"] = _metric_name(values["metric"], metrics)
    if "secondary" in values:
        several = values["secondary"] if isinstance(values["secondary"], list | tuple) else [values["secondary"]]
        values["secondary"] = [_metric_name(metric, metrics) for metric in several]
    holdout, client = (_pop_object(values, name) for name in ("holdout_file", "scheduler"))
    return values, PythonObjects(models, metrics, arrays, values.pop("cv", None), holdout), client


def _is_array(option: str, value: Any) -> bool:
    if option == "group" and isinstance(value, list | tuple) and all(isinstance(name, str) for name in value):
        # Names of columns never repeat, and the values of a group column must.
        return len(set(value)) < len(value)
    return isinstance(value, Iterable) and not isinstance(value, str)


def _metric_name(metric: Any, metrics: dict[str, Metric]) -> str:
    if isinstance(metric, str):
        return metric
    if not isinstance(metric := as_metric(metric), Metric):
        remedy = 'Wrap a function as bakeoff.Metric("name", function, needs="probability").'
        raise InputError(f"A metric is a name, a bakeoff.Metric or a scikit-learn scorer, not {metric!r}.", remedy)
    if metrics.setdefault(metric.name, metric) != metric:
        raise InputError(f"Two metrics are named {metric.name!r}.", "Give each its own name.")
    return metric.name


def _pop_object(values: dict[str, Any], name: str) -> Any:
    return None if isinstance(values.get(name, ""), str | os.PathLike) else values.pop(name)

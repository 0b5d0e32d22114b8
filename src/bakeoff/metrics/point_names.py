"""Reading an operating point as it is typed: precision@recall=0.8, cost@fp=1,fn=5."""

import math
import re

from bakeoff.errors import InputError, nearest
from bakeoff.metrics import counts, operating
from bakeoff.metrics.metric import Scorer

EXAMPLES = {
    "precision@recall": "precision@recall=0.8",
    "recall@precision": "recall@precision=0.9",
    "recall@fpr": "recall@fpr=0.01",
    "precision@top": "precision@top=0.1",
    "f1@threshold": "f1@threshold=0.3",
    "cost@fn,fp": "cost@fp=1,fn=5",
}
READ_OFF_CURVE: dict[str, type[operating.ReadOffCurve]] = {
    "precision@recall": operating.PrecisionAtRecall,
    "recall@precision": operating.RecallAtPrecision,
    "recall@fpr": operating.RecallAtFalsePositiveRate,
    "precision@top": operating.PrecisionAtTop,
}


def operating_point(text: str) -> Scorer:
    """The name loses its spaces and capitals, and each number is written in its shortest form."""
    measure, _, rest = re.sub(r"\s*([@=,])\s*", r"\1", text.strip().lower()).partition("@")
    settings = sorted(part.partition("=")[::2] for part in rest.split(","))
    kind = f"{measure}@{','.join(key for key, _ in settings)}"
    if kind not in EXAMPLES:
        raise InputError(f"There is no metric {text!r}.", nearest(text, EXAMPLES.values()))
    numbers = {key: _number(value, key, text, kind) for key, value in settings}
    if measure == "cost":
        return _cost(numbers["fp"], numbers["fn"], text)

    [(key, level)] = numbers.items()
    # No false positive at all is a point that people work at; no recall, or no rows, is not.
    if not (0 < level <= 1 or (level == 0 and key == "fpr")):
        cause = f"In the metric {text!r}, {key} must be {'from 0' if key == 'fpr' else 'above 0 and'} up to 1."
        raise InputError(cause, f"Write it as a share, as in {EXAMPLES[kind]}.")
    name = f"{kind}={_shortest(level)}"
    if kind in READ_OFF_CURVE:
        return READ_OFF_CURVE[kind](name=name, title=name, level=level)
    return operating.CountedAtThreshold(
        name=name, title=name, needs="probability", margin=operating.POINT_MARGIN, formula=counts.f1, threshold=level
    )


def _cost(false_positive: float, false_negative: float, text: str) -> Scorer:
    if min(false_positive, false_negative) <= 0:
        raise InputError(
            f"In the metric {text!r}, both costs must be above 0: a free mistake needs no model.",
            "Give what a false positive and a false negative each cost, as in cost@fp=1,fn=5.",
        )
    name = f"cost@fp={_shortest(false_positive)},fn={_shortest(false_negative)}"
    prices = operating.Prices(name, false_positive, false_negative)
    return operating.Cost(name=name, title=name, bounds=(0.0, max(false_positive, false_negative)), terms=prices)


def _number(value: str, key: str, text: str, kind: str) -> float:
    try:
        number = float(value)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        cause = f"In the metric {text!r}, {key} must be a number{f', not {value!r}' if value else ''}."
        raise InputError(cause, f"Write it as in {EXAMPLES[kind]}.")
    return number


def _shortest(number: float) -> str:
    return repr(abs(number)).removesuffix(".0")

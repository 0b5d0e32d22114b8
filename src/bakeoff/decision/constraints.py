"""The limits that a model must meet to be chosen, and the finalists that follow from them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from bakeoff.decision.standings import Standings
from bakeoff.fitting.model_result import ModelResult, simplest_class
from bakeoff.notes import figure, listed, size_in_words
from bakeoff.options import Options
from bakeoff.runs.descriptions import Round


@dataclass(frozen=True)
class Breach:
    # To follow the model's name: "takes 12 MB, over --max-size 5 MB".
    clause: str
    # The measured value over the limit; infinite where no looser limit would let the model in.
    ratio: float = math.inf


@dataclass(frozen=True)
class Constraints:
    """The user's limits. Timings are judged by their median over the folds, and size by the largest."""

    max_latency: float | None = None
    max_bytes: int | None = None
    max_fit_seconds: float | None = None
    explainable: bool = False

    @classmethod
    def of(cls, options: Options) -> Self:
        return cls(options.max_latency, options.max_bytes, options.max_fit_seconds, options.explainable)

    def allow(self, entry: ModelResult) -> bool:
        return not self.breaches(entry)

    def cut_rivals(self, results: Sequence[ModelResult], deciding: Round) -> list[str]:
        """Name the models that ran out of time before the decision, and that might have been chosen."""
        late = (model for model in results if model.status == "timed_out" and model.round <= deciding)
        # Their costs were never measured, and so might have met any limit.
        without_costs = Constraints(explainable=self.explainable)
        return [model.name for model in late if not model.incumbent and without_costs.allow(model)]

    def breaches(self, entry: ModelResult) -> list[Breach]:
        limits: list[tuple[str, float | None, float | None, str, Callable[[float], str]]] = [
            ("max-latency", self.max_latency, entry.latency, "takes {} ms for 1,000 rows", figure),
            ("max-size", self.max_bytes, entry.size, "takes up {}", size_in_words),
            ("max-fit-seconds", self.max_fit_seconds, entry.fit_time, "takes {} s to fit", figure),
        ]
        found = list(map(Breach, entry.breaches))
        for option, limit, value, verb, show in limits:
            # An incumbent known only by its scores has no costs to measure, and is running already.
            if limit is not None and value is None and not entry.incumbent:
                found.append(Breach(f"has no measurement to hold against --{option}"))
            elif limit is not None and value is not None and value > limit:
                found.append(Breach(f"{verb.format(show(value))} (--{option} is {show(limit)})", value / limit))
        if self.explainable and not (entry.explainable or entry.simplicity in ("linear", "additive")):
            found.append(Breach("is not linear, additive or declared explainable (--explainable)"))
        return found

    def why_not(self, entry: ModelResult) -> str:
        return listed(breach.clause for breach in self.breaches(entry))

    def nearest_miss(self, ranked: Sequence[ModelResult]) -> ModelResult:
        """Find the model whose worst breach is the smallest. Among equals, take the first."""
        return min(ranked, key=lambda entry: max(breach.ratio for breach in self.breaches(entry)))


def finalists(standings: Standings, constraints: Constraints, top: int) -> list[str]:
    """
    Name the models to tune, the best first. There are none if no model meets the constraints.

    They are the top models that meet them, the simplest that is not detectably worse than their leader, and the
    incumbent. A blend has nothing to tune, and takes no finalist's place.
    The variants of one model take one place between them, and are all tuned if one is.
    """
    eligible = [entry for entry in standings.ranked if constraints.allow(entry) and not entry.is_blend]
    if not eligible:
        return []
    leader, *others = eligible
    in_reach = [leader, *(entry for entry in others if standings.compare(leader.name, entry.name).verdict != "better")]
    models = [entry for place, entry in enumerate(eligible) if not _is_variant_of_any(entry, eligible[:place])]
    chosen = [*models[:top], *simplest_class(in_reach)[:1]]
    chosen += [entry for entry in eligible if _is_variant_of_any(entry, chosen)]
    return [entry.name for entry in standings.ranked if entry in chosen or entry.incumbent]


def _is_variant_of_any(entry: ModelResult, others: Sequence[ModelResult]) -> bool:
    return any(entry.parts and other.parts and entry.parts.is_variant_of(other.parts) for other in others)

"""The look-ups that sections and plots share. There is one view for each type of result."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bakeoff.models.model import BLEND
from bakeoff.options import Options
from bakeoff.report.numbers import NumberFormat, spread_of
from bakeoff.report.plots.chart import Axis
from bakeoff.runs.descriptions import (
    DesignSummary,
    FoldScore,
    FoldTerms,
    MetricSummary,
    ModelSummary,
    Round,
    RunModelSummary,
    TuningSummary,
)
from bakeoff.runs.evidence import Comparison, Decision
from bakeoff.runs.results import BakeoffResult, BaseResult, ComparisonResult, ParityResult, PlanResult, RunResult

ROUND_NAMES = {Round.DEFAULTS: "Round 1, default settings", Round.TUNED: "Round 2, tuned"}


@dataclass(frozen=True, eq=False)
class ResultView:
    """What can be asked of any result: its options, its primary metric and its notes."""

    result: BaseResult

    @property
    def plan(self) -> Options:
        return self.result.plan

    @property
    def metric(self) -> MetricSummary:
        return self.result.metric

    @property
    def title(self) -> str:
        return self.metric.title

    @property
    def direction(self) -> str:
        return self.metric.direction

    @property
    def level(self) -> str:
        return f"{100 * (1 - self.plan.alpha):g}%"

    @property
    def folds(self) -> int:
        return self.plan.folds or 1

    @property
    def terms(self) -> FoldTerms:
        return self.result.terms

    @property
    def repeats(self) -> int:
        return self.plan.repeats or 1

    @property
    def score_axis(self) -> Axis:
        return Axis(f"{self.title} ({self.direction})")

    def notes(self, *codes: str) -> list[str]:
        return [note.message for note in self.result.notes if note.code in codes]


@dataclass(frozen=True, eq=False)
class PlanView(ResultView):
    """What can be asked of a result that has a table and folds of its own."""

    result: PlanResult

    @property
    def design(self) -> DesignSummary:
        return self.result.design

    @property
    def is_timed(self) -> bool:
        return self.plan.time is not None

    @property
    def has_periods(self) -> bool:
        return self.is_timed and all(fold.period for fold in self.design.folds)


@dataclass(frozen=True, eq=False)
class ComparisonView(ResultView):
    """What can be asked of a result that compares models, by model and by round."""

    result: ComparisonResult

    @property
    def decision(self) -> Decision:
        return self.result.decision

    @property
    def margin(self) -> float:
        """The gap that is too small to matter, or zero where no model had a score to guess it from."""
        return self.plan.margin or 0.0

    @cached_property
    def models(self) -> Mapping[str, ModelSummary]:
        return {model.name: model for model in self.result.models}

    @property
    def tuned(self) -> dict[str, TuningSummary]:
        """The models that bakeoff tuned, each with what its tuning spent and found."""
        models = (model for model in self.result.models if isinstance(model, RunModelSummary))
        return {model.name: model.tuning for model in models if model.tuning}

    @property
    def rounds(self) -> list[Round]:
        """The rounds that were played, starting with the one that decided."""
        played = {model.round for model in self.models.values()} | {Round.DEFAULTS}
        return sorted(played, key=lambda round: round != self.decision.round)

    def is_blend(self, name: str) -> bool:
        model = self.models[name]
        return isinstance(model, RunModelSummary) and model.source == BLEND

    def is_dummy(self, name: str) -> bool:
        return self.models[name].role == "dummy"

    def style(self, name: str) -> int | None:
        """Number a model so that it looks the same in every plot: 0 for the choice, and None (grey) for dummy."""
        if self.is_dummy(name):
            return None
        others = (other for other in self.models if not self.is_dummy(other))
        return sorted(others, key=lambda other: other != self.decision.model).index(name)

    def status(self, name: str, round: Round) -> str:
        """Give a model's status in a round. A model that went on to a later round was ok in this one."""
        model = self.models[name]
        return model.status if model.round == round else "ok"

    def is_judged(self, name: str, round: Round) -> bool:
        return not self.is_dummy(name) and self.result.is_judged(name, round)

    def entrants(self, round: Round) -> list[str]:
        """List a round's models from best to worst, followed by those without a verdict and then dummy."""
        names = [name for name, model in self.models.items() if model.round >= round]

        def rank(name: str) -> tuple[bool, bool, float]:
            loss = -self.metric.sign * values.mean() if len(values := self.values(name, round)) else math.inf
            return self.is_dummy(name), not self.is_judged(name, round), loss

        return sorted(names, key=rank)

    def scored(self, round: Round) -> list[str]:
        return [name for name in self.entrants(round) if self.folds_of(name, round)]

    def judged(self, round: Round) -> list[str]:
        return [name for name in self.entrants(round) if self.is_judged(name, round)]

    def folds_of(self, name: str, round: Round) -> list[FoldScore]:
        return self._scores.get((name, round), [])

    def values(self, name: str, round: Round, metric: str | None = None) -> np.ndarray:
        """Give a model's score on each fold, with NaN where the metric is undefined."""
        return np.array([row.metrics.get(metric or self.metric.name) for row in self.folds_of(name, round)], float)

    def cost(self, name: str, round: Round, cost: str) -> float | None:
        """Sum up a cost over the folds as the constraints do: the largest size, or the median time."""
        values = np.array([getattr(row, cost) for row in self.folds_of(name, round)], float)
        if not len(values) or np.isnan(values).any():
            return None
        return float(values.max() if cost == "model_bytes" else np.median(values))

    def digits(self, metric: str | None = None) -> NumberFormat:
        each = [self.values(name, round, metric) for name, round in self._scores if not self.is_dummy(name)]
        return NumberFormat.for_scores((values.mean() for values in each), map(spread_of, each))

    def pairs(self, round: Round) -> list[Comparison]:
        return [pair for pair in self.result.comparisons if pair.round == round]

    def round_name(self, round: Round) -> str:
        """Name a round for a heading. The only round of a run needs no name."""
        return ROUND_NAMES[round] if len(self.rounds) > 1 else ""

    def label(self, name: str, round: Round) -> str:
        model = self.models[name]
        if model.role != "incumbent":
            return name
        as_deployed = round == Round.TUNED and name not in self.tuned and bool(self.folds_of(name, round))
        return f"{name} (incumbent{', as deployed' if as_deployed else ''})"

    @cached_property
    def _scores(self) -> dict[tuple[str, Round], list[FoldScore]]:
        found: dict[tuple[str, Round], list[FoldScore]] = {}
        for row in self.result.scores:
            found.setdefault((row.model, row.round), []).append(row)
        return found


@dataclass(frozen=True, eq=False)
class RunView(ComparisonView, PlanView):
    """What can be asked of a result whose models bakeoff fitted itself."""

    result: RunResult

    @cached_property
    def models(self) -> Mapping[str, RunModelSummary]:
        return {model.name: model for model in self.result.models}


@dataclass(frozen=True, eq=False)
class BakeoffView(RunView):
    result: BakeoffResult


@dataclass(frozen=True, eq=False)
class ParityView(RunView):
    result: ParityResult

    @property
    def pair(self) -> Comparison | None:
        """Mine against the baseline in the last round, if both got a verdict there."""
        return next(iter(self.pairs(self.decision.round)), None)

    def entrants(self, round: Round) -> list[str]:
        """List the two sides in the order in which they were given, whichever scored better."""
        return [name for name, model in self.models.items() if model.round >= round]

"""What the rounds of a run found, which is all that a decision rests on."""

from collections.abc import Sequence
from dataclasses import dataclass

from bakeoff.decision.constraints import Constraints
from bakeoff.decision.standings import Standings
from bakeoff.fitting.model_result import ModelResult
from bakeoff.models.custom.prior_training import PriorTraining
from bakeoff.notes import Note


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Every model's results in the rounds so far, and how the models stand in each round."""

    results: Sequence[ModelResult]
    standings: Sequence[Standings]
    # The models that were already trained when they were handed over.
    trained_before: Sequence[PriorTraining]
    notes: Sequence[Note] = ()

    @property
    def defaults(self) -> Standings:
        return self.standings[0]

    @property
    def latest(self) -> list[ModelResult]:
        """List each model's result in the last round that it reached."""
        return list({model.name: model for model in self.results}.values())

    def cut_rivals(self, deciding: Standings, constraints: Constraints) -> list[str]:
        """Name the models that ran out of time before the decision, and that might have been chosen."""
        late = (model for model in self.results if model.status == "timed_out" and model.round <= deciding.round)
        return [model.name for model in late if not model.incumbent and constraints.may_allow(model)]

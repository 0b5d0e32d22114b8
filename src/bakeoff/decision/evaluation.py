"""What the rounds of a run found, which is all that a decision rests on."""

from collections.abc import Sequence
from dataclasses import dataclass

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

"""Which of the models within noise to take, and what speaks for it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bakeoff.fitting.model_result import ModelResult, simplest_class
from bakeoff.models.model import KERNEL
from bakeoff.models.variant import columns_in_words
from bakeoff.runs.evidence import Ground

# Timings of one pair of models differ by less than this factor from one run to the next.
CLEAR_FACTOR = 2


@dataclass(frozen=True)
class Choice:
    entry: ModelResult
    ground: Ground
    # The models within noise, their leader first.
    close: Sequence[ModelResult]
    # The best score of the same class, or the fuller variant, where that gave way to the choice.
    gave_way: ModelResult | None = None

    @property
    def costs(self) -> tuple[float, float] | None:
        """The latencies or sizes that decided, the choice's first."""
        if self.gave_way is None or self.ground == "plainer":
            return None
        ours, theirs = (one.latency if self.ground == "faster" else one.size for one in (self.entry, self.gave_way))
        return ours or 0.0, theirs or 0.0

    @property
    def virtues(self) -> tuple[str, ...]:
        """The respects in which the choice is ahead of every other model within noise."""
        entry, others = self.entry, [one for one in self.close if one is not self.entry]
        loss = entry.calibration_loss
        true_of_it = {
            "simplest": self.ground == "simplest" and all(one.simplicity != entry.simplicity for one in others),
            "fastest": all(_clearly_faster(entry, one) for one in others),
            "best calibrated": loss is not None and all(loss < (one.calibration_loss or 0) for one in others),
        }
        return tuple(virtue for virtue, is_true in true_of_it.items() if others and is_true)

    @property
    def does_without(self) -> tuple[str, ...]:
        """The columns and steps that fuller variants within noise have, and the choice lacks."""
        chosen = self.entry.parts
        fuller = (entry.parts for entry in self.close if _is_plainer(self.entry, entry))
        extras = [parts.beyond(chosen) for parts in fuller if parts and chosen]
        columns = list(dict.fromkeys(name for names, _ in extras for name in names))
        return *columns_in_words(columns), *dict.fromkeys(step for _, steps in extras for step in steps)


def choose(close: Sequence[ModelResult]) -> Choice:
    if len(close) == 1:
        return Choice(close[0], "clear_lead", close)
    if incumbent := next((entry for entry in close if entry.incumbent), None):
        return Choice(incumbent, "incumbent", close)
    choice = _choose_a_model(close)
    plainer = [entry for entry in close if _is_plainer(entry, choice.entry)]
    if plainest := [entry for entry in plainer if not any(_is_plainer(other, entry) for other in plainer)]:
        return Choice(plainest[0], "plainer", close, choice.entry)
    return choice


def _is_plainer(entry: ModelResult, other: ModelResult) -> bool:
    return bool(entry.parts and other.parts and entry.parts.is_plainer_than(other.parts))


def _choose_a_model(close: Sequence[ModelResult]) -> Choice:
    # A blend is less simple than any single model, even one of unknown class.
    singles = [entry for entry in close if not entry.is_blend]
    # So is a model that holds its training rows, beside one that holds none.
    singles = [entry for entry in singles if entry.simplicity != KERNEL] or singles
    if len(singles) == 1:
        return Choice(singles[0], "simplest", close)
    if any(entry.simplicity is None for entry in singles):
        return Choice(singles[0], "unknown_class", close)
    best, *others = simplest_class(close)
    if faster := next((entry for entry in others if _clearly_faster(entry, best)), None):
        return Choice(faster, "faster", close, best)
    if smaller := next((entry for entry in others if _clearly_smaller(entry, best)), None):
        return Choice(smaller, "smaller", close, best)
    return Choice(best, "simplest", close)


def _clearly_faster(entry: ModelResult, other: ModelResult) -> bool:
    if entry.latency is None or other.latency is None:
        return False
    in_every_fold = (np.asarray(entry.ms_per_1k_rows) < np.asarray(other.ms_per_1k_rows)).all()
    return bool(in_every_fold) and CLEAR_FACTOR * entry.latency <= other.latency


def _clearly_smaller(entry: ModelResult, other: ModelResult) -> bool:
    if entry.size is None or not other.size:
        return False
    much_slower = entry.latency and other.latency and entry.latency >= CLEAR_FACTOR * other.latency
    return CLEAR_FACTOR * entry.size <= other.size and not much_slower

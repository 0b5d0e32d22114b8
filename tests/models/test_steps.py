"""Steps nest: each learns and predicts on the scale that the steps outside it leave."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from bakeoff.metrics.prediction import Prediction
from bakeoff.models.fitted import finished, learnt
from bakeoff.models.steps import LogTarget, Step, as_records, from_records
from bakeoff.preprocessing.preparation import TargetCoding


@dataclass(frozen=True)
class Offset(Step):
    learns = True
    by: float = 0.0

    def learn(self, prediction, y, weights, columns):
        return replace(self, by=float(np.mean(y - prediction.values)))

    def after(self, prediction, columns):
        return replace(prediction, values=prediction.values + self.by)


@pytest.mark.parametrize(
    ("steps", "change"), [((Offset(), LogTarget()), np.multiply), ((LogTarget(), Offset()), np.add)]
)
def test_a_step_learns_on_its_own_scale_and_survives_the_store(steps, change):
    logs, coding = Prediction("value", np.arange(4.0)), TargetCoding("regression", np.empty(0, int), 0)
    y = change(np.exp(logs.values), 3)
    stored = as_records(learnt(steps, logs, y, None, {}, coding))
    np.testing.assert_allclose(finished(from_records(stored), logs, {}, coding).values, y)

"""A column in another unit is named, and rows like the training rows are not."""

import numpy as np
import pandas as pd
import pytest

from bakeoff.trained.training_summary import TrainingSummary

DRAWS = {
    "normal": lambda random, size: random.normal(size=size),
    "skewed": lambda random, size: random.lognormal(sigma=1.5, size=size),
    "long tails": lambda random, size: random.standard_t(2, size=size),
    "mostly zero": lambda random, size: random.lognormal(size=size) * (random.random(size) < 0.02),
}


def far_outside(training, new):
    return [note.message for note in TrainingSummary.of(training, training[:0]).out_of_range(new)]


@pytest.mark.parametrize("new_rows", [1, 200, 3000])
@pytest.mark.parametrize("shape", DRAWS)
def test_rows_like_the_training_rows_raise_no_alarm(shape, new_rows):
    random = np.random.default_rng(0)
    training, new = (pd.DataFrame(DRAWS[shape](random, (rows, 100))) for rows in (200, new_rows))
    assert far_outside(training, new) == []


def test_a_lone_wild_value_and_dates_of_another_age_are_named():
    training = pd.DataFrame({"age": np.linspace(18, 90, 200), "born": pd.date_range("2000-01-01", periods=200)})
    new = training[:20].assign(age=[9999.0, *[40] * 19], born=pd.Timestamp("1900-01-01"))
    age, born = far_outside(training, new)
    assert "18 to 90, in 1 row, such as 9,999" in age
    assert "in 20 rows, such as 1900-01-01" in born

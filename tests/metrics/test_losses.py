"""The deviances and pinball loss, against scikit-learn."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk

from bakeoff.errors import InputError
from bakeoff.metrics.catalogue import scorer_for
from bakeoff.metrics.losses import Loss
from bakeoff.metrics.prediction import Prediction

THEIRS = {
    "poisson_deviance": sk.mean_poisson_deviance,
    "gamma_deviance": sk.mean_gamma_deviance,
    **{f"tweedie_deviance@power={p}": partial(sk.mean_tweedie_deviance, power=p) for p in (1, 1.2, 1.5, 2, 3)},
    **{f"pinball@q={q}": partial(sk.mean_pinball_loss, alpha=q) for q in (0.05, 0.9)},
}


def claims(name, seed, unit=1.0):
    random = np.random.default_rng(seed)
    y = random.gamma(1, unit, 30) * ((random.random(30) < 0.3) | (Loss.of(name).power >= 2))
    return y, random.gamma(2, unit, 30), random.exponential(size=30)


@pytest.mark.parametrize("name", THEIRS)
@settings(derandomize=True, deadline=None, database=None, max_examples=8)
@given(seed=st.integers(0, 999), unit=st.sampled_from([1e-4, 1, 1e6]))
def test_scores_draws_and_left_out_rows_equal_scikit_learns(name, seed, unit):
    y, values, weights = claims(name, seed, unit)
    scorer, said, theirs = scorer_for(name, "regression"), Prediction("value", values), THEIRS[name]
    assert scorer.score(y, said) == pytest.approx(theirs(y, values), rel=1e-9)
    assert scorer.score_draws(y, said, weights[None])[0] == pytest.approx(theirs(y, values, sample_weight=weights))
    assert scorer.leave_one_out(y, said)[0] == pytest.approx(theirs(y[1:], values[1:]))


@pytest.mark.parametrize("name", [*THEIRS, "mae", "rmse"])
def test_the_loss_of_a_total_is_the_weighted_loss_of_its_rate(name):
    y, values, exposure = claims(name, 0)
    loss = Loss.of(name)
    assert loss.by_row(y, values) == pytest.approx(exposure**loss.degree * loss.by_row(y / exposure, values / exposure))


@pytest.mark.parametrize("lowest", [0.0, -1.0])
def test_a_deviance_has_no_value_for_a_prediction_that_is_not_positive(lowest):
    said = Prediction("value", np.array([lowest, 1.0]))
    assert np.isnan(scorer_for("poisson_deviance", "regression").score(np.array([0.0, 1.0]), said))


@pytest.mark.parametrize(
    ("name", "task", "cause"),
    [
        ("tweedie_deviance@power=0.5", "regression", "1 or more"),
        ("pinball@q=90", "regression", "between 0 and 1"),
        ("pinball", "regression", "pinball@q=0.9"),
        ("tweedie_deviance", "regression", "tweedie_deviance@power=1.5"),
        ("pinball@q=0.9", "binary", "for regression tasks"),
    ],
)
def test_a_mistyped_loss_is_refused_with_the_way_to_write_it(name, task, cause):
    with pytest.raises(InputError, match=cause):
        scorer_for(name, task)

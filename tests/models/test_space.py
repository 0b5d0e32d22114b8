import numpy as np
import optuna
import pytest
from scipy import stats

from bakeoff.models.space import Range, draw, suggest

SPACE = {"C": stats.loguniform(0.01, 100), "depth": stats.randint(2, 5), "layers": [(8,), (8, 8), None]}


def test_draws_repeat_for_a_seed_and_are_plain_values():
    drawn = draw(SPACE, 10, seed=1)
    assert drawn == draw(SPACE, 10, seed=1) != draw(SPACE, 10, seed=2)
    assert {(type(one["C"]), type(one["depth"])) for one in drawn} == {(float, int)}


@pytest.mark.parametrize("values", [[1, 2, 3], stats.randint(1, 4), np.arange(1, 4)])
def test_a_finite_space_is_used_up_before_it_repeats(values):
    drawn = [tuple(one.values()) for one in draw({"a": values, "b": ["x", "y"]}, 8, seed=0)]
    assert len(drawn) == 8 and len(set(drawn[:6])) == 6


def test_a_range_has_scipys_quantiles():
    for quantile in (0.01, 0.4, 0.99):
        assert Range(0.1, 30.0, log=True).ppf(quantile) == pytest.approx(stats.loguniform(0.1, 30).ppf(quantile), 1e-3)
        assert Range(2, 8).ppf(quantile) == stats.randint(2, 9).ppf(quantile)


def test_tpe_searches_lists_and_distributions():
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    tried = []
    for _ in range(40):
        tried.append(suggest(SPACE, trial := study.ask()))
        study.tell(trial, abs(np.log(tried[-1]["C"] / 10)))
    assert {one["depth"] for one in tried} == {2, 3, 4} and {one["layers"] for one in tried} == set(SPACE["layers"])
    assert 4 < np.median([one["C"] for one in tried[20:]]) < 25

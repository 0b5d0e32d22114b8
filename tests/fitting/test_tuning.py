import numpy as np
import pytest

from bakeoff.fitting.tuning import race


@pytest.mark.parametrize("higher_is_better", [True, False])
def test_a_third_survive_each_fold_and_the_best_of_them_wins(higher_is_better):
    merit = np.random.default_rng(0).permutation(20).astype(float)
    raced = race(
        lambda trial, fold: merit[trial] * (1 if higher_is_better else -1), 20, 3, higher_is_better=higher_is_better
    )
    assert np.isfinite(raced.scores).sum(axis=0).tolist() == [20, 7, 3]
    assert (raced.winner, raced.fits) == (merit.argmax(), 30)


def test_the_winner_has_the_best_mean_and_not_the_best_last_fold():
    scores = np.array([[0.5, 0.9], [0.9, 0.6], [0.1, 1.0]])
    assert race(lambda trial, fold: scores[trial, fold], 3, 2, higher_is_better=True, racing=False).winner == 1


def test_the_defaults_win_a_tie_and_a_failure_loses_to_anything():
    assert race(lambda trial, fold: 1.0, 9, 3, higher_is_better=True).winner == 0
    assert race(lambda trial, fold: 99.0 if trial == 4 else np.nan, 9, 3, higher_is_better=False).winner == 4


def test_a_fold_that_scores_no_trial_is_passed_over():
    scores = np.array([[0.5, np.nan], [0.9, np.nan]])
    assert race(lambda trial, fold: scores[trial, fold], 2, 2, higher_is_better=True, racing=False).winner == 1

import numpy as np
import pytest
from sklearn.metrics import f1_score, log_loss

from bakeoff.errors import InputError
from bakeoff.metrics.catalogue import scorer_for
from bakeoff.metrics.metric import Metric
from bakeoff.metrics.prediction import Prediction

Y = np.array([0, 1, 1, 0, 1])
PREDICTION = Prediction("probability", np.array([0.2, 0.9, 0.4, 0.6, 0.7]))
WEIGHTS = np.array([0.5, 2, 1, 0, 3])


def own(function, **keywords):
    return scorer_for(Metric("mine", function, **keywords), "binary")


@pytest.mark.parametrize(
    ("function", "needs", "name"), [(log_loss, "probability", "log_loss"), (f1_score, "label", "f1")]
)
def test_a_function_with_sample_weight_gets_the_weights_and_the_output_that_it_needs(function, needs, name):
    scorer, built_in = own(function, needs=needs), scorer_for(name, "binary")
    draws = np.array([WEIGHTS, WEIGHTS[::-1]])
    assert scorer.takes_weights
    assert scorer.score(Y, PREDICTION, WEIGHTS) == pytest.approx(built_in.score(Y, PREDICTION, WEIGHTS))
    assert scorer.score_draws(Y, PREDICTION, draws) == pytest.approx(built_in.score_draws(Y, PREDICTION, draws))
    assert scorer.leave_one_out(Y, PREDICTION) is None


def test_without_sample_weight_a_draw_repeats_rows_and_fractions_are_refused():
    scorer = own(lambda y, chances: chances.sum())
    assert not scorer.takes_weights
    assert scorer.score_draws(Y, PREDICTION, np.array([[3, 0, 1, 0, 0]])) == pytest.approx([3 * 0.2 + 0.4])
    with pytest.raises(InputError, match="sample_weight"):
        scorer.score_draws(Y, PREDICTION, WEIGHTS[None])


def test_a_draw_that_the_function_cannot_score_is_nan():
    scores = own(log_loss).score_draws(Y, PREDICTION, np.array([Y, np.ones(5)]))
    assert list(np.isnan(scores)) == [True, False]


def test_a_function_cannot_damage_what_is_stored():
    def scribble(y, chances, sample_weight):
        y[:], chances[:], sample_weight[:] = 9, 9, 9
        return 0

    y, chances, weights = Y.copy(), PREDICTION.values.copy(), np.ones(5)
    own(scribble).score(y, Prediction("probability", chances), weights)
    np.testing.assert_array_equal([y, chances, weights], [Y, PREDICTION.values, np.ones(5)])


@pytest.mark.parametrize(
    ("function", "said"),
    [
        (lambda y, chances: 1 / 0, "'mine' raised ZeroDivisionError"),
        (lambda y, chances: None, "returned None"),
        (lambda y, chances: "0.5", "returned '0.5'"),
        (lambda y, chances: y - chances, "returned array"),
        (lambda model, X, y: 0, r"cannot be called with \(y_true, prediction\)"),
    ],
)
def test_a_faulty_function_is_named(function, said):
    with pytest.raises(InputError, match=said):
        own(function).score(Y, PREDICTION)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ((log_loss, "mine"), "name is a text"),
        (("fold", log_loss), "already a column"),
        (("mine", "log_loss"), "not a function"),
        (("mine", log_loss, "probabilities"), "Did you mean 'probability'"),
        (("mine", log_loss, "label", "no"), "higher_is_better='no'"),
    ],
)
def test_a_metric_checks_its_arguments(arguments, said):
    with pytest.raises(InputError, match=said):
        Metric(*arguments)


@pytest.mark.parametrize(("needs", "task"), [("probability", "regression"), ("value", "binary")])
def test_a_metric_must_need_what_the_task_gives(needs, task):
    with pytest.raises(InputError, match=f"needs='{needs}'"):
        scorer_for(Metric("mine", log_loss, needs), task)

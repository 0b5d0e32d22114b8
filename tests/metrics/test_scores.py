"""Every built-in metric against scikit-learn or a plain loop, and its draws and row values against brute force."""

import pickle
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk

from bakeoff.metrics.catalogue import BY_TASK, scorer_for, stored_metric
from bakeoff.metrics.curve import curve_points
from bakeoff.metrics.metric import labels_of
from bakeoff.metrics.operating import rates_at_threshold
from bakeoff.metrics.prediction import Prediction, pool_predictions
from bakeoff.metrics.prices import prices_of
from bakeoff.metrics.top_share import highest_share, lift, recall, top_deciles

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
quick = settings(derandomize=True, deadline=None, database=None, max_examples=20)
COST, CUT = "cost@fp=1,fn=5", 0.25
PROFIT = "profit@tp=18,fp=-2,fn=-3,tn=0.5"
CLASS_NAMES = {"binary": ("a", "b"), "multiclass": ("a", "b", "c")}
WEIGHTINGS = {
    "none": lambda rng, n: None,
    "equal": lambda rng, n: np.full(n, 0.1),
    "whole": lambda rng, n: rng.integers(1, 4, n),
    "zeros": lambda rng, n: rng.exponential(size=n) * ((np.arange(n) < 6) | (rng.random(n) < 0.6)),
    "skewed": lambda rng, n: rng.lognormal(sigma=3, size=n),
}


def make_fold(task, seed, rows, tied, weighting):
    """The first six rows hold every class twice, and always have weight."""
    rng = np.random.default_rng(seed)
    weights = WEIGHTINGS[weighting](rng, rows)
    if task not in CLASS_NAMES:
        y = rng.normal(50, 3, rows)
        return y, Prediction("value", (y + rng.normal(size=rows)).round(0 if tied else 9)), weights
    classes = len(CLASS_NAMES[task])
    y = np.append(np.arange(6) % classes, rng.integers(classes, size=rows - 6))
    votes = (rng.integers(0, 3, (rows, classes)) if tied else rng.random((rows, classes))).astype(float)
    votes[np.arange(rows), np.where(rng.random(rows) < 0.6, y, rng.integers(classes, size=rows))] += 1
    chances = votes / votes.sum(axis=1, keepdims=True)
    cuts = {COST: CUT, PROFIT: CUT}
    return y, Prediction("probability", chances[:, 1] if classes == 2 else chances, thresholds=cuts), weights


def folds(task):
    weightings = st.sampled_from(list(WEIGHTINGS))
    return st.builds(partial(make_fold, task), st.integers(0, 10**6), st.integers(6, 60), st.booleans(), weightings)


def of_labels(function, **keywords):
    def reference(y, values, sample_weight):
        labels = (values > 0.5).astype(int) if values.ndim == 1 else values.argmax(axis=1)
        return function(y, labels, sample_weight=sample_weight, **keywords)

    return reference


def at_every_cut(y, values, weights):
    """(precision, recall, false-positive rate)"""
    weights = np.ones(len(y)) if weights is None else weights
    for cut in set(values[weights > 0]):
        right, wrong = (weights[(values >= cut) & (y == label)].sum() for label in (1, 0))
        yield right / (right + wrong), right / weights[y == 1].sum(), wrong / weights[y == 0].sum()


def best_point(wanted, allowed):
    return lambda y, values, sample_weight: max(
        (point[wanted] for point in at_every_cut(y, values, sample_weight) if allowed(*np.round(point, 11))), default=0
    )


def precision_in_top_third(y, values, sample_weight):
    weights = np.ones(len(y)) if sample_weight is None else sample_weight
    room = top = 0.3 * weights.sum()
    found = 0
    for cut in sorted(set(values[weights > 0]), reverse=True):
        tie = values == cut
        taken = min(room, weights[tie].sum())
        found, room = found + taken * np.average(y[tie], weights=weights[tie]), room - taken
    return found / top


def cost_at(cut, y, values, sample_weight):
    counts = sk.confusion_matrix(y, (values >= cut).astype(int), sample_weight=sample_weight)
    return (counts[0, 1] + 5 * counts[1, 0]) / counts.sum()


def chance_of_a_call(values, weights):
    """How likely each row is to be in the top 30% of the weight, if ties are broken at random."""
    above = np.array([weights[values > value].sum() for value in values])
    tied = np.array([weights[values == value].sum() for value in values])
    return np.clip((0.3 * weights.sum() - above) / np.where(tied > 0, tied, 1), 0, 1)


def in_top_third(measure):
    def reference(y, values, sample_weight):
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        return measure(y, chance_of_a_call(values, weights), weights)

    return reference


def recall_of_calls(y, called, weights):
    return np.average(called[y == 1], weights=weights[y == 1])


def profit_of_calls(y, called, weights):
    return np.average(
        np.where(y == 1, 18 * called - 3 * (1 - called), -2 * called + 0.5 * (1 - called)), weights=weights
    )


def calibration_error(y, values, sample_weight):
    weights = np.ones(len(y)) if sample_weight is None else sample_weight
    truth, chances = (y, values) if values.ndim == 1 else (values.argmax(axis=1) == y, values.max(axis=1))
    error = 0
    for tenth in range(10):
        rows = (chances <= (tenth + 1) / 10) & ((chances > tenth / 10) | (tenth == 0))
        if total := weights[rows].sum():
            gap = np.average(truth[rows], weights=weights[rows]) - np.average(chances[rows], weights=weights[rows])
            error += abs(gap) * total / weights.sum()
    return error


def plain_mean(y, values, sample_weight):
    return np.average(values, weights=sample_weight)


FOR_CLASSES = {
    "roc_auc": partial(sk.roc_auc_score, multi_class="ovr"),
    "pr_auc": sk.average_precision_score,
    "log_loss": sk.log_loss,
    "brier": sk.brier_score_loss,
    "ece": calibration_error,
    "accuracy": of_labels(sk.accuracy_score),
    "balanced_accuracy": of_labels(sk.balanced_accuracy_score),
    "macro_f1": of_labels(sk.f1_score, average="macro"),
    "mcc": of_labels(sk.matthews_corrcoef),
    "recall[a]": of_labels(sk.recall_score, labels=[0], average="macro"),
    "recall[b]": of_labels(sk.recall_score, labels=[1], average="macro"),
}
READ_OFF_CURVE = {
    "precision@recall=0.8": best_point(0, lambda precision, recall, rate: recall >= 0.8),
    "recall@precision=0.75": best_point(1, lambda precision, recall, rate: precision >= 0.75),
    "recall@fpr=0.2": best_point(1, lambda precision, recall, rate: rate <= 0.2),
    "recall@fpr=0": best_point(1, lambda precision, recall, rate: rate == 0),
    "precision@top=0.3": precision_in_top_third,
    "recall@top=0.3": in_top_third(recall_of_calls),
    "lift@top=0.3": in_top_third(lambda *calls: recall_of_calls(*calls) / 0.3),
    f"{PROFIT},top=0.3": in_top_third(profit_of_calls),
}
AT_A_CUT = {
    "f1": of_labels(sk.f1_score),
    "f1@threshold=0.25": lambda y, values, sample_weight: sk.f1_score(y, values >= 0.25, sample_weight=sample_weight),
    COST: partial(cost_at, CUT),
    PROFIT: lambda y, values, sample_weight: profit_of_calls(y, (values >= CUT).astype(int), sample_weight),
}
REFERENCES = {
    "binary": FOR_CLASSES | READ_OFF_CURVE | AT_A_CUT,
    "multiclass": FOR_CLASSES,
    "regression": {
        "rmse": sk.root_mean_squared_error,
        "rmsle": sk.root_mean_squared_log_error,
        "mae": sk.mean_absolute_error,
        "r2": sk.r2_score,
        "mape": sk.mean_absolute_percentage_error,
        "poisson_deviance": sk.mean_poisson_deviance,
        "gamma_deviance": sk.mean_gamma_deviance,
    },
    "reconstruction": {"reconstruction_error": plain_mean},
    "clustering": {"squared_distance": plain_mean},
    "density": {"log_likelihood": plain_mean},
}
each_task = pytest.mark.parametrize("task", REFERENCES)


def scorers(task):
    return [scorer_for(name, task, CLASS_NAMES.get(task, ())) for name in {**BY_TASK[task], **REFERENCES[task]}]


def brute_force(scorer, y, prediction, weights):
    others = [np.delete(np.arange(len(y)), row) for row in range(len(y))]
    return [scorer.score(y[rows], prediction.take(rows), None if weights is None else weights[rows]) for rows in others]


@each_task
@quick
@given(data=st.data())
def test_every_metric_equals_its_reference(task, data):
    y, prediction, weights = data.draw(folds(task))
    for scorer in scorers(task):
        expected = REFERENCES[task][scorer.name](y, prediction.values, sample_weight=weights)
        assert scorer.score(y, prediction, weights) == pytest.approx(expected, abs=1e-9), scorer.name
        assert scorer.bounds[0] - 1e-9 <= expected <= scorer.bounds[1] + 1e-9


@each_task
@quick
@given(data=st.data())
def test_leaving_one_out_equals_scoring_the_other_rows(task, data):
    fold = data.draw(folds(task))
    for scorer in scorers(task):
        values = scorer.leave_one_out(*fold)
        if scorer.name in READ_OFF_CURVE:
            assert values is None
        else:
            np.testing.assert_allclose(values, brute_force(scorer, *fold), rtol=1e-7, atol=1e-8, err_msg=scorer.name)


@each_task
@quick
@given(data=st.data())
def test_a_draw_scores_as_its_rows_repeated(task, data):
    y, prediction, _ = data.draw(folds(task))
    draws = np.random.default_rng(len(y)).poisson([[1], [1], [3], [0.2], [0.05], [0]], (6, len(y)))
    repeated = [np.repeat(np.arange(len(y)), draw) for draw in draws]
    for scorer in scorers(task):
        expected = [scorer.score(y[rows], prediction.take(rows)) for rows in repeated]
        np.testing.assert_allclose(scorer.score_draws(y, prediction, draws), expected, atol=1e-9, err_msg=scorer.name)


def test_many_draws_are_scored_in_batches_without_losing_any():
    y, prediction, _ = make_fold("binary", 0, 3000, False, "none")
    draws = np.random.default_rng(0).exponential(size=(200, 3000))
    scorer = scorer_for("pr_auc", "binary")
    np.testing.assert_allclose(
        scorer.score_draws(y, prediction, draws), [scorer.score(y, prediction, d) for d in draws]
    )


@pytest.mark.parametrize("weighting", ["zeros", "skewed"])
def test_weighted_pr_auc_row_values_hold_on_a_long_fold(weighting):
    fold = make_fold("binary", 1, 700, False, weighting)
    scorer = scorer_for("pr_auc", "binary")
    np.testing.assert_allclose(scorer.leave_one_out(*fold), brute_force(scorer, *fold), atol=1e-12, rtol=0)


@pytest.mark.parametrize("name", ["rmse", "r2"])
def test_an_outlier_on_a_large_offset_costs_the_row_values_no_digits(name):
    y = 1e9 + np.array([1.0, 2, 4, 8, 1e10])
    guesses = 1e9 + np.array([1.5, 2, 3, 7, 9])
    without_outlier = scorer_for(name, "regression").leave_one_out(y, Prediction("value", guesses))[-1]
    assert without_outlier == pytest.approx(REFERENCES["regression"][name](y[:-1], guesses[:-1]), rel=1e-12)


@each_task
def test_a_row_mean_is_declared_exactly_where_the_score_is_one(task):
    y, prediction, _ = make_fold(task, 3, 40, False, "none")
    for scorer in scorers(task):
        by_row = np.mean([scorer.score(y[[row]], prediction.take(np.array([row]))) for row in range(40)])
        assert scorer.is_row_mean == bool(np.isclose(by_row, scorer.score(y, prediction))), scorer.name


@each_task
def test_scorers_survive_pickling(task):
    fold = make_fold(task, 0, 20, True, "whole")
    for scorer in scorers(task):
        assert pickle.loads(pickle.dumps(scorer)).score(*fold) == scorer.score(*fold)


@pytest.mark.parametrize("name", ["roc_auc", "pr_auc", "recall[b]"])
def test_one_positive_row_gives_no_row_values(name):
    prediction = Prediction("probability", np.array([0.9, 0.2, 0.4, 0.6]))
    assert scorer_for(name, "binary", ("a", "b")).leave_one_out(np.array([1, 0, 0, 0]), prediction) is None


@pytest.mark.parametrize(
    ("name", "y"),
    [
        ("roc_auc", [1, 1, 1]),
        ("roc_auc", [0, 0, 0]),
        ("pr_auc", [0, 0, 0]),
        ("precision@recall=0.5", [0, 0, 0]),
        ("recall@precision=0.5", [0, 0, 0]),
        ("recall@fpr=0.5", [1, 1, 1]),
        ("r2", [0.1, 0.1, 0.1]),
        ("mape", [0.0, 1.0, 2.0]),
    ],
)
def test_an_undefined_score_is_nan(name, y):
    task, output = ("regression", "value") if name in BY_TASK["regression"] else ("binary", "probability")
    assert np.isnan(scorer_for(name, task).score(np.array(y), Prediction(output, np.array([0.2, 0.5, 0.7]))))


def test_a_class_that_a_fold_lacks_is_left_out_of_the_macro_area():
    y, prediction, _ = make_fold("multiclass", 0, 40, False, "none")
    y, prediction = y[y != 1], prediction.take(y != 1)
    for name in ("roc_auc", "pr_auc"):
        expected = np.mean([FOR_CLASSES[name](y == code, prediction.values[:, code]) for code in (0, 2)])
        assert scorer_for(name, "multiclass").score(y, prediction) == pytest.approx(expected)


def test_hard_labels_are_never_scored_as_a_ranking_nor_a_ranking_as_probabilities():
    y = np.array([0, 1, 1, 0])

    def scored(output):
        prediction = Prediction(output, y, thresholds={COST: CUT, PROFIT: CUT})
        return {scorer.name for scorer in scorers("binary") if np.isfinite(scorer.score(y, prediction))}

    assert scored("label") == {"accuracy", "balanced_accuracy", "f1", "macro_f1", "mcc", "recall[a]", "recall[b]"}
    assert scored("probability") - scored("ranking") == {"log_loss", "brier", "ece", "f1@threshold=0.25"}


def test_labels_are_the_models_own_or_else_the_likelier_side():
    y, values, accuracy = np.array([0, 1, 1, 1]), np.array([0, 0.2, 0.5, 0.9]), scorer_for("accuracy", "binary")
    assert accuracy.score(y, Prediction("probability", values)) == 0.5
    assert accuracy.score(y, Prediction("ranking", values)) == 1
    assert accuracy.score(y, Prediction("probability", values, labels=1 - y)) == 0


def test_a_tie_at_the_top_is_shared_whatever_the_row_order():
    scorer, prediction = scorer_for("precision@top=0.5", "binary"), Prediction("ranking", np.array([9.0, 1, 1, 1]))
    for y in ([1, 1, 0, 0], [1, 0, 0, 1]):
        assert scorer.score(np.array(y), prediction) == pytest.approx((1 + 1 / 3) / 2)


@quick
@given(folds("binary"))
def test_the_cost_threshold_is_the_cheapest_on_the_rows_that_chose_it(fold):
    y, prediction, weights = fold
    scorer = scorer_for(COST, "binary")
    chosen = replace(prediction, thresholds={COST: scorer.choose_threshold(*fold)})
    prices = [np.where(y == 1, 5 * (prediction.values < cut), prediction.values >= cut) for cut in [*chosen.values, 2]]
    assert scorer.score(y, chosen, weights) == pytest.approx(np.average(prices, axis=1, weights=weights).min())


@quick
@given(folds("binary"))
def test_a_curve_metrics_threshold_reproduces_its_score(fold):
    y, prediction, weights = fold
    for name in ("precision@recall=0.8", "recall@precision=0.75", "recall@fpr=0.2"):
        scorer = scorer_for(name, "binary")
        flagged = prediction.values >= scorer.choose_threshold(*fold)
        measure = sk.precision_score if name.startswith("precision") else sk.recall_score
        assert measure(y, flagged, sample_weight=weights) == pytest.approx(scorer.score(*fold)), name


def test_thresholds_lie_between_scores_and_only_operating_points_have_one():
    y, prediction = np.array([0, 0, 0, 1, 1]), Prediction("probability", np.array([0.1, 0.2, 0.4, 0.8, 0.9]))
    expected = {"precision@top=0.4": 0.6, COST: 0.6, "f1@threshold=0.3": 0.3, "f1": None, "roc_auc": None}
    chosen = {name: scorer_for(name, "binary").choose_threshold(y, prediction) for name in expected}
    assert chosen == pytest.approx(expected)


@pytest.mark.parametrize(("output", "extremes"), [("probability", [0, 1]), ("ranking", [-1e9, 1e9])])
@pytest.mark.parametrize(("name", "flagged"), [("cost@fp=1,fn=9", True), ("cost@fp=9,fn=1", False)])
def test_flagging_all_or_none_is_a_finite_cut_that_holds_for_new_scores(output, extremes, name, flagged):
    cut = scorer_for(name, "binary").choose_threshold(np.array([0, 1]), Prediction(output, np.array([0.5, 0.5])))
    assert np.isfinite(cut)
    assert list(np.array(extremes, dtype=np.float32) >= cut) == [flagged, flagged]


@quick
@given(folds("binary"))
def test_curve_points_are_scikit_learns(fold):
    y, prediction, weights = fold
    points = curve_points(*fold)
    roc = sk.roc_curve(y, prediction.values, sample_weight=weights, drop_intermediate=False)
    precision, _, _ = sk.precision_recall_curve(y, prediction.values, sample_weight=weights)
    np.testing.assert_allclose([points.false_positive_rate, points.recall], roc[:2], atol=1e-9)
    np.testing.assert_allclose(points.precision, precision[::-1], atol=1e-9)


@pytest.mark.parametrize(("task", "code"), [("binary", 1), ("multiclass", 2)])
def test_a_thinned_curve_keeps_its_ends_and_its_area(task, code):
    y, prediction, _ = make_fold(task, 0, 5000, False, "none")
    points = curve_points(y, prediction, code=code, most=100)
    values = prediction.values
    area = sk.roc_auc_score(y, values) if task == "binary" else sk.roc_auc_score(y == code, values[:, code])
    assert len(points.recall) <= 100
    assert list(points.false_positive_rate[[0, -1]]) == list(points.recall[[0, -1]]) == [0, 1]
    assert sk.auc(points.false_positive_rate, points.recall) == pytest.approx(area, abs=0.002)


def test_hard_labels_and_a_single_class_have_no_curve():
    assert curve_points(np.array([0, 1]), Prediction("label", np.array([0, 1]))) is None
    assert curve_points(np.array([1, 1]), Prediction("ranking", np.array([0.0, 1]))) is None


@each_task
def test_each_script_formula_gives_the_metrics_own_score(task):
    y, prediction, weights = make_fold(task, 5, 60, True, "whole")
    labels = labels_of(prediction) if task in CLASS_NAMES else None
    said = replace(prediction, labels=labels)
    for scorer in scorers(task):
        names = {
            "np": np,
            "pd": pd,
            "metrics": sk,
            "CLASSES": CLASS_NAMES.get(task),
            "y": y,
            "said": said,
            "w": weights,
        }
        exec("".join(scorer.script.helpers), names)
        assert eval(scorer.script.expression, names) == pytest.approx(scorer.score(y, said, weights)), scorer.name


def test_pooled_folds_give_the_rates_of_all_their_rows():
    y, prediction, weights = make_fold("binary", 2, 50, True, "whole")
    pooled = pool_predictions([prediction.take(np.arange(20)), prediction.take(np.arange(20, 50))])
    rates, called = rates_at_threshold(y, pooled, CUT, weights), prediction.values >= CUT
    assert rates.precision == pytest.approx(sk.precision_score(y, called, sample_weight=weights))
    assert rates.recall == pytest.approx(sk.recall_score(y, called, sample_weight=weights))
    assert rates.false_positive_rate == pytest.approx(sk.recall_score(1 - y, called, sample_weight=weights))
    assert rates.share_called_positive == pytest.approx(np.average(called, weights=weights))
    assert np.isnan(rates_at_threshold(y, pooled, 2.0).precision)


@quick
@given(fold=folds("binary"))
def test_no_threshold_pays_more_than_the_chosen_one(fold):
    y, prediction, weights = fold
    chosen = scorer_for(PROFIT, "binary").choose_threshold(*fold)
    profits = [
        profit_of_calls(y, (prediction.values >= cut).astype(int), weights) for cut in (chosen, 2, *prediction.values)
    ]
    assert profits[0] == pytest.approx(max(profits))


def test_rmsle_takes_a_negative_prediction_as_zero_and_has_no_score_for_a_negative_target():
    rmsle, guesses = scorer_for("rmsle", "regression"), Prediction("value", np.array([-4.0, 2.0]))
    assert rmsle.score(np.array([1.0, 3.0]), guesses) == pytest.approx(sk.root_mean_squared_log_error([1, 3], [0, 2]))
    assert np.isnan(rmsle.score(np.array([-0.5, 3.0]), guesses))


@quick
@given(fold=folds("binary"))
def test_the_gains_table_agrees_with_calling_the_top_rows(fold):
    y, prediction, weights = fold
    weights = np.ones(len(y)) if weights is None else weights
    calls = y, chance_of_a_call(prediction.values, weights), weights
    tops = top_deciles(*fold)
    assert recall(tops)[2] == pytest.approx(recall_of_calls(*calls), abs=1e-9)
    assert lift(tops)[2] == pytest.approx(recall_of_calls(*calls) / 0.3, abs=1e-9)
    assert prices_of(scorer_for(PROFIT, "binary"))(tops)[2] == pytest.approx(profit_of_calls(*calls))
    assert (tops.found[-1], tops.called[-1]) == pytest.approx((weights @ y, weights.sum()))
    assert prices_of(scorer_for("roc_auc", "binary")) is None


def test_the_highest_share_takes_the_earlier_of_tied_rows():
    assert np.flatnonzero(highest_share(np.array([0.5, 0.1, 0.5, 0.9, 0.5]), 0.6)).tolist() == [0, 2, 3]


@each_task
def test_a_stored_metric_explains_itself_and_knows_if_it_is_an_amount(task):
    for scorer in scorers(task):
        found = stored_metric(scorer.name, task, CLASS_NAMES.get(task, ()))
        assert found.explanation.endswith(".") and ". " not in found.explanation
        assert found.is_amount_per_row == scorer.name.startswith(("profit@", "cost@"))
    assert stored_metric("mine", task) is stored_metric("mine@home", None) is None

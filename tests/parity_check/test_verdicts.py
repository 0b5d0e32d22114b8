import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.cluster import KMeans
from sklearn.datasets import load_breast_cancer, make_classification, make_regression
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bakeoff
from bakeoff.models.custom.candidate import custom_candidate
from bakeoff.parity_check.verdict import penalty_of
from bakeoff.testing import assert_parity
from tests.support import by_name, fold_scores, note_codes

X, y = make_classification(200, 5, n_redundant=0, n_clusters_per_class=1, class_sep=1.5, flip_y=0.1, random_state=0)
FAST = {"timing_runs": 1, "jobs": 1}
FEW = FAST | {"folds": 3, "repeats": 1}


class MyLogReg:
    """Inherits from nothing, returns nothing from fit, and gives one column of probabilities."""

    def __init__(self, lr=1.0, epochs=300, C=1.0, curve=True):
        self.lr, self.epochs, self.C, self.curve = lr, epochs, C, curve

    def fit(self, X, y):
        self.w, self.b, losses, penalty = np.zeros(X.shape[1]), 0.0, [], 1 / (self.C * len(y))
        for _ in range(self.epochs):
            z = X @ self.w + self.b
            losses.append(np.mean(np.logaddexp(0, z) - y * z) + penalty * self.w @ self.w / 2)
            error = expit(z) - y
            self.w -= self.lr * (X.T @ error / len(y) + penalty * self.w)
            self.b -= self.lr * error.mean()
        if self.curve:
            self.loss_curve_ = losses

    def predict_proba(self, X):
        return expit(X @ self.w + self.b)


class Vandal(MyLogReg):
    def fit(self, X, y):
        super().fit(X, y)
        X[:], y[:] = 0, 0

    def predict_proba(self, X):
        probabilities = super().predict_proba(X)
        X[:] = np.nan
        return probabilities


class Mangled(MyLogReg):
    def __init__(self, mangle):
        super().__init__(epochs=100)
        self.mangle = mangle

    def predict_proba(self, X):
        return self.mangle(super().predict_proba(X))


def said(result):
    parity = result.to_dict()["parity"]
    return " ".join([parity["summary"], *parity["advice"]])


def outcome(result):
    return result.to_dict()["parity"]["outcome"]


@pytest.fixture(scope="module")
def matching():
    return bakeoff.parity(MyLogReg, LogisticRegression, X, y, **FEW)


@pytest.fixture(scope="module")
def differing():
    return bakeoff.parity(MyLogReg(C=0.01), LogisticRegression, X, y, **FAST)


@pytest.fixture(scope="module")
def stopped_early():
    return bakeoff.parity(LogisticRegression(max_iter=2), LogisticRegression(), X, y, margin=10, **FEW)


def test_a_plain_class_with_one_column_of_probabilities_can_hold(matching):
    assert matching.holds is True
    assert "Parity holds" in str(matching)
    assert not len(matching.folds.holdout)
    assert {name: model["trials"] for name, model in by_name(matching).items()} == {"mine": 0, "baseline": 0}


def test_the_report_gives_the_settings_and_the_file_of_python_objects(differing, stopped_early):
    assert "MyLogReg(lr=1.0, epochs=300, C=0.01, curve=True)" in str(differing)
    assert "LogisticRegression(max_iter=2)" in str(stopped_early)
    assert stopped_early.to_dict()["environment"]["code"] == {}


def test_on_a_target_without_noise_only_rounding_is_forgiven():
    rows, target = make_regression(60, 3, random_state=0)
    assert bakeoff.parity(Ridge(alpha=0), LinearRegression(), rows, target, **FEW).holds
    near = bakeoff.parity(Ridge(alpha=1e-4), LinearRegression(), rows, target, **FEW)
    assert not near.holds
    assert "Use data with some noise in it" in said(near)


def test_a_regression_that_blew_up_is_told_so():
    class Diverged(LinearRegression):
        def predict(self, X):
            return 1e200 * super().predict(X)

    result = bakeoff.parity(Diverged, LinearRegression, *make_regression(60, 3, noise=5, random_state=0), **FEW)
    assert "look for too high a learning rate" in said(result)


def test_scores_and_interval_are_those_of_scikit_learn_and_scipy(differing):
    def losses(C):
        fits = (make_pipeline(StandardScaler(), LogisticRegression(C=C, tol=1e-8)) for _ in differing.folds)
        pairs = zip(fits, differing.folds, strict=True)
        return np.array([log_loss(y[b], fit.fit(X[a], y[a]).predict_proba(X[b])) for fit, (a, b) in pairs])

    gaps = losses(0.01) - losses(1)
    low, high = stats.t.interval(0.95, 14, gaps.mean(), gaps.std(ddof=1) * np.sqrt(1 / 15 + 1 / 4))
    [pair] = differing.to_dict()["comparisons"]
    assert (pair["a"], pair["low"], pair["high"]) == ("mine", pytest.approx(low, 5e-3), pytest.approx(high, 5e-3))
    assert differing.holds is False
    assert "The two differ: mine is worse" in said(differing)


def test_being_better_is_not_parity_either():
    result = bakeoff.parity(LogisticRegression(), LogisticRegression(C=0.001), X, y, **FEW)
    assert result.holds is False
    assert "mine is better" in said(result)


def test_an_unconverged_side_gets_no_verdict_whatever_the_margin(stopped_early):
    swapped = bakeoff.parity(LogisticRegression(), LogisticRegression(max_iter=2), X, y, margin=10, **FEW)
    for side, result in {"mine": stopped_early, "baseline": swapped}.items():
        assert (result.holds, outcome(result), len(result.comparisons)) == (False, "no_verdict", 0)
        assert f"No verdict: {side} did not converge" in said(result)
        assert "Raise max_iter from 2" in str(result)


def test_two_identical_unconverged_sides_are_judged_only_on_request():
    both = (LogisticRegression(max_iter=2), LogisticRegression(max_iter=2), X, y)
    assert outcome(bakeoff.parity(*both, **FEW)) == "no_verdict"
    allowed = bakeoff.parity(*both, allow_unconverged=True, **FEW)
    assert allowed.holds
    assert "unconverged_allowed" in note_codes(allowed)


def test_an_interval_that_holds_zero_but_passes_the_margin_is_not_parity():
    def check(margin):
        return bakeoff.parity(LogisticRegression(C=0.3), LogisticRegression(), X, y, margin=margin, **FEW)

    result = check(0.002)
    [pair], parity = result.to_dict()["comparisons"], result.to_dict()["parity"]
    assert pair["low"] < 0 < pair["high"]
    assert (result.holds, pair["verdict"], parity["outcome"]) == (False, "inconclusive", "not_shown")
    assert "No detectable difference" in str(result)
    assert "Parity holds" not in str(result)
    for words in ("could have been missed", "smallest margin that would hold", "reseeded is identical", "More rows"):
        assert words in said(result)
    assert check(parity["smallest_margin"]).holds
    assert not check(0.9 * parity["smallest_margin"]).holds


def test_a_library_that_cannot_match_itself_is_named_as_the_cause():
    rows = np.random.default_rng(0).normal(size=(90, 2))
    result = bakeoff.parity(KMeans(8, n_init=1, random_state=1), KMeans(8, n_init=1), rows, task="clustering", **FEW)
    parity = result.to_dict()["parity"]
    assert (parity["outcome"], parity["reseeded"]["verdict"]) == ("not_shown", "inconclusive")
    assert "does not match even itself" in parity["advice"][0]
    assert "more starts, or a shared initialisation" in parity["advice"][0]


def test_the_advice_leads_from_a_first_try_to_parity():
    def check(**settings):
        cancer = load_breast_cancer(return_X_y=True)
        return bakeoff.parity(MyLogReg(**settings), LogisticRegression(max_iter=5000), *cancer, repeats=1, **FAST)

    first = check(lr=0.1, epochs=400, C=np.inf, curve=False)
    assert outcome(first) == "not_shown"
    assert "loss_curve_" in first.to_dict()["parity"]["advice"][0]
    second = check(lr=0.1, epochs=400, C=np.inf)
    assert outcome(second) == "no_verdict"
    for words in ("still falling", "Raise epochs from 400", "C=1.0 adds sum(w**2) / (2 * C * n)"):
        assert words in said(second)
    assert check(lr=1.0, epochs=1000).holds


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(C=0.5, tol=1e-10),
        LogisticRegression(C=0.5, l1_ratio=1, solver="saga", tol=1e-10, max_iter=5000),
        Ridge(alpha=30),
        Lasso(alpha=2, tol=1e-10),
        MLPClassifier((), alpha=3, solver="lbfgs", tol=1e-10, random_state=0),
        MLPRegressor(hidden_layer_sizes=(), alpha=3, solver="lbfgs", tol=1e-10, random_state=0),
    ],
)
def test_the_penalty_in_the_advice_is_the_one_that_the_library_minimises(model):
    classifies = hasattr(model, "predict_proba")
    target = y if classifies else make_regression(200, 5, random_state=0)[1] + 20 * X.sum(axis=1)
    words = penalty_of(custom_candidate("baseline", model, {}, "binary" if classifies else "regression", None))
    term = words.partition(" adds ")[2].partition(" to the mean")[0]
    model.fit(X, target)
    w = np.ravel(model.coefs_ if hasattr(model, "coefs_") else model.coef_)
    b = np.ravel(model.intercepts_ if hasattr(model, "coefs_") else model.intercept_)

    def parts(scale):
        z = X @ (scale * w) + b
        loss = np.mean(np.logaddexp(0, z) - y * z) if classifies else np.mean((z - target) ** 2)
        return np.array([loss, eval(term, model.get_params() | {"w": scale * w, "n": len(X)})])

    # At the minimum, what larger weights gain in loss they pay in penalty.
    gained, paid = parts(1.0001) - parts(0.9999)
    assert paid == pytest.approx(-gained, rel=0.02)


@pytest.mark.parametrize("model", [LogisticRegression(C=np.inf), MyLogReg()])
def test_no_penalty_is_claimed_where_none_is_known(model):
    assert penalty_of(custom_candidate("baseline", model, {}, "binary", None)) is None


@pytest.mark.parametrize(
    ("mangle", "came_back", "expected"),
    [
        (np.round, "only 0 and 1", "Expected probabilities"),
        (lambda p: np.array([1 - p, p]), "shape (2, 6", "Expected numbers of shape (6"),
        (lambda p: p * np.nan, "NaN", "Expected finite numbers"),
        (lambda p: np.column_stack([p, p]), "do not sum to 1", "Expected each row's probabilities to sum to 1"),
    ],
)
def test_a_wrong_output_says_what_came_back_and_what_was_expected(mangle, came_back, expected):
    result = bakeoff.parity(Mangled(mangle), LogisticRegression, X, y, **FEW)
    assert (result.holds, outcome(result)) == (False, "no_verdict")
    assert came_back in said(result)
    assert expected in said(result)


def test_a_model_with_only_labels_is_refused_for_log_loss():
    class Labels:
        fit = MyLogReg.fit

        def predict(self, X):
            return np.zeros(len(X))

    with pytest.raises(bakeoff.InputError, match="needs probabilities, and 'mine' gives only hard labels"):
        bakeoff.parity(Labels, LogisticRegression, X, y, **FEW)


def test_a_model_that_changes_its_input_affects_nothing(matching):
    rows, labels = X.copy(), y.copy()
    result = bakeoff.parity(Vandal, LogisticRegression, rows, labels, **FEW | {"timing_runs": 2})
    assert fold_scores(result) == fold_scores(matching)
    np.testing.assert_equal((rows, labels), (X, y))


def test_both_sides_are_tuned_or_neither():
    tunable = bakeoff.Model(LogisticRegression, space={"C": [0.001, 0.01, 0.1, 10]})
    both = bakeoff.parity(tunable, tunable, X, y, trials=3, **FEW)
    assert [(model["trials"], model["round"]) for model in by_name(both).values()] == [(3, 2), (3, 2)]
    assert both.holds
    assert both.to_dict()["decision"]["round"] == 2
    for sides in ((tunable, LogisticRegression), (LogisticRegression, tunable)):
        neither = bakeoff.parity(*sides, X, y, trials=3, **FEW)
        assert [(model["trials"], model["round"]) for model in by_name(neither).values()] == [(0, 1), (0, 1)]
        assert "no_search_space" in note_codes(neither)


def test_each_fit_is_timed_five_times_after_a_warm_up(tmp_path):
    class Counted(MyLogReg):
        def fit(self, X, y):
            with (tmp_path / "fits").open("a") as log:
                log.write(".")
            super().fit(X, y)

    result = bakeoff.parity(Counted(epochs=100), LogisticRegression, X, y, folds=3, repeats=1, jobs=1)
    assert len((tmp_path / "fits").read_text()) == 3 * (1 + 5)
    place = result.to_dict()["environment"]
    assert (place["timing"]["fit_runs"], place["threads_per_worker"]) == (5, 1)
    assert place["cpu"]


@pytest.mark.parametrize("option", [{"holdout": 0.2}, {"max_latency": 5}, {"models": ["rf"]}])
def test_options_for_choosing_a_model_are_refused(option):
    with pytest.raises(bakeoff.InputError, match="Leave it out"):
        bakeoff.parity(MyLogReg, LogisticRegression, X, y, **FEW | option)


def test_assert_parity_passes_options_through_and_fails_with_the_report():
    sides = (MyLogReg, LogisticRegression, X, y)
    result = assert_parity(*sides, margin=0.05, metric="brier", folds=4, repeats=1, jobs=1)
    plan = result.to_dict()["plan"]
    assert (plan["margin"], plan["metric"], len(result.folds)) == (0.05, "brier", 4)
    with pytest.raises(AssertionError, match=r"^The two differ") as failure:
        assert_parity(*sides, param={"mine.C": 0.01, "baseline.C": 2}, jobs=1)
    for words in ("What would help", "C=2 adds", "log loss"):
        assert words in str(failure.value)


def test_the_table_has_a_row_for_each_pair(matching, differing, stopped_early):
    table = bakeoff.parity_table({"same": matching, "other": differing, "early": stopped_early}).set_index("pair")
    assert table["verdict"].to_dict() == {"same": "parity holds", "other": "the two differ", "early": "no verdict"}
    assert table["mine_converged"].tolist() == [True, True, False]
    assert np.isnan(table.loc["early", "difference"])
    scores, row = differing.scores.groupby("model")["log_loss"], table.loc["other"]
    assert row[["mine", "baseline_sd"]].tolist() == pytest.approx([scores.mean()["mine"], scores.std()["baseline"]])
    assert row["low"] < row["mine"] - row["baseline"] == pytest.approx(row["difference"])
    with pytest.raises(bakeoff.InputError, match="'other' is not a parity check"):
        bakeoff.parity_table({"same": matching, "other": table})

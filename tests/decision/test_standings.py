import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import RepeatedKFold, ShuffleSplit, TimeSeriesSplit

from bakeoff.decision.against_dummy import against_dummy
from bakeoff.decision.resampling import Resampling
from bakeoff.decision.standings import Standings, require_rowwise
from bakeoff.errors import InputError
from bakeoff.fitting.model_result import ModelResult
from bakeoff.metrics.catalogue import scorer_for
from bakeoff.metrics.counts import counting_variance
from bakeoff.metrics.metric import Metric
from bakeoff.runs.evidence import Comparison
from bakeoff.runs.results import as_plain, reader_of
from bakeoff.splits.design import Design
from bakeoff.splits.folds import Fold
from bakeoff.splits.outer import draw_folds
from bakeoff.stats import paired
from tests.decision.judging import RULES, bare, entry, predicted

Y = np.tile([0, 1], 50)


def binary(metric):
    return scorer_for(metric, "binary", ("0", "1"))


def split_by(splitter, per_repeat=1000):
    pairs = enumerate(splitter.split(Y))
    return Resampling.of([Fold(train, test, index // per_repeat) for index, (train, test) in pairs], Y)


def drawn(y=Y, repeats=3, **declared):
    design = Design(y, ("0", "1"), **declared)
    return Resampling.of(draw_folds(design, np.arange(len(y)), 5, repeats, 0).folds, y, design=design)


@pytest.mark.parametrize(
    ("gap", "se", "if_higher", "if_lower"),
    [
        (0, 0, "identical", "identical"),
        (0.005, 0.001, "equivalent", "equivalent"),
        (0.009, 0.002, "better", "worse"),
        (-0.05, 0.01, "worse", "better"),
        (0.0, 0.005, "inconclusive", "inconclusive"),
        (0.02, 0.01, "inconclusive", "inconclusive"),
    ],
)
def test_the_verdict_is_read_off_the_interval(gap, se, if_higher, if_lower):
    for higher, expected in ((True, if_higher), (False, if_lower)):
        pair = bare(entry("a", 0.8 + gap, se), entry("b", 0.8), higher_is_better=higher).compare("a", "b")
        assert (pair.verdict, pair.difference, pair.cross_check) == (expected, pytest.approx(gap), None)


def test_what_is_shown_beside_a_pair():
    gaps = np.array([1, 2, 3, 4, 5, -1, 0, 1, 0, 0, -3, -2, 1, 1, -2]) / 100
    pair = bare(ModelResult("a", 0.5 + gaps), entry("b", 0.5), entry("c", 0.4), higher_is_better=False).compare(
        "a", "b"
    )
    assert (pair.won, pair.lost, pair.tied) == (4, 8, 3)
    assert (pair.repeat_low, pair.repeat_high, pair.wilcoxon_p) == pytest.approx((-0.01, 0.03, 0.0625))
    assert pair.unadjusted_p == pytest.approx(paired(gaps, 0 * gaps, folds=5).p)
    assert pair.p == pytest.approx(paired(gaps, 0 * gaps, folds=5, models=3).p)
    assert reader_of(Comparison).validate_python(json.loads(json.dumps(as_plain(pair), allow_nan=False))) == pair


def test_round_two_keeps_the_margin_and_the_number_of_models():
    models = [entry(name, 2.0 + index, 0.1 * index) for index, name in enumerate("abcde")]
    first = bare(*models, higher_is_better=False, margin=None)
    second = first.next_round([entry("a", 1.0), entry("b", 2.0, 0.1)])
    [pair] = second.comparisons
    assert (second.margin, pair.round) == (pytest.approx(0.04), 2)
    assert (pair.low, pair.high) == pytest.approx((first.compare("a", "b").low, first.compare("a", "b").high))


def test_a_missing_score_is_refused():
    with pytest.raises(InputError, match="'a' has 14 usable scores for 15 folds"):
        bare(ModelResult("a", [np.nan] + [0.5] * 14))


def test_the_ratio_of_test_to_training_rows_follows_the_folds():
    assert drawn().test_train_ratio == pytest.approx(1 / 4)
    assert split_by(ShuffleSplit(3, test_size=0.1, random_state=0)).test_train_ratio == pytest.approx(1 / 9)
    assert split_by(TimeSeriesSplit(4)).test_train_ratio == pytest.approx((1 + 1 / 2 + 1 / 3 + 1 / 4) / 4)
    assert split_by(TimeSeriesSplit(4, test_size=2)).test_train_ratio == pytest.approx(1 / 3)


def test_groups_cap_the_degrees_of_freedom():
    assert (drawn().df, drawn(groups=np.arange(100) // 10).df, drawn(groups=np.arange(100) // 2).df) == (14, 9, 14)


@pytest.mark.parametrize(
    ("metric", "step"),
    [
        ("accuracy", 1 / 200),
        ("balanced_accuracy", 1 / 20),
        ("recall[1]", 1 / 10),
        ("f1", 2 / 11),
        ("cost@fp=1,fn=5", 5 / 200),
        ("brier", 0),
    ],
)
def test_a_counting_metric_is_never_surer_than_one_row_allows(metric, step):
    assert counting_variance(binary(metric), np.repeat([0, 1], [190, 10])) == pytest.approx(3 * step**2)


def test_one_row_in_every_fold_is_not_a_sure_win():
    entries = [entry("a", 0.95), entry("b", 0.92)]
    pair = Standings(entries, binary("accuracy"), drawn(), RULES).compare("a", "b")
    assert (pair.se, pair.verdict) == (pytest.approx(np.sqrt(3) / 100), "inconclusive")


@pytest.mark.parametrize(
    ("metric", "resampling", "said"),
    [
        ("roc_auc", drawn(repeats=1), "--repeats 2"),
        ("roc_auc", drawn(repeats=1, times=np.arange(100.0)), "follow time"),
        ("brier", split_by(ShuffleSplit(10, test_size=0.2, random_state=0), 5), "tests every row once"),
        ("brier", Resampling.of([replace(f, repeat=r) for r in (0, 1) for f in drawn(repeats=1).folds], Y), "the same"),
        ("roc_auc", drawn(np.repeat([0, 1], [94, 6])), "too few of a class"),
        ("recall@fpr=0.1", drawn(), "each row's part"),
        ("roc_auc", Resampling.bare(5, 3), "only fold scores"),
    ],
)
def test_rowwise_is_refused_before_any_fit_where_it_cannot_apply(metric, resampling, said):
    with pytest.raises(InputError, match=said):
        require_rowwise(binary(metric), resampling)


@pytest.mark.parametrize("metric", ["roc_auc", "pr_auc", "log_loss", "f1", "mcc", "f1@threshold=0.3", "cost@fp=1,fn=5"])
def test_rowwise_takes_a_users_repeated_folds(metric):
    resampling, scorer = split_by(RepeatedKFold(n_splits=4, n_repeats=2, random_state=0), 4), binary(metric)
    require_rowwise(scorer, resampling)
    guesses = np.random.default_rng(0).random((2, 100))
    entries = [
        predicted(name, one, scorer, resampling, thresholds=[0.4] * 8) for name, one in zip("ab", guesses, strict=True)
    ]
    assert Standings(entries, scorer, resampling, RULES).compare("a", "b").cross_check == "agrees"


def test_a_users_metric_is_judged_without_the_cross_check():
    scorer, resampling = binary(Metric("mean", lambda y, p: p[y == 1].mean())), drawn()
    entries = [predicted("a", 0.9 * Y, scorer, resampling), predicted("b", 0.6 * Y, scorer, resampling)]
    standings = Standings(entries, scorer, resampling, RULES)
    assert (standings.compare("a", "b").verdict, standings.compare("a", "b").cross_check) == ("better", None)
    assert "each row's part" in standings.rowwise_obstacle


def test_beating_dummy_takes_more_when_more_models_try():
    lucky, dummy = entry("lucky", 0.55, 0.02), entry("dummy", 0.5)
    others = [entry(name, 0.5, 0.02) for name in "abcd"]
    assert against_dummy(bare(lucky, dummy=dummy))[0].verdict == "better"
    assert against_dummy(bare(lucky, *others, dummy=dummy))[0].verdict == "inconclusive"


@pytest.mark.parametrize(("counts", "columns"), [([140, 20], ()), ([120, 20, 20], (3,))])
def test_a_random_ranking_gets_no_credit_for_its_higher_pr_auc(counts, columns):
    y, random = np.repeat(np.arange(len(counts)), counts), np.random.default_rng(1)
    scorer = scorer_for("pr_auc", "multiclass" if columns else "binary")
    resampling = Resampling.of(draw_folds(Design(y), np.arange(160), 5, 3, 0).folds, y)
    dummy = predicted("dummy", np.full((3, 160, *columns), 0.125), scorer, resampling)
    guessers = [predicted(str(index), random.random((3, 160, *columns)), scorer, resampling) for index in range(20)]
    assert np.mean([one.mean for one in guessers]) - dummy.mean > 0.05
    pairs = against_dummy(Standings(guessers, scorer, resampling, RULES, dummy))
    assert np.mean([pair.difference for pair in pairs]) == pytest.approx(0, abs=0.02)

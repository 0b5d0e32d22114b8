import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_classification
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    KFold,
    RepeatedKFold,
    ShuffleSplit,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from bakeoff.errors import InputError
from bakeoff.options import Options
from bakeoff.score_import.table import read_scores

SCORES = dict(zip(("first", "second"), np.random.default_rng(0).uniform(0.6, 0.9, (2, 15)), strict=True))
REPEAT, FOLD = np.divmod(np.arange(15), 5)
WIDE = pd.DataFrame({"repeat": REPEAT, "fold": FOLD, **SCORES})
BARE = pd.DataFrame(SCORES)
LONG = WIDE.melt(["repeat", "fold"], var_name="model", value_name="score")
CARET = [f"Fold{fold + 1}.Rep{repeat + 1}" for repeat, fold in zip(REPEAT, FOLD, strict=True)]
X, Y = make_classification(90, 5, random_state=0)


def read(source, higher=True, **options):
    return read_scores(source, Options.of(options), higher)


def assert_scores(table, expected=SCORES, shape=(5, 3)):
    assert (table.folds, table.repeats) == shape
    assert table.scores.keys() == expected.keys()
    for model, scores in expected.items():
        np.testing.assert_allclose(table.scores[model], scores, rtol=1e-14)


def warnings_of(table):
    return [note.code for note in table.notes if note.level == "warning"]


def shuffled(frame):
    return frame.sample(frac=1, random_state=0)


LAYOUTS = {
    "long": (shuffled(LONG), {}),
    "long, other names": (LONG.set_axis(["Rep", "Fold ID", "Learner", "AUC"], axis=1), {}),
    "long, a counter for a fold": (shuffled(LONG.assign(fold=[*range(15)] * 2).drop(columns="repeat")), {"folds": 5}),
    "long, folds counted through the repeats": (shuffled(LONG.assign(fold=[*range(15)] * 2)), {}),
    "long, no repeat labels": (LONG.drop(columns="repeat"), {"repeats": 3}),
    "long, no labels": (LONG[["model", "score"]], {"folds": 5}),
    "long, rounds that are repeats": (LONG.rename(columns={"repeat": "round"}), {"repeats": 3}),
    "long, labels in the index": (shuffled(LONG).set_index(["model", "repeat", "fold"]), {}),
    "long, two metrics": (LONG.assign(f1=0.5).rename(columns={"score": "test_roc_auc"}), {"metric": "roc_auc"}),
    "long, a row for each metric": (
        pd.concat([LONG.assign(metric="f1", score=0.5), LONG.assign(metric="roc_auc")]),
        {"metric": "roc_auc"},
    ),
    "long, other numbers": (LONG.assign(id=range(30), seconds=2.5), {}),
    "long, a metric called r2": (LONG.assign(metric="r2"), {}),
    "long, tidymodels": (
        LONG.set_axis(["repeat", "fold", "wflow_id", ".estimate"], axis=1).assign(**{".estimator": "standard"}),
        {},
    ),
    "long, a third model": (pd.concat([LONG, LONG[:3].assign(model="x")]), {"models": "first,second"}),
    "long, a failed model": (pd.concat([LONG, LONG[:15].assign(model="a, b", score=np.nan)]), {"drop": "a, b"}),
    "wide": (shuffled(WIDE), {}),
    "wide, bare": (BARE, {"folds": 5}),
    "wide, bare, by repeats": (BARE, {"repeats": 3}),
    "wide, a counter": (BARE.assign(number=range(1, 16)), {"folds": 5}),
    "wide, other columns": (WIDE.assign(n_test=20, mean=0.7, note="ok"), {"drop": "note"}),
    "caret": (shuffled(BARE.assign(Resample=CARET)), {}),
    "caret, row names": (shuffled(BARE.set_axis(CARET)), {}),
    "tidymodels": (shuffled(BARE.assign(id=[f"Repeat{r}" for r in REPEAT], id2=[f"Fold0{f}" for f in FOLD])), {}),
    "a row for each model": (BARE.set_axis(CARET).T, {}),
    "a row for each model, numbered": (BARE.T.rename_axis("model"), {"folds": 5}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_scores_as_a_frame_and_as_a_file(layout, tmp_path):
    frame, options = LAYOUTS[layout]
    frame.to_csv(tmp_path / "scores.csv")
    assert_scores(read(frame, **options))
    assert_scores(read(tmp_path / "scores.csv", **options))


@pytest.mark.parametrize(
    "source",
    [
        SCORES,
        {model: list(scores) for model, scores in SCORES.items()},
        {"first": BARE["first"], "second": BARE["second"][::-1]},
        {model: dict(zip(CARET, scores, strict=True)) for model, scores in SCORES.items()},
        LONG.to_dict("list"),
        LONG.to_dict("records"),
        WIDE.to_dict("list"),
        pl.DataFrame(LONG.to_dict("list")),
    ],
)
def test_python_objects_give_the_same_scores(source):
    assert_scores(read(source, folds=5))


def test_files_are_read_as_tables_are(tmp_path):
    LONG.to_csv(tmp_path / "german.csv", sep=";", decimal=",", index=False, encoding="utf-16")
    LONG.to_excel(tmp_path / "scores.xlsx", index=False)
    LONG.to_parquet(tmp_path / "scores.parquet")
    for name in ("german.csv", "scores.xlsx", "scores.parquet"):
        assert_scores(read(str(tmp_path / name)))


@pytest.mark.parametrize("names", [("None", "NA"), ("0.10", "0.1"), ("rf", "RF"), ("run1", "run2")])
def test_models_keep_their_names_as_written(names, tmp_path):
    LONG.assign(model=np.repeat(names, 15)).to_csv(tmp_path / "scores.csv", index=False)
    assert_scores(read(tmp_path / "scores.csv"), dict(zip(names, SCORES.values(), strict=True)))


@settings(derandomize=True, deadline=None, database=None, max_examples=20)
@given(st.integers(2, 12), st.integers(1, 11), st.integers(0, 99))
def test_scores_are_paired_by_label_whatever_the_row_order(folds, repeats, seed):
    scores = dict(zip("abc", np.random.default_rng(seed).random((3, folds * repeats)), strict=True))
    labels = [f"rep{repeat}_fold{fold}" for repeat in range(repeats) for fold in range(folds)]
    long = pd.DataFrame({"fold": labels, **scores}).melt("fold", var_name="model")
    assert_scores(read(long.sample(frac=1, random_state=seed)), scores, (folds, repeats))


def test_a_file_without_a_header_does_not_lose_its_first_fold_to_the_names(tmp_path):
    BARE[:6].to_csv(tmp_path / "scores.csv", header=False, index=False)
    with pytest.raises(InputError, match="holds numbers where the names"):
        read(tmp_path / "scores.csv")


def test_summary_rows_are_not_folds(tmp_path):
    BARE[:7].assign(Fold=[0, 1, 2, 3, 4, "Mean", "Std"]).to_csv(tmp_path / "scores.csv", index=False)
    assert_scores(read(tmp_path / "scores.csv"), dict(BARE[:5]), (5, 1))


@pytest.mark.parametrize("name", ["method", "model"])
def test_a_model_may_have_the_name_of_a_label_column(name):
    assert_scores(read(WIDE.rename(columns={"first": name})), {name: SCORES["first"], "second": SCORES["second"]})


def test_our_own_scores_give_the_last_round_with_its_costs_and_without_dummy(tmp_path):
    tuned = LONG.rename(columns={"score": "log_loss"}).assign(round=2)
    untuned = tuned.assign(round=1, log_loss=tuned["log_loss"] + 1)
    rows = pd.concat([untuned, untuned[:15].assign(model="third"), untuned[:15].assign(model="dummy"), tuned])
    rows.assign(roc_auc=0.5, fit_seconds=2, ms_per_1k_rows=3, model_bytes=4).to_csv(tmp_path / "s.csv", index=False)
    table = read(tmp_path / "s.csv", None)
    assert_scores(table)
    assert (table.metric, table.higher_is_better, table.candidates) == ("log_loss", False, 3)
    assert table.margin == pytest.approx(0.02 * BARE.mean().min())
    assert [cost["first"][0] for cost in table.costs.values()] == [2, 3, 4]
    untuned_pair = {"second": SCORES["second"] + 1, "third": SCORES["first"] + 1}
    assert_scores(read(tmp_path / "s.csv", None, models="second,third"), untuned_pair)


@pytest.mark.parametrize(
    ("source", "options", "said"),
    [
        (LONG.drop(index=22), {}, "'second' has 14 scores for 15 folds: none for fold 2 of repeat 1"),
        (pd.concat([LONG, LONG[3:4]]), {}, "'first' has 2 scores for fold 3 of repeat 0"),
        (LONG.drop(columns="repeat"), {"folds": 5}, "--repeats 3"),
        (LONG.assign(fold=LONG["fold"] + (LONG["model"] == "second")), {}, "none for fold 5"),
        (LONG.assign(score=LONG["score"].mask(LONG.index == 4)), {}, "missing or infinite for fold 4 of repeat 0"),
        (WIDE.assign(second=np.inf), {}, "and 12 more"),
        (WIDE[:14], {}, "Repeat 2 has 4 folds"),
        (WIDE.assign(fold=WIDE["fold"].mask(WIDE.index == 3)), {}, "'fold' of the scores is blank in 1 row"),
        (WIDE.assign(first="0.8 ± 0.1"), {}, "holds '0.8 ± 0.1'"),
        (WIDE, {"folds": 3}, "a repeat has 5 folds"),
        (BARE, {"folds": 4}, "15 scores, which --folds 4"),
        (BARE, {"folds": 5, "repeats": 2}, "15 scores, which --folds 5 --repeats 2"),
        (BARE.assign(seed=range(15)), {}, "not their mean"),
        (BARE[:3].set_axis(["iris", "wine", "digits"]), {}, "looks like 3 data sets, such as 'iris'"),
        (pd.DataFrame({"model": ["a", "b"], "f1": [0.1, 0.2], "f2": [0.3, 0.5]}), {}, "any of 'f1' and 'f2'"),
        (BARE[:1], {}, "one score"),
        (BARE[:0], {}, "no rows"),
        (BARE[:2].assign(split=["train", "test"]), {}, "one score"),
        (BARE[:2].assign(split=["valid", "test"]), {}, "not folds"),
        (BARE.set_axis(["accuracy", "f1"], axis=1), {"folds": 5}, "name of a metric"),
        (BARE.set_axis(["a", "a"], axis=1), {"folds": 5}, "Two columns"),
        (LONG[:15], {}, "needs two models"),
        (LONG.assign(f1=0.5), {}, "any of 'score' and 'f1'"),
        (LONG.rename(columns={"score": "f1"}), {"metric": "roc_auc"}, "called 'roc_auc'"),
        (LONG, {"models": "frist,second"}, "Did you mean 'first'"),
        (LONG, {"drop": "secnd"}, "Did you mean 'second'"),
        ({"a": [1, 2, 3], "b": [1, 2]}, {}, "'b' has 2 scores for 3 folds"),
        ({"a": 0.8, "b": 0.7}, {}, "not one number for each fold"),
        ({"a": [1, 2], "b": [3, 5], "c": []}, {}, "'c' are empty"),
        ({"fit_time": [1, 2], "test_score": [1, 2]}, {}, "for one model"),
        (np.ones((5, 2)), {}, "cannot be read"),
    ],
)
def test_scores_that_do_not_pair_up_are_refused(source, options, said):
    with pytest.raises(InputError, match=said):
        read(source, **options)


@pytest.mark.parametrize("source", [BARE, BARE.assign(fold=range(15)), BARE[:10], BARE[:13], SCORES])
def test_the_number_of_folds_is_asked_for_where_repeats_could_hide(source):
    with pytest.raises(InputError, match="--folds"):
        read(source)


def test_a_few_folds_are_taken_at_their_word_with_a_warning_where_they_could_be_repeats():
    five, ten = read(BARE[:5]), read(BARE[:10].assign(fold=range(10)))
    assert (five.folds, warnings_of(five)) == (5, [])
    assert (ten.folds, warnings_of(ten)) == (10, ["scores_folds"])
    assert warnings_of(read(BARE[:10].assign(fold=range(10)), folds=10)) == []


def test_repeats_that_are_copies_count_once():
    table = read(pd.concat([BARE[:5]] * 3), folds=5)
    assert_scores(table, dict(BARE[:5]), (5, 1))
    assert warnings_of(table) == ["scores_copies"]


@pytest.mark.parametrize(
    ("column", "sign", "higher"),
    [
        ("ROC-AUC", 1, True),
        ("accuracy_score", 1, True),
        ("r2", -1, True),
        ("recall@fpr=0.01", 1, True),
        ("RMSE", 1, False),
        ("val_mse", 1, False),
        ("cost@fp=1,fn=5", 1, False),
        ("neg_log_loss", -1, True),
        ("rmse", -1, True),
        ("neg_log_loss", 1, None),
        ("accuracy", -1, None),
        ("score", 1, None),
        ("test_score", 1, None),
        ("regret", 1, None),
    ],
)
def test_the_direction_comes_from_a_known_name_or_is_asked_for(column, sign, higher):
    source = LONG.drop(columns="score").assign(**{column: sign * LONG["score"]})
    if higher is None:
        with pytest.raises(InputError, match="--higher-is-better or --lower-is-better"):
            read(source, None)
    else:
        assert read(source, None).higher_is_better is higher


def test_metric_names_bare_scores_and_a_contrary_direction_is_obeyed_with_a_warning():
    assert not read(WIDE, None, metric="rmse").higher_is_better
    assert not read(LONG, None, metric="rmse").higher_is_better
    contrary = read(LONG, True, metric="rmse")
    assert (contrary.higher_is_better, warnings_of(contrary)) == (True, ["scores_direction"])


def runs(cv, other_cv=None, **keywords):
    return {
        "bayes": cross_validate(GaussianNB(), X, Y, cv=cv, **keywords),
        "tree": cross_validate(DecisionTreeClassifier(random_state=0), X, Y, cv=other_cv or cv, **keywords),
    }


def test_cross_validate_gives_scores_direction_and_fit_times():
    outputs = runs(5, scoring=["accuracy", "neg_log_loss"], return_train_score=True, return_estimator=True)
    table = read(outputs, None, metric="log_loss")
    assert_scores(table, {name: run["test_neg_log_loss"] for name, run in outputs.items()}, (5, 1))
    assert table.higher_is_better and not table.costs["model_bytes"]
    np.testing.assert_array_equal(table.costs["fit_seconds"]["tree"], outputs["tree"]["fit_time"])


def test_returned_indices_give_the_folds_and_expose_different_or_unsuitable_splits():
    table = read(runs(RepeatedKFold(n_splits=4, n_repeats=2, random_state=0), return_indices=True), None)
    assert (table.folds, table.repeats) == (4, 2)
    with pytest.raises(InputError, match="different rows in 3 folds"):
        read(runs(KFold(3), KFold(3, shuffle=True, random_state=0), return_indices=True))
    with pytest.raises(InputError, match="every row once"):
        read(runs(ShuffleSplit(5, random_state=0), return_indices=True))


@pytest.mark.parametrize(("scoring", "metric"), [(None, None), (["accuracy", "roc_auc"], "roc_auc")])
def test_a_search_is_read_as_an_object_a_dict_a_frame_and_a_file(scoring, metric, tmp_path):
    cv, grid = RepeatedKFold(n_splits=3, n_repeats=4, random_state=0), {"max_depth": [1, 3, 3]}
    search = GridSearchCV(DecisionTreeClassifier(random_state=0), grid, cv=cv, scoring=scoring, refit=False).fit(X, Y)
    results = search.cv_results_
    by_candidate = np.array([results[f"split{split}_test_{metric or 'score'}"] for split in range(12)]).T
    expected = dict(zip(("max_depth=1", "max_depth=3", "max_depth=3 #2"), by_candidate, strict=True))
    pd.DataFrame(results).to_csv(tmp_path / "search.csv")
    assert_scores(read(search, None, metric=metric), expected, (3, 4))
    for source in (results, pd.DataFrame(results), tmp_path / "search.csv"):
        table = read(source, None, metric=metric, folds=3)
        assert_scores(table, expected, (3, 4))
        assert table.higher_is_better
        with pytest.raises(InputError, match="--folds"):
            read(source, None, metric=metric)


def test_a_halving_search_compares_only_candidates_that_had_the_same_rows():
    tree, grid = DecisionTreeClassifier(random_state=0), {"max_depth": [1, 2, 3, 4]}
    search = HalvingGridSearchCV(tree, grid, factor=2, cv=3, random_state=0).fit(X, Y)
    results = pd.DataFrame(search.cv_results_)
    table = read(search, None)
    assert table.candidates == 4
    assert [scores.mean() for scores in table.scores.values()] == pytest.approx(
        list(results.loc[results["iter"] == 1, "mean_test_score"])
    )


@pytest.mark.parametrize("option", ["time", "group"])
def test_a_design_that_scores_cannot_allow_for_is_refused(option):
    with pytest.raises(InputError, match=f"{option}= cannot be allowed for"):
        read(WIDE, **{option: "day"})

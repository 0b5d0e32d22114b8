"""Each booster, in each form, gets the score that its own library's predictions give."""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy.special import softmax
from sklearn.ensemble import VotingRegressor
from sklearn.metrics import log_loss, mean_absolute_error, roc_auc_score

import bakeoff
from tests.support import note_codes

CATEGORIES = ["plan", "branch", "size", "member"]
COLUMNS = ["branch", "monthly spend", "size", "visits", "plan", "member"]


def customers(count, seed):
    """Levels are in no sorted order, and the table's columns are not in the order that the models learn."""
    random = np.random.default_rng(seed)
    levels = {"plan": ["pro", "NA", "basic"], "branch": [30, 10, 20], "size": ["S", "M", "L"], "member": ["y", "n"]}
    rows = pd.DataFrame({name: pd.Categorical(random.choice(one, count), one) for name, one in levels.items()})
    rows["size"] = rows["size"].cat.as_ordered()
    rows = rows.assign(visits=random.integers(0, 3, count), **{"monthly spend": random.normal(size=count).round(2)})
    score = rows["monthly spend"] + (rows["plan"] == "NA") + (rows["branch"] == 10) - (rows["size"] == "L")
    score += (rows["plan"] == "basic") * 0.5 + random.normal(size=count) / 2
    return rows, {
        "regression": np.exp(score / 2),
        "binary": (score > 0.5) * 1,
        "multiclass": np.digitize(score, [0, 1]),
    }


(PAST, PAST_TARGETS), (RECENT, RECENT_TARGETS) = customers(400, 0), customers(120, 1)
# The last of a model's levels is absent, so that numbering these rows' levels afresh would go wrong.
RECENT["branch"] = RECENT["branch"].where(RECENT["branch"] != 10, 30)
X, NEW = PAST[COLUMNS], RECENT[COLUMNS]


def native_lightgbm(task, objective=None):
    settings = {"objective": objective or task, "num_class": 3 if task == "multiclass" else 1, "verbose": -1}
    model = lightgbm.train(settings | {"num_threads": 1}, lightgbm.Dataset(X, PAST_TARGETS[task]), 8)
    return model, model.predict(NEW)


def native_xgboost(task, objective=None):
    usual = {"regression": "reg:squarederror", "binary": "binary:logistic", "multiclass": "multi:softprob"}
    settings = {"objective": objective or usual[task], "nthread": 1} | (
        {"num_class": 3} if task == "multiclass" else {}
    )
    model = xgboost.train(settings, xgboost.DMatrix(X, PAST_TARGETS[task], enable_categorical=True), 8)
    said = model.predict(xgboost.DMatrix(NEW, enable_categorical=True), output_margin=objective == "multi:softmax")
    return model, softmax(said, axis=1) if objective == "multi:softmax" else said


CATBOOST = {"iterations": 8, "verbose": 0, "thread_count": 1, "allow_writing_files": False, "cat_features": CATEGORIES}


def native_catboost(task, objective=None):
    loss = objective or {"regression": "RMSE", "binary": "Logloss", "multiclass": "MultiClass"}[task]
    model = catboost.CatBoost(CATBOOST | {"loss_function": loss}).fit(X, PAST_TARGETS[task])
    kind = {"RMSE": "RawFormulaVal", "Poisson": "Exponent"}.get(loss, "Probability")
    return model, model.predict(NEW, prediction_type=kind)


def in_scikit_learn_form(regressor, classifier, **settings):
    def train(task):
        model = (regressor if task == "regression" else classifier)(**settings).fit(X, PAST_TARGETS[task])
        return model, model.predict(NEW) if task == "regression" else model.predict_proba(NEW)

    return train


FORMS = {
    "lightgbm.train": native_lightgbm,
    "xgboost.train": native_xgboost,
    "CatBoost": native_catboost,
    "LGBM": in_scikit_learn_form(lightgbm.LGBMRegressor, lightgbm.LGBMClassifier, n_estimators=8, verbose=-1, n_jobs=1),
    "XGB": in_scikit_learn_form(
        xgboost.XGBRegressor, xgboost.XGBClassifier, n_estimators=8, enable_categorical=True, n_jobs=1
    ),
    "CatBoost in scikit-learn": in_scikit_learn_form(
        catboost.CatBoostRegressor, catboost.CatBoostClassifier, **CATBOOST
    ),
}


def assert_scored_as_by_its_library(model, said, task, folder, metric=None):
    y = RECENT_TARGETS[task]
    metric = metric or ("mae" if task == "regression" else "log_loss")
    expected = {"mae": mean_absolute_error, "log_loss": log_loss, "roc_auc": roc_auc_score}[metric](y, said)
    rows = RECENT.assign(y=y, note="unused")
    rows.to_csv(folder / "recent.csv", index=False)
    for data in (rows, folder / "recent.csv"):
        result = bakeoff.check(data, "y", model, metric=metric)
        assert result.scores["value"][0] == pytest.approx(expected, rel=1e-5)
        assert "doubtful_reading" not in note_codes(result)


@pytest.mark.parametrize("task", PAST_TARGETS)
@pytest.mark.parametrize("form", FORMS)
def test_a_booster_gets_its_own_columns_and_levels(form, task, tmp_path):
    assert_scored_as_by_its_library(*FORMS[form](task), task, tmp_path)


@pytest.mark.parametrize(
    ("train", "task", "objective", "metric"),
    [
        (native_lightgbm, "binary", "cross_entropy", None),
        (native_lightgbm, "regression", "poisson", None),
        (native_xgboost, "multiclass", "multi:softmax", None),
        (native_xgboost, "binary", "binary:logitraw", "roc_auc"),
        (native_xgboost, "binary", "reg:logistic", None),
        (native_catboost, "regression", "Poisson", None),
    ],
)
def test_the_objective_says_what_predict_gives(train, task, objective, metric, tmp_path):
    assert_scored_as_by_its_library(*train(task, objective), task, tmp_path, metric)


@pytest.mark.parametrize(
    ("train", "file"), [(native_lightgbm, "m.txt"), (native_xgboost, "model.json"), (native_catboost, "m.cbm")]
)
def test_a_boosters_own_file_is_a_model(train, file, tmp_path):
    model, said = train("multiclass")
    model.save_model(str(tmp_path / file))
    assert_scored_as_by_its_library(tmp_path / file, said, "multiclass", tmp_path)


@pytest.mark.parametrize("train", [native_lightgbm, native_xgboost, native_catboost])
def test_a_missing_column_is_named(train):
    with pytest.raises(bakeoff.InputError, match="'visits'"):
        bakeoff.check(RECENT.drop(columns="visits"), RECENT_TARGETS["binary"], train("binary")[0])


def test_an_ordered_category_of_numbers_must_be_named(tmp_path):
    def ordered(rows):
        return rows[["visits", "monthly spend"]].assign(branch=rows["branch"].cat.as_ordered())

    model = lightgbm.LGBMRegressor(n_estimators=8, verbose=-1, n_jobs=1).fit(ordered(PAST), PAST_TARGETS["regression"])
    RECENT.assign(y=RECENT_TARGETS["regression"]).to_csv(file := tmp_path / "recent.csv", index=False)
    with pytest.raises(bakeoff.InputError, match="--categorical"):
        bakeoff.check(file, "y", model)
    expected = mean_absolute_error(RECENT_TARGETS["regression"], model.predict(ordered(RECENT)))
    assert bakeoff.check(file, "y", model, metric="mae", categorical="branch").scores["value"][0] == pytest.approx(
        expected
    )


def test_levels_beyond_ascii_which_xgboost_garbles_are_not_lost(tmp_path):
    past, recent = (rows[["plan"]].astype(str).replace("basic", "básico").astype("category") for rows in (PAST, RECENT))
    model = xgboost.XGBRegressor(n_estimators=8, enable_categorical=True, n_jobs=1).fit(
        past, PAST_TARGETS["regression"]
    )
    recent.assign(y=RECENT_TARGETS["regression"]).to_csv(tmp_path / "recent.csv", index=False)
    expected = mean_absolute_error(RECENT_TARGETS["regression"], model.predict(recent))
    assert bakeoff.check(tmp_path / "recent.csv", "y", model, metric="mae").scores["value"][0] == pytest.approx(
        expected
    )


@pytest.mark.parametrize(
    "untrained",
    [
        lightgbm.LGBMClassifier(n_estimators=8, verbose=-1, n_jobs=1),
        xgboost.XGBClassifier(n_estimators=8, n_jobs=1),
        catboost.CatBoostClassifier(**CATBOOST | {"cat_features": None}),
    ],
)
def test_a_booster_that_learnt_from_an_array_gets_the_columns_in_the_tables_order(untrained):
    past, recent, y = PAST[["visits", "monthly spend"]], RECENT[["visits", "monthly spend"]], RECENT_TARGETS["binary"]
    model = untrained.fit(past.to_numpy(), PAST_TARGETS["binary"])
    expected = roc_auc_score(y, model.predict_proba(recent.to_numpy())[:, 1])
    native = getattr(model, "_Booster", model)
    result = bakeoff.check(recent, y, model, native, metric="roc_auc")
    assert list(result.scores["value"]) == pytest.approx([expected] * 2)
    assert "column_order" in note_codes(result)


def test_a_booster_inside_an_ensemble_gets_its_levels_in_their_own_type(tmp_path):
    past, recent = (rows[["plan", "size"]].astype(object).replace({"S": 1, "M": 2, "L": 3}) for rows in (PAST, RECENT))
    past, recent = (rows.infer_objects().astype("category") for rows in (past, recent))
    inner = lightgbm.LGBMRegressor(n_estimators=8, verbose=-1, n_jobs=1)
    model = VotingRegressor([("inner", inner)]).fit(past, PAST_TARGETS["regression"])
    recent.assign(y=RECENT_TARGETS["regression"]).to_csv(file := tmp_path / "recent.csv", index=False)
    [found] = bakeoff.check(file, "y", model, metric="mae", categorical=["plan", "size"]).scores["value"]
    assert found == pytest.approx(mean_absolute_error(RECENT_TARGETS["regression"], model.predict(recent)))


@pytest.mark.parametrize("labels", [["stays", "leaves"], [False, True], [2.0, 1.0]])
def test_catboost_keeps_its_own_labels_and_flags(labels, tmp_path):
    past, recent = (rows[COLUMNS].assign(member=rows["member"] == "y") for rows in (PAST, RECENT))
    model = catboost.CatBoostClassifier(**CATBOOST).fit(past, np.array(labels)[PAST_TARGETS["binary"] * past["member"]])
    y = np.array(labels)[RECENT_TARGETS["binary"] * recent["member"]]
    recent.assign(y=y).to_csv(tmp_path / "recent.csv", index=False)
    result = bakeoff.check(tmp_path / "recent.csv", "y", model, metric="log_loss")
    assert result.scores["value"][0] == pytest.approx(log_loss(y, model.predict_proba(recent)))

"""A check of each task, design and kind of metric, against scikit-learn's own scores."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import bakeoff
from bakeoff import cli
from tests.support import QUICK, churn_table, note_codes

FEATURES = ["spend", "calls"]
OLD, NEW = churn_table(300, 1), churn_table(400, 2)
COST = "cost@fp=1,fn=4"


def cost_of(calls):
    return np.mean((calls != NEW["churned"]) * np.where(NEW["churned"] == "yes", 4, 1))


def sound_and_shuffled(kind, y):
    return [kind().fit(OLD[FEATURES], labels) for labels in (y, np.random.default_rng(0).permutation(y))]


def checked(rows, sound, shuffled, **options):
    """Require that only the sound model may replace the other, and give the result in which it does."""
    assert not bakeoff.check(rows, "churned", sound, shuffled, **options).holds
    result = bakeoff.check(rows, "churned", shuffled, sound, **options)
    assert result.holds and "Check" in str(result).title()
    return result


def test_regression():
    old, new = (table["spend"] + table["noise"].fillna(0) / 2 for table in (OLD, NEW))
    sound, shuffled = sound_and_shuffled(Ridge, old)
    result = checked(NEW.assign(churned=new), sound, shuffled)
    assert result.scores["value"][1] == pytest.approx(root_mean_squared_error(new, sound.predict(NEW[FEATURES])))


def test_a_class_that_the_model_does_not_know_is_named():
    model = LogisticRegression().fit(OLD[FEATURES], OLD["churned"])
    rows = NEW.assign(churned=NEW["churned"].mask(NEW.index < 30, "paused"))
    assert "unknown_class" in note_codes(bakeoff.check(rows, "churned", model, metric="accuracy"))


def test_several_classes():
    old, new = (np.array(["low", "mid", "high"])[np.digitize(table["spend"], [-0.5, 0.5])] for table in (OLD, NEW))
    sound, shuffled = sound_and_shuffled(LogisticRegression, old)
    result = checked(NEW.assign(churned=new), sound, shuffled, metric="log_loss")
    assert result.scores["value"][1] == pytest.approx(log_loss(new, sound.predict_proba(NEW[FEATURES])))


@pytest.mark.parametrize("design", [{"group": "shop"}, {"time": "day"}])
def test_groups_and_time(design):
    rows = NEW.assign(shop=np.arange(400) // 10, day=pd.date_range("2024-01-01", periods=400))
    sound, shuffled = sound_and_shuffled(LogisticRegression, OLD["churned"])
    expected = roc_auc_score(NEW["churned"], sound.predict_proba(NEW[FEATURES])[:, 1])
    assert checked(rows, sound, shuffled, **design).scores["value"][1] == pytest.approx(expected)


def test_a_metric_with_a_threshold_scores_a_foreign_model_by_its_own_calls():
    sound, shuffled = sound_and_shuffled(LogisticRegression, OLD["churned"])
    result = checked(NEW, sound, shuffled, metric=COST)
    assert "own_calls" in note_codes(result)
    expected = cost_of(sound.predict(NEW[FEATURES]))
    assert result.scores["value"][1] == pytest.approx(expected)


def test_a_result_with_no_folder_is_checked_at_its_confirmed_threshold():
    confirmed = bakeoff.compare(OLD, "churned", models=["logreg"], metric=COST, jobs=1, **QUICK).confirm()
    result = bakeoff.check(NEW, "churned", confirmed)
    expected = cost_of(confirmed.model.predict(NEW))
    assert result.scores["value"][0] == pytest.approx(expected)
    assert "own_calls" not in note_codes(result)


def test_a_threshold_stays_with_its_class():
    confirmed = bakeoff.compare(
        OLD, "churned", models=["logreg"], metric=COST, positive="no", jobs=1, **QUICK
    ).confirm()
    result = bakeoff.check(NEW, "churned", confirmed, positive="yes")
    assert result.scores["value"][0] == pytest.approx(cost_of(confirmed.model.predict(NEW)))
    assert result.scores["holdout"].isna().all()


@pytest.mark.parametrize("absent", [1, 2, 3])
def test_codes_stand_for_the_other_models_classes_though_one_is_absent(absent):
    old, new = (np.digitize(table["spend"], [-0.5, 0.5]) + 1 for table in (OLD, NEW))
    coded, plain = (LogisticRegression().fit(OLD[FEATURES], old - shift) for shift in (1, 0))
    rows, y = NEW[FEATURES][new != absent], new[new != absent]
    expected = log_loss(y, plain.predict_proba(rows), labels=[1, 2, 3])
    assert list(bakeoff.check(rows, y, plain, coded, metric="log_loss").scores["value"]) == pytest.approx(
        [expected] * 2
    )
    assert bakeoff.check(rows, y - 1, coded, metric="log_loss").scores["value"][0] == pytest.approx(expected)
    with pytest.raises(bakeoff.InputError, match="class"):
        bakeoff.check(rows, y, coded)


def test_a_candidate_whose_1_is_the_other_class_is_refused_and_not_called_worse():
    named, coded = (LogisticRegression().fit(OLD[FEATURES], y) for y in (OLD["churned"], OLD["churned"] == "no"))
    rows = NEW.replace({"churned": {"yes": "left", "no": "stayed"}})
    named.classes_ = np.array(["stayed", "left"])
    with pytest.raises(bakeoff.InputError, match="--positive stayed"):
        bakeoff.check(rows, "churned", named, coded, positive="left")
    assert bakeoff.check(rows, "churned", named, coded, positive="stayed").holds


@pytest.mark.parametrize("metric", ["roc_auc", "log_loss", "accuracy", COST])
def test_a_model_alone_must_beat_guessing(metric):
    sound = LogisticRegression().fit(OLD[FEATURES], OLD["churned"])
    useless = bakeoff.check(NEW[FEATURES], NEW["churned"].to_numpy()[::-1], sound, metric=metric)
    assert not useless.holds and "guessing" in str(useless)
    # Its own calls take no account of the costs.
    assert metric == COST or bakeoff.check(NEW, "churned", sound, metric=metric).holds


def test_a_regression_alone_must_beat_the_mean():
    sound, shuffled = sound_and_shuffled(Ridge, OLD["spend"])
    assert [bakeoff.check(NEW[FEATURES], NEW["spend"] + 0.1, one).holds for one in (sound, shuffled)] == [True, False]


def test_a_check_inherits_how_the_model_was_judged(tmp_path):
    def with_design(table):
        place = np.arange(len(table))
        label = table["churned"].mask(place % 20 == 0, "test").mask(place % 20 == 1, "-9")
        return table.assign(churned=label, w=place % 3 + 1, shop=place // 10, day=place)

    design = {"weight": "w", "group": "shop", "time": "day", "drop_class": "test", "missing": "-9"}
    run = bakeoff.compare(
        with_design(OLD), "churned", models=["logreg"], jobs=1, out=tmp_path / "run", **design, **QUICK
    )
    model, rows = run.confirm().model, with_design(NEW)
    assert cli.main(["export", str(run.folder), str(tmp_path / "export")]) == 0
    kept = rows[rows["churned"].isin(["yes", "no"])]
    chances = model.predict_proba(kept)[:, list(model.classes_).index("yes")]
    for form, data in ((run.folder, rows), (tmp_path / "export", rows), (run.folder, kept)):
        found = bakeoff.check(data, "churned", form, metric="roc_auc").to_dict()
        assert [found["plan"][name] for name in ("weight", "group", "time")] == ["w", ["shop"], "day"]
        expected = roc_auc_score(kept["churned"], chances, sample_weight=kept["w"])
        assert found["check"]["scores"][0]["value"] == pytest.approx(expected)
    assert "weight_not_given" in note_codes(bakeoff.check(rows.drop(columns="w"), "churned", run.folder))


@pytest.mark.parametrize("levels", [["007", "07", "12"], ["None", "NA", "some"], [7, 8, 12], ["1", "2", "x"]])
@pytest.mark.parametrize("before", [[], [SimpleImputer(strategy="most_frequent")]])
def test_an_encoder_gets_the_levels_that_it_learnt_from_a_file(levels, before, tmp_path):
    rows = pd.DataFrame({"code": levels * 40, "y": np.tile([0, 5, 9], 40) + np.arange(120) / 100})
    encoder = make_pipeline(*before, OneHotEncoder(handle_unknown="ignore"))
    model = make_pipeline(make_column_transformer((encoder, ["code"])), Ridge()).fit(rows[["code"]], rows["y"])
    rows = rows[rows["code"] != levels[2]]
    rows.to_csv(tmp_path / "rows.csv", index=False)
    expected = root_mean_squared_error(rows["y"], model.predict(rows))
    assert bakeoff.check(tmp_path / "rows.csv", "y", model).scores["value"][0] == pytest.approx(expected)


def test_a_column_that_the_model_may_have_learnt_as_text_is_named(tmp_path):
    class ByPostcode:
        def predict(self, X):
            return (X["postcode"] == "01234") * 2.5

    (file := tmp_path / "rows.csv").write_text("postcode,y\n" + "01234,2.5\n56789,0\n" * 20)
    assert "--categorical postcode" in " ".join(str(bakeoff.check(file, "y", ByPostcode(), task="regression")).split())
    assert bakeoff.check(file, "y", ByPostcode(), task="regression", categorical="postcode").scores["value"][0] == 0

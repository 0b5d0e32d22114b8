"""The blend: its weights, who joins it, its place in the rounds and the decision, and handing it on."""

import json
import pickle
import runpy
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, mean_absolute_error, mean_squared_error

import bakeoff
from bakeoff.decision.choice import choose
from bakeoff.errors import InputError
from bakeoff.fitting.model_result import ModelResult
from bakeoff.handoff.export import modules_in
from bakeoff.metrics.prediction import Prediction
from bakeoff.models.blend import STEPS, learn_weights
from bakeoff.models.shortlist import shortlist
from bakeoff.options import Options
from bakeoff.plan.build import make_plan
from bakeoff.runs.folder import open_store
from bakeoff.runs.stored_run import StoredRun
from tests.handoff.customers import TINY, cli
from tests.support import by_name, note_codes

# Each half sees one of the two columns that matter, so that only their blend sees both.
HALVES = ["left.columns=a", "right.columns=b"]


def two_causes(rows=300, seed=0):
    random = np.random.default_rng(seed)
    a, b, noise = random.normal(size=(3, rows)).round(3)
    return pd.DataFrame({"a": a, "b": b, "noise": noise}), a + b + 0.5 * random.normal(size=rows)


def rows_of(result, model, round):
    return [row for row in result.to_dict()["scores"] if (row["model"], row["round"]) == (model, round)]


@pytest.mark.parametrize(
    ("metric", "loss"), [("roc_auc", log_loss), ("rmse", mean_squared_error), ("mae", mean_absolute_error)]
)
def test_the_weights_are_within_a_step_of_the_best(metric, loss):
    random = np.random.default_rng(0)
    if loss is log_loss:
        output, (first, second) = "probability", random.random((2, 4000))
        row_weights = np.where(random.random(4000) < 0.5, 9.0, 1.0)
        y = (random.random(4000) < np.where(row_weights > 1, first, second)).astype(int)
    else:
        output, y = "value", random.normal(size=4000)
        first, second = y + random.normal(size=4000) ** 3, y + random.normal(size=4000) * 2
        row_weights = np.where(np.abs(second - y) > 1, 3.0, 1.0)

    def loss_at(share):
        return loss(y, share * first + (1 - share) * second, sample_weight=row_weights)

    best = minimize_scalar(loss_at, bounds=(0, 1)).x
    weights = learn_weights([Prediction(output, first), Prediction(output, second)], y, row_weights, metric)
    assert weights == pytest.approx([best, 1 - best], abs=1 / STEPS)


def test_on_few_rows_equally_good_members_keep_near_equal_weights():
    y, *errors = np.random.default_rng(0).normal(size=(4, 40))
    members = [Prediction("value", error / 2) for error in errors]
    greedy, shrunk = (learn_weights(members, y, None, "rmse", shrink=shrink) for shrink in (False, True))
    assert np.ptp(shrunk) <= 0.2 < np.ptp(greedy)


def test_members_learn_probabilities_from_the_fold_alone():
    frozen = FrozenEstimator(LogisticRegression().fit([[0], [1]], [0, 1]))
    ranker = "sklearn.svm:LinearSVC"
    models = {"rf": "rf", "frozen": frozen, "ranker": ranker, "calibrated": bakeoff.Model(ranker, calibrate=True)}
    candidates, _ = shortlist(Options(), models | {"mix": "blend"}, "binary", weighted=False)
    assert next(one.members for one in candidates if one.name == "mix") == ("rf", "calibrated")


@pytest.mark.parametrize("others", [["neural"], [None], [None, "linear"]])
def test_a_blend_gives_way_to_any_single_model_within_noise(others):
    close = [ModelResult(f"model {place}", simplicity=one) for place, one in enumerate(["blend", *others])]
    assert choose(close).entry is close[1]


def test_without_room_for_inner_folds_only_a_named_blend_stays_to_fail():
    features, signal = two_causes(60)
    table = features.assign(y=signal, site=["north", "south"] * 30)
    options = {"target": "y", "group": "site", "folds": 2, "holdout": 0, "trials": 0}
    assert make_plan(table, Options(**options)).candidate("blend") is None
    named = make_plan(table, Options(models="ridge,rf,blend", **options))
    assert "inner folds" in named.candidate("blend").obstacle
    with pytest.raises(InputError, match="nothing to average"):
        make_plan(table, Options(models="ridge,blend", **options), purpose="parity")


def test_a_blend_does_without_a_member_over_a_limit_and_fails_in_its_own_row():
    features, signal = two_causes(60)
    options = {"models": ["ridge", "rf", "blend"], "param": {"rf.n_estimators": 10}, "max_size": "10kB"}
    result = bakeoff.compare(features.assign(y=signal), target="y", **options, **TINY)
    assert "needs two members, and has only 'ridge'" in by_name(result)["blend"]["reason"]
    assert result.decision.model == "ridge"


def test_on_pure_noise_a_blend_of_models_that_memorise_does_not_beat_dummy():
    features, _ = two_causes(400)
    table = features.assign(y=np.random.default_rng(1).integers(0, 2, 400))
    models = ["logreg", "tree=sklearn.tree:DecisionTreeClassifier", "near=sklearn.neighbors:KNeighborsClassifier"]
    result = bakeoff.compare(table, target="y", models=[*models, "blend"], metric="log_loss", **TINY)
    [pair] = [pair for pair in result.to_dict()["against_dummy"] if "blend" in (pair["a"], pair["b"])]
    assert pair["verdict"] != "better" and result.decision.beats_dummy is False
    # Weights that were learnt from rows which the tree had seen would all go to the tree.
    assert all(row["params"]["tree"] <= 0.25 for row in rows_of(result, "blend", 1))


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    """A confirmed blend of two finalists and a third member, with a threshold."""
    features, signal = two_causes()
    folder = tmp_path_factory.mktemp("blend") / "run"
    result = bakeoff.compare(
        features.assign(y=np.where(signal > 0, "yes", "no")),
        target="y",
        models=["mix=blend", "left=logreg", "right=lightgbm", "idle=gam"],
        variant=[*HALVES, "idle.columns=noise", "right.calibrate=true"],
        param={"right.n_estimators": 20},
        metric="precision@recall=0.8",
        secondary=["log_loss", "accuracy"],
        within="none",
        importance=True,
        out=folder,
        **TINY | {"trials": 3, "finalists": 2},
    )
    return result.confirm()


def test_a_blend_joins_round_2_and_takes_no_finalists_place(tuned):
    models = by_name(tuned)
    assert {name for name, model in models.items() if model["tuning"]} == {"left", "right"}
    assert (tuned.decision.model, tuned.decision.round, models["idle"]["round"]) == ("mix", 2, 1)
    assert "blend_members" in note_codes(tuned) and "no_search_space" not in note_codes(tuned)
    assert "as deployed" not in (tuned.folder / "report.md").read_text(encoding="utf-8")


def test_a_blend_is_the_sum_of_its_members_latest_fits(tuned):
    run, rounds = StoredRun.latest(open_store(tuned.folder)), {"left": 2, "right": 2, "idle": 1}
    said = {name: [one.values for _, one in run.predictions(name, round)] for name, round in rounds.items()}
    for fold, (row, (_, blended)) in enumerate(zip(rows_of(tuned, "mix", 2), run.predictions("mix", 2), strict=True)):
        weights = row["params"]
        assert list(weights) == list(rounds) and sum(weights.values()) == pytest.approx(1)
        assert blended.values == pytest.approx(sum(weight * said[name][fold] for name, weight in weights.items()))
        for cost in ("fit_seconds", "ms_per_1k_rows", "model_bytes"):
            parts = [rows_of(tuned, name, rounds[name])[fold][cost] for name in weights if weights[name]]
            assert row[cost] == pytest.approx(sum(parts))


def test_a_blend_leans_on_the_columns_of_all_its_members(tuned):
    losses = {row["column"]: row["mean"] for row in tuned.to_dict()["importance"] if row["model"] == "mix"}
    assert min(losses["a"], losses["b"]) > 0.05 > abs(losses["noise"])


def test_the_exported_blend_gives_the_holdout_predictions_that_were_scored(tuned, tmp_path):
    assert cli("export", tuned.folder, tmp_path)[0] == 0
    pickled, about = (tmp_path / "model.pkl").read_bytes(), json.loads((tmp_path / "model.json").read_bytes())
    assert "bakeoff" not in modules_in(pickled) and "lightgbm" in about["requirements"]
    assert [member["model"] for member in about["members"]] == ["left", "right"]
    assert list(about["columns"]) == [
        "a",
        "b",
    ]
    model, run = pickle.loads(pickled), StoredRun.latest(open_store(tuned.folder))
    rows, scored = two_causes()[0].iloc[run.folds.holdout], run.store.prediction(run.keys.model)
    assert list(model.named_steps) == ["read", "prepare", "model"]
    assert model.predict_proba(rows)[:, 1] == pytest.approx(scored.values)
    assert list(model.predict(rows)) == list(np.where(scored.values >= about["threshold"], "yes", "no"))
    rows.to_csv(tmp_path / "new.csv", index=False)
    assert cli("predict", tuned.folder, tmp_path / "new.csv", "--out", tmp_path / "scored.csv")[0] == 0
    assert pd.read_csv(tmp_path / "scored.csv")["probability"].to_numpy() == pytest.approx(scored.values, abs=1e-5)


def test_the_script_reproduces_a_blend(tuned, tmp_path, monkeypatch, capsys):
    status, script, _ = cli("script", tuned.folder)
    (tmp_path / "again.py").write_text(script, encoding="utf-8")
    monkeypatch.setattr(sys, "argv", ["again.py"])
    assert (status, runpy.run_path(str(tmp_path / "again.py"))["main"]()) == (0, 0)
    assert capsys.readouterr().out.count("\nmix ") == 6


def test_a_blend_of_numbers_is_fitted_again_on_all_rows(tmp_path):
    features, signal = two_causes(120)
    table = features.assign(y=signal + 10)
    models, variant = ["left=ridge", "right=ridge", "blend"], [*HALVES, "right.target=log"]
    options = {"models": models, "variant": variant, "within": "none", "out": tmp_path / "run"}
    confirmed = bakeoff.compare(table, target="y", **options, **TINY).confirm()
    assert cli("export", tmp_path / "run", tmp_path / "all", "--all-rows")[0] == 0
    model = pickle.loads((tmp_path / "all" / "model.pkl").read_bytes())
    weights, members = confirmed.to_dict()["holdout"]["fits"]["blend"]["params"], model["model"].named_estimators_
    by_hand = sum(weights[name] * members[name].predict(features) for name in ("left", "right"))
    assert model.predict(features) == pytest.approx(by_hand) and by_hand.mean() == pytest.approx(10, abs=0.5)
    assert not np.allclose(model.predict(features), confirmed.model.predict(features))


def test_each_fold_shows_the_blend_of_both_rounds(tuned):
    header = next(line for line in (tuned.folder / "report.md").read_text("utf-8").splitlines() if "| repeat" in line)
    assert {"mix", "mix (round 2)"} <= {cell.strip().replace("\\", "") for cell in header.split("|")}

"""Tables in the shapes that other tools export. In each, `good` beats `poor` on held-out rows."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bakeoff
from bakeoff import InputError, cli
from bakeoff.options import Options
from bakeoff.score_import.table import read_scores

RANDOM = np.random.default_rng(0)
AUC = {"good": RANDOM.normal(0.86, 0.01, 5).round(4), "poor": RANDOM.normal(0.78, 0.01, 5).round(4)}
LONG = pd.DataFrame(AUC).rename_axis("fold").reset_index().melt("fold", var_name="model", value_name="auc")
# On the training rows, and by the other metric, the order is reversed.
LONG["reversed"] = 1.75 - LONG["auc"]
FOLDS = [f"Fold{fold}" for fold in range(1, 6)]
WIDE = LONG.pivot(index="fold", columns="model")


def wide(pattern, names=("ROC", "Spec")):
    metrics = dict(zip(("auc", "reversed"), names, strict=True))
    return WIDE.set_axis([pattern.format(model=model, metric=metrics[key]) for key, model in WIDE], axis=1)


def tidymodels(**more):
    names = {"wflow_id": LONG["model"], ".config": "Preprocessor1_Model1", "preproc": "recipe", "model": "rand_forest"}
    start = pd.DataFrame(names | {"id": FOLDS * 2, ".estimator": "binary"} | more)
    metrics = {"roc_auc": LONG["auc"], "accuracy": LONG["reversed"]}
    return pd.concat(start.assign(**{".metric": name, ".estimate": values}) for name, values in metrics.items())


def pycaret(model):
    parts = {"CV-Train": 1.75 - AUC[model], "CV-Val": AUC[model]}
    rows = [
        (split, fold, value, 0.5)
        for split, values in parts.items()
        for fold, value in [*enumerate(values), ("Mean", values.mean()), ("Std", values.std())]
    ]
    columns = ["Split", "Fold", "AUC", "Kappa"]
    return pd.DataFrame([*rows, ("Train", None, 1.0, 1.0)], columns=columns).set_index(["Split", "Fold"])


def mlflow():
    runs = pd.DataFrame({"status": "FINISHED", "params.model": LONG["model"], "params.fold": LONG["fold"].astype(str)})
    runs = runs.assign(**{"metrics.auc": LONG["auc"], "metrics.training_auc": LONG["reversed"], "params.C": "0.5"})
    parent, failed = {"status": "FINISHED"}, {"status": "FAILED", "params.model": "good", "params.fold": "2"}
    runs = pd.concat([runs, pd.DataFrame([parent, failed])]).sample(frac=1, random_state=0)
    return runs.assign(run_id=[RANDOM.bytes(16).hex() for _ in range(12)], experiment_id="1")


def automl_benchmark(task="kc2", metric="auc", result=LONG["auc"]):
    labels = {"id": f"openml.org/t/{len(task)}", "task": task, "framework": LONG["model"], "constraint": "1h8c"}
    outcome = {"fold": LONG["fold"], "type": "binary", "result": result, "metric": metric, "duration": 3.5}
    return pd.DataFrame(
        labels | outcome | {"models": 9, "seed": range(70, 80), "acc": LONG["reversed"], metric: result}
    )


EXPORTS = {
    "caret": (wide("{model}~{metric}").assign(Resample=FOLDS).reset_index(drop=True), {"metric": "ROC"}),
    "model_metric": (wide("{model}_{metric}", ("roc_auc", "f1")), {"metric": "auc"}),
    "metric_model": (wide("{metric}_{model}", ("roc_auc", "f1")), {"metric": "auc"}),
    "train beside test": (wide("{model}_{metric}", ("test_auc", "train_auc")), {"metric": "auc"}),
    "tidymodels": (tidymodels(), {"metric": "roc_auc"}),
    "pycaret": (pd.concat({model: pycaret(model) for model in AUC}), {"metric": "AUC"}),
    "mlflow": (mlflow(), {}),
    "automl benchmark": (automl_benchmark(), {}),
    "a training metric": (LONG.rename(columns={"reversed": "TrainAUC"}), {}),
    "training rows": (LONG.rename(columns={"reversed": "auc_train"}).melt(["fold", "model"], var_name="metric"), {}),
    "a failed model": (pd.concat([LONG, LONG[:5].assign(model="broken", auc=np.nan)]), {"metric": "auc"}),
    "named columns": (
        LONG.set_axis(["k", "clf", "got", "value"], axis=1).sample(frac=1, random_state=0),
        {"model_column": "clf", "fold_column": "k", "value_column": "got", "metric": "auc"},
    ),
}


def assert_read(source, **options):
    table = read_scores(source, Options.of(options))
    assert table.higher_is_better and (table.folds, table.repeats) == (5, 1)
    assert {name.removesuffix("_test_auc"): list(scores) for name, scores in table.scores.items()} == {
        name: list(scores) for name, scores in AUC.items()
    }


@pytest.mark.parametrize("export", EXPORTS)
def test_each_export_gives_its_held_out_scores(export, tmp_path):
    frame, options = EXPORTS[export]
    frame.to_csv(tmp_path / "scores.csv")
    assert_read(frame, **options)
    assert_read(tmp_path / "scores.csv", **options)


def test_python_frames_keep_the_labels_in_their_index_and_their_two_levels_of_names():
    assert_read({model: pycaret(model).loc["CV-Val"] for model in AUC}, metric="AUC")
    assert_read(WIDE.rename(columns={"reversed": "f1"}), metric="auc")


SETTINGS = pd.concat([LONG.assign(mtry=2), LONG.assign(mtry=4, auc=LONG["auc"] - 0.1)]).drop(columns="reversed")
PLAIN = LONG.drop(columns="reversed")


@pytest.mark.parametrize(
    ("source", "said", "models"),
    [
        (SETTINGS, "--model-column model --model-column mtry", 4),
        (SETTINGS, "--repeat-column mtry", 2),
        (SETTINGS[SETTINGS["model"] == "good"].drop(columns="model"), "--model-column mtry", 2),
        (PLAIN.rename(columns={"model": "clf"}), "--model-column clf", 2),
        (PLAIN.rename(columns={"fold": "k"}).sample(frac=1, random_state=0), "--fold-column k", 2),
        (PLAIN.rename(columns={"model": "method"}).assign(name=list("abcdefghij")), "--model-column method", 2),
        (PLAIN.rename(columns={"auc": "got"}).assign(metric="auc", took=LONG["reversed"]), "--value-column got", 2),
    ],
)
def test_a_refusal_names_the_very_option_that_reads_the_table(source, said, models, tmp_path, capsys):
    source.to_csv(path := tmp_path / "scores.csv", index=False)
    assert cli.main(["scores", str(path)]) == 2
    assert said in " ".join(capsys.readouterr().err.split())
    assert cli.main(["scores", str(path), *said.split(), "--format", "json"]) == 0
    assert len(json.loads(capsys.readouterr().out)["models"]) == models


def test_each_tuned_setting_of_a_workflow_is_a_model():
    tuned = pd.concat([tidymodels(), tidymodels(**{".config": "Preprocessor1_Model2"})])
    assert len(read_scores(tuned, Options(metric="roc_auc")).scores) == 4


@pytest.mark.parametrize("options", [{"metric": "train_auc"}, {"value_column": "train_auc"}, {"drop": "auc"}])
def test_training_scores_never_decide(options):
    with pytest.raises(InputError, match="'train_auc' is a training score"):
        read_scores(LONG.rename(columns={"reversed": "train_auc"}), Options.of(options))


@pytest.mark.parametrize("label", ["Bootstrap{:02}", "Resample{:02}"])
def test_bootstraps_are_not_folds(label):
    scores = pd.DataFrame(RANDOM.normal(3, 0.05, (25, 2)), columns=["a", "b"])
    labelled = scores.assign(id=[label.format(number) for number in range(1, 26)])
    apparent = pd.DataFrame([{"a": 0.1, "b": 2.0, "id": "Apparent"}])
    result = bakeoff.compare_scores(pd.concat([labelled, apparent]), metric="rmse")
    found = result.comparisons.iloc[0]
    assert "25 bootstraps" in str(result) and "25 folds" not in str(result)
    half_width = stats.t.ppf(0.975, 24) * (scores["a"] - scores["b"]).std() * np.sqrt(1 / 25 + 0.368 / 0.632)
    assert (found["high"] - found["low"]) / 2 == pytest.approx(half_width, rel=1e-3)
    with pytest.raises(InputError, match="follow time"):
        bakeoff.compare_scores(labelled.replace({"id": r"^\D+"}, {"id": "Slice"}, regex=True), metric="rmse")


@pytest.mark.parametrize("labels", [{"bootstrap": range(7)}, {"iteration": range(7), "resampling": "bootstrap"}])
def test_numbered_bootstraps_are_not_folds(labels):
    scores = pd.concat(pd.DataFrame({"model": name, **labels, "auc": RANDOM.random(7)}) for name in "ab")
    assert read_scores(scores, Options()).test_train_ratio == pytest.approx(0.368 / 0.632, rel=1e-3)


def test_an_unknown_metric_beside_a_known_one_is_no_model():
    scores = pd.DataFrame(RANDOM.random((5, 4)), columns=["svm.ROC", "svm.Dist", "rf.ROC", "rf.Dist"])
    assert list(read_scores(scores, Options(metric="ROC")).scores) == ["svm", "rf"]


def test_a_run_may_log_a_metric_for_each_fold():
    logged = {f"metrics.{name}_fold_{fold}": RANDOM.random(2) for name in ("auc", "train_auc") for fold in range(5)}
    table = read_scores(pd.DataFrame({"params.model": ["a", "b"], **logged}), Options())
    assert (table.metric, list(table.scores["b"])) == ("auc", [logged[f"metrics.auc_fold_{at}"][1] for at in range(5)])


def test_a_searchs_failed_candidates_are_set_aside_by_name():
    scores = np.array([*AUC.values(), [np.nan] * 5, [0.99] * 4 + [np.nan]])
    results = {f"split{fold}_test_score": scores[:, fold] for fold in range(5)} | {"param_C": [1, 2, -1, 9]}
    table = read_scores(results, Options())
    assert list(table.scores) == ["C=1", "C=2"]
    assert [note.message for note in table.notes if note.level == "warning"] == [
        "Set aside, since they failed to score: 'C=-1' and 'C=9'."
    ]


def test_the_automl_benchmark_has_a_metric_for_each_task_and_no_repeats():
    table = pd.concat([automl_benchmark(), automl_benchmark("iris", "neg_logloss", LONG["auc"] - 1)])
    with pytest.raises(InputError, match="--dataset task"):
        bakeoff.compare_scores(table)
    for options, best in (({}, "good"), ({"metric": "acc"}, "poor")):
        found = bakeoff.compare_scores(table, dataset="task", **options).to_dict()["across"]
        assert found["models"][0] | {"name": best, "mean_rank": 1} == found["models"][0]
    with pytest.raises(InputError, match="--model-column framework --model-column constraint"):
        bakeoff.compare_scores(pd.concat([table, table.assign(constraint="4h8c")]), dataset="task")

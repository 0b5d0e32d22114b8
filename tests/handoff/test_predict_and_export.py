"""predict and export give what was confirmed, and the exported model needs no bakeoff."""

import io
import json
import pickle
import shutil
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bakeoff
from bakeoff.cli import main
from tests.handoff.customers import ODD_NAME, TINY, cli, customers, table_for, without_bakeoff
from tests.support import churn_table

SERVE = """
import json, pickle
import pandas as pd
model = pickle.load(open("model.pkl", "rb"))
model = pickle.loads(pickle.dumps(model))
keeping_the_level_none = {"keep_default_na": False, "na_values": [""]}
as_written = json.load(open("model.json"))["read_csv"]
ways = [pd.read_csv(sys.argv[1], **keywords) for keywords in (keeping_the_level_none, as_written)]
print(json.dumps([[model.predict(rows).tolist(), model.predict_proba(rows)[:, 0].tolist()] for rows in ways]))
"""
OWN_CODE = """
import joblib


class Mine:
    def fit(self, X, y):
        self.slopes = X.T @ (y - y.mean()) / joblib.effective_n_jobs(1)

    def decision_function(self, X):
        from mine_helper import product

        return product(X, self.slopes)
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("handoff")
    table_for("binary").to_csv(home / "train.csv", index=False)
    new = customers(40, seed=1)[0].assign(extra="x")
    new.loc[0, [ODD_NAME, "customer id"]] = "gold", "=1+1"
    # Every day here could be a month.
    new["joined"] = new["joined"].str.replace(r"^\d\d", "03", regex=True)
    new.iloc[:, ::-1].to_csv(home / "new.csv", index=False)
    return home


@pytest.fixture(scope="module")
def confirmed(home):
    options = {"metric": "precision@recall=0.9", "secondary": ["log_loss"], "out": home / "run"}
    return bakeoff.compare(home / "train.csv", "y", models=["logreg"], **TINY | options).confirm()


def predicted(*arguments):
    status, out, err = cli("predict", *arguments)
    assert status == 0, err
    return pd.read_csv(io.StringIO(out), dtype={"customer id": str}), err


def test_predict_writes_identifiers_labels_and_probabilities(home, confirmed):
    scored, err = predicted(confirmed.folder, home / "new.csv")
    threshold = confirmed.to_dict()["holdout"]["operating_point"]["threshold"]
    assert list(scored) == ["customer id", "prediction", "probability"]
    assert scored["customer id"].tolist() == ["'=1+1", *customers(40, seed=1)[0]["customer id"][1:]]
    assert scored["prediction"].tolist() == np.where(scored["probability"] >= threshold, "left", "stayed").tolist()
    assert set(scored["prediction"]) == {"left", "stayed"}
    assert all(words in err for words in ("'logreg'", repr(threshold), "'gold', in 1 row"))
    assert "range" not in err


def test_predict_names_a_feature_in_another_unit(home, confirmed, tmp_path):
    new = pd.read_csv(home / "new.csv", dtype=str, na_filter=False)
    new.assign(spend=new["spend"].str.replace(r"\D", "", regex=True)).to_csv(tmp_path / "cents.csv", index=False)
    err = predicted(confirmed.folder, tmp_path / "cents.csv")[1]
    assert "'spend' lies far outside" in err and err.count("far outside") == 1


def test_the_exported_coefficients_give_the_models_probabilities(home, confirmed, tmp_path):
    assert cli("export", confirmed.folder, tmp_path)[0] == 0
    (linear,) = json.loads((tmp_path / "model.json").read_bytes())["coefficients"]
    model, rows = confirmed.model, pd.read_csv(home / "new.csv", dtype=str, na_filter=False)
    prepared = pd.DataFrame(model[:-1].transform(rows).toarray(), columns=model["prepare"].get_feature_names_out())
    assert linear["label"] == "left" and "joined_month_3" in prepared
    assert prepared["branch_007"].tolist() == (rows["branch"] == "007").tolist()
    log_odds = prepared @ pd.Series(linear["weights"]) + linear["intercept"]
    np.testing.assert_allclose(1 / (1 + np.exp(-log_odds)), model.predict_proba(rows)[:, 0])


def test_predict_gives_the_holdout_the_score_that_was_confirmed(tmp_path):
    table = table_for("multiclass", 120).drop(columns="customer id")
    table.to_csv(tmp_path / "rows.csv", sep=";", index=False, encoding="cp1251", header=[*table.columns[:-2], "ж", "y"])
    options = TINY | {"models": ["logreg"], "encoding": "cp1251", "out": tmp_path / "run"}
    result = bakeoff.compare(tmp_path / "rows.csv", "y", **options).confirm()
    scored = predicted(result.folder, tmp_path / "rows.csv")[0]
    assert list(scored) == ["row", "prediction", *(f"probability[{label}]" for label in sorted(set(table["y"])))]
    sealed = result.folds.holdout
    loss = log_loss(table["y"][sealed], scored.iloc[sealed, 2:])
    assert loss == pytest.approx(result.to_dict()["holdout"]["scores"][0]["value"], abs=1e-9)

    (utf8 := tmp_path / "utf8.csv").write_bytes((tmp_path / "rows.csv").read_bytes().decode("cp1251").encode())
    status, _, err = cli("predict", result.folder, utf8)
    assert status == 2 and "training file's --encoding cp1251" in err
    pd.testing.assert_frame_equal(predicted(result.folder, utf8, "--encoding", "utf-8")[0], scored)


def test_the_exported_model_gives_the_numbers_of_predict_without_bakeoff(home, confirmed, tmp_path):
    assert cli("export", confirmed.folder, tmp_path)[0] == 0
    done = without_bakeoff(SERVE, home / "new.csv", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    scored = predicted(confirmed.folder, home / "new.csv")[0]
    for labels, chances in json.loads(done.stdout):
        assert labels == scored["prediction"].tolist()
        np.testing.assert_allclose(chances, scored["probability"], atol=1e-12)

    about, record = json.loads((tmp_path / "model.json").read_bytes()), confirmed.to_dict()
    assert (about["labels"], about["positive"], about["columns"]["joined"]) == (["stayed", "left"], "left", "date")
    assert about["threshold"] == record["holdout"]["operating_point"]["threshold"]
    assert about["holdout"]["value"] == record["holdout"]["scores"][0]["value"]
    pins = [line for line in (tmp_path / "requirements.txt").read_text().splitlines() if not line.startswith("#")]
    assert pins == [f"{name}=={version(name)}" for name in ("numpy", "pandas", "pyarrow", "scikit-learn", "scipy")]


def test_all_rows_refits_on_every_usable_row_and_says_whose_score_it_is(tmp_path):
    X = np.random.default_rng(0).normal(size=(100, 2))
    y = np.where(np.arange(100) < 95, X @ [2, -1] + X[:, 0] ** 2, np.nan)
    result = bakeoff.compare(
        X,
        y,
        models={"ridge": "ridge", "rival": bakeoff.Model(DummyRegressor, space={"strategy": ["median"]})},
        **TINY | {"trials": 2, "param": {"ridge.l1_ratio": 0}},
        out=tmp_path / "run",
    ).confirm()
    assert cli("export", result.folder, tmp_path / "out", "--all-rows")[0] == 0
    about = json.loads((tmp_path / "out" / "model.json").read_bytes())
    by_hand = make_pipeline(StandardScaler(), Ridge(about["settings"]["alpha"])).fit(X[:95], y[:95])
    refitted = pickle.loads((tmp_path / "out" / "model.pkl").read_bytes())
    np.testing.assert_allclose(refitted.predict(X), by_hand.predict(X))
    assert about["training_rows"] == 95 and "earlier fit" in about["holdout"]["note"]
    assert not np.allclose(bakeoff.load(result.folder).model.predict(X), by_hand.predict(X))


def test_a_users_code_is_served_and_named_as_a_requirement(tmp_path):
    (tmp_path / "mine.py").write_text(OWN_CODE)
    (tmp_path / "mine_helper.py").write_text("def product(X, slopes):\n    return X @ slopes\n")
    churn_table(120).to_csv(rows := tmp_path / "rows.csv", index=False)
    models = {"mine": f"{tmp_path / 'mine.py'}:Mine"}
    result = bakeoff.compare(rows, "churned", models=models, **TINY, out=tmp_path / "run").confirm()
    scored = predicted(result.folder, rows)[0]
    assert scored["prediction"].tolist() == np.where(scored["ranking"] > 0, "yes", "no").tolist()
    assert cli("export", result.folder, tmp_path / "out")[0] == 0
    required = (tmp_path / "out" / "requirements.txt").read_text()
    assert all(words in required for words in ("cloudpickle==", "joblib==", "mine.py:Mine", "mine_helper.py"))


def test_a_model_without_a_target_scores_each_row(tmp_path):
    churn_table(90)[["spend", "calls"]].to_csv(rows := tmp_path / "rows.csv", index=False)
    models = {"k": "sklearn.cluster:KMeans"}
    result = bakeoff.compare(rows, task="clustering", models=models, **TINY, out=tmp_path / "run").confirm()
    distances = predicted(result.folder, rows)[0]["squared_distance"][result.folds.holdout]
    assert distances.mean() == pytest.approx(result.to_dict()["holdout"]["scores"][0]["value"])


def test_the_confirmed_model_outlives_a_later_plan_on_another_table(home, confirmed, tmp_path):
    folder = shutil.copytree(confirmed.folder, tmp_path / "run")
    bakeoff.compare(table_for("binary")[["calls", "y"]], "y", models={"later": "logreg"}, **TINY, out=folder)
    scored, err = predicted(folder, home / "new.csv")
    pd.testing.assert_frame_equal(scored, predicted(confirmed.folder, home / "new.csv")[0])
    assert "chose 'later', and is not confirmed" in err


def test_there_is_no_model_before_confirm_or_for_an_incumbents_scores(home, tmp_path):
    table = churn_table(120).assign(live=lambda table: np.where(table["churned"] == "yes", 0.9, 0.1))
    result = bakeoff.compare(table, "churned", models=["logreg"], incumbent_column="live", **TINY, out=tmp_path / "run")
    for words in ("bakeoff confirm", "only the scores are known"):
        for command, last in (("predict", home / "new.csv"), ("export", tmp_path / "out")):
            status, _, err = cli(command, result.folder, last)
            assert status == 2 and words in err
        result.confirm()
    assert not (tmp_path / "out").exists()


def test_a_missing_column_is_named(home, confirmed, tmp_path):
    pd.read_csv(home / "new.csv").drop(columns="calls").to_csv(tmp_path / "new.csv", index=False)
    status, out, err = cli("predict", confirmed.folder, tmp_path / "new.csv")
    assert (status, out) == (2, "") and "'calls'" in err


def test_predict_overwrites_neither_its_input_nor_the_run(home, confirmed, tmp_path):
    for out in (home / "run" / ".." / "new.csv", confirmed.folder / "scores.csv"):
        before = out.read_bytes()
        assert cli("predict", confirmed.folder, home / "new.csv", "--out", out)[0] == 2
        assert out.read_bytes() == before
    assert cli("predict", confirmed.folder, home / "new.csv", "--out", tmp_path / "out.csv")[:2] == (0, "")
    assert (tmp_path / "out.csv").read_text() == cli("predict", confirmed.folder, home / "new.csv")[1]


def test_export_replaces_an_export_and_nothing_else(confirmed, tmp_path):
    assert [cli("export", confirmed.folder, tmp_path / "ours")[0] for _ in range(2)] == [0, 0]
    (tmp_path / "theirs").mkdir()
    (theirs := tmp_path / "theirs" / "requirements.txt").write_text("flask\n")
    for destination in (theirs.parent, theirs, confirmed.folder):
        assert cli("export", confirmed.folder, destination)[0] == 2
    assert theirs.read_text() == "flask\n"


def test_a_released_folder_is_exported_and_has_its_ranges_checked(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures" / "format_1.zip", folder := tmp_path / "run")
    assert cli("export", folder, tmp_path / "out")[0] == 0
    rows, kinds = pd.read_parquet(folder / "data.parquet"), json.loads((tmp_path / "out/model.json").read_bytes())
    name = next(name for name, kind in kinds["columns"].items() if kind == "number")
    rows[name] += 1e9
    rows.to_parquet(tmp_path / "new.parquet")
    scored, err = predicted(folder, tmp_path / "new.parquet")
    assert f"{name!r} lies far outside" in err and err.count("far outside") == 1
    model = pickle.loads((tmp_path / "out/model.pkl").read_bytes())
    np.testing.assert_allclose(model.predict_proba(rows)[:, 1], scored["probability"], atol=1e-12)


@pytest.mark.parametrize("content", [None, b"", b"PK\x03\x04 cut short", b"not an archive"])
def test_script_says_how_to_mend_lost_folds(confirmed, tmp_path, content):
    folder = shutil.copytree(confirmed.folder, tmp_path / "run")
    (folder / "folds.npz").unlink()
    if content is not None:
        (folder / "folds.npz").write_bytes(content)
    status, _, err = cli("script", folder)
    assert status == 2 and "missing or damaged" in err and "bakeoff report" in err
    if content is None:
        assert cli("report", folder)[0] == cli("script", folder)[0] == 0


def test_predict_takes_an_export_as_it_takes_the_run(home, confirmed, tmp_path):
    export = tmp_path / "export"
    assert cli("export", confirmed.folder, export)[0] == 0
    new = pd.read_csv(home / "new.csv", dtype=str, na_filter=False)
    new.assign(spend=new["spend"].str.replace(r"\D", "", regex=True)).to_csv(rows := tmp_path / "new.csv", index=False)
    for more in ([], ["--top", "0.2"]):
        assert cli("predict", export, rows, *more) == cli("predict", confirmed.folder, rows, *more)
    assert cli("predict", export, rows, "--out", export / "model.pkl")[0] == 2

    hashes = json.loads((export / "training_rows.json").read_bytes())["trained"]
    assert len(hashes) > 1000 and hashes[:20] not in (export / "model.json").read_text()
    (export / "training_rows.json").unlink()
    scored, err = predicted(export, rows)
    pd.testing.assert_frame_equal(scored, predicted(confirmed.folder, rows)[0])
    assert "not checked" in err


def test_doubt_travels_with_the_model(tmp_path):
    table = churn_table(300).assign(day=range(300))
    table.loc[240:, "churned"] = table["churned"].map({"yes": "no", "no": "yes"})
    table.to_csv(rows := tmp_path / "rows.csv", index=False)
    run = bakeoff.compare(rows, "churned", models=["logreg"], time="day", **TINY, out=tmp_path / "run").confirm()
    said = [cli("export", run.folder, export := tmp_path / "export")[2]]
    said += [cli("predict", folder, rows)[2] for folder in (run.folder, export)]
    said += [" ".join(json.loads((export / "model.json").read_bytes())["warnings"])]
    assert all(run.decision.holdout_warning in text for text in said)


def test_predict_spells_out_escapes_on_a_terminal_and_nowhere_else(home, confirmed, tmp_path, monkeypatch):
    new = pd.read_csv(home / "new.csv", dtype=str, na_filter=False)
    new.loc[1, "customer id"] = "\x1b]0;title\x07"
    new.to_csv(rows := tmp_path / "new.csv", index=False)
    assert "\x1b]0;title\x07" in cli("predict", confirmed.folder, rows)[1]
    monkeypatch.setattr("sys.stdout", terminal := io.StringIO())
    monkeypatch.setattr(terminal, "isatty", lambda: True)
    assert main(["predict", str(confirmed.folder), str(rows)]) == 0
    assert r"\x1b]0;title\x07" in terminal.getvalue() and len(terminal.getvalue().splitlines()) == 41

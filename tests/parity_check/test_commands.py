"""The parity command, for one pair and for a suite."""

import json
import runpy
import subprocess
from pathlib import Path

import pytest

import bakeoff
from bakeoff.cli import commands
from tests.support import churn_table, command

LIBRARY = "sklearn.linear_model:LogisticRegression"
FEW = {"timing_runs": 1, "jobs": 1, "folds": 3, "repeats": 1}
MODEL = """
from sklearn.linear_model import LogisticRegression

class Mine(LogisticRegression):
    pass
"""
TABLES = """
from sklearn.datasets import make_regression

def pair():
    return make_regression(60, 3, noise=5, random_state=0)

def broken():
    return 1 / 0

def nothing():
    pass
"""
SHARED = f"""
data = "churn.csv"
target = "churned"
mine = "model.py:Mine"
baseline = "{LIBRARY}"
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The user's files, in a folder other than the working one."""
    monkeypatch.chdir(tmp_path)
    folder = Path("my project, v2")
    folder.mkdir()
    churn_table().to_csv(folder / "churn.csv", index=False)
    (folder / "model.py").write_text(MODEL)
    (folder / "tables.py").write_text(TABLES)
    return folder


def one_pair(project, **options):
    sides = {"mine": f"{project / 'model.py'}:Mine", "baseline": LIBRARY}
    return commands.parity.function(str(project / "churn.csv"), "json", target="churned", **sides | FEW | options)


def suite(project, text, format="json", **options):
    (project / "suite.toml").write_text(text)
    return commands.parity.function(str(project / "suite.toml"), format, **FEW | options)


def test_the_status_is_zero_only_when_parity_holds(project, capsys):
    statuses = {}
    for setting in ("mine.C=1", "mine.C=0.001", "mine.C=0.5", "mine.max_iter=2"):
        status = one_pair(project, param=[setting], margin=0.001)
        statuses[json.loads(capsys.readouterr().out)["parity"]["outcome"]] = status
    assert statuses == {"holds": 0, "differs": 1, "not_shown": 1, "no_verdict": 1}


def test_the_status_reaches_the_shell(project):
    arguments = ["parity", "churn.csv", "--target", "churned", "--folds", "3", "--repeats", "1", "--jobs", "1"]
    arguments += ["--timing-runs", "1", "--mine", "model.py:Mine"]
    failed = command(*arguments, "--baseline", LIBRARY, "--param", "baseline.max_iter=2", cwd=project)
    assert failed.returncode == 1
    assert "No verdict: baseline did not converge" in failed.stdout


def test_one_side_alone_is_refused(project):
    with pytest.raises(bakeoff.InputError, match="needs both --mine and --baseline"):
        one_pair(project, baseline="")


def test_the_commit_of_the_users_code_is_recorded_and_whether_it_was_dirty(project, capsys):
    def git(*arguments):
        settings = ["-c", "user.name=A", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=false"]
        return subprocess.check_output(["git", *settings, *arguments], cwd=project, text=True).strip()

    def states():
        one_pair(project)
        model = runpy.run_path(str(project / "model.py"))["build"]
        from_python = bakeoff.parity(model, LIBRARY, project / "churn.csv", "churned", **FEW).to_dict()
        codes = [record["environment"]["code"] for record in (json.loads(capsys.readouterr().out), from_python)]
        return [{name: (code["commit"], code["dirty"]) for name, code in each.items()} for each in codes]

    (project / "model.py").write_text(f"{MODEL}\ndef build():\n    return Mine()\n")
    git("init", "--quiet")
    git("add", ".")
    git("commit", "-m", "Start")
    assert states() == [{"mine": (git("rev-parse", "HEAD"), False)}] * 2
    (project / "model.py").write_text(f"{MODEL}\ndef build():\n    return Mine(tol=1e-5)\n")
    assert states() == [{"mine": (git("rev-parse", "HEAD"), True)}] * 2


def test_each_pair_of_a_suite_has_its_own_data_task_settings_and_margin(project, capsys):
    text = """
        margin = 0.25
        param.baseline.tol = 1e-6
        [[pair]]
        name = "file"
        data = "churn.csv"
        target = "churned"
        mine = "model.py:Mine"
        baseline = "logreg"
        param.mine.C = 2
        [[pair]]
        data = "tables.py:pair"
        mine = "sklearn.linear_model:Ridge"
        baseline = "sklearn.linear_model:Ridge"
        margin = 3
        [[pair]]
        name = "loader"
        data = "sklearn.datasets:load_iris"
        task = "reconstruction"
        drop = "sepal width (cm)"
        mine = "sklearn.decomposition:PCA"
        baseline = "sklearn.decomposition:PCA"
        param = ["mine.n_components=2", "baseline.n_components=2"]
    """
    assert suite(project, text, param=["mine.tol=1e-5"]) == 0
    records = json.loads(capsys.readouterr().out)
    plans = {name: (record["plan"]["task"], record["plan"]["margin"]) for name, record in records.items()}
    assert plans == {"file": ("binary", 0.25), "pair 2": ("regression", 3), "loader": ("reconstruction", 0.25)}
    assert records["file"]["plan"]["param"] == {"baseline.tol": 1e-6, "mine.C": 2, "mine.tol": 1e-5}
    assert len(records["loader"]["data"]["features"]) == 3


def test_a_suite_fails_when_any_pair_does_and_still_shows_them_all(project, capsys):
    pairs = '[[pair]]\nname = "wrong"\nparam.mine.C = 0.001\n[[pair]]\nname = "right"'
    assert suite(project, SHARED + pairs, "text") == 1
    lines = capsys.readouterr().out.splitlines()
    for name, verdict in {"wrong": "the two differ", "right": "parity holds"}.items():
        assert any(line.startswith(name) and verdict in line for line in lines)


@pytest.mark.parametrize(
    ("second", "said"),
    [
        ('name = "first"', "pair 'first': Two pairs have this name"),
        ("margn = 1", "pair 'pair 2': A suite has no key 'margn'.\nDid you mean 'margin'"),
        ('models = ["rf"]', "no key 'models'"),
        ("margin = -1", "--margin cannot be -1"),
        ("holdout = 0.2", "parity chooses none"),
        ("mine = 3", "Its mine is 3, not text"),
        ('mine = "model.py:Mien"', "Did you mean 'Mine'"),
        ("param.mine.lr = 1", "no setting 'lr'"),
        ('data = "gone.csv"', "gone.csv"),
        ('data = "tables.py:broken"', "raised ZeroDivisionError"),
        ('data = "tables.py:nothing"', "returned None"),
        ("name = ", "not valid TOML"),
    ],
)
def test_a_mistake_in_any_pair_is_refused_before_anything_is_fitted(project, second, said):
    with pytest.raises(bakeoff.InputError, match=said):
        suite(project, f'{SHARED}[[pair]]\nname = "first"\n[[pair]]\n{second}\n')
    assert not Path("bakeoff-runs").exists()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (SHARED, r"has no \[\[pair\]\]"),
        (f"{SHARED}[pair]", r"has no \[\[pair\]\]"),
        ('data = "churn.csv"\nmodels = ["rf"]', "It is a plan: bakeoff run"),
        ('[[pair]]\ndata = "churn.csv"\nmine = "rf"', "It has no baseline"),
    ],
)
def test_a_file_that_is_no_suite_is_refused(project, text, said):
    with pytest.raises(bakeoff.InputError, match=said):
        suite(project, text)


def test_pairs_whose_names_differ_only_in_punctuation_keep_their_own_reports(project):
    suite(project, f'{SHARED}[[pair]]\nname = "k-means"\n[[pair]]\nname = "k-means++"\n', out=str(project / "runs"))
    assert len(list((project / "runs").glob("*/report.html"))) == 2

"""Real crashes, signals and clusters."""

import ctypes
import importlib
import json
import os
import pickle
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest
from filelock import FileLock
from sklearn.linear_model import LogisticRegression

import bakeoff
from bakeoff.engine.dispatch import ship
from bakeoff.engine.job import Job
from tests.support import QUICK, by_name, churn_table, command, fold_scores, note_codes, start, wait_until

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")

# Waits while a file exists, so that a test can catch a run in the middle of a fit or of a holdout prediction.
MODEL = """
import os, subprocess, sys, time
from pathlib import Path
from sklearn.linear_model import LogisticRegression
import bakeoff

HOME = Path(__file__).parent

def gate(name):
    if (HOME / name).exists():
        subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)", "started by the model"])
        (HOME / f"waiting-{os.getpid()}").touch()
        while (HOME / name).exists():
            time.sleep(0.02)

class Gated(LogisticRegression):
    def fit(self, X, y):
        gate("hold-tuning" if len(X) < 100 else "hold-fit")
        return super().fit(X, y)

    def predict_proba(self, X):
        if len(X) == 48:
            gate("hold-holdout")
        return super().predict_proba(X)

model = bakeoff.Model(Gated, space={"C": [0.01, 0.1, 10]}, simplicity="linear")
"""
OPTIONS = {"target": "churned", "models": "gated=gated.py:model,lightgbm", "folds": 3, "repeats": 1, "trials": 3}
RUN = ["run", "churn.csv", *(f"--{name}={value}" for name, value in OPTIONS.items()), "--format=json", "--out=run"]


@pytest.fixture
def home(tmp_path, monkeypatch):
    churn_table().to_csv(tmp_path / "churn.csv", index=False)
    (tmp_path / "gated.py").write_text(MODEL)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def expected(home):
    return fold_scores(bakeoff.compare("churn.csv", jobs=1, **OPTIONS))


def caught_at(home, gate, *arguments):
    """The command, held inside the model, and the processes that it has started."""
    (home / gate).touch()
    process = start(*arguments, cwd=home)
    wait_until(lambda: list(home.glob("waiting-*")) or process.poll() is not None)
    assert process.poll() is None, process.communicate()
    return process, psutil.Process(process.pid).children(recursive=True)


def clear(home, children):
    """Wait for the children to end by themselves, while the model is still held."""

    def is_gone(child):
        with suppress(psutil.NoSuchProcess):
            return child.status() == psutil.STATUS_ZOMBIE
        return True

    wait_until(lambda: all(map(is_gone, children)), 30)
    for path in (*home.glob("hold-*"), *home.glob("waiting-*")):
        path.unlink()


def test_one_worker_and_two_give_identical_scores(home, expected):
    assert fold_scores(bakeoff.compare("churn.csv", jobs=2, **OPTIONS)) == expected


@posix_only
def test_a_run_killed_three_times_leaves_no_process_and_resumes_to_the_same_scores_and_looks_once(home, expected):
    for gate in ("hold-fit", "hold-tuning", "hold-holdout"):
        process, children = caught_at(home, gate, *RUN, "--confirm", "--jobs=1")
        started_by_the_model = [child for child in children if "started by the model" in child.cmdline()]
        process.kill()
        process.communicate()
        assert started_by_the_model
        clear(home, children)
        if gate == "hold-tuning":
            assert "tuning_unfinished" in note_codes(bakeoff.load("run"))
    with pytest.raises(bakeoff.InputError, match="already opened"):
        bakeoff.compare("churn.csv", seed=1, out="run", **OPTIONS).confirm()
    resumed = bakeoff.compare("churn.csv", out="run", **OPTIONS).confirm()
    assert fold_scores(resumed) == expected
    assert resumed.to_dict()["holdout"]["opened"] == 1


@posix_only
def test_ctrl_c_stops_a_fit_that_would_never_end_and_says_how_to_resume(home):
    process, children = caught_at(home, "hold-fit", *RUN)
    with pytest.raises(bakeoff.InputError, match="in use"):
        bakeoff.compare("churn.csv", out="run", **OPTIONS)
    os.killpg(process.pid, signal.SIGINT)
    _, said = process.communicate(timeout=60)
    assert process.returncode == 130 and "same command" in said and "Traceback" not in said
    clear(home, children)


@posix_only
def test_after_a_full_disk_the_same_command_resumes(home, expected):
    import resource

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (80_000, 80_000))

    full = command(*RUN, "--jobs=1", cwd=home, preexec_fn=little_room)
    assert full.returncode == 1 and "Could not write" in full.stderr and "Traceback" not in full.stderr
    assert fold_scores(bakeoff.compare("churn.csv", out="run", **OPTIONS)) == expected


@posix_only
@pytest.mark.parametrize(
    ("fault", "status", "said"),
    [
        (lambda: ctypes.string_at(0), "failed", "segmentation fault"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "failed", "memory"),
        (lambda: bytearray(2**60), "failed", "memory"),
        (lambda: sys.exit(3), "failed", "exit(3)"),
        (lambda: os._exit(0), "failed", "exit"),
        # sum() over a range never lets go of the GIL.
        (lambda: sum(range(10**13)), "timed_out", "--timeout 3"),
    ],
    ids=["segfault", "killed", "no memory", "exit", "hard exit", "overrun"],
)
def test_a_fault_costs_only_its_own_row(fault, status, said):
    class Faulty(LogisticRegression):
        def fit(self, X, y):
            fault()

    models = {"faulty": Faulty, "logreg": "logreg"}
    result = bakeoff.compare(churn_table(), "churned", models=models, timeout=3, jobs=1, **QUICK)
    faulty, *others = by_name(result).values()
    assert faulty["status"] == status and said in faulty["reason"]
    assert [model["status"] for model in others] == ["ok", "ok"] and result.decision.model == "logreg"


def test_a_module_travels_as_code_and_only_work_that_uses_its_lock_is_refused(tmp_path, monkeypatch):
    source = "import threading\nLOCK = threading.Lock()\ndef work(): LOCK.locked()\ndef free(): return 7\n"
    (tmp_path / "holds_a_lock.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("holds_a_lock")
    sent = pickle.loads(ship(Job("key", "mine", lambda: module.free), [module]))
    assert sent is not module.free and sent() == 7
    with pytest.raises(bakeoff.InputError, match="'mine' or the metric cannot be sent"):
        ship(Job("key", "mine", lambda: module.work), [module])


@pytest.mark.parametrize(
    "damage", [lambda whole: b"", lambda whole: whole[:9000], lambda whole: b"not a database" * 99]
)
def test_a_damaged_store_is_reported_and_never_overwritten(home, damage):
    options = {"target": "churned", "models": "logreg", "out": "run", **QUICK}
    bakeoff.compare("churn.csv", **options)
    store = Path("run/store.sqlite")
    store.write_bytes(damaged := damage(store.read_bytes()))
    for attempt in (lambda: bakeoff.compare("churn.csv", **options), lambda: bakeoff.load("run")):
        with pytest.raises(bakeoff.InputError, match="damaged"):
            attempt()
    assert store.read_bytes() == damaged
    with FileLock("run/.lock", blocking=False) as lock:
        assert lock.is_locked


def test_a_store_from_a_later_release_asks_for_an_upgrade(home):
    bakeoff.compare("churn.csv", "churned", models="logreg", out="run", **QUICK)
    with closing(sqlite3.connect("run/store.sqlite")) as store:
        store.execute("PRAGMA user_version = 99")
    with pytest.raises(bakeoff.InputError, match="Upgrade"):
        bakeoff.load("run")


@pytest.fixture
def cluster(tmp_path_factory):
    """`dask scheduler` and two `dask worker`s, in a folder that does not hold the model's file."""
    folder = tmp_path_factory.mktemp("cluster")
    # First on their import path, this makes the workers report another SciPy.
    (folder / "scipy-1.99.dist-info").mkdir()
    (folder / "scipy-1.99.dist-info" / "METADATA").write_text("Name: scipy\nVersion: 1.99\n")

    def dask(*arguments):
        call = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            "--scheduler-file=s.json",
            "--host=127.0.0.1",
            "--no-dashboard",
        ]
        return subprocess.Popen(call, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    processes = [dask("scheduler", "--port=0", "--dashboard-address=127.0.0.1:0")]
    try:
        processes += [dask("worker", "--nthreads=1", "--no-nanny", "--dashboard-address=127.0.0.1:0") for _ in range(2)]
        wait_until(lambda: (folder / "s.json").exists() and (folder / "s.json").read_text().endswith("}"))
        yield json.loads((folder / "s.json").read_text())["address"], processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@posix_only
def test_a_cluster_that_loses_a_worker_gives_identical_scores(home, expected, cluster):
    from distributed import Client

    address, workers = cluster
    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)
        process, _ = caught_at(home, "hold-tuning", *RUN, f"--scheduler={address}", "--confirm")
        held = psutil.Process(int(next(home.glob("waiting-*")).name.partition("-")[2]))
        next(worker for worker in workers if worker.pid == held.ppid()).kill()
        clear(home, [held])
        out, said = process.communicate(timeout=200)
        assert process.returncode == 0, said
        assert fold_scores(json.loads(out)) == expected and json.loads(out)["holdout"]["scores"]

        class Slow(LogisticRegression):
            def fit(self, X, y):
                time.sleep(60)

        models = {"slow": Slow, "lean": bakeoff.Model("logreg", drop="noise", calibrate=True)}
        result = bakeoff.compare("churn.csv", "churned", models=models, scheduler=client, timeout=2, **QUICK)
        assert [model["status"] for model in by_name(result).values()] == ["timed_out", "ok", "ok"]
        [note] = (note for note in result.to_dict()["notes"] if note["code"] == "cluster_versions")
        assert "scipy" in note["message"] and "1.99" in note["message"]

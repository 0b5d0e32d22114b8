"""
bakeoff beside a plain scikit-learn script, skore and the bare fits: the same folds, models, trials and cores.

    python -m benchmarks.speed [TABLE.csv TARGET] [--parts tuning defaults help scale] [--runs 1]

Every figure is the wall clock of a whole process, imports included. The table needs a target of two classes.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import psutil

from benchmarks.reading import write_table

HERE = Path(__file__).parent
BAKEOFF = [sys.executable, "-m", "bakeoff"]
CORES = "2"


def seconds(call, watch=None):
    started = time.perf_counter()
    process = psutil.Popen([str(word) for word in call], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while watch and process.poll() is None:
        watch(process)
        time.sleep(0.25)
    if process.wait():
        raise SystemExit(f"This failed: {' '.join(map(str, call))}")
    return time.perf_counter() - started


def contest(given, scratch, rows, repeats, models, trials, rivals):
    table = pd.read_csv(given.table)
    sample = table if rows >= len(table) else table.sample(rows, random_state=0)
    sample.to_csv(path := scratch / "sample.csv", index=False)
    ours = [*BAKEOFF, "run", path, "--target", given.target, "--models", ",".join(models), "--metric", "pr_auc"]
    ours += ["--holdout", 0, "--repeats", repeats, "--trials", trials, "--jobs", CORES]
    times, scores = {}, {}
    for _ in range(given.runs):
        folder = Path(tempfile.mkdtemp(dir=scratch))
        times.setdefault("bakeoff", []).append(seconds([*ours, "--out", folder]))
        scores["bakeoff"] = pd.read_csv(folder / "scores.csv").rename(columns={"pr_auc": "test_pr_auc"})
        for name, program in rivals.items():
            theirs = [sys.executable, program, path, given.target, "--models", *models, "--trials", trials]
            theirs += ["--n-jobs", CORES, "--saved-folds", folder / "folds.npz", "--out", scratch / "theirs.csv"]
            times.setdefault(name, []).append(seconds(theirs))
            scores[name] = pd.read_csv(scratch / "theirs.csv")
    print(f"\n{len(sample):,} rows, 5 folds × {repeats}, {trials} trials; PR-AUC of the last round")
    report = {}
    for name, found in scores.items():
        took = statistics.median(times[name])
        means = found[found["round"] == found["round"].max()].groupby("model")["test_pr_auc"].mean()
        report[name] = {"seconds": took, "÷ bakeoff": took / statistics.median(times["bakeoff"]), **means[models]}
    print(pd.DataFrame(report).T.round(3).to_string(), flush=True)


def tuning(given, scratch):
    for rows, repeats in ((400, 3), (5000, 1)):
        contest(given, scratch, rows, repeats, ["logreg", "lightgbm"], 20, {"script": given.script})


def defaults(given, scratch):
    rivals = {"script": given.script, "bare fits": HERE / "bare.py"}
    if find_spec("skore"):
        rivals["skore"] = HERE / "with_skore.py"
    else:
        print("\nskore is left out: pip install skore")
    contest(given, scratch, 5000, 3, ["logreg", "hgb", "lightgbm", "rf"], 0, rivals)


def help_text(given, scratch):
    calls = {"bakeoff --help": [*BAKEOFF, "--help"], "import pandas": [sys.executable, "-c", "import pandas"]}
    print()
    for name, call in calls.items():
        print(f"{name}: {statistics.median(seconds(call) for _ in range(7)):.2f} s")


def scale(given, scratch):
    print("\nRound 1 on 20 generated columns, default models, one repeat")
    took = {}
    for rows in (100_000, 1_000_000):
        write_table(path := scratch / f"{rows}.csv", rows)
        memory = [0]
        call = [*BAKEOFF, "run", path, "--target", "churned", "--repeats", 1, "--trials", 0, "--jobs", CORES]
        took[rows] = seconds([*call, "--out", scratch / str(rows)], lambda top, seen=memory: seen.append(resident(top)))
        print(f"{rows:>9,} rows: {took[rows]:.0f} s, at most {max(memory) / 1e9:.2f} GB over all processes", flush=True)
    print(f"Ten times the rows took {took[1_000_000] / took[100_000]:.1f} times as long.")


def resident(top):
    """Shared pages count once for each process, so this errs on the high side."""
    total = 0
    with suppress(psutil.Error):
        for process in (top, *top.children(recursive=True)):
            total += process.memory_info().rss
    return total


PARTS = {"tuning": tuning, "defaults": defaults, "help": help_text, "scale": scale}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", nargs="?", default=HERE.parents[1] / "examples" / "bank.csv")
    parser.add_argument("target", nargs="?", default="y")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--runs", type=int, default=1, help="Take the median of this many, in turns.")
    parser.add_argument("--script", default=HERE / "script.py", help="Your own script, with script.py's arguments.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for part in arguments.parts:
            PARTS[part](arguments, Path(folder))

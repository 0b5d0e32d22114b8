"""A table with every kind of column, the commands run in this process, and a Python that has no bakeoff."""

import io
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout

import numpy as np
import pandas as pd

from bakeoff.cli import main

TINY = {"folds": 3, "repeats": 1, "trials": 0, "jobs": 1}
ODD_NAME = "plan \"\"\"''' {{ 7 }} {0} group_folds( \\"
WITHOUT_BAKEOFF = "import sys; sys.modules['bakeoff'] = None\n"


def customers(rows=200, seed=0):
    """As an export would write it: all text, with blanks, currency, dates with the day first and padded codes."""
    random = np.random.default_rng(seed)
    spend, calls = random.normal(size=(2, rows))
    plan = random.choice(["basic", "plus", "None"], rows)
    joined = pd.Timestamp("2023-01-01") + pd.to_timedelta(random.integers(0, 700, rows), "D")
    signal = 2 * spend - calls + (plan == "None") + (joined.month > 6) + random.normal(size=rows)
    words = [f"word{number}" for number in range(60)]
    table = pd.DataFrame(
        {
            "customer id": [f"{seed}{number:05d}" for number in random.permutation(rows)],
            "spend": [f"${1000 + 300 * value:,.2f}" for value in spend],
            "calls": np.where(np.arange(rows) % 11, calls.round(3).astype(str), " "),
            ODD_NAME: plan,
            "branch": random.choice(["007", "012", "100", ""], rows),
            "joined": np.where(np.arange(rows) % 13, joined.strftime("%d/%m/%Y"), ""),
            "remark": [" ".join(random.choice(words, 7)) for _ in range(rows)],
        }
    )
    targets = {
        "binary": np.where(signal > 1.5, "left", "stayed"),
        "multiclass": np.array(["low", 'mid "\n"', "top"])[np.digitize(signal, [-0.3, 1.8])],
        "regression": signal.round(3),
    }
    return table, targets


def table_for(task, rows=200):
    table, targets = customers(rows)
    return table.assign(y=targets[task])


def cli(*arguments):
    """The exit status, standard output and standard error of a command that fits nothing in workers of its own."""
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        status = main(list(map(str, arguments)))
    return status, out.getvalue(), err.getvalue()


def without_bakeoff(code, *arguments, cwd):
    call = [sys.executable, "-c", WITHOUT_BAKEOFF + code, *map(str, arguments)]
    return subprocess.run(call, cwd=cwd, capture_output=True, encoding="utf-8", timeout=600)

"""
Time reading, splitting and auditing a CSV file against pandas.read_csv alone.

    python benchmarks/reading.py

Exits with 1 if the larger table takes over 6 times as long as pandas, or over 12 times as long as a tenth of its rows.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from bakeoff.data.read import read_table
from bakeoff.options import Options
from bakeoff.plan.build import make_plan

MOST_TIMES_PANDAS = 6
MOST_GROWTH = 12
WIDE_COLUMNS = 2_000


def write_table(path: Path, rows: int) -> None:
    """20 columns: a key, 8 decimals (two with blanks), 4 counts, 4 categories, a date, a flag and the target."""
    random = np.random.default_rng(0)
    columns: dict[str, object] = {"customer": [f"C{key:08d}" for key in random.permutation(rows)]}
    amounts = random.normal(100, 30, (8, rows)).round(4)
    for at, amount in enumerate(amounts):
        columns[f"amount_{at}"] = pa.array(amount, mask=random.random(rows) < (0.05 if at < 2 else 0))
    for most in (5, 100, 1_000, 100_000):
        columns[f"count_to_{most}"] = random.integers(0, most, rows)
    for levels in (3, 12, 50, 1_000):
        columns[f"one_of_{levels}"] = random.choice([f"level_{at}" for at in range(levels)], rows)
    columns["joined"] = np.datetime64("2020-01-01") + random.integers(0, 1_500, rows)
    columns["active"] = random.random(rows) < 0.5
    columns["churned"] = np.where(amounts[2] + amounts[3] + random.normal(0, 60, rows) > 250, "yes", "no")
    pyarrow.csv.write_csv(pa.table(columns), path, pyarrow.csv.WriteOptions(quoting_style="none"))


def write_wide_table(path: Path) -> None:
    """500 rows of decimals, counts and labels in turn, and the target."""
    random = np.random.default_rng(0)
    kinds = (random.normal(100, 30, 500).round(4), random.integers(0, 100, 500), random.choice(list("abc"), 500))
    columns = {f"c{at}": random.permutation(kinds[at % 3]) for at in range(WIDE_COLUMNS)}
    pd.DataFrame(columns | {"churned": random.integers(0, 2, 500)}).to_csv(path, index=False)


def seconds(work: Callable[[], object]) -> float:
    """CPU seconds over all threads, which other work on the machine disturbs less than the clock."""
    start = time.process_time()
    work()
    return time.process_time() - start


def measure(path: Path, runs: int) -> list[float]:
    """The best time of pandas, of reading, and of the whole plan. They take turns, so that a busy spell hits all."""
    options = Options(target="churned")
    works = (partial(pd.read_csv, path), partial(read_table, path, options), partial(make_plan, path, options))
    return np.min([[seconds(work) for work in works] for _ in range(runs)], axis=0).tolist()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    print(f"{'rows':>10}  {'pandas s':>8}  {'read s':>8}  {'plan s':>8}  {'read/pandas':>11}  {'plan/pandas':>11}")
    plans = []
    with tempfile.TemporaryDirectory() as folder:
        for rows in (arguments.rows // 10, arguments.rows):
            write_table(path := Path(folder, f"{rows}.csv"), rows)
            pandas, read, plan = measure(path, arguments.runs)
            print(f"{rows:>10,}  {pandas:8.2f}  {read:8.2f}  {plan:8.2f}  {read / pandas:11.1f}  {plan / pandas:11.1f}")
            plans.append(plan)
        write_wide_table(path := Path(folder, "wide.csv"))
        print(f"{WIDE_COLUMNS:,} columns are read in {seconds(partial(read_table, path, Options())):.2f} s.")
    growth = plans[1] / plans[0]
    print(f"Ten times the rows take {growth:.1f} times as long.")
    return int(plan / pandas > MOST_TIMES_PANDAS or growth > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())

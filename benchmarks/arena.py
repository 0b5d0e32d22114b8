"""
Where does bakeoff stand among the published results of TabArena?

    python -m benchmarks.arena FOLDER [--results FILE] [--tables NAME ...]

FOLDER holds the tables, which may not be passed on with this project:

    index.csv       dataset, target, metric, and the categorical columns with | between them
    NAME.csv.gz     each table, whose test rows have a 0 in the column `fold`
    published.csv   dataset, method and metric_error: 1 − ROC-AUC, log loss or RMSE on those test rows

A finished table is not run again. Quote figures from these tables, and choose no default on them.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.choice.systems import Task, run_bakeoff
from benchmarks.choice.tasks import true_loss

YARDSTICK = "GBM (tuned)"
OURS = {"": "bakeoff's choice", "-leader": "bakeoff's leader"}


def task_of(folder, about):
    table = pd.read_csv(folder / f"{about.dataset}.csv.gz", keep_default_na=False, na_values=[""])
    for name in about.categorical.split("|") if about.categorical else ():
        # Some categories are written as numbers.
        table[name] = table[name].map("level {}".format)
    fold = table.pop("fold")
    return Task(table[fold != 0], table[fold == 0], about.target, about.metric)


def measure(name, task):
    for ending, answer in run_bakeoff(task, every=False).items():
        loss = true_loss(task.metric, task.truth[task.target], answer["predictions"], answer.get("classes"))
        yield {"dataset": name, "method": OURS[ending], "metric_error": loss} | {
            key: answer[key] for key in ("model", "cpu")
        }


def standing(ours, published):
    """Each method's loss over that of a tuned LightGBM, in per cent, as a geometric mean over our tables."""
    losses = pd.concat([published, ours]).pivot(index="dataset", columns="method", values="metric_error")
    losses = losses.loc[ours["dataset"].unique()].dropna(axis="columns")
    ratios = losses.div(losses[YARDSTICK], axis="index")
    return (100 * np.exp(np.log(ratios).mean()) - 100).sort_values()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--results", type=Path, default=Path(__file__).parent / "choice" / "results" / "arena.json")
    parser.add_argument("--tables", nargs="+", metavar="NAME", help="Run only these.")
    given = parser.parse_args()
    rows = json.loads(given.results.read_text()) if given.results.exists() else []
    given.results.parent.mkdir(parents=True, exist_ok=True)
    for about in pd.read_csv(given.folder / "index.csv", keep_default_na=False).itertuples():
        is_wanted = given.tables is None or about.dataset in given.tables
        if is_wanted and all(row["dataset"] != about.dataset for row in rows):
            rows += measure(about.dataset, task_of(given.folder, about))
            given.results.write_text(json.dumps(rows, indent=1))
    print(standing(pd.DataFrame(rows), pd.read_csv(given.folder / "published.csv")).round(1).to_string())


if __name__ == "__main__":
    main()

"""What reasons cost beside LightGBM's own call, and how near a sampled estimate comes. An argument fixes its trees."""

import sys
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

import bakeoff
from bakeoff.handoff import reasons

BANK = Path(__file__).parents[1] / "examples" / "bank.csv"
QUICK = {"drop": "duration", "folds": 2, "repeats": 1, "trials": 0, "jobs": 1}


def cpu_seconds(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def confirmed(table, model, *members):
    param = {f"{model}.n_estimators": int(trees) for trees in sys.argv[1:] if model == "lightgbm"}
    result = bakeoff.compare(table, "y", models=[*members, model], param=param, **QUICK)
    return result.confirm(choose=model, reason="A test.")


def main():
    table = pd.read_csv(BANK)
    result, rows = confirmed(table, "lightgbm"), table.sample(100_000, replace=True, random_state=0)
    booster, prepared = result.model["model"].estimator.booster_, result.model[:-1].transform(rows)
    own = cpu_seconds(lambda: booster.predict(prepared, pred_contrib=True))
    print(f"LightGBM's own call, with {booster.num_trees()} trees: {own:.1f} CPU s")
    print(f"explain: {cpu_seconds(lambda: result.explain(rows)) / own:.2f} times that")
    print(f"predict with 3 reasons: {cpu_seconds(lambda: result.predict(rows, reasons=3)) / own:.2f} times that")

    rows = table.sample(60, random_state=0)
    for model, members in {"hgb": (), "rf": (), "blend": ("logreg", "gam", "lightgbm", "rf"), "kernel": ()}.items():
        result = confirmed(table, model, *members)
        print(f"{model}: {cpu_seconds(partial(result.explain, rows)) / len(rows):.4f} CPU s a row")
    usual = result.explain(rows).drop(columns="base")
    with patch.object(reasons, "WALKS", 8 * reasons.WALKS):
        careful = result.explain(rows).drop(columns="base")
    error = np.abs(usual - careful).to_numpy().mean() / np.abs(careful).to_numpy().mean()
    same = (usual.abs().idxmax(axis=1) == careful.abs().idxmax(axis=1)).mean()
    print(f"Against 8 times the walks: off by {error:.0%} of the mean effect; the same first reason in {same:.0%}")


if __name__ == "__main__":
    main()

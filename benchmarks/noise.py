"""
Is anything in the default list said to beat `dummy` on pure noise?

    python -m benchmarks.noise [TABLES]

Half of the tables have two classes and half a number. Every other pair keeps the models on trial in to the end.
"""

import sys

import numpy as np
import pandas as pd

import bakeoff

ROWS = 250
TABLES = 60
COSTLY_MODELS = ["lightgbm", "kernel", "lightgbm_derived", "blend"]


def beats_dummy(seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(ROWS, 6))).add_prefix("x")
    table = table.assign(few=random.choice(list("abc"), ROWS), many=random.choice(list("abcdefghijkl"), ROWS))
    table["y"] = random.choice(["yes", "no"], ROWS) if seed % 2 else random.normal(size=ROWS)
    models = COSTLY_MODELS if seed // 2 % 2 else None
    return bakeoff.compare(table, "y", models=models, seed=seed, jobs=1).decision.beats_dummy


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else TABLES
    fooled = [seed for seed in range(count) if beats_dummy(seed)]
    print(f"A model beat dummy in {len(fooled)} of {count} tables. Their seeds: {fooled}")

"""False alarms are as bad as misses."""

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

from bakeoff.options import Options
from bakeoff.plan.build import make_plan

ALARMS = {"duplicates", "repeated_entity", "leak", "leak_by_missing", "leak_by_sum", "identifier"}


def alarms(table, target="target"):
    return [note for note in make_plan(table, Options(target=target, models=("rf",))).notes if note.code in ALARMS]


def clean_columns(rng, z):
    """One honest measurement of z, perhaps with a column derived from it, and its effect on the target."""
    levels = rng.choice([2, 3, 5, 12, 30, 60])
    codes = rng.choice(levels, len(z), p=rng.dirichlet(np.full(levels, 2)))
    labels, minutes = np.char.add("v", codes.astype(str)), np.round(8 * z + 50)
    kinds = [
        ([z], z),
        ([np.exp(z + 3).round(2)], z),
        ([np.round(40 + 12 * z)], z),
        ([np.round(np.exp(0.6 * z + 10))], z),
        ([rng.poisson(np.exp(z / 2 + 1))], z),
        ([np.clip(np.round(z + 3), 1, 5)], z),
        ([(z > 1).astype(int)], 2.0 * (z > 1)),
        ([minutes, minutes * 0.17], 1.5 * np.abs(z)),
        ([labels], rng.normal(size=levels)[codes]),
        ([labels, np.array(list("nesw"))[codes % 4]], rng.normal(size=levels)[codes] / 2),
    ]
    return kinds[rng.integers(len(kinds))]


def clean_table(seed):
    """40 to 3,000 rows; columns that are correlated, coarse, derived or partly blank; any task; sometimes sorted."""
    rng = np.random.default_rng(seed)
    rows = int(np.exp(rng.uniform(np.log(40), np.log(3_000))))
    common, tie = rng.normal(size=rows), rng.choice([0, 0, 0.5, 0.9])
    columns, signal = [], np.zeros(rows)
    for _ in range(rng.integers(2, 12)):
        made, effect = clean_columns(rng, tie * common + np.sqrt(1 - tie**2) * rng.normal(size=rows))
        blank = rng.random(rows) < rng.choice([0, 0, 0, 0.05, 0.5])
        columns += [pd.Series(column).mask(blank) for column in made]
        signal += rng.normal() * effect
    score = (signal - signal.mean()) / signal.std() * rng.uniform(0, 2.5) + rng.normal(size=rows)
    cuts = np.quantile(score, [rng.uniform(0.5, min(0.97, 1 - 10 / rows)), 0.25])
    target = [score > cuts[0], np.searchsorted(cuts[::-1], score), score, np.exp(score)][rng.integers(4)]
    table = pd.concat(columns, axis=1).add_prefix("c").assign(target=target)
    return table.sort_values(rng.choice(table.columns)) if rng.random() < 0.3 else table


def test_200_simulated_clean_tables_draw_at_most_two_alarms():
    alarmed = {seed: found for seed in range(200) if (found := alarms(clean_table(seed)))}
    assert len(alarmed) <= 2, alarmed


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits", "diabetes", "linnerud"])
def test_the_tables_bundled_with_scikit_learn_draw_none(name):
    table = getattr(datasets, f"load_{name}")(as_frame=True).frame
    assert alarms(table, table.columns[-1]) == []

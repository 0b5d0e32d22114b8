"""
How often a planned question says "better", beside the all-pairs test, as other candidates join the run.

Run it with `python -m benchmarks.questions [TABLES]`. It prints the table in docs/evidence.md.
"""

import sys
from collections import Counter
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from bakeoff.decision.questions import pair_alone, planned_comparison
from bakeoff.decision.resampling import Resampling
from bakeoff.decision.standings import ComparisonRules, Standings
from bakeoff.fitting.model_result import ModelResult
from bakeoff.metrics.catalogue import scorer_for
from bakeoff.metrics.prediction import Prediction
from bakeoff.options import Options
from bakeoff.splits.design import Design
from bakeoff.splits.outer import draw_folds
from benchmarks.calibration.learners import linear

ROWS = 400
TABLES = 500
RULES = ComparisonRules.of(Options())
CLASSES = ("no", "yes")
# Three columns that matter, and three that are asked about.
KNOWN, EXTRA = [0, 1, 2], [3, 4, 5]
KNOWN_SLOPE = 0.5
# The slope of each extra column, and the columns of the model that is held against the one on the known columns.
SCENARIOS = {
    "useless columns": (0.0, KNOWN + EXTRA),
    "other columns, just as good": (KNOWN_SLOPE, EXTRA),
    "weak columns": (0.2, KNOWN + EXTRA),
    "stronger columns": (0.3, KNOWN + EXTRA),
}
OTHERS = [[0], [1], [2], [0, 1], [0, 2], [1, 2]]
MODEL_COUNTS = (4, 8)


def standings_of_a_table(task: str, scenario: str, seed: int) -> Standings:
    """Draw a table, and score the two sides of the question and then the other candidates on bakeoff's folds."""
    slope, asked_about = SCENARIOS[scenario]
    random = np.random.default_rng([seed, list(SCENARIOS).index(scenario)])
    X = random.normal(size=(ROWS, len(KNOWN + EXTRA)))
    y = KNOWN_SLOPE * X[:, KNOWN].sum(axis=1) + slope * X[:, EXTRA].sum(axis=1) + random.normal(size=ROWS)
    is_binary = task == "binary"
    if is_binary:
        y = (y > 0).astype(int)
    names = CLASSES if is_binary else ()
    design = Design(classes=y if is_binary else None, class_names=names, size=ROWS, rows_in_use=ROWS)
    folds = draw_folds(design, np.arange(ROWS), 5, 3, seed).folds
    scorer = scorer_for("roc_auc" if is_binary else "rmse", task, names)

    def entry(name: str, columns: list[int]) -> ModelResult:
        scores, chosen = [], X[:, columns]
        for fold in folds:
            values = linear(chosen[fold.train], y[fold.train], len(names))(chosen[fold.test])
            prediction = Prediction("probability", values[:, 1]) if is_binary else Prediction("value", values)
            scores.append(scorer.score(y[fold.test], prediction, None))
        return ModelResult(name, np.array(scores))

    models = {"full": asked_about, "lean": KNOWN} | {f"other{columns}": columns for columns in OTHERS}
    return Standings([entry(*model) for model in models.items()], scorer, Resampling.of(folds, y, None, design), RULES)


def shares_called_better(task: str, scenario: str, tables: int) -> dict[tuple[str, int], float]:
    """Give the share of tables in which full is "better" than lean, by test and number of models in the run."""
    better: Counter[tuple[str, int]] = Counter()
    for seed in range(tables):
        everyone = standings_of_a_table(task, scenario, seed)
        for count in MODEL_COUNTS:
            standings = replace(everyone, entries=everyone.entries[:count])
            planned = planned_comparison(pair_alone(standings, "full", "lean", RULES, 1), 1)
            better["planned", count] += planned.verdict == "better"
            better["all pairs", count] += standings.compare("full", "lean").verdict == "better"
    return {test: found / tables for test, found in sorted(better.items(), key=lambda item: item[0][0] != "planned")}


def main(tables: int) -> None:
    tests = [f"{test}, {count} models" for test in ("Planned", "All pairs") for count in MODEL_COUNTS]
    print(f"| Metric | The full model has | {' | '.join(tests)} |\n|---|---|{'---:|' * len(tests)}")
    for task, metric in (("binary", "ROC-AUC"), ("regression", "RMSE")):
        for scenario in SCENARIOS:
            shares = (f"{share:.1%}" for share in shares_called_better(task, scenario, tables).values())
            print(f"| {metric} | {scenario} | {' | '.join(shares)} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(int(sys.argv[1]) if len(sys.argv) > 1 else TABLES)

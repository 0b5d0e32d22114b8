"""What is simulated. A scenario under one of its metrics is a setting."""

from dataclasses import dataclass, replace
from functools import partial

from benchmarks.calibration import learners
from benchmarks.calibration.learners import Learner
from benchmarks.calibration.tables import Source


@dataclass(frozen=True)
class Scenario:
    """
    `models` equal models, one on each block, and a worse twin of all but the first.

    `blur` makes the twins worse. It was set from a pilot run with other seeds, for a gap of about 2.5 true standard
    deviations, or to 1 where the signal is too weak for that. With `rival` the twins are another learner too.
    """

    name: str
    rows: int
    source: Source
    metrics: tuple[str, ...]
    blur: float | None
    learner: Learner = learners.linear
    rival: Learner | None = None
    models: int = 2
    folds: int = 5
    repeats: int | None = None
    holdout: float = 0.2
    # Round 2 searches these, the defaults first.
    trials: tuple[dict[str, float], ...] = ()
    replicates: int = 1000
    # No table is drawn: the fold scores come straight from Nadeau and Bengio's model.
    scores_only: bool = False


BALANCED = Source()
RARE = Source(class_shares=(0.9, 0.1))
FOUR_CLASSES = Source(class_shares=(0.4, 0.3, 0.2, 0.1))
NUMBERS = Source(class_shares=())
HEAVY_TAILS = replace(NUMBERS, tail_df=2.5)
CURVED = Source(curved=True, columns=3, informative=3, signal=1.5)
WEAK = Source(signal=0.45, columns=30, informative=3)
NEAR_IDENTICAL = Source(signal=0.2, columns=1, informative=1, shared_signal=1.5, shared_columns=5)
NO_SIGNAL = Source(signal=0.0, columns=8)
FIVE = Source(signal=2.0)
POINTS = ("precision@recall=0.8", "recall@fpr=0.1", "precision@top=0.1", "cost@fp=1,fn=5")
KEEPS = tuple({"keep": keep} for keep in (3, 1, 2, 5, 10, 20))

FIRST_SCENARIOS = (
    Scenario("balanced, 120 rows", 120, BALANCED, ("roc_auc", "accuracy"), 1.0),
    Scenario("balanced, 500 rows", 500, BALANCED, ("roc_auc", "log_loss", "mcc"), 0.65),
    Scenario("balanced, 5,000 rows", 5000, BALANCED, ("brier",), 0.2),
    Scenario("rare class, 200 rows", 200, RARE, ("pr_auc", "balanced_accuracy"), 1.0),
    Scenario("rare class, 1,000 rows", 1000, RARE, ("pr_auc", "f1"), 0.7),
    Scenario("operating points", 600, Source(class_shares=(0.75, 0.25)), POINTS, 0.75),
    Scenario("four classes", 400, FOUR_CLASSES, ("log_loss", "macro_f1"), 0.7),
    Scenario("regression", 300, NUMBERS, ("r2", "mape"), 0.55),
    Scenario("heavy tails", 500, HEAVY_TAILS, ("rmse", "mae"), 0.6),
    Scenario("weighted rows", 500, replace(BALANCED, weighted=True), ("roc_auc", "log_loss"), 0.8),
    Scenario("shrunk linear", 300, replace(WEAK, informative=30), ("log_loss",), 1.0, learners.shrunk),
    Scenario("shrunk linear, strong signal", 500, NUMBERS, ("rmse",), 0.4, learners.shrunk),
    Scenario("feature selection", 300, WEAK, ("roc_auc", "log_loss"), 1.0, learners.selecting),
    Scenario("3 neighbours, 300 rows", 300, CURVED, ("accuracy",), 0.85, learners.neighbours),
    Scenario(
        "3 neighbours, 2,000 rows",
        2000,
        replace(CURVED, columns=2, informative=2),
        ("brier",),
        0.17,
        learners.neighbours,
    ),
    Scenario("one tree", 400, CURVED, ("roc_auc",), 0.7, learners.tree),
    Scenario("linear against neighbours", 400, BALANCED, ("roc_auc", "accuracy"), 0.0, rival=learners.neighbours),
    Scenario("near-identical", 1000, NEAR_IDENTICAL, ("log_loss", "accuracy"), 1.0),
    Scenario("no signal", 300, NO_SIGNAL, ("roc_auc", "log_loss"), None),
    Scenario("no signal, rare class", 400, replace(NO_SIGNAL, class_shares=(0.88, 0.12)), ("pr_auc",), None),
    Scenario("15 groups", 600, replace(NUMBERS, rows_per_group=40), ("rmse",), 1.0),
    Scenario("100 groups", 800, replace(BALANCED, rows_per_group=8), ("roc_auc",), 0.7),
    Scenario("time, shared drift", 1000, replace(BALANCED, drift=1.2), ("roc_auc",), 0.45),
    Scenario("time, wandering lead", 1000, replace(NUMBERS, drift=0.6, wander=0.2), ("rmse",), 0.7),
    Scenario("five models", 400, FIVE, ("roc_auc",), 0.75, models=5),
    Scenario(
        "five selecting models",
        300,
        replace(WEAK, class_shares=(), columns=20),
        ("rmse",),
        1.0,
        learners.selecting,
        models=5,
    ),
    Scenario("one repeat", 300, WEAK, ("log_loss",), 1.0, learners.selecting, repeats=1),
    Scenario("two repeats", 300, WEAK, ("log_loss",), 1.0, learners.selecting, repeats=2),
    Scenario("ten folds", 300, WEAK, ("log_loss",), 1.0, learners.selecting, folds=10),
    Scenario("LightGBM", 400, CURVED, ("roc_auc", "log_loss"), 0.6, learners.lightgbm, replicates=200),
    Scenario(
        "nested tuning",
        600,
        replace(WEAK, class_shares=(), columns=20),
        ("rmse",),
        1.0,
        learners.selecting,
        models=5,
        trials=KEEPS,
        replicates=200,
    ),
)

ONCE = partial(Scenario, repeats=1, holdout=0)
STEADY = replace(NUMBERS, drift=0.0)
UNREPEATED_SCENARIOS = (
    *(
        ONCE(
            f"Nadeau and Bengio's model, {models} models", 0, NUMBERS, ("rmse",), None, models=models, scores_only=True
        )
        for models in (3, 5, 9)
    ),
    *(
        ONCE(f"one repeat, {models} models", 300, NUMBERS, ("rmse",), 1.0, models=models, replicates=500)
        for models in (3, 5, 9)
    ),
    ONCE("one repeat, shrunk", 300, replace(WEAK, informative=30), ("log_loss",), 1.0, learners.shrunk),
    ONCE("one repeat, shrunk, strong signal", 500, NUMBERS, ("rmse",), 0.4, learners.shrunk),
    ONCE("one repeat, 5 shrunk models", 500, NUMBERS, ("rmse",), 1.0, learners.shrunk, models=5, replicates=500),
    ONCE("time, shrunk", 600, STEADY, ("rmse",), 0.4, learners.shrunk),
    ONCE("time, 3 shrunk models", 600, STEADY, ("rmse",), 1.0, learners.shrunk, models=3, replicates=500),
    ONCE("time, 5 models", 600, replace(NUMBERS, drift=1.2), ("rmse",), 1.0, models=5, replicates=500),
)

COUNTS = replace(NUMBERS, zeros=0.95)
# A shape of 1 gives Tweedie's power of 1.5, and a smaller one a longer tail.
AMOUNTS, LONG_AMOUNTS = replace(COUNTS, claim_shape=1.0), replace(COUNTS, claim_shape=0.3)
POISSON, TWEEDIE = ("poisson_deviance",), ("tweedie_deviance@power=1.5",)
CLAIMS = partial(Scenario, learner=learners.log_linear, replicates=300)
CLAIM_SCENARIOS = (
    CLAIMS("95% zeros, counts, 1,000 rows", 1000, COUNTS, POISSON, 1.0),
    CLAIMS("95% zeros, counts, 4,000 rows", 4000, COUNTS, POISSON, 1.0),
    CLAIMS("95% zeros, amounts, 1,000 rows", 1000, AMOUNTS, TWEEDIE, 1.0),
    CLAIMS("95% zeros, long-tailed amounts, 4,000 rows", 4000, LONG_AMOUNTS, TWEEDIE, 1.0),
    CLAIMS("95% zeros, amounts, no signal", 1000, replace(AMOUNTS, signal=0.0), TWEEDIE, None),
)
SCENARIOS = FIRST_SCENARIOS + UNREPEATED_SCENARIOS + CLAIM_SCENARIOS

# The same source at ever more rows, to check "about N rows would settle it".
LADDER_ROWS = tuple(200 * 2**step for step in range(9))
LADDERS = tuple(
    tuple(
        Scenario(f"{name} ladder, {rows} rows", rows, source, metrics, blur, learner, holdout=0, replicates=100)
        for rows in LADDER_ROWS
    )
    for name, source, metrics, blur, learner in (
        ("balanced", Source(signal=0.5, shared_signal=1.0, shared_columns=3), ("roc_auc",), 0.4, learners.linear),
        (
            "rare class",
            replace(RARE, signal=0.5, shared_signal=1.5, shared_columns=3),
            ("pr_auc",),
            0.2,
            learners.linear,
        ),
        ("selection", replace(WEAK, class_shares=(), columns=8, signal=0.7), ("rmse",), 0.3, learners.selecting),
    )
)

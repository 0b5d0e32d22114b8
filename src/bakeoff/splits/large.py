"""A large table's folds: one split, whose test rows are cut into blocks so that their scores show the noise."""

import math
from dataclasses import replace

import numpy as np

from bakeoff.options import Options
from bakeoff.splits.assignment import assign_folds
from bakeoff.splits.design import Design, UnitComposition
from bakeoff.splits.folds import Fold, Folds, OuterFolds
from bakeoff.splits.inner import training_share
from bakeoff.splits.outer import draw_folds
from bakeoff.splits.timeline import Timeline

# A fifth of these rows tests as many as the cross-validation of a table of 4,000 does.
LARGE_ROWS = 20_000
# One row in PARTS is tested. Along time it is one in four, in fewer blocks, since neighbouring ones are alike.
BLOCKS, PARTS = 10, 5
TIME_BLOCKS, TIME_PARTS = 5, 4
# Four rows or groups of the second commonest class in each block.
FEWEST_UNITS = 4 * BLOCKS * PARTS
# These average over rows, so a block need not hold every rare class. None is the default, log loss.
ROW_MEANS = (None, "log_loss", "brier", "accuracy")
# A race's samples grow about fourfold, up to a quarter of the rows, and so cost a third of one fit on them all.
FIRST_SAMPLE, GROWTH = 1_500, 4
MOST_SCORED_ROWS = 20_000


def is_large(rows: int, options: Options) -> bool:
    """Tell whether a bake-off gets the design of docs/large.md. Any word from the user about the folds prevails."""
    return rows >= LARGE_ROWS and not (options.folds or options.repeats) and options.test != "rowwise"


def large_folds(design: Design, rows: np.ndarray, options: Options) -> OuterFolds:
    """Draw one split or, where too few groups, periods or rare rows would be tested, one repeat of the usual folds."""
    has_enough = not design.period and UnitComposition.of(design, rows).class_units[-2:][0] >= FEWEST_UNITS
    blocks = one_split(design, rows, options.seed) if has_enough else ()
    if blocks and (options.metric in ROW_MEANS or all(design.class_counts(one.test).all() for one in blocks)):
        return OuterFolds(blocks)
    return draw_folds(design, rows, None, 1, options.seed)


def one_split(design: Design, rows: np.ndarray, seed: int, count: int = BLOCKS) -> tuple[Fold, ...]:
    """Give the blocks as folds that share their training rows, or none if they cannot be of like size."""
    if design.times is None:
        parts = (composition := UnitComposition.of(design, rows)).unit_of_row
        # The dealing starts with the rarest class, so the first parts must be for training.
        block, place = np.divmod(assign_folds(composition, count * PARTS, np.random.default_rng(seed))[parts], PARTS)
        train, is_tested = rows[place < PARTS - 1], place == PARTS - 1
        blocks = tuple(Fold(train, rows[is_tested & (block == number)], 0, number) for number in range(count))
    else:
        timeline, count = Timeline.of(design, rows), min(count, TIME_BLOCKS)
        starts = len(rows) * (1 - np.arange(count, 0, -1) / (count * TIME_PARTS))
        rolling = timeline.folds(sorted({timeline.cut_near(start) for start in starts} - {timeline.step_count}))
        blocks = tuple(replace(fold, train=rolling[0].train) for fold in rolling)
    sizes, classes = [len(one.test) for one in blocks], int(np.count_nonzero(design.class_counts(rows)))
    if len(blocks) < count or max(sizes) > 2 * min(sizes) or len(blocks[0].train) < len(rows) / 2:
        return ()
    is_mixed = all(np.count_nonzero(design.class_counts(one.test)) >= min(classes, 2) for one in blocks)
    return blocks if is_mixed and np.count_nonzero(design.class_counts(blocks[0].train)) == classes else ()


def growing_samples(design: Design, folds: Folds, seed: int) -> list[Folds]:
    """Split the first fold's training rows as the table was split, and give that split with each size of sample."""
    rows, last = folds.folds[0].train, folds.most_rows / GROWTH
    if not (blocks := one_split(design, rows, seed) or one_split(design, rows, seed, count=3)):
        return []
    share = MOST_SCORED_ROWS / sum(len(block.test) for block in blocks)
    tests = [training_share(design, block.test, share, seed) for block in blocks]
    blocks = tuple(one if test is None else replace(one, test=test) for one, test in zip(blocks, tests, strict=True))
    sizes = np.geomspace(FIRST_SAMPLE, last, max(2, 1 + round(math.log(last / FIRST_SAMPLE, GROWTH))))
    drawn = (training_share(design, blocks[0].train, size / len(blocks[0].train), seed) for size in sizes)
    distinct = {len(train): train for train in drawn if train is not None}
    return [replace(folds, folds=tuple(replace(one, train=train) for one in blocks)) for train in distinct.values()]

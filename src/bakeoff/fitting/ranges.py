"""Learn the ranges of a final fit, from the errors of fits like it on rows that they did not learn from."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from bakeoff.engine.context import WorkerContext
from bakeoff.engine.job import Job
from bakeoff.engine.runner import Engine
from bakeoff.errors import InputError, RunError
from bakeoff.fitting.blending import EarlierFit, Refitter
from bakeoff.hashing import digest
from bakeoff.metrics.prediction import pool_predictions
from bakeoff.models.blend import Blend, with_weight
from bakeoff.models.candidate import Learner
from bakeoff.models.ranges import Ranges
from bakeoff.models.steps import as_records, from_records
from bakeoff.plan.plan import Plan
from bakeoff.quiet import quietly
from bakeoff.runs.outcome import FitFacts, Outcome
from bakeoff.splits.inner import inner_folds
from bakeoff.splits.shortage import DEFAULT_FOLDS

# With this many errors, the coverage of 90% ranges has a standard error of 0.2 points.
ENOUGH_ROWS = 20_000
# The kinds of column on which the width may depend.
KINDS = ("number", "category")


def require_rangeable(plan: Plan) -> None:
    """Refuse --interval for classes, or where so few errors would be known that the largest could not bound a range."""
    if (level := plan.options.interval) is None:
        return
    if (task := plan.dataset.task) != "regression":
        cause = f"--interval gives a range for a number, and this task is {task}."
        raise InputError(cause, "Leave it out or, if the target is a number, give --task regression.")
    # Along time, only the later half of the rows is predicted.
    if (rows := len(plan.development)) < (needed := round(2 / (1 - max(level, 0.9)))):
        cause = f"--interval {level:g} needs at least {needed:,} development rows, and there are {rows:,}."
        raise InputError(cause, "Add rows, or ask for less.")


def learnt_ranges(plan: Plan, engine: Engine, name: str, final: Mapping[str, FitFacts], key: str) -> Ranges | None:
    """Learn any ranges that the plan asks for. `final` has the facts of the final fit `key`, and of any members."""
    if (level := plan.options.interval) is None or (chosen := plan.candidate(name)) is None:
        return None
    weights = with_weight(final[name].params) if isinstance(chosen, Blend) else None
    earlier = [
        EarlierFit(one.exactly(one.preparation), final[one.name].params, final[one.name].seed)
        for one in map(plan.candidate, weights or [name])
        if isinstance(one, Learner)
    ]
    work = RangesWork(Refitter(earlier, weights, plan.options.inner_folds, from_records(final[name].steps)), level)
    job = Job(digest("ranges", key, level), name, lambda: work)
    with engine.on(plan.development_set) as runner:
        if failure := runner.run("Ranges", [job]).get(name):
            raise RunError(f"The ranges of {name!r} could not be learnt. {failure.reason}", "Leave out --interval.")
    return Ranges(**engine.store.facts(job.key).steps[0]["fields"])


@dataclass(frozen=True, eq=False)
class RangesWork:
    refitter: Refitter
    level: float

    def __call__(self, context: WorkerContext) -> Outcome:
        dataset, design = context.dataset, replace(context.dataset.design, period=None)
        folds = inner_folds(design, np.arange(len(dataset)), DEFAULT_FOLDS, self.refitter.fits[0].seed)
        # Along time, the first folds train on too little to err as the final fit will.
        folds = folds if design.times is None else folds[len(folds) // 2 :]
        together = next(one for one in (design.times, design.groups, np.arange(len(dataset))) if one is not None)
        tested, parts = np.empty(0, int), []
        for fold in reversed(folds):
            if len(tested) < ENOUGH_ROWS:
                rows = np.random.default_rng(0).permutation(fold.test)[:ENOUGH_ROWS]
                rows, fitted = rows[np.argsort(together[rows], kind="stable")], self.refitter.fit(context, fold)
                with context.time_limit():
                    parts.append(fitted.predict(dataset.features.iloc[rows]))
                tested = np.append(tested, rows)
        names = [name for name in fitted.columns_among(list(dataset.kinds)) if dataset.kinds[name] in KINDS]
        columns = {name: dataset.features[name].iloc[tested].to_numpy() for name in names}
        ranges = Ranges(self.level, floor=0.0 if dataset.y.min() >= 0 else None)
        with quietly():
            ranges = ranges.learn(pool_predictions(parts), dataset.y[tested], dataset.weights_of(tested), columns)
        return Outcome(facts=FitFacts(steps=as_records([ranges])))

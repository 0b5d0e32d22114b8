"""The default list's costlier models are fitted on one fold, and go on only where they have something to add."""

from collections.abc import Sequence

import numpy as np

from bakeoff.engine.runner import Runner
from bakeoff.fitting.blending import inner_loss, is_member
from bakeoff.fitting.rounds import fit_round
from bakeoff.models.candidate import Candidate
from bakeoff.plan.plan import Plan
from bakeoff.runs.descriptions import Round
from bakeoff.runs.outcome import Outcome
from bakeoff.runs.store import Store

# The share of the blend's inner loss that a model must save: this much, and more on few rows, where luck gives more.
# On the tuning tables of benchmarks/choice, a smaller saving left the true loss as it was.
LEAST_SAVING, LUCKY_ROWS = 0.005, 6
ADDS_NOTHING = Outcome("left_early", "On one fold it added too little to the others. A --models list can keep it in.")
TOO_WIDE = Outcome("left_early", "It needs more rows than the table has columns. A --models list can keep it in.")


def first_look(plan: Plan, runner: Runner, entrants: Sequence[Candidate]) -> dict[str, Outcome]:
    """Fit the largest fold, which round 1 reuses, and say which models leave. Only its training rows decide that."""
    members = [one for one in entrants if is_member(plan, one)]
    if not (on_trial := [one.name for one in members if one.is_on_trial]):
        return {}
    if plan.is_wide:
        curved = [one.name for one in members if one.name == "gam" and not one.fixed and one.name != plan.incumbent]
        return dict.fromkeys([*curved, *on_trial], TOO_WIDE)
    sizes = [len(fold.train) for fold in plan.folds.fits]
    fits = fit_round(plan, runner, "First look", members, Round.DEFAULTS, only_fold=int(np.argmax(sizes)))
    keys = {name: key for name, [key] in fits.keys.items() if name not in fits.failures}
    staying, leaving = [key for name, key in keys.items() if name not in on_trial], {}
    for name in (name for name in on_trial if name in keys and staying):
        if saving(plan, runner.store, staying, keys[name]) > max(LEAST_SAVING, LUCKY_ROWS / max(sizes)):
            staying.append(keys[name])
        else:
            leaving[name] = ADDS_NOTHING
    return leaving


def saving(plan: Plan, store: Store, members: Sequence[str], newcomer: str) -> float:
    """Give the share of a blend's inner loss that one more member saves. The fits are given by their keys."""
    without, with_it = (inner_loss(plan, store, some) for some in (members, [*members, newcomer]))
    return 1 - with_it / without if without else 0.0

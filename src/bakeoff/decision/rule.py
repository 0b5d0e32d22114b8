"""Step 6: choose the simplest eligible model that is within noise of the leader, and say how sure that is."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from bakeoff.decision.against_dummy import skill
from bakeoff.decision.choice import Choice, choose
from bakeoff.decision.constraints import Constraints
from bakeoff.decision.fading import fading
from bakeoff.decision.risk import CombinedRisk, Risk
from bakeoff.decision.standings import Standings
from bakeoff.fitting.model_result import SIMPLEST_FIRST, ModelResult
from bakeoff.metrics.catalogue import stored_metric
from bakeoff.metrics.metric import Scorer
from bakeoff.runs.evidence import Cause, Caveat, Decision, Grounds, Overruled
from bakeoff.runs.wording import Scale, reason
from bakeoff.stats.estimate import rows_to_settle

# Nobody is helped by being told to find this many rows.
TOO_MANY_ROWS = 100_000


def decide(
    standings: Standings,
    constraints: Constraints | None = None,
    *,
    earlier: Standings | None = None,
    table_rows: int | None = None,
    seed: int = 0,
    unjudged_incumbent: str | None = None,
    frozen: Collection[str] = (),
    cut: Sequence[str] = (),
) -> Decision:
    """
    Choose a model from the standings, and say whether the choice is settled.

    `standings` is the last round. `earlier` is round 1 where there were two, since the models that it dropped are still
    rivals. `table_rows` counts the holdout too, so that the rows which would settle it are rows of the user's table.
    Nothing is settled against an `unjudged_incumbent` or a rival that the clock `cut`, or in favour of a `frozen`
    model, which was trained beforehand.
    """
    constraints, rounds = constraints or Constraints(), [earlier, standings] if earlier else [standings]
    latest = (table[name] for name, table in _last_rounds(rounds).items())
    barred = {entry.name: constraints.why_not(entry) for entry in latest if not constraints.allow(entry)}
    eligible = [entry for entry in standings.ranked if entry.name not in barred]
    faded = {fade.model: fade.clause(standings.metric.title) for fade in fading(standings, eligible, seed)}
    causes: dict[str, Cause] = {name: "fading" if name in faded else "constraint" for name in barred | faded}
    decision = Decision(
        None, None, False, (), "", set_aside=barred | faded, set_aside_for=causes, round=standings.round, cut=tuple(cut)
    )
    if running := [entry for entry in eligible if entry.name not in faded]:
        choice = choose(standings.within_noise(running))
        if len(running) == 1 or standings.rules.within == "none":
            choice = replace(choice, ground="only" if len(running) == 1 else "best_mean")
        caveats = _caveats(choice.entry.name, unjudged_incumbent, frozen)
        decision = _weigh(choice, replace(decision, caveats=caveats), rounds, table_rows)
    elif ranked := standings.ranked:
        decision = replace(decision, leader=ranked[0].name, nearest_miss=constraints.nearest_miss(ranked).name)
    return _explained(decision, standings)


def decide_for(
    name: str,
    overruled: Overruled,
    by_rule: Decision,
    rounds: Sequence[Standings],
    *,
    table_rows: int | None = None,
    unjudged_incumbent: str | None = None,
    frozen: Collection[str] = (),
) -> Decision:
    """
    Say how sure the user's own choice is, in place of the decision `by_rule` that was made from these rounds.

    A model that was dropped after round 1 will be used untuned, so that is how it meets the tuned finalists.
    """
    *earlier, standings = rounds
    own = _last_rounds(rounds)[name]
    if own is not standings:
        standings = replace(standings, entries=[*standings.entries, own[name]])
    choice = Choice(standings[name], "overruled", [standings[model] for model in by_rule.within_noise])
    caveats = _caveats(name, unjudged_incumbent, frozen)
    start = replace(by_rule, caveats=caveats, overruled=overruled, round=own.round, nearest_miss=None)
    decision = _weigh(choice, replace(start, holdout_warning=None, next_step=None), [*earlier, standings], table_rows)
    return _explained(replace(decision, leader=by_rule.leader, closest_rival=by_rule.model), standings)


def _last_rounds(rounds: Sequence[Standings]) -> dict[str, Standings]:
    """Give each model the last round that it reached, which is where it is judged."""
    return {entry.name: table for table in rounds for entry in table.ranked}


def _explained(decision: Decision, standings: Standings) -> Decision:
    metric = standings.metric
    scorer = metric if isinstance(metric, Scorer) else stored_metric(metric.title, None)
    scale = Scale(metric.title, standings.margin, scorer)
    return replace(decision, reason=reason(decision, scale, standings.resampling.terms.fold))


def _weigh(choice: Choice, decision: Decision, rounds: Sequence[Standings], table_rows: int | None) -> Decision:
    """Hold a choice against every rival. `decision` has the models that were set aside, and the evidence's flaws."""
    chosen, standings, set_aside = choice.entry, rounds[-1], decision.set_aside
    name, margin, last_rounds = chosen.name, standings.margin, _last_rounds(rounds)
    barred = {model for model, cause in decision.set_aside_for.items() if cause == "constraint"} - {name}
    judged_in = {model: table for model, table in last_rounds.items() if model not in barred}
    eligible = [entry for entry in standings.ranked if entry.name not in barred]
    leader, *others = [entry for entry in eligible if entry.name not in set_aside] or [chosen]

    risk = _combined_risk(
        name, judged_in, goes_by_simplicity=not decision.overruled and standings.rules.within != "none"
    )
    doubt = risk if risk and not risk.is_inside_margin else None
    pairs = [table.compare(name, rival) for rival, table in judged_in.items() if rival != name]
    aside = {model: last_rounds[model] for model in set_aside if model != name}
    reached = {model: table.round for model, table in last_rounds.items()} | {name: decision.round}
    grounds = Grounds(
        kind=choice.ground,
        mean=chosen.mean,
        sd=float(chosen.scores.std(ddof=1)),
        behind=standings.sign * (leader.mean - chosen.mean),
        bound=standings.bound,
        tied=any(entry.mean == leader.mean for entry in others),
        gave_way=choice.gave_way.name if choice.gave_way else None,
        costs=choice.costs,
        virtues=choice.virtues,
        unknown_class=tuple(entry.name for entry in choice.close if entry.simplicity is None),
        does_without=choice.does_without,
        rivals=tuple(pair.b for pair in pairs),
        left_earlier=tuple(model for model, round in reached.items() if round < standings.round),
        set_aside_leads={model: table.sign * (table[model].mean - table[name].mean) for model, table in aside.items()},
        beats_every_rival=all(pair.verdict == "better" and not pair.fragile for pair in pairs),
        doubt_is_fragile=bool(doubt and doubt.is_fragile),
        skill=skill(standings, eligible),
    )
    beats_dummy = None if grounds.skill == "unknown" else grounds.skill in ("shown", "fragile")
    wants_rows = doubt and beats_dummy is not False and not decision.overruled
    is_flawed = bool(decision.caveats or decision.cut)
    rivals = [entry.name for entry in eligible if entry.name != name]
    return replace(
        decision,
        model=name,
        leader=leader.name,
        settled=not doubt and not is_flawed and grounds.skill in ("shown", "unknown"),
        within_noise=tuple(entry.name for entry in choice.close),
        closest_rival=min(rivals, key=lambda rival: rival in set_aside, default=None),
        gives_up=doubt.at_most if doubt else None,
        gives_up_to=doubt.worst.rival if doubt else None,
        rows_to_settle=_rows_to_settle(leader.name, judged_in, table_rows) if wants_rows else None,
        fragile=tuple(one.rival for one in risk.risks if one.is_fragile(margin)) if risk else (),
        beats_dummy=beats_dummy,
        chance=risk.chance if risk and not is_flawed else None,
        grounds=grounds,
    )


def _caveats(name: str, unjudged_incumbent: str | None, frozen: Collection[str]) -> dict[Caveat, str]:
    caveats: dict[Caveat, str] = {}
    if unjudged_incumbent is not None:
        caveats["incumbent_not_judged"] = unjudged_incumbent
    if name in frozen:
        caveats["trained_before"] = name
    return caveats


def _combined_risk(name: str, rounds: Mapping[str, Standings], *, goes_by_simplicity: bool) -> CombinedRisk | None:
    """Bound what the choice gives up to each rival, sharing alpha among the models that luck could have put there."""
    standings = rounds[name]
    rivals = [table[rival] for rival, table in rounds.items() if rival != name]
    if not rivals:
        return None
    shares = len(rivals)
    if goes_by_simplicity:
        peers = [rival for rival in rivals if not _is_simpler(standings[name], rival)]
        shares = min(shares, 1 + len(peers))
    # With groups or counts of rows, a whole alpha on one side settles over 7% wrongly in benchmarks/calibration.
    if standings.counts_rows or standings.resampling.design.groups is not None:
        shares = max(shares, 2)
    alpha = standings.rules.alpha
    risks = [Risk.of(rounds[rival.name], name, rival.name, alpha / shares) for rival in rivals]
    return CombinedRisk(risks, standings.margin, alpha, shares)


def _is_simpler(entry: ModelResult, other: ModelResult) -> bool:
    """Tell whether the rule is known to take `entry` before `other` when both are within noise."""
    if entry.incumbent or other.incumbent:
        return entry.incumbent
    if entry.simplicity is None or other.simplicity is None:
        return False
    return SIMPLEST_FIRST.index(entry.simplicity) < SIMPLEST_FIRST.index(other.simplicity)


def _rows_to_settle(leader: str, rounds: Mapping[str, Standings], table_rows: int | None) -> tuple[int, int] | None:
    """
    Estimate the table at which the leader's gap to each other model would be clear.

    It goes by the leader because a wider margin can change the choice, and must never raise this figure.
    """
    standings = rounds[leader]
    rows = table_rows or len(standings.resampling.tested)
    if not rows or standings.resampling.forward:
        return None
    each = []
    for other, table in rounds.items():
        if other != leader:
            risk = Risk.of(table, leader, other, standings.rules.alpha / (len(rounds) - 1))
            may_be_chosen = table.rules.within != "none" and _is_simpler(table[other], table[leader])
            behind = abs(risk.behind) if may_be_chosen else risk.behind
            each.append(rows_to_settle(rows, behind, risk.at_most_checked - risk.behind, standings.margin))
    if None in each:
        return None
    lows, highs = zip(*filter(None, each), strict=True)
    return (max(lows), max(highs)) if max(highs) < TOO_MANY_ROWS else None

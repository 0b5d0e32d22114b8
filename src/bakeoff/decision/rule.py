"""Step 6: choose the simplest eligible model that is within noise of the leader, and say how sure that is."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from bakeoff.decision import reasons
from bakeoff.decision.against_dummy import against_dummy
from bakeoff.decision.choice import Choice, choose
from bakeoff.decision.constraints import Constraints
from bakeoff.decision.fading import fading
from bakeoff.decision.reasons import Reason, SetAside
from bakeoff.decision.risk import CombinedRisk, Risk
from bakeoff.decision.standings import Standings
from bakeoff.fitting.model_result import SIMPLEST_FIRST, ModelResult
from bakeoff.metrics.metric import Scorer
from bakeoff.runs.evidence import Caveat, Decision, Overruled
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
) -> Decision:
    """
    Choose a model from the standings, and say whether the choice is settled.

    `standings` is the last round. `earlier` is round 1 where there were two, since the models that it dropped are still
    rivals. `table_rows` counts the holdout too, so that the rows which would settle it are rows of the user's table.
    Nothing is settled against an `unjudged_incumbent`, or in favour of a `frozen` model, which was trained beforehand.
    """
    constraints = constraints or Constraints()
    judged = {entry.name for entry in standings.entries}
    dropped = [entry for entry in earlier.ranked if entry.name not in judged] if earlier else []
    barred = {
        entry.name: SetAside("constraint", constraints.why_not(entry))
        for entry in standings.ranked + dropped
        if not constraints.allow(entry)
    }
    eligible = [entry for entry in standings.ranked if entry.name not in barred]
    if not eligible:
        return _nothing_qualifies(standings, constraints, barred, earlier)

    faded = {
        fade.model: SetAside("fading", reasons.fades(fade, standings)) for fade in fading(standings, eligible, seed)
    }
    running = [entry for entry in eligible if entry.name not in faded]
    choice = choose(standings.within_noise(running))
    caveats = _caveats(choice.entry.name, unjudged_incumbent, frozen)
    return _weigh(choice, standings, earlier, barred | faded, caveats, table_rows)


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
    first, standings = rounds[0], rounds[-1]
    round = standings.round
    if name not in [entry.name for entry in standings.entries]:
        standings, round = replace(standings, entries=[*standings.entries, first[name]]), first.round
    set_aside = {model: SetAside(by_rule.set_aside_for[model], why) for model, why in by_rule.set_aside.items()}
    choice = Choice(standings[name], "alone", [standings[model] for model in by_rule.within_noise])
    earlier = first if len(rounds) > 1 else None
    caveats = _caveats(name, unjudged_incumbent, frozen)
    decision = _weigh(choice, standings, earlier, set_aside, caveats, table_rows, overruled)
    return replace(decision, leader=by_rule.leader, closest_rival=by_rule.model, round=round)


def _weigh(
    choice: Choice,
    standings: Standings,
    earlier: Standings | None,
    set_aside: Mapping[str, SetAside],
    caveats: Mapping[Caveat, str],
    table_rows: int | None,
    overruled: Overruled | None = None,
) -> Decision:
    """Hold a choice against every rival, and make the decision that says how sure it is."""
    name = choice.entry.name
    barred = {model for model, why in set_aside.items() if why.cause == "constraint"} - {name}
    eligible = [entry for entry in standings.ranked if entry.name not in barred]
    # Each model is judged in the last round that it reached.
    last_round = {entry.name: table for table in filter(None, (earlier, standings)) for entry in table.ranked}
    rounds = {model: table for model, table in last_round.items() if model not in barred}
    leader = next((entry.name for entry in eligible if entry.name not in set_aside), name)

    skill = _skill(standings, eligible)
    exposure = _exposure(name, rounds, goes_by_simplicity=not overruled and standings.rules.within != "none")
    doubt = None
    if exposure and not exposure.is_inside_margin:
        rows = None if skill == "none" or overruled else _rows_to_settle(leader, rounds, table_rows)
        doubt = _doubt(exposure, set_aside, rows)
    pairs = [table.compare(name, rival) for rival, table in rounds.items() if rival != name]
    reason = Reason(choice, standings, earlier, pairs, doubt, skill, set_aside, caveats, overruled)
    rivals = [entry.name for entry in eligible if entry.name != name]
    return Decision(
        model=name,
        leader=leader,
        settled=reason.settled,
        within_noise=tuple(entry.name for entry in choice.close),
        reason=reasons.explain(reason),
        closest_rival=min(rivals, key=lambda rival: rival in set_aside, default=None),
        gives_up=None if doubt is None else doubt.gives_up,
        gives_up_to=None if doubt is None else doubt.risk.rival,
        rows_to_settle=None if doubt is None else doubt.rows,
        fragile=tuple(risk.rival for risk in exposure.risks if risk.is_fragile(standings.margin)) if exposure else (),
        set_aside={model: why.clause for model, why in set_aside.items()},
        set_aside_for={model: why.cause for model, why in set_aside.items()},
        beats_dummy=None if skill == "unknown" else skill != "none",
        round=standings.round,
        chance=exposure.chance if exposure and not caveats else None,
        caveats=dict(caveats),
        overruled=overruled,
    )


def _caveats(name: str, unjudged_incumbent: str | None, frozen: Collection[str]) -> dict[Caveat, str]:
    caveats: dict[Caveat, str] = {}
    if unjudged_incumbent is not None:
        caveats["incumbent_not_judged"] = unjudged_incumbent
    if name in frozen:
        caveats["trained_before"] = name
    return caveats


def _exposure(name: str, rounds: Mapping[str, Standings], *, goes_by_simplicity: bool) -> CombinedRisk | None:
    """Bound what the choice gives up to each rival, sharing alpha among the models that luck could have put there."""
    standings = rounds[name]
    rivals = [table[rival] for rival, table in rounds.items() if rival != name]
    if not rivals:
        return None
    shares = len(rivals)
    if goes_by_simplicity:
        peers = [rival for rival in rivals if not _is_simpler(standings[name], rival)]
        shares = min(shares, 1 + len(peers))
    if _has_heavy_tails(standings):
        shares = max(shares, 2)
    alpha = standings.rules.alpha
    risks = [Risk.of(rounds[rival.name], name, rival.name, alpha / shares) for rival in rivals]
    return CombinedRisk(risks, standings.margin, alpha, shares)


def _has_heavy_tails(standings: Standings) -> bool:
    """Tell whether a whole alpha on one side is too much, as simulations show for groups and for counts of rows."""
    counts_rows = isinstance(standings.metric, Scorer) and standings.metric.counts_rows
    return counts_rows or standings.resampling.design.groups is not None


def _is_simpler(entry: ModelResult, other: ModelResult) -> bool:
    """Tell whether the rule is known to take `entry` before `other` when both are within noise."""
    if entry.incumbent or other.incumbent:
        return entry.incumbent
    if entry.simplicity is None or other.simplicity is None:
        return False
    return SIMPLEST_FIRST.index(entry.simplicity) < SIMPLEST_FIRST.index(other.simplicity)


def _skill(standings: Standings, eligible: Sequence[ModelResult]) -> reasons.Skill:
    pairs = against_dummy(standings, eligible)
    if pairs is None:
        return "unknown"
    wins = [pair for pair in pairs if pair.verdict == "better"]
    return "none" if not wins else "fragile" if all(pair.fragile for pair in wins) else "shown"


def _doubt(exposure: CombinedRisk, set_aside: Collection[str], rows: tuple[int, int] | None) -> reasons.Doubt:
    worst, margin = exposure.worst, exposure.margin
    is_fragile = worst.is_fragile(margin) and all(risk.at_most <= margin for risk in exposure.risks)
    return reasons.Doubt(worst, exposure.at_most, is_fragile, worst.rival in set_aside, rows)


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


def _nothing_qualifies(
    standings: Standings, constraints: Constraints, barred: Mapping[str, SetAside], earlier: Standings | None
) -> Decision:
    if not standings.entries:
        reason = "No model has a usable score on every fold, so there is none to choose."
        return Decision(None, None, settled=False, within_noise=(), reason=reason, round=standings.round)
    miss = constraints.nearest_miss(standings.ranked).name
    untuned = [entry.name for entry in earlier.ranked if constraints.allow(entry)] if earlier else []
    reason = reasons.nothing_qualifies(standings, miss, barred, untuned)
    return Decision(
        model=None,
        leader=standings.ranked[0].name,
        settled=False,
        within_noise=(),
        reason=reason,
        set_aside={model: why.clause for model, why in barred.items()},
        set_aside_for={model: why.cause for model, why in barred.items()},
        nearest_miss=miss,
        round=standings.round,
    )

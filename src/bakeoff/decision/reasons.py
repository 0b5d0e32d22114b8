"""The facts behind a decision, and the sentences that are made from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from bakeoff.decision.choice import Choice, clearly_faster, left_out
from bakeoff.decision.fading import Fade
from bakeoff.decision.risk import Risk
from bakeoff.decision.standings import Standings
from bakeoff.fitting.model_result import ModelResult
from bakeoff.metrics.catalogue import stored_metric
from bakeoff.metrics.metric import Scorer
from bakeoff.notes import figure, listed, size_in_words
from bakeoff.runs.evidence import Cause, Caveat, Comparison, Overruled
from bakeoff.runs.next_step import FEW_FOLDS

# Whether some model is detectably better than the dummy: "fragile" by the test but not by its cross-check.
Skill = Literal["shown", "fragile", "none", "unknown"]


@dataclass(frozen=True)
class SetAside:
    """Why a model with a result cannot be chosen."""

    cause: Cause
    # To follow the model's name: "takes up 12 MB (--max-size is 5 MB)".
    clause: str


@dataclass(frozen=True)
class Doubt:
    """The rival that keeps a decision provisional."""

    risk: Risk
    gives_up: float
    # The test has no doubt; only its cross-check has.
    fragile: bool
    rival_faded: bool
    rows: tuple[int, int] | None


@dataclass(frozen=True)
class Reason:
    """Everything that a choice rests on. Whether it is settled, and the words for it, both follow from these facts."""

    choice: Choice
    standings: Standings
    # Round 1, where there were two.
    earlier: Standings | None
    # The choice against each rival, as the report's table has them.
    pairs: Sequence[Comparison]
    doubt: Doubt | None
    skill: Skill
    set_aside: Mapping[str, SetAside]
    # By caveat, the model that it is about.
    caveats: Mapping[Caveat, str]
    overruled: Overruled | None = None

    @property
    def settled(self) -> bool:
        return self.doubt is None and not self.caveats and self.skill in ("shown", "unknown")

    @property
    def contenders(self) -> list[ModelResult]:
        """The models of the last round that could be chosen, the best first."""
        return [entry for entry in self.standings.ranked if entry.name not in self.set_aside]


def explain(reason: Reason) -> str:
    """Put a reason into words: why this model, which were set aside, and how sure the choice is."""
    standings, doubt = reason.standings, reason.doubt
    why = [_users_choice(reason, reason.overruled)] if reason.overruled else [_why(reason), *left_out(reason.choice)]
    sentences = [*why, *_passed_over(reason), *(_caveat(kind, model) for kind, model in reason.caveats.items())]
    if reason.skill == "none":
        scope = " that can be chosen" if reason.set_aside else ""
        opening = f"No model{scope} is detectably better than dummy, which ignores the features."
        advice = "Do not rely on it: look for better features or more rows first."
        if more := _more_folds(standings):
            advice = f"Do not rely on it yet: {more}, and otherwise look for better features or more rows."
        return " ".join([opening, *sentences, advice])
    if doubt is not None:
        sentences.append(_at_stake(doubt, standings))
        if not reason.overruled:
            sentences.append(_way_on(doubt, standings))
    elif reason.settled and reason.pairs:
        sentences.append(_what_is_shown(reason))
    if reason.skill == "fragile":
        sentences.append(
            "The lead over dummy, which ignores the features, is fragile: the cross-check does not find it."
        )
    return " ".join(sentences)


def fades(fade: Fade, standings: Standings) -> str:
    verb = "falls behind" if fade.improving else "fades"
    period = f" ({fade.periods[-1]})" if fade.periods else ""
    scores = f"{figure(fade.score)} against {figure(fade.rival_score)} for {fade.rival}"
    return f"{verb}: in the latest period{period} its {standings.metric.title} is {scores}"


def nothing_qualifies(
    standings: Standings, miss: str, set_aside: Mapping[str, SetAside], untuned: Sequence[str]
) -> str:
    leader = standings.ranked[0].name
    leads = "It also leads" if leader == miss else f"{leader} leads"
    remedy = "Loosen the constraint, or add a model that can meet it."
    if untuned:
        remedy = f"Before tuning, {listed(untuned)} met them: --trials 0 chooses at default settings."
    opening = f"No model meets the constraints. The nearest miss is {miss}, which {set_aside[miss].clause}."
    others = [f"{name} {why.clause}." for name, why in set_aside.items() if name != miss]
    return " ".join([opening, f"{leads} on {standings.metric.title}.", *others, remedy])


def _users_choice(reason: Reason, overruled: Overruled) -> str:
    entry, standings = reason.choice.entry, reason.standings
    said = (
        f"{entry.name} ({standings.metric.title} {_score(entry)}) is your choice, where the rule chose "
        f'{overruled.rule_chose or "no model"}. Your reason: "{overruled.reason}".'
    )
    if entry.round < standings.round:
        said += f" {entry.name} was not tuned, and is held against the finalists as they were tuned."
    if why := reason.set_aside.get(entry.name):
        said += f" The rule set it aside because it {why.clause}."
    return said


def _why(reason: Reason) -> str:
    choice, standings = reason.choice, reason.standings
    entry, leader, count = choice.entry, choice.close[0], len(choice.close)
    name, title = entry.name, standings.metric.title
    if len(reason.contenders) == 1:
        return f"{name} is the only {_last_one_left(reason)}, so it is chosen by default ({title} {_score(entry)})."
    verb = "shares the lead" if entry is leader and reason.contenders[1].mean == leader.mean else "leads"
    scope = " among the models that can be chosen" if len(reason.contenders) < len(standings.entries) else ""
    leads = f"{leader.name} {verb} on {title}{scope}"
    if standings.rules.within == "none":
        return f"{leads} ({_score(entry)}), and --within none takes the leader however small its lead."
    if choice.ground == "alone":
        noise = "one standard error" if standings.rules.within == "se" else "the noise"
        return f"{leads} ({_score(entry)}), by more than the margin and more than {noise}."
    if choice.ground == "unknown_class" and entry is leader:
        unknown = listed(one.name for one in choice.close if one.simplicity is None)
        others = listed(one.name for one in choice.close[1:])
        return (
            f"{leads}, with {others} within noise. The choice goes by score, as the simplicity of {unknown} is unknown."
        )
    if entry is leader:
        if choice.ground == "incumbent":
            return f"{leads} and is the incumbent, so there is no reason to change."
        if virtues := _virtues(choice):
            return f"{leads}, and is the {listed(virtues)} of the {count} models within noise."
        return f"{leads}, and none of the {count} models within noise is simpler."
    gap = abs(leader.mean - entry.mean)
    close = "within the margin" if gap <= standings.margin else "within noise"
    lead = f"{_gap(gap)}{_in_bulk(gap, standings)}"
    opening = f"{leads} by {lead}, which is {close}" if gap else f"{leader.name} and {name} tie on {title}"
    return f"{opening}, so {_preference(choice)}."


def _last_one_left(reason: Reason) -> str:
    if reason.earlier:
        return "finalist that can be chosen"
    return "model that can be chosen" if reason.set_aside else "model with a result"


def _preference(choice: Choice) -> str:
    entry, other, count = choice.entry, choice.displaced, len(choice.close)
    if choice.ground == "incumbent":
        return f"the incumbent, {entry.name}, stays: changing nothing is simplest"
    if choice.ground == "unknown_class":
        return f"{entry.name} is chosen: a blend is the least simple, and it scores best of the other close models"
    if other and choice.ground == "plainer":
        return f"{entry.name} is chosen: it is a plainer variant of {other.name}"
    if other and choice.ground == "faster":
        timings = f"{figure(entry.latency or 0, 2)} ms for 1,000 rows against {figure(other.latency or 0, 2)}"
        return f"{entry.name} is chosen: it is as simple as {other.name} and predicts faster ({timings})"
    if other:
        sizes = f"{size_in_words(entry.size or 0)} against {size_in_words(other.size or 0)}"
        return f"{entry.name} is chosen: it is as simple as {other.name} and smaller ({sizes})"
    virtues = _virtues(choice)
    if "simplest" in virtues:
        return f"{entry.name} is chosen: it is the {listed(virtues)} of the {count} close models"
    return (
        f"{entry.name} is chosen: of the {count} close models, it is the best in the simplest class, {entry.simplicity}"
    )


def _virtues(choice: Choice) -> list[str]:
    """List the respects in which the choice is ahead of every other model within noise."""
    entry = choice.entry
    others = [one for one in choice.close if one is not entry]
    loss = entry.calibration_loss
    true_of_it = {
        "simplest": all(one.simplicity != entry.simplicity for one in others),
        "fastest": all(clearly_faster(entry, one) for one in others),
        "best calibrated": loss is not None and all(loss < (one.calibration_loss or 0) for one in others),
    }
    return [virtue for virtue, is_true in true_of_it.items() if is_true]


def _passed_over(reason: Reason) -> list[str]:
    """Name every model that was set aside, holding each against the choice in its own last round."""
    sentences: dict[str, str] = {}
    for table in filter(None, (reason.earlier, reason.standings)):
        chosen = table[reason.choice.entry.name]
        for entry in table.ranked:
            if entry.name != chosen.name and (why := reason.set_aside.get(entry.name)):
                is_ahead = table.sign * (entry.mean - chosen.mean) > 0
                standing = "scores better on average, but" if is_ahead else "is set aside because it"
                sentences[entry.name] = f"{entry.name} {standing} {why.clause}."
    return list(sentences.values())


def _caveat(kind: Caveat, model: str) -> str:
    if kind == "incumbent_not_judged":
        return f"The incumbent, {model}, got no verdict, so replacing it is not settled: mend it and run again."
    return f"{model} was trained before this run and may have seen these rows, so its scores settle nothing."


def _what_is_shown(reason: Reason) -> str:
    name, pairs, standings = reason.choice.entry.name, reason.pairs, reason.standings
    rivals = listed(pair.b for pair in pairs) if len(pairs) == 1 or reason.set_aside else "every rival"
    if all(pair.verdict == "better" and not pair.fragile for pair in pairs):
        return f"{name} is shown to be better than {rivals}."
    margin = f"{_gap(standings.margin)}{_in_bulk(standings.margin, standings)}"
    return f"{name} is shown to give up no more than the margin of {margin} to {rivals}."


def _at_stake(doubt: Doubt, standings: Standings) -> str:
    rival, name = doubt.risk.rival, doubt.risk.pair.a
    amount = f"as much as {_gap(doubt.gives_up)} {standings.metric.title}{_in_bulk(doubt.gives_up, standings)}"
    if doubt.fragile:
        return (
            f"The claim against {rival} is fragile: it does not hold under the cross-check, by which {name} may be "
            f"giving up {amount}."
        )
    when = "Over all periods, " if doubt.rival_faded else ""
    if doubt.risk.pair.round < standings.round:
        rival += ", which was not tuned (both at default settings)"
    if not when and doubt.risk.behind < 0 and name == standings.ranked[0].name:
        when = "The lead is not certain: "
    return f"{when}{name} may be giving up {amount} to {rival}, where the margin is {_gap(standings.margin)}."


def _way_on(doubt: Doubt, standings: Standings) -> str:
    if doubt.rival_faded:
        return "Check that the latest periods are the better guide to what comes next."
    action = "Use it if a gap of that size would not matter"
    if doubt.risk.pair.round < standings.round:
        return f"{action}; otherwise tune {doubt.risk.rival} too, with a larger --finalists."
    if not standings.resampling.forward and (more := _more_folds(standings)):
        return f"{action}; otherwise {more}."
    if standings.resampling.repeats == 1 and not standings.resampling.forward:
        return f"{action}; more repeats of the folds would narrow it."
    if doubt.rows:
        return f"{action}; about {doubt.rows[0]:,} to {doubt.rows[1]:,} rows would probably settle it."
    if standings.resampling.forward:
        return f"{action}, and compare again when there are more periods."
    return f"{action}; only more rows can narrow it."


def _more_folds(standings: Standings) -> str | None:
    """Advise more folds if there are so few that the interval is wide whatever the rows hold."""
    folds = len(standings.resampling)
    if folds >= FEW_FOLDS or not standings.resampling.folds:
        return None
    options = "--folds" if standings.resampling.forward else "--folds or --repeats"
    return f"try more {options}, as {folds} folds can show little"


def _score(entry: ModelResult) -> str:
    return f"{figure(entry.mean)} ± {_gap(float(entry.scores.std(ddof=1)))}"


def _in_bulk(gap: float, standings: Standings) -> str:
    """Give a gap in profit or cost for each 1,000 rows, to follow the gap itself. Other metrics need no such words."""
    metric = standings.metric
    scorer = metric if isinstance(metric, Scorer) else stored_metric(metric.title, None)
    return f" ({_gap(1000 * gap)} for each 1,000 rows)" if scorer and scorer.is_amount_per_row else ""


def _gap(value: float) -> str:
    return figure(value, 2)

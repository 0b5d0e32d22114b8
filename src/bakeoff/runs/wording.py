"""
A decision in words: in brief for the first screen, `reason` for the details, and what the holdout says against it.

All are made from the facts that the result keeps, so they cannot disagree. What to do is left to next_step.py.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from textwrap import shorten
from typing import Self

from bakeoff.metrics.catalogue import stored_metric
from bakeoff.metrics.metric import Scorer
from bakeoff.models.model import BLEND
from bakeoff.notes import Note, figure, listed, size_in_words
from bakeoff.runs.descriptions import FOLDS
from bakeoff.runs.evidence import Decision, Grounds, HoldoutDifference
from bakeoff.runs.results import ComparisonResult, RunResult

SPELT_OUT = {
    "logreg": "logistic regression",
    "ridge": "ridge regression",
    "gam": "the generalised additive model",
    "ebm": "the explainable boosting machine",
    "rf": "the random forest",
    "lightgbm": "LightGBM's boosted trees",
    "xgboost": "XGBoost's boosted trees",
    "catboost": "CatBoost's boosted trees",
    "hgb": "scikit-learn's boosted trees",
    "mlp": "the neural network",
    "kernel": "the kernel model",
    "glm": "the generalised linear model",
    "blend": "a blend",
}
CAVEATS = {
    "incumbent_not_judged": "The incumbent, {}, got no verdict, so whether the choice beats it cannot be told.",
    "trained_before": "{} was trained before this run and may have seen these rows, so its scores settle nothing.",
}
HOLDOUT_DISAGREES = "holdout_disagrees"


@dataclass(frozen=True)
class Scale:
    """What gaps are measured in: the primary metric, with its margin. `scorer` is None unless it is built in."""

    title: str
    margin: float
    scorer: Scorer | None

    @classmethod
    def of(cls, result: ComparisonResult) -> Self:
        labels = result.data.labels if isinstance(result, RunResult) else ()
        found = stored_metric(result.metric.name, result.plan.task, [str(label) for label in labels])
        is_ours = found and found.higher_is_better == result.metric.higher_is_better
        return cls(result.metric.title, result.plan.margin or 0.0, found if is_ours else None)

    @property
    def is_amount(self) -> bool:
        """Whether a score is a profit or a cost for each row, whose gaps are given for each 1,000."""
        return bool(self.scorer and self.scorer.is_amount_per_row)

    def lead(self, size: float) -> str:
        return f"is ahead by {self.gap(size)}" if self.is_amount else f"scores {self.gap(size)} better"

    def gap(self, size: float) -> str:
        if self.scorer and self.is_amount:
            return f"{figure(1000 * size, 2)} in {self.scorer.name.partition('@')[0]} for each 1,000 rows"
        return f"{figure(size, 2)} {self.title}"


def model_in_words(result: ComparisonResult, name: str) -> str:
    """Name a model in full: what it is, how it varies and what it blends, and then what the tables call it."""
    source, variant = name, ""
    if isinstance(result, RunResult):
        source = result.model(name).source or ""
        # A variant may list any number of columns.
        variant = ", with ".join(shorten(part, 70) for part in (result.model(name).variant or "").split(", with "))
        if source == BLEND and (members := _members(result, name)):
            variant = ", ".join(filter(None, [f"of {listed(members)}", variant]))
    if source not in SPELT_OUT:
        return f"{name} ({variant})" if variant else name
    return " ".join(filter(None, [SPELT_OUT[source], variant, "" if name == BLEND else f"({name})"]))


def _members(result: RunResult, blend: str) -> list[str]:
    """List the models that have weight in a blend's final fit, or else on the deciding folds, the heaviest first."""
    final, round = result.confirmation and result.confirmation.fits.get(blend), result.decision.round
    fits = [final] if final else result.folds_of(blend, round)
    weights: Counter[str] = Counter()
    for fit in fits:
        weights.update(fit.params)
    return [name for name, weight in weights.most_common() if weight > 0]


def chance_in_words(chance: float) -> str:
    """Write a chance that is never certain. It is rounded down, so that one just short of settled does not read 95%."""
    whole = math.floor(round(100 * chance, 9))
    if whole < 1:
        return "under 1%"
    return "over 99%" if chance > 0.99 else f"{whole}%"


def why_in_brief(result: ComparisonResult) -> Iterator[str]:
    """Say why the choice was taken, for a reader with no statistics."""
    decision, scale = result.decision, Scale.of(result)
    if grounds := decision.grounds:
        yield _ground_in_brief(decision, grounds, scale)
        leads = grounds.set_aside_leads
        if (best := max(leads, key=leads.__getitem__, default=None)) and leads[best] > scale.margin:
            yield f"{best} {scale.lead(leads[best])}, but it {decision.set_aside[best]}."
    if decision.model is None:
        yield from _flaws(decision)


def how_sure_in_brief(result: ComparisonResult) -> Iterator[str]:
    decision, scale = result.decision, Scale.of(result)
    if decision.holdout_warning:
        yield f"In doubt: whatever {result.terms.method} showed, the final check speaks against it."
        return
    yield "Settled." if decision.settled else "Provisional."
    yield from _flaws(decision)
    if decision.chance is not None:
        others = "that can be chosen" if "constraint" in decision.set_aside_for.values() else "model"
        matters = f"by enough to matter ({scale.gap(scale.margin)})" if scale.margin else "at all"
        yield f"The chance is {chance_in_words(decision.chance)} that no other {others} is better {matters}."
    if decision.gives_up is not None:
        yield f"It may be giving up as much as {scale.gap(decision.gives_up)} to {decision.gives_up_to}."
    if decision.beats_dummy is False or (decision.grounds and decision.grounds.skill == "fragile"):
        yield "Its lead over guessing, if any, may be luck."


def _ground_in_brief(decision: Decision, grounds: Grounds, scale: Scale) -> str:
    name, leader = decision.model, decision.leader
    if overruled := decision.overruled:
        flaw = f" Note that {name} {decision.set_aside[name]}." if name in decision.set_aside else ""
        return f'The rule chose {overruled.rule_chose or "no model"}, and you overruled it: "{overruled.reason}".{flaw}'
    among = " that can be chosen" if decision.set_aside else " with a result" if decision.cut else ""
    if not grounds.rivals:
        return f"It is the only model{among or ' with a result'}, so there is none to compare it with."
    if leader is None or name == leader:
        return f"It scores best of the models{among}."
    slight = "is too little to matter" if grounds.behind <= scale.margin else "may be luck"
    lead = f"{scale.lead(grounds.behind)}, which {slight}" if grounds.behind else "scores the same"
    if grounds.kind == "incumbent":
        return f"It is in use already, and no other is shown to beat it: {leader} {lead}."
    then = {"faster": "simplicity and speed decide", "smaller": "simplicity and size decide"}
    return f"The leader, {leader}, {lead}, so {then.get(grounds.kind, 'the simpler model wins')}."


def reason(decision: Decision, scale: Scale, fold: str) -> str:
    """Say in full why this model was chosen, which were set aside, and how sure that is. `fold` is the word for one."""
    if (grounds := decision.grounds) is None:
        return " ".join([*_why_none(decision, scale, fold), *_flaws(decision)])
    sentences = [_why(decision, grounds, scale)]
    if grounds.does_without and grounds.kind not in ("overruled", "incumbent"):
        adds = "adds" if len(grounds.does_without) == 1 else "add"
        extras = f"{listed(grounds.does_without)}, which {adds} nothing beyond noise or the margin"
        sentences.append(f"{decision.model} drops {extras}.")
    for name, lead in grounds.set_aside_leads.items():
        standing = "scores better on average, but" if lead > 0 else "is set aside because it"
        sentences.append(f"{name} {standing} {decision.set_aside[name]}.")
    sentences += _flaws(decision)
    if decision.beats_dummy is False:
        scope = " that can be chosen" if decision.set_aside else ""
        none = f"On so few {fold}s, no model" if grounds.skill == "too_few_folds" else "No model"
        return " ".join([f"{none}{scope} is detectably better than dummy, which ignores the features.", *sentences])
    return " ".join([*sentences, *_how_sure(decision, grounds, scale)])


def _why_none(decision: Decision, scale: Scale, fold: str) -> Iterator[str]:
    if (miss := decision.nearest_miss) is None:
        yield f"No model has a usable score on every {fold}, so there is none to choose."
        return
    yield f"No model meets the constraints. The nearest miss is {miss}, which {decision.set_aside[miss]}."
    yield f"{'It also' if decision.leader == miss else decision.leader} leads on {scale.title}."
    yield from (f"{name} {clause}." for name, clause in decision.set_aside.items() if name != miss)


def _why(decision: Decision, grounds: Grounds, scale: Scale) -> str:
    name, leader, close, title = decision.model, decision.leader, decision.within_noise, scale.title
    score = f"{figure(grounds.mean)} ± {figure(grounds.sd, 2)}"
    if overruled := decision.overruled:
        said = (
            f"{name} ({title} {score}) is your choice, where the rule chose {overruled.rule_chose or 'no model'}. "
            f'Your reason: "{overruled.reason}".'
        )
        if name in grounds.left_earlier:
            said += f" {name} was not tuned, and is held against the finalists as they were tuned."
        if name in decision.set_aside:
            said += f" The rule set it aside because it {decision.set_aside[name]}."
        return said
    if grounds.kind == "only":
        kind = "finalist" if grounds.left_earlier else "model"
        which = "that can be chosen" if decision.set_aside or grounds.left_earlier else "with a result"
        return f"{name} is the only {kind} {which}, so it is chosen by default ({title} {score})."
    scope = " among the models that can be chosen" if decision.set_aside else ""
    leads = f"{leader} {'shares the lead' if grounds.tied and name == leader else 'leads'} on {title}{scope}"
    if name != leader:
        gap = f"{leader} leads{scope} by {scale.gap(grounds.behind)}"
        if grounds.behind > scale.margin and grounds.kind == "incumbent":
            return f"{gap}, but no model is shown to beat the incumbent, {name}, so it stays."
        near = f"{gap}, which is within {'the margin' if grounds.behind <= scale.margin else 'noise'}"
        near = near if grounds.behind else f"{leader} and {name} tie on {title}"
        return f"{near}, so {_preference(decision, grounds)}."
    if grounds.kind == "best_mean":
        return f"{leads} ({score}), and --within none takes the leader however small its lead."
    if grounds.kind == "clear_lead":
        return f"{leads} ({score}) by more than the margin, and no other is close enough to be taken for simplicity."
    if grounds.kind == "incumbent":
        return f"{leads} and is the incumbent, so there is no reason to change."
    if grounds.kind == "unknown_class":
        by_score = f"The choice goes by score, as the simplicity of {listed(grounds.unknown_class)} is unknown."
        return f"{leads}, with {listed(close[1:])} within noise. {by_score}"
    if grounds.virtues:
        return f"{leads}, and is the {listed(grounds.virtues)} of the {len(close)} models within noise."
    return f"{leads}, and none of the {len(close)} models within noise is simpler."


def _preference(decision: Decision, grounds: Grounds) -> str:
    """Say why a close model was taken before the leader."""
    if grounds.kind == "incumbent":
        return f"the incumbent, {decision.model}, stays: changing nothing is simplest"
    close, (ours, theirs) = f"the {len(decision.within_noise)} close models", grounds.costs or (0, 0)
    as_simple = f"it is as simple as {grounds.gave_way} and"
    because = {
        "unknown_class": "a blend is the least simple, and it scores best of the other close models",
        "plainer": f"it is a plainer variant of {grounds.gave_way}",
        "faster": f"{as_simple} predicts faster ({figure(ours, 2)} ms for 1,000 rows against {figure(theirs, 2)})",
        "smaller": f"{as_simple} smaller ({size_in_words(ours)} against {size_in_words(theirs)})",
        "simplest": f"of {close}, it is the best in the simplest class",
    }[grounds.kind]
    if "simplest" in grounds.virtues:
        because = f"it is the {listed(grounds.virtues)} of {close}"
    return f"{decision.model} is chosen: {because}"


def _flaws(decision: Decision) -> Iterator[str]:
    """Name what keeps the decision provisional, whatever the scores say."""
    yield from (CAVEATS[kind].format(model) for kind, model in decision.caveats.items())
    if decision.cut:
        yield f"The time ran out for {listed(decision.cut)}, which may be better, so the decision is provisional."


def _how_sure(decision: Decision, grounds: Grounds, scale: Scale) -> Iterator[str]:
    name, rival, margin = decision.model, decision.gives_up_to, scale.gap(scale.margin)
    if decision.gives_up is not None and rival is not None:
        stake = f"{name} may be giving up as much as {scale.gap(decision.gives_up)}"
        if grounds.doubt_is_fragile:
            yield f"The claim against {rival} is fragile: it does not hold under the cross-check, by which {stake}."
        else:
            when = "The lead is not certain: " if name == decision.leader else ""
            when = "Over all periods, " if rival in decision.set_aside else when
            untuned = ", which was not tuned (both at default settings)" if rival in grounds.left_earlier else ""
            yield f"{when}{stake} to {rival}{untuned}, where the margin is {margin}."
        if rows := decision.rows_to_settle:
            yield f"About {rows[0]:,} to {rows[1]:,} rows would probably settle it."
    elif decision.settled and grounds.rivals:
        rivals = listed(grounds.rivals) if len(grounds.rivals) == 1 or decision.set_aside else "every rival"
        shown = "be better than" if grounds.beats_every_rival else f"give up no more than the margin of {margin} to"
        yield f"{name} is shown to {shown} {rivals}."
    if grounds.skill == "fragile":
        yield "The lead over dummy, which ignores the features, is fragile: the cross-check does not find it."


def with_disagreement(result: RunResult) -> RunResult:
    """Add the warning that the holdout disagrees, if it is due, to the notes and to the decision."""
    if (warning := _disagreement(result)) is None:
        return result
    decision = replace(result.decision, holdout_warning=warning.message, next_step=None)
    return replace(result, notes=(*result.notes, warning), decision=decision)


def clear_losses(result: RunResult) -> list[HoldoutDifference]:
    """Find the models that meet the constraints, and that the holdout puts clearly ahead of the choice."""
    decision, pairs = result.decision, result.confirmation.differences if result.confirmation else ()
    rivals = (pair for pair in pairs if pair.a == decision.model and decision.set_aside_for.get(pair.b) != "constraint")
    return [pair for pair in rivals if pair.is_clear_loss(result.plan.margin or 0)]


def _disagreement(result: RunResult) -> Note | None:
    if (holdout := result.confirmation) is None:
        return None
    model, title, terms = result.decision.model, result.metric.title, result.terms
    findings = []
    for score in holdout.scores:
        if score.model == model and score.agreement == "worse":
            assert score.value is not None and score.cross_validation is not None
            there, before = figure(score.value), figure(score.cross_validation)
            findings.append(f"its {title} is {there} there, after {before} on the {terms.fold}s")
    for pair in holdout.differences:
        if pair.a == model and pair.agreement == "worse":
            assert pair.cross_validation is not None
            there, before = figure(pair.difference, 2), figure(pair.cross_validation, 2)
            gap = f"its difference from {pair.b} in {title}"
            findings.append(f"{gap} is {there} there, after {before} on the {terms.fold}s")
    sentences = []
    if findings:
        sentences.append(
            f"{model} does worse on the holdout than {terms.method} led one to expect: {'; '.join(findings)}. "
            "Before you rely on it, look for a change over time, a leak, or related rows that were split between "
            f"{'folds' if terms is FOLDS else 'training and test'}."
        )
    if losses := clear_losses(result):
        rivals = listed(f"{pair.b} by {Scale.of(result).gap(abs(pair.difference))}" for pair in losses)
        sentences.append(f"On the holdout, {model} is clearly behind {rivals}.")
    return Note.warning(HOLDOUT_DISAGREES, " ".join(sentences)) if sentences else None

"""The first screen, for a reader with no statistics: which model, how sure, the final check and what to do next."""

from bakeoff.notes import counted, listed
from bakeoff.report.blocks import Block, Paragraph, Section
from bakeoff.report.view import ComparisonView
from bakeoff.runs.disagreement import HOLDOUT_DISAGREES
from bakeoff.runs.next_step import next_step
from bakeoff.runs.results import RunResult
from bakeoff.runs.wording import built_in_metric, chance_in_words, gap_in_words, model_in_words


def answer(view: ComparisonView) -> Section:
    decision, result = view.decision, view.result
    blocks: list[Block] = [_headline(view)]
    if decision.model is not None and isinstance(result, RunResult):
        blocks.append(Paragraph(_final_check(result), lead="Final check:"))
    blocks.append(Paragraph(decision.next_step or next_step(result), lead="Next:"))
    return Section("", [*blocks, about_the_metric(view)])


def _headline(view: ComparisonView) -> Paragraph:
    decision = view.decision
    if decision.model is None:
        why = "None meets your constraints." if decision.nearest_miss else "None could be scored on every fold."
        return Paragraph(why, "verdict unmet", "No model can be recommended.")
    model = model_in_words(view.result, decision.model)
    grounds = _why(view, decision.model), _best_ruled_out(view, decision.model)
    text = " ".join(filter(None, (*grounds, _how_sure(view), _second_opinion(view), _heed(view))))
    if decision.holdout_warning:
        text = f"The final check has put it in doubt. Before that, this was the case for it. {text}"
        return Paragraph(text, "verdict unmet", f"Do not use {model} yet.")
    if decision.beats_dummy is False:
        text = f"None is shown to do better than guessing, so the choice is only the least bad. {text}"
        return Paragraph(text, "verdict unmet", f"Do not rely on {model}, or on any of these models.")
    if decision.overruled:
        return Paragraph(text, "verdict", f"You chose {model}.")
    if decision.caveats:
        return Paragraph(text, "verdict unmet", f"The choice is {model}, on flawed evidence.")
    is_incumbent = view.models[decision.model].role == "incumbent"
    return Paragraph(text, "verdict", f"{'Keep' if is_incumbent else 'Use'} {model}.")


def _why(view: ComparisonView, name: str) -> str:
    decision = view.decision
    if overruled := decision.overruled:
        instead = model_in_words(view.result, overruled.rule_chose) if overruled.rule_chose else "no model"
        flaw = f" Note that {name} {decision.set_aside[name]}." if name in decision.set_aside else ""
        return f'The rule chose {instead}, and you overruled it: "{overruled.reason}".{flaw}'
    among = " that can be chosen" if decision.set_aside else ""
    if not _rivals(view):
        return f"It is the only model{among or ' with a result'}, so there is none to compare it with."
    close = len(decision.within_noise)
    if name == decision.leader:
        return f"It scores best of the models{among}."
    if view.models[name].role == "incumbent":
        return "It is in use already, and no other model scores clearly better."
    return f"Of {close} models that score about as well, none is simpler."


def _best_ruled_out(view: ComparisonView, choice: str) -> str:
    """Name the best model that was set aside, if it scores better than the choice by more than the margin."""
    sign, set_aside = 1 if view.metric.higher_is_better else -1, view.decision.set_aside
    # Each is held against the choice in the last round that both reached.
    leads = {
        name: sign * (view.values(name, round).mean() - view.values(choice, round).mean())
        for round in view.rounds
        for name in view.judged(round)
        if name in set_aside and choice in view.judged(round)
    }
    best = max(leads, key=leads.__getitem__, default=None)
    if best is None or leads[best] <= view.margin:
        return ""
    lead = gap_in_words(view.result, leads[best])
    return f"The score is better by {lead} with {model_in_words(view.result, best)}, but that {set_aside[best]}."


def _how_sure(view: ComparisonView) -> str:
    decision = view.decision
    if "trained_before" in decision.caveats:
        return "How sure that is cannot be told: it was trained beforehand, and may have seen these rows."
    if "incumbent_not_judged" in decision.caveats:
        return "Whether it beats the model in use cannot be told, since that one could not be judged."
    if not _rivals(view):
        return ""
    matters = f"by enough to matter (more than {gap_in_words(view.result, view.margin)})"
    if not view.margin:
        matters = "at all"
    if decision.chance is None:
        return f"It is {'shown' if decision.settled else 'not certain'} that no other is better {matters}."
    others = "no other that meets your constraints" if "constraint" in decision.set_aside_for.values() else "no other"
    return f"The chance is {chance_in_words(decision.chance)} that {others} is better {matters}."


def _second_opinion(view: ComparisonView) -> str:
    decision = view.decision
    if decision.chance is None:
        return ""
    if decision.beats_dummy and not decision.settled and decision.gives_up is None:
        return "Whether any of them does better than guessing is less sure."
    doubted = [pair for pair in view.pairs(decision.round) if pair.fragile and decision.model in (pair.a, pair.b)]
    if decision.fragile or doubted:
        return "That is the more cautious of two estimates, which disagree."
    return ""


def _heed(view: ComparisonView) -> str:
    count = sum(note.level == "warning" and note.code != HOLDOUT_DISAGREES for note in view.result.notes)
    if not count:
        return ""
    return f"Read the {'warning' if count == 1 else counted(count, 'warning')} below before you rely on this."


def _rivals(view: ComparisonView) -> list[str]:
    decision = view.decision
    judged = {name for round in view.rounds for name in view.judged(round)} - {decision.model}
    return [name for name in judged if decision.set_aside_for.get(name) != "constraint"]


def _final_check(result: RunResult) -> str:
    held, rows = result.confirmation, counted(result.holdout.rows, "row")
    if not result.holdout.rows:
        return "None is possible, since no rows were set aside for it."
    if held is None:
        if any(note.code == "holdout_opened" for note in result.notes):
            return f"Not done. The {rows} set aside for it were already looked at for another decision."
        return f"Not done yet. It scores the model once on {rows} that were set aside."
    done = f"Done on {rows} set aside"
    if held.opened > 1:
        done += f" (which have been looked at {held.opened} times, so it counts for less)"
    if result.decision.holdout_warning:
        return f"{done}, and it disagrees: the model did worse there than expected."
    if held.agrees is None:
        return f"{done}, which are too few to tell whether it agrees."
    outcome = "it agrees" if held.agrees else "the model did better there than expected"
    winners = [pair.b for pair in held.differences if pair.a == result.decision.model and pair.verdict == "worse"]
    beaten = f" There, {listed(model_in_words(result, name) for name in winners)} did better still." if winners else ""
    return f"{done}, and {outcome}.{beaten}"


def about_the_metric(view: ComparisonView) -> Paragraph:
    scorer = built_in_metric(view.result)
    if scorer and scorer.explanation:
        return Paragraph(scorer.explanation, "aside")
    return Paragraph(f"The models are judged by {view.title}, where {view.direction}.", "aside")

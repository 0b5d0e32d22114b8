"""Answer a plan's questions, and tell those that were planned from those that were asked after the scores."""

from collections.abc import Sequence
from dataclasses import replace

from bakeoff.decision.questions import answer_in_words, pair_alone, planned_comparison
from bakeoff.decision.standings import ComparisonRules, Evaluation, Standings
from bakeoff.engine.runner import Runner
from bakeoff.hashing import digest
from bakeoff.models.custom.origin import built_as
from bakeoff.notes import Note, listed
from bakeoff.options import Options
from bakeoff.plan.plan import Plan, Question, questions_of
from bakeoff.protocol.evaluation import NO_SEARCH_SPACE, lacks_search_space, tune
from bakeoff.runs.descriptions import RunModelSummary
from bakeoff.runs.evidence import Answer, Comparison
from bakeoff.runs.results import BakeoffResult
from bakeoff.runs.store import Store
from bakeoff.runs.stored_run import StoredRun


def with_questioned(finalists: Sequence[str], plan: Plan, defaults: Standings) -> list[str]:
    """Add to the finalists both sides of each question, where both can be tuned."""
    tunable = (question for question in questions_of(plan) if _can_be_tuned(question, plan))
    questioned = [name for question in tunable if _has_both(defaults, question) for name in question]
    return list(dict.fromkeys([*finalists, *questioned]))


def tune_for_questions(
    evaluation: Evaluation, plan: Plan, runner: Runner, judging_seconds: float
) -> tuple[Plan, Evaluation]:
    """Tune the sides of the questions where another finalist ruled out round 2, so that it cannot move an answer."""
    questioned = with_questioned([], plan, evaluation.defaults)
    if not questioned or not lacks_search_space(evaluation):
        return plan, evaluation
    plan, tuned = tune(questioned, evaluation, plan, runner, judging_seconds)
    if not plan.options.trials:
        return plan, evaluation
    message = (
        "The decision is among the models at their defaults, since a finalist has no search space. Only "
        f"{listed(map(repr, questioned))} were tuned, to answer what you asked. Give a space with "
        'bakeoff.Model(build, space={"setting": [1, 10, 100]}).'
    )
    return plan, replace(tuned, notes=[Note.warning(NO_SEARCH_SPACE, message)])


def compare_and_answer(plan: Plan, evaluation: Evaluation, store: Store) -> tuple[list[Comparison], tuple[Answer, ...]]:
    """
    List every pair of every round, with each question's own test in the place of its pair, and give the answers.

    The standings keep the intervals that allow for all pairs, so a question never makes the decision look surer.
    """
    rows = {_place(pair): pair for standings in evaluation.standings for pair in standings.comparisons}
    questions = questions_of(plan)
    planned = _planned(questions, plan, store)
    answers = []
    for a, b in questions:
        rounds = evaluation.standings if _can_be_tuned((a, b), plan) else [evaluation.defaults]
        standings = next((one for one in reversed(rounds) if _has_both(one, (a, b))), None)
        if standings is None:
            sentence = f"There is no answer, since {a} and {b} did not both get a verdict."
            answers.append(Answer(a, b, (a, b) in planned, None, sentence))
            continue
        if (a, b) in planned:
            standings = pair_alone(standings, a, b, ComparisonRules.of(plan.options), len(planned))
            pair = planned_comparison(standings, len(planned))
        else:
            pair = standings.compare(a, b)
        rows[_place(pair)] = pair
        answers.append(Answer(a, b, pair.planned, pair.round, answer_in_words(pair, standings)))
    return list(rows.values()), tuple(answers)


def _place(pair: Comparison) -> tuple[int, frozenset[str]]:
    return pair.round, frozenset((pair.a, pair.b))


def _can_be_tuned(question: Question, plan: Plan) -> bool:
    return all(candidate and candidate.space for candidate in map(plan.candidate, question))


def _has_both(standings: Standings, question: Question) -> bool:
    return set(question) <= {entry.name for entry in standings.entries}


def _planned(questions: Sequence[Question], plan: Plan, store: Store) -> list[Question]:
    """Keep the questions that were first asked before the store's results had shown the scores of both sides."""
    if not questions:
        return []
    seen: set[str] = set()
    asked_in_time = []
    for run in StoredRun.every(store):
        result = run.run_result
        known_as = {one.name: definition_of(one, result.plan) for one in result.models}
        seen |= {known_as[score.model] for score in result.scores}
        if isinstance(result, BakeoffResult):
            asked_in_time += [{known_as[one.a], known_as[one.b]} for one in result.questions if one.planned]

    def is_planned(question: Question) -> bool:
        sides = {definition_in(plan, name) for name in question}
        return sides in asked_in_time or not sides <= seen

    return list(filter(is_planned, questions))


def definition_in(plan: Plan, name: str) -> str:
    """Hash what a model is, so that another seed, other folds or a built-in's new name do not make it another."""
    if (one := plan.candidate(name)) is None:
        return _definition(name, None, None, None, plan.options)
    return _definition(name, one.source, built_as(one), one.variant.in_words, plan.options)


def definition_of(model: RunModelSummary, options: Options) -> str:
    """Give the same hash for a model of a result."""
    return _definition(model.name, model.source, model.built_as, model.variant, options)


def _definition(name: str, source: str | None, call: str | None, variant: str | None, options: Options) -> str:
    return digest(source or [name, call], variant, sorted(options.fixed_for(name).items()))

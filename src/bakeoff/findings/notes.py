"""What the report must say about how the models behaved."""

from collections import Counter
from collections.abc import Iterator, Sequence

from bakeoff.decision.standings import Evaluation
from bakeoff.engine.runner import version_warnings_of
from bakeoff.findings.last_value import last_value_notes
from bakeoff.findings.near_perfect import near_perfect_notes
from bakeoff.fitting.blending import composition_notes
from bakeoff.fitting.model_result import ModelResult
from bakeoff.metrics.losses import Loss
from bakeoff.notes import Note, listed
from bakeoff.options import Task
from bakeoff.plan.plan import Plan
from bakeoff.runs.descriptions import Round

MOST_DERIVED_NAMED = 4


def findings(plan: Plan, evaluation: Evaluation, version_warnings: Sequence[Note]) -> Iterator[Note]:
    """Yield the notes about a run. `version_warnings` are about the workers in use, and a reused fit has its own."""
    yield from evaluation.notes
    yield from composition_notes(evaluation.latest)
    yield from near_perfect_notes(plan, evaluation)
    yield from last_value_notes(plan, evaluation)
    for model in evaluation.latest:
        yield from _about_status(plan, model)
        yield from _about_failed_trials(model)
        if derived := Counter(name for facts in model.facts for name in facts.derived):
            commonest = listed(repr(name) for name, _ in derived.most_common(MOST_DERIVED_NAMED))
            message = f"{model.name!r} also gets columns made from its training rows, such as {commonest}."
            yield Note.info("derived_columns", message)
    yield from _unequal_components(evaluation, plan.target.task)
    for model in evaluation.latest:
        if any(facts.own_likelihood for facts in model.facts):
            message = (
                f"The log-likelihood of {model.name!r} is taken on trust from its own score_samples. Give it "
                "weights_, means_ and covariances_, and it is computed independently."
            )
            yield Note.warning("own_likelihood", message)
    rows = max(len(train) for train, _ in plan.folds)
    for candidate in plan.candidates:
        if said := candidate.size_note(rows):
            yield Note.info("size_default", said)
    if plan.options.test == "plain":
        message = "--test plain ignores that folds share rows, and often calls equal models different. Use corrected."
        yield Note.warning("plain_test", message)
    yield from version_warnings
    for model in evaluation.results:
        for facts in model.facts:
            yield from version_warnings_of(facts)
    yield from (training.warning for training in evaluation.trained_before)


def _about_status(plan: Plan, model: ModelResult) -> Iterator[Note]:
    name = f"{model.name!r} (tuned)" if model.round == Round.TUNED else repr(model.name)
    if model.status == "unconverged" and model.gets_verdict:
        yield Note.warning("unconverged_allowed", f"{name} is judged under --allow-unconverged. {model.reason}")
    elif model.status == "unconverged":
        message = f"{name} gets no verdict. {model.reason} --allow-unconverged judges it as it is."
        yield Note.warning("unconverged", message)
    elif model.status == "left_early":
        yield Note.info(model.status, f"{name} left early. {model.reason}")
    elif _needs_glm(plan, model):
        yield Note.warning(model.status, f"{name} failed: for a deviance, add glm to --models. {model.reason}")
    elif model.status != "ok":
        yield Note.warning(model.status, f"{name} {model.status.replace('_', ' ')}. {model.reason}")
    elif plan.candidate(model.name) and any(facts.converged is None for facts in model.facts):
        message = (
            f"Whether {model.name!r} converged is unknown: it has no converged_, n_iter_ or loss_curve_ to look at. "
            "If it learns step by step, keep its training loss in a list named loss_curve_."
        )
        yield Note.info("convergence_unknown", message)


def _needs_glm(plan: Plan, model: ModelResult) -> bool:
    """Tell whether a model failed by predicting 0 or less under a deviance, in a run that lacks the one made for it."""
    has_no_value = model.status == "failed" and plan.metric.undefined_where in (model.reason or "")
    return (
        has_no_value and bool(Loss.of(plan.metric.name).power) and all(one.source != "glm" for one in plan.candidates)
    )


def _about_failed_trials(model: ModelResult) -> Iterator[Note]:
    if failures := [facts.tuning.failure for facts in model.facts if facts.tuning and facts.tuning.failure]:
        where = f" in {len(failures)} of {len(model.facts)} folds" if len(model.facts) > 1 else ""
        message = (
            f"{model.name!r} was not tuned{where}: every trial but its defaults failed. "
            f"Look for a --param that conflicts with its search space. It raised {failures[0][:300]}"
        )
        yield Note.warning("trials_failed", message)


def _unequal_components(evaluation: Evaluation, task: Task) -> Iterator[Note]:
    found = {one.name: {facts.components for facts in one.facts if facts.components} for one in evaluation.latest}
    counts = {name: sorted(values) for name, values in found.items() if values}
    if len({tuple(values) for values in counts.values()}) > 1:
        each = listed(f"{name!r} has {' or '.join(map(str, values))}" for name, values in counts.items())
        why = "" if task == "density" else " More components always look better on this score."
        message = f"The numbers of components differ: {each}.{why} Give them the same number with --param."
        yield Note.warning("unequal_components", message)

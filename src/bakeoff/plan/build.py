"""Make a Plan from a table and options, refusing all that can be refused before a fit."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bakeoff.data.dataset import Dataset
from bakeoff.errors import InputError
from bakeoff.metrics.metric import Scorer
from bakeoff.metrics.prediction import Output
from bakeoff.models.blend import Blend
from bakeoff.models.builtin.candidate import BuiltinCandidate
from bakeoff.models.builtin.fixed_settings import require_effect
from bakeoff.models.candidate import Candidate
from bakeoff.models.custom.origin import with_code
from bakeoff.models.shortlist import entry_name, shortlist
from bakeoff.models.variant import model_of
from bakeoff.notes import AUDIT_OVERRULED, Note, flag
from bakeoff.options import Options
from bakeoff.plan.audits.advice import skew_notes
from bakeoff.plan.audits.catalogue import Audited, audit
from bakeoff.plan.audits.draft import Draft
from bakeoff.plan.incumbent import recorded_notes, recorded_prediction, with_trained_incumbent
from bakeoff.plan.metric_choice import choose_metrics
from bakeoff.plan.plan import Plan, Purpose
from bakeoff.plan.saved import can_be_spelt
from bakeoff.plan.sources import PythonObjects, read_sources
from bakeoff.preprocessing.preparation import is_wide, preparation_notes
from bakeoff.splits.design import Design
from bakeoff.splits.folds import Folds
from bakeoff.splits.given import given_folds
from bakeoff.splits.inner import inner_folds
from bakeoff.splits.large import LARGE_ROWS, is_large, large_folds
from bakeoff.splits.outer import draw_folds

PARITY_TIMING_RUNS = 5
# A third repeat would cost half as much again, and take only 5% off the standard error.
WIDE_REPEATS = 2
OUTPUT_IN_WORDS = {"probability": "probabilities", "ranking": "a ranking", "label": "hard labels", "value": "values"}


@dataclass(frozen=True, eq=False)
class RowsAndColumns:
    """Which rows and columns a plan uses. A finished run keeps its own, whatever a later release would draw."""

    development: np.ndarray
    folds: Folds
    left_out: Mapping[str, str]
    notes: tuple[Note, ...] = ()
    # The options that the audits set.
    guesses: Mapping[str, Any] = field(default_factory=dict)
    is_large: bool = False


def make_plan(
    data: Any,
    options: Options,
    objects: PythonObjects | None = None,
    purpose: Purpose = "run",
    layout: RowsAndColumns | None = None,
) -> Plan:
    if purpose == "parity":
        options = options.model_copy(update={"as_is": True})
    objects = objects or PythonObjects()
    if layout is None:
        audited = _read_cautiously(data, options, objects)
        draft, chosen = audited.draft, _rows_and_columns(audited, purpose)
    else:
        # The blanks in a declared group were refused when the layout was made.
        draft = replace(_read(data, options.model_copy(update=layout.guesses), objects), guessed=("group",))
        chosen = layout
    objects, options, table, declared = draft.objects, draft.options, draft.table, draft.declared
    rows_left_out = draft.target.rows_left_out | declared.rows_left_out
    target = replace(draft.target, usable=declared.usable, rows_left_out=rows_left_out)
    # No estimator gets the exposure, but every model's last step reads it.
    dataset = draft.dataset_without(chosen.left_out.keys() - {options.exposure})
    development = dataset.take(chosen.development)
    _require_directions(options, development, chosen.left_out)
    metrics = choose_metrics(options, objects.metrics, development, parity=purpose == "parity")
    candidates, model_notes = _candidates(draft, chosen, metrics.spellings[0], purpose)

    for candidate in candidates:
        candidate.variant.require_columns(candidate.name, dataset.kinds, chosen.left_out)
        candidate.variant.require_target(candidate.name, development.y)
        # A stored run keeps the settings that it had.
        if isinstance(candidate, BuiltinCandidate) and layout is None:
            require_effect(candidate, dataset.kinds)
    outputs = {candidate.name: candidate.output for candidate in candidates}
    in_use = [name for name in table.kinds if name not in chosen.left_out or name in declared.reserved]
    notes = [*table.notes_about(in_use), *target.notes, *declared.notes, *chosen.notes, *metrics.notes, *model_notes]
    recorded = None
    if column := options.incumbent_column:
        if column in outputs:
            raise InputError(f"{column!r} names both a model and the incumbent column.", "Rename the model.")
        recorded = recorded_prediction(table, column, target)
        outputs[column] = recorded.output
        notes += recorded_notes(table, recorded, target, chosen.development, options)
    _refuse_unsuited(outputs, metrics.scorers[0])
    notes += [*skew_notes(development, candidates), *preparation_notes(development)]
    if purpose == "parity":
        notes = [note for note in notes if note.code != AUDIT_OVERRULED]

    last, incumbent = chosen.folds.folds[-1], options.incumbent
    margin = metrics.scorers[0].margin
    filled = {
        "task": target.task,
        "positive": target.positive,
        "folds": last.number + 1,
        "repeats": last.repeat + 1,
        "metric": metrics.spellings[0],
        "secondary": metrics.spellings[1:],
        "margin": margin if options.margin is None else options.margin,
        "timing_runs": options.timing_runs or (PARITY_TIMING_RUNS if purpose == "parity" else 1),
        "incumbent": incumbent if not incumbent or incumbent in outputs else entry_name(incumbent),
        "models": tuple(_spelling(one.name, one.source) for one in candidates if not one.is_dummy),
    }
    guessed = [name for name, value in filled.items() if value is not None and getattr(options, name) in (None, ())]
    if "models" in guessed and (objects.models is not None or options.incumbent):
        guessed.remove("models")
    if variants := _variant_texts(candidates, options):
        filled["variant"] = variants
    return Plan(
        purpose=purpose,
        options=options.model_copy(update=filled),
        guessed=(*guessed, *chosen.guesses),
        sources=draft.sources,
        target=target,
        dataset=dataset,
        left_out=chosen.left_out,
        development=chosen.development,
        folds=chosen.folds,
        own_folds=objects.cv is not None,
        is_large=chosen.is_large,
        candidates=candidates,
        recorded=recorded,
        metrics=metrics,
        notes=tuple(dict.fromkeys(notes)),
    )


def _read(data: Any, options: Options, objects: PythonObjects) -> Draft:
    sources, options = read_sources(data, options, objects)
    _refuse_contradictions(options)
    return Draft(*with_trained_incumbent(data, sources, options, objects))


def _read_cautiously(data: Any, options: Options, objects: PythonObjects) -> Audited:
    draft = _read(data, options, objects)
    audited, kept = audit(draft), draft.options.keep
    if audited.suspects.intersection(kept):
        # --keep also has the reader take cells as they are written, but not where it was given to cancel a guess.
        as_written = tuple(name for name in kept if name not in audited.suspects)
        with suppress(InputError):
            draft = _read(data, options.model_copy(update={"keep": as_written}), objects)
            audited = audit(replace(draft, options=draft.options.model_copy(update={"keep": kept})))
    return audited


def _rows_and_columns(audited: Audited, purpose: Purpose) -> RowsAndColumns:
    draft, cv = audited.draft, audited.draft.objects.cv
    options, design, rows = draft.options, draft.declared.design, draft.holdout.development
    if cv is not None and (options.folds or options.repeats):
        raise InputError("cv= fixes the folds, and so do folds= and repeats=.", "Give one or the other.")
    large = cv is None and purpose == "run" and is_large(len(rows), options)
    # Where the target is mostly 0, as claims are, one split would test too few of the other rows.
    is_sparse = design.classes is None and 0 < np.count_nonzero(draft.target.y[rows]) < min(len(rows) / 2, LARGE_ROWS)
    try:
        if large and not is_sparse:
            drawn = large_folds(design, rows, options)
        elif cv is None:
            is_costly = is_wide(len(rows), len(draft.dataset.kinds)) and design.times is None and purpose == "run"
            repeats = 1 if large else options.repeats or (WIDE_REPEATS if is_costly else None)
            drawn = draw_folds(design, rows, options.folds, repeats, options.seed)
        else:
            drawn = given_folds(cv, design, rows, draft.dataset.features, draft.dataset.y, options.seed)
    except InputError as error:
        raise audited.refusal(error) from None
    left_out, column_notes = draft.left_out
    notes = (*audited.changes, *draft.holdout.notes, *column_notes, *drawn.notes, *audited.notes)
    guesses = {name: getattr(options, name) for name in draft.guessed}
    return RowsAndColumns(rows, Folds(draft.holdout.sealed, drawn.folds), left_out, notes, guesses, large)


def _candidates(
    draft: Draft, chosen: RowsAndColumns, metric: str, purpose: Purpose
) -> tuple[tuple[Candidate, ...], Sequence[Note]]:
    """Shortlist the models, each in the form that suits the plan's purpose and size."""
    target, declared = draft.target, draft.declared
    shortlisted, notes = shortlist(
        draft.options.model_copy(update={"metric": metric}),
        draft.objects.models,
        target.task,
        weighted=declared.weights is not None,
        never_negative=bool(target.y[chosen.development].min() >= 0),
        class_names=target.class_names,
        columns=draft.table.kinds,
    )
    candidates = tuple(with_code(one) for one in shortlisted if purpose == "run" or not one.is_dummy)
    if purpose == "parity":
        if any(isinstance(candidate, Blend) for candidate in candidates):
            cause = "A parity check has two models, so a blend has nothing to average."
            raise InputError(cause, "Name a single model on each side, or compare the blend in a bake-off.")
        candidates = tuple(candidate.as_reference() for candidate in candidates)
    if chosen.is_large:
        candidates = tuple(candidate.for_large_table() for candidate in candidates)
    return _with_room_to_blend(candidates, declared.design, chosen.folds, draft.options), notes


def _with_room_to_blend(
    candidates: tuple[Candidate, ...], design: Design, folds: Folds, options: Options
) -> tuple[Candidate, ...]:
    """Where a training fold cannot be split again, leave out the default blend, and tell any other why it fails."""
    if not any(isinstance(candidate, Blend) for candidate in candidates):
        return candidates
    try:
        for fold in folds.fits:
            inner_folds(design, fold.train, options.inner_folds, options.seed)
    except InputError:
        obstacle = (
            "A blend learns its weights on inner folds, and a training fold has too few rows, groups or times to be "
            "split again. Choose --folds so that each trains on more."
        )
        kept = (one for one in candidates if not (isinstance(one, Blend) and one.is_optional))
        return tuple(replace(one, obstacle=obstacle) if isinstance(one, Blend) else one for one in kept)
    return candidates


def _spelling(name: str, source: str | None) -> str:
    return f"{name}={source}" if source not in (name, None) and can_be_spelt(name) else name


def _variant_texts(candidates: Sequence[Candidate], options: Options) -> tuple[str, ...]:
    """Spell every variant as --variant would. A Python object brings its own, so only what was asked of it is kept."""
    texts = []
    for candidate in candidates:
        if candidate.source and can_be_spelt(candidate.name):
            texts += candidate.variant.spelt(candidate.name)
        else:
            texts += [text for text in options.variant if model_of(text) == candidate.name]
    return tuple(texts)


def _refuse_contradictions(options: Options) -> None:
    roles: Sequence[tuple[str, Sequence[str | None]]] = (("keep", options.keep), ("target", [options.target]))
    for option, names in roles:
        if both := [name for name in options.drop if name in names]:
            raise InputError(f"{flag('drop', both[0])} contradicts {flag(option, both[0])}.", "Leave one of them out.")
    if options.exposure in options.keep:
        cause = f"{flag('keep', options.exposure)} contradicts --exposure: a rate cannot depend on its own exposure."
        raise InputError(cause, "Leave one of them out.")
    if options.incumbent and options.incumbent_column:
        raise InputError("There is one incumbent, and both --incumbent and --incumbent-column name it.", "Give one.")


def _require_directions(options: Options, rows: Dataset, left_out: Mapping[str, str]) -> None:
    for name in options.monotone:
        if rows.task not in ("regression", "binary"):
            cause = f"--monotone needs one prediction that can rise or fall, and the task is {rows.task}."
            raise InputError(cause, "Use it for two classes, or for a number with --task regression.")
        if name in left_out or name == options.target:
            cause = f"--monotone names {name!r}, which is not a feature: {left_out.get(name, 'the target')}."
            raise InputError(cause, "Leave it out of --monotone, or make it a feature.")
        if rows.kinds[name] != "number":
            cause = f"--monotone needs a column of numbers, and {name!r} was read as a {rows.kinds[name]}."
            raise InputError(cause, "Write its values as numbers, in their order.")


def _refuse_unsuited(outputs: Mapping[str, Output | None], metric: Scorer) -> None:
    for name, output in outputs.items():
        if output is not None and not metric.accepts(output):
            needs, gives = OUTPUT_IN_WORDS[metric.needs], OUTPUT_IN_WORDS[output]
            other = "roc_auc" if output == "ranking" else "accuracy"
            remedy = (
                f"Have it give {needs} (predict_proba), leave it out, or use a --metric it can give, such as {other}."
            )
            raise InputError(f"{metric.title} needs {needs}, and {name!r} gives only {gives}.", remedy)

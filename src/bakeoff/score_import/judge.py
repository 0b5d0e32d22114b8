"""Steps 5 and 6 on per-fold scores that another tool made."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Final

from bakeoff.decision.across import compare_across
from bakeoff.decision.constraints import Constraints
from bakeoff.decision.resampling import Resampling
from bakeoff.decision.rule import decide
from bakeoff.decision.standings import ComparisonRules, ImportedMetric, Standings
from bakeoff.errors import InputError, nearest
from bakeoff.findings.summaries import versions
from bakeoff.fitting.model_result import ModelResult
from bakeoff.models.builtin.catalogue import RECIPES
from bakeoff.models.model import BLEND
from bakeoff.notes import Note, listed
from bakeoff.options import Options, flag_of, group_of, options_for
from bakeoff.runs.descriptions import Environment, FoldScore, MetricSummary, ModelSummary
from bakeoff.runs.next_step import next_step
from bakeoff.runs.results import AcrossResult, ScoresResult
from bakeoff.runs.stored_run import StoredRun
from bakeoff.score_import.datasets import read_datasets
from bakeoff.score_import.table import ScoreTable, read_scores

USED_OVER_DATASETS = ("drop", "models", "metric", "alpha", "out")


def judge_scores(
    source: Any, options: Options, higher_is_better: bool | None, objects: Iterable[str] = ()
) -> StoredRun:
    """Compare and choose from fold scores. `objects` names options given as Python objects, which are ignored."""
    if options.dataset is not None:
        return _judge_datasets(source, options, higher_is_better, objects)
    table = read_scores(source, options, higher_is_better)
    if options.incumbent and options.incumbent not in table.scores:
        raise InputError(f"There are no scores of {options.incumbent!r}.", nearest(options.incumbent, table.scores))
    entries = [_entry(name, table, options) for name in table.scores]
    margin = table.margin if options.margin is None else options.margin
    standings = Standings(
        entries,
        ImportedMetric(table.higher_is_better, table.metric),
        Resampling.bare(table.folds, table.repeats, table.test_train_ratio),
        replace(ComparisonRules.of(options), margin=margin, models=table.candidates),
    )
    filled = {"metric": table.metric, "folds": table.folds, "repeats": table.repeats, "margin": standings.margin}
    result = ScoresResult(
        plan=options.model_copy(update=filled | {"models": tuple(table.scores), "trials": 0, "holdout": 0}),
        metrics=(MetricSummary(table.metric, table.metric, table.higher_is_better),),
        notes=(*table.notes, *_ignored(source, options, objects), _on_trust(table)),
        models=tuple(map(_summary, entries)),
        scores=tuple(score for entry in entries for score in _fold_scores(entry, table)),
        comparisons=tuple(standings.comparisons),
        decision=decide(standings, Constraints.of(options)),
        no_cross_check=standings.rowwise_obstacle,
        environment=Environment(versions=versions()),
        source=Path(source).name if isinstance(source, str | os.PathLike) else None,
        judged_on=datetime.now(UTC).date().isoformat(),
    )
    decision = replace(result.decision, next_step=next_step(result))
    return StoredRun.of(replace(result, decision=decision))


def _judge_datasets(source: Any, options: Options, higher_is_better: bool | None, objects: Iterable[str]) -> StoredRun:
    tables, relative, notes = read_datasets(source, options, higher_is_better)
    trust = "Scores alone cannot show that the models had the same folds and tuning, or how the data sets were picked."
    result = AcrossResult(
        plan=options.model_copy(update={"models": tuple(tables[0].scores), "trials": 0, "holdout": 0}),
        metrics=tuple(dict.fromkeys(table.metric for table in tables)),
        notes=(*notes, *_ignored(source, options, objects), Note.info("scores_on_trust", trust)),
        across=compare_across(tables, options.alpha, relative=relative),
        tables=tuple(tables),
        environment=Environment(versions=versions()),
    )
    return StoredRun.of(result)


def _ignored(source: Any, options: Options, objects: Iterable[str]) -> list[Note]:
    is_file = isinstance(source, str | os.PathLike)
    used = [name for name in options_for("scores") if is_file or group_of(name) != "Files"]
    if options.dataset is None:
        used.remove("out")
        reason = "The scores are judged as they stand, and nothing is fitted or saved."
    else:
        used = [name for name in used if name in USED_OVER_DATASETS or group_of(name) in ("Files", "Scores")]
        reason = "Over data sets, the mean scores are ranked and tested in pairs, and no model is chosen."
    unused = [name for name in options.model_dump(exclude_defaults=True) if name not in used]
    flags = [flag_of(name) for name in dict.fromkeys([*unused, *objects])]
    if not flags:
        return []
    return [Note.warning("ignored_options", f"Ignored: {listed(flags)}. {reason}")]


def _on_trust(table: ScoreTable) -> Note:
    message = "Scores alone cannot show that the models had the same splits and tuning, or that nothing leaked."
    if table.test_train_ratio is None:
        return Note.info("scores_on_trust", f"{message} The folds are taken to be k-fold on independent rows.")
    return Note.info("scores_on_trust", f"{message} The intervals allow for the sizes of the splits.")


def _entry(name: str, table: ScoreTable, options: Options) -> ModelResult:
    """Gather one model's scores and costs. Its simplicity is known only if it bears a built-in's name."""
    costs: dict[str, Any] = {cost: by_model.get(name) for cost, by_model in table.costs.items()}
    simplicity = ({key: recipe.simplicity for key, recipe in RECIPES.items()} | {BLEND: BLEND}).get(name)
    return ModelResult(name, table.scores[name], simplicity, incumbent=name == options.incumbent, **costs)


def _summary(model: ModelResult) -> ModelSummary:
    role: Final = "incumbent" if model.incumbent else "candidate"
    return ModelSummary(name=model.name, status=model.status, reason=None, trials=None, round=model.round, role=role)


def _fold_scores(model: ModelResult, table: ScoreTable) -> Iterator[FoldScore]:
    for position, score in enumerate(model.scores):
        repeat, fold = divmod(position, table.folds)
        yield FoldScore(
            model=model.name,
            round=model.round,
            repeat=repeat,
            fold=fold,
            metrics={table.metric: score},
            **{cost: by_model[model.name][position] if by_model else None for cost, by_model in table.costs.items()},
        )

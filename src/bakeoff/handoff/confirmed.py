"""The latest confirmed model of a run folder, and what it takes along when it leaves."""

import os
import pickle
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from bakeoff.data.dataset import Dataset
from bakeoff.data.reading import Reading
from bakeoff.errors import InputError
from bakeoff.holdout.confirmation import require_confirmable
from bakeoff.holdout.openings import confirmation_key
from bakeoff.holdout.scores import StoredConfirmation
from bakeoff.models.blend import with_weight
from bakeoff.models.model import BLEND
from bakeoff.notes import AUDIT_OVERRULED, Note, listed, shell_word
from bakeoff.plan.audits.columns import KEY_REASONS, named_like_a_key
from bakeoff.plan.saved import STORE_FILE
from bakeoff.runs.evidence import ConfirmedHoldout, FinalFitInfo
from bakeoff.runs.folder import open_store
from bakeoff.runs.results import BakeoffResult, RunResult, reader_of
from bakeoff.runs.stored_plan import StoredPlan
from bakeoff.runs.stored_run import StoredRun
from bakeoff.serving.pipeline import variant_of
from bakeoff.trained.loading import export_folder, folder_holding, load_trained, unpickling
from bakeoff.trained.model import Confirmation, ConfirmedScore, TrainedModel
from bakeoff.version import installed_version

INHERITED_OPTIONS = {"weight", "exposure", "time", "group_duplicates", "drop_class", "missing"}
INHERITED_OPTIONS |= {"encoding", "separator", "sheet"}


def load_model(given: object) -> TrainedModel:
    """Load a trained model in any form, a run folder included."""
    if isinstance(given, str | os.PathLike) and (folder := folder_holding(Path(given).expanduser(), STORE_FILE)):
        return ConfirmedModel.latest_in(folder).trained()
    return load_trained(given)


def load_confirmed(folder: Path) -> TrainedModel:
    """Load the model of an export, or the latest confirmed one of a run."""
    return load_trained(folder) if export_folder(folder) else ConfirmedModel.latest_in(folder).trained()


def doubts(result: RunResult) -> list[Note]:
    """List the reasons to doubt a run's choice, which whoever is handed its model must be told."""
    decision, found = result.decision, []
    if decision.holdout_warning:
        found.append(Note.warning("holdout_disagrees", decision.holdout_warning))
    if isinstance(result, BakeoffResult) and decision.model and not decision.settled:
        message = f"The choice of {decision.model!r} is provisional, and another model may be better."
        found.append(Note.warning("provisional", f"{message} The run's report says why."))
    return [*found, *(note for note in result.notes if note.code == AUDIT_OVERRULED)]


@dataclass(frozen=True, eq=False)
class Refit:
    """A later fit of a confirmed model, which no holdout has tested. See handoff/refit.py."""

    pickled: bytes
    fits: dict[str, FinalFitInfo]
    threshold: float | None
    rows: Dataset
    versions: Mapping[str, str]
    # Otherwise the rows are the run's own, with its holdout.
    is_on_new_table: bool


@dataclass(frozen=True, eq=False)
class ConfirmedModel:
    run: StoredRun
    notes: tuple[Note, ...]
    # Takes the place of the run's own fit.
    refit: Refit | None = None

    @classmethod
    def latest_in(cls, folder: Path) -> Self:
        if export_folder(folder):
            cause = f"{folder} is an export, which holds the model but not the plan that made it."
            raise InputError(cause, "Give the folder of its run. That can be refitted as often as you like.")
        store = open_store(folder)
        latest = StoredRun.latest(store)
        run = next((one for one in StoredRun.every(store) if _is_servable(one.run_result)), None)
        if run is None:
            require_confirmable(latest.result)
            cause = f"{folder} has no model yet: its decision has not been confirmed."
            raise InputError(cause, f"Confirm it first: bakeoff confirm {shell_word(folder)}")
        if not run.keys.model:
            name = run.run_result.decision.model
            cause = f"The confirmed decision is to keep the incumbent {name!r}, of which only the scores are known."
            raise InputError(cause, "Go on using the system that wrote them.")
        is_current = confirmation_key(latest) == confirmation_key(run)
        notes = [] if is_current else [_moved_on(latest.run_result, run.run_result)]
        return cls(run, (*notes, *_other_versions(run.run_result)))

    @property
    def result(self) -> RunResult:
        return self.run.run_result

    @property
    def holdout(self) -> ConfirmedHoldout:
        assert self.result.confirmation is not None
        return self.result.confirmation

    @property
    def name(self) -> str:
        assert self.result.decision.model is not None
        return self.result.decision.model

    @property
    def source(self) -> str | None:
        """The built-in name or the REF; None for a Python object."""
        return self.result.model(self.name).source

    @cached_property
    def fits(self) -> dict[str, FinalFitInfo]:
        """Every final fit by model, with those of a blend's members that the deciding round did not hold."""
        if self.refit:
            return self.refit.fits
        stored = self.run.store.confirmation(confirmation_key(self.run))
        assert stored is not None
        return reader_of(StoredConfirmation).validate_python(stored[0]).fits

    @property
    def weights(self) -> dict[str, float] | None:
        """A blend's members that have weight, with that weight; None for any other model."""
        return with_weight(self.fits[self.name].params) if self.source == BLEND else None

    @property
    def estimators(self) -> dict[str, Any]:
        """The bare estimators by name: the model's own, or those of a blend's members."""
        estimator = self.pipeline["model"].estimator
        if self.weights is None:
            return {self.name: estimator}
        return {name: member["model"].estimator for name, member in estimator.estimators}

    def require_leave(self, *, with_rows: bool) -> None:
        """Refuse to let a model that holds training rows out of the run folder, unless that was asked for."""
        if with_rows or not self.result.holds_rows(self.name):
            return
        cause = f"{self.name!r} holds its training rows, and whoever is given the model can read them back."
        remedy = "Nothing was written. Add --with-rows if those rows may go with it."
        if best := self.result.best_without_rows():
            choose = f"bakeoff confirm {shell_word(self.run.folder)} --choose {shell_word(best)}"
            remedy += f" The best model that holds none is {best!r}: {choose} --reason WHY --reopen WHY"
        raise InputError(cause, remedy)

    @property
    def is_on_new_table(self) -> bool:
        return self.refit is not None and self.refit.is_on_new_table

    @property
    def threshold(self) -> float | None:
        if self.refit:
            return self.refit.threshold
        point = self.holdout.operating_point
        return point.threshold if point else None

    @cached_property
    def pickled(self) -> bytes:
        pickled = self.refit.pickled if self.refit else self.run.pickled_model
        assert pickled is not None
        return pickled

    @cached_property
    def pipeline(self) -> Any:
        versions = listed(f"{name} {version}" for name, version in self.result.environment.versions.items())
        with unpickling("The model", f"It was fitted with {versions}."):
            return pickle.loads(self.pickled)

    @property
    def reading(self) -> Reading:
        """How the features of the training table were read."""
        return TrainedModel(source=self.name, estimator=self.pipeline, confirmation=self.confirmation).reading

    @property
    def confirmation(self) -> Confirmation:
        result, plan = self.result, self.result.plan
        assert plan.task is not None
        score = next(score for score in self.holdout.scores if score.model == self.name)
        figures = (None, None, None) if self.is_on_new_table else (score.value, score.low, score.high)
        keys = [name for name, why in result.data.left_out.items() if why in KEY_REASONS or named_like_a_key(name)]
        inherited = INHERITED_OPTIONS | ({"date_format"} if plan.time else set())
        return Confirmation(
            model=self.name,
            task=plan.task,
            labels=tuple(result.data.labels),
            threshold=self.threshold,
            rule=self.rule,
            holdout=ConfirmedScore(result.metric.name, *figures),
            separator=result.data.separator,
            group=plan.group,
            options=plan.model_dump(include=inherited, exclude_defaults=True),
            identifiers=(*keys, *filter(None, [plan.time])),
            doubts=(*doubts(result), *self.wrong_ways),
        )

    @property
    def wrong_ways(self) -> list[Note]:
        """Warn where the very fit that is served went against --monotone, though the folds' fits may not have."""
        found = ((name, way) for name in self.weights or [self.name] for way in self.fits[name].wrong_ways)
        return [Note.warning("not_monotone", f"The final fit of {name!r} {way}.") for name, way in found]

    def trained(self, dataset: Dataset | None = None) -> TrainedModel:
        """Give the model as an export of it would load. `dataset` is the table of a run that has no folder."""
        run = self.run
        model = TrainedModel(
            source=str(run.folder or self.name),
            estimator=self.pipeline,
            own_code=self._own_code,
            notes=self.notes,
            confirmation=self.confirmation,
            folder=run.folder,
        )
        if self.refit:
            return model.having_learnt(self.refit.rows, self.refit.rows.features[:0])
        # A later plan may have replaced the folder's table.
        with suppress(InputError):
            dataset = StoredPlan.of(run).rows.dataset if run.folder else dataset
        if dataset is None:
            return model
        return model.having_learnt(dataset.take(run.rows["development"]), dataset.features.iloc[run.folds.holdout])

    def _own_code(self) -> AbstractContextManager[Any]:
        """Make the user's files importable, since what a model imports inside its methods is not in its pickle."""
        if self.run.folder and self.source and self.name in self.result.environment.code:
            # Most models need nothing but their pickle, so files that have changed or gone are no reason to stop.
            with suppress(InputError):
                return StoredPlan.of(self.run).load(self.name).code.importable()
        return nullcontext()

    @property
    def rule(self) -> str | None:
        """How a label is called, in a sentence; None where there are no classes."""
        plan, pipeline = self.result.plan, self.pipeline
        if not self.result.data.labels:
            return None
        score = "probability" if hasattr(pipeline, "predict_proba") else "ranking"
        if self.threshold is not None:
            why = f"chosen for {plan.metric} {'on the new rows' if self.is_on_new_table else 'without the holdout'}"
            return f"A row is {plan.positive!r} at or above the threshold, a {score} of {self.threshold!r} ({why})."
        is_users_own = self.source is None or ":" in self.source
        if is_users_own and hasattr(pipeline["model"].estimator, "predict") and not variant_of(pipeline).calibrate:
            return "No threshold was chosen: each label is what the model's own predict gives."
        if plan.task == "binary":
            usual = 0.5 if score == "probability" else 0
            return f"A row is {plan.positive!r} above the default threshold, a {score} of {usual}."
        return f"There is no threshold: each row gets the class with the highest {score}."


def _is_servable(result: RunResult) -> bool:
    """Tell whether a result is confirmed and, if it chose a blend, knows its members by their confirmed names."""
    chosen, confirmation = result.decision.model, result.confirmation
    if chosen is None or confirmation is None:
        return False
    if result.model(chosen).source != BLEND:
        return True
    return with_weight(confirmation.fits[chosen].params).keys() <= {model.name for model in result.models}


def _other_versions(result: RunResult) -> Iterator[Note]:
    for name, then in result.environment.versions.items():
        if name not in ("python", "bakeoff") and (now := installed_version(name)) not in (None, then):
            message = f"The run had {name} {then}, and this is {now}. A pickled model is safe only with its own."
            yield Note.warning("other_version", message)


def _moved_on(latest: RunResult, confirmed: RunResult) -> Note:
    chosen = latest.decision.model
    since = (
        f"chose {chosen!r}, and is not confirmed" if chosen and isinstance(latest, BakeoffResult) else "chose no model"
    )
    message = f"The latest run in this folder {since}. This is the {confirmed.decision.model!r}"
    return Note.warning("earlier_decision", f"{message} that was confirmed before it.")

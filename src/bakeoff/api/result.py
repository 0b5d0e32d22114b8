"""The Result that the public functions return."""

import copy
import pickle
import time
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import cloudpickle
import pandas as pd

from bakeoff import workflow
from bakeoff.api import adding
from bakeoff.errors import InputError
from bakeoff.handoff.confirmed import ConfirmedModel
from bakeoff.handoff.predict import score_new_rows
from bakeoff.handoff.refit import on_new_table
from bakeoff.holdout.confirmation import require_confirmable
from bakeoff.notes import Note
from bakeoff.plan.plan import Plan
from bakeoff.plan.sources import PythonObjects
from bakeoff.report.formats import prediction_table, render, score_table
from bakeoff.report.outlines import compose
from bakeoff.report.page import as_fragment
from bakeoff.request import Request, models_as_objects, named_models
from bakeoff.runs.evidence import Decision
from bakeoff.runs.results import CheckResult, ComparisonResult, ParityResult
from bakeoff.runs.stored_run import StoredRun
from bakeoff.splits.folds import Folds
from bakeoff.trained.model import TrainedModel


class Result:
    """
    A finished bake-off, parity check or comparison of scores. Print it for the report's first screen.

    It comes from `compare`, `parity`, `compare_scores` or `load`, and can be pickled. The copy of a result that has a
    run folder reads from that folder, and records there any look at the holdout. Any other copy is self-contained.

    Examples
    --------
    The examples of the members continue this one.

    >>> import bakeoff
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(200, 5, random_state=0)
    >>> result = bakeoff.compare(X, y, models=["logreg", "rf"], trials=0, folds=3, repeats=1, jobs=1)
    """

    def __init__(
        self, run: StoredRun, made_by: tuple[Request, Plan] | None = None, objects: PythonObjects | None = None
    ) -> None:
        self._run = run
        self._made_by = made_by
        self._objects = objects or PythonObjects()
        # In a pickled copy, the two above. They may need the user's code, so they are loaded only to fit.
        self._packed: bytes | None = None

    @property
    def decision(self) -> Decision:
        """
        The model that was chosen, and why.

        Returns
        -------
        Decision
            `model` is the choice, or None if nothing qualifies, and `leader` has the best mean. `within_noise` names
            the models that are about as good, `settled` says whether the evidence suffices, and `reason` explains.
            `chance` is that the choice gives up no more than the margin to any rival, and `next_step` what to do.

        Examples
        --------
        >>> result.decision.model in result.decision.within_noise
        True
        """
        return copy.deepcopy(self._compared.decision)

    @property
    def holds(self) -> bool | None:
        """
        Whether parity holds, or a check of trained models.

        Returns
        -------
        bool or None
            None for a result that is neither.

        Examples
        --------
        >>> result.holds is None
        True
        """
        result = self._run.result
        return result.succeeded if isinstance(result, ParityResult | CheckResult) else None

    @property
    def scores(self) -> pd.DataFrame:
        """
        The scores of every model on every fold.

        Returns
        -------
        DataFrame
            A row for each model, round, repeat and fold, with a column for each metric and cost.

        Examples
        --------
        >>> result.scores.groupby("model")["roc_auc"].mean()["dummy"].item()
        0.5
        """
        if isinstance(self._run.result, CheckResult):
            return pd.DataFrame(self.to_dict()["check"]["scores"])
        return score_table(self._run.result)

    @property
    def comparisons(self) -> pd.DataFrame:
        """
        The paired comparisons of the models.

        Returns
        -------
        DataFrame
            A row for each pair in each round. `difference` is `a` minus `b`, `low` and `high` bound its interval,
            and `verdict` speaks of `a`. `planned` marks the test of a question that was asked before its scores.

        Examples
        --------
        >>> result.comparisons[["a", "b", "difference", "low", "high", "verdict"]].shape
        (1, 6)
        """
        columns = ["a", "b", "round", "difference", "low", "high", "p", "verdict", "detectable_gap", "cross_check"]
        return pd.DataFrame(self.to_dict()["comparisons"] or {name: [] for name in (*columns, "planned")})

    @property
    def segments(self) -> pd.DataFrame:
        """
        Each model's score in each segment of the columns that `by` named.

        Returns
        -------
        DataFrame
            A row for each column, level and model. `low` and `high` bound an interval that allows for the number of
            rows in this table. Where a figure is NaN, `remark` says why. The rates, such as `tpr`, come last.

        Examples
        --------
        >>> list(result.segments.columns)
        ['column', 'level', 'model', 'rows', 'value', 'low', 'high', 'remark']
        """
        segments = self._run.record.get("segments", [])
        table = pd.DataFrame(segments, columns=["column", "level", "model", "rows", "value", "low", "high", "remark"])
        rates = pd.DataFrame([one.get("rates") or {} for one in segments], dtype=float)
        return table.astype(dict.fromkeys(("value", "low", "high"), float)).join(rates)

    @property
    def predictions(self) -> pd.DataFrame:
        """
        The out-of-fold predictions of every model.

        Returns
        -------
        DataFrame
            `row` is a position in the table, `actual` the target there, and `prediction` the predicted value or
            label. Two classes add `probability` (or `ranking`) for the positive one; more add a column for each, such
            as `probability[setosa]`. Where the primary metric chooses a threshold, `threshold` is that of the row's
            fold: the metric calls a row positive from there up, while `prediction` stays the likelier label.

        Examples
        --------
        >>> list(result.predictions.columns)
        ['model', 'round', 'repeat', 'fold', 'row', 'actual', 'prediction', 'probability']
        """
        return prediction_table(self._run, self._compared)

    @property
    def folds(self) -> Folds:
        """
        The folds on which every model was scored.

        Returns
        -------
        Folds
            Iterate over it for the (train, test) row positions. Its `holdout` has those of the sealed rows.

        Examples
        --------
        >>> train, test = next(iter(result.folds))
        >>> len(train) + len(test), len(result.folds.holdout)
        (160, 40)
        """
        return self._run.folds

    @property
    def folder(self) -> Path | None:
        """
        The run folder.

        Returns
        -------
        Path or None
            None unless `out` was given.

        Examples
        --------
        >>> result.folder is None
        True
        """
        return self._run.folder

    @cached_property
    def model(self) -> Any:
        """
        The confirmed model. It is unpickled, so ask for it only from a run folder that you trust.

        Returns
        -------
        Pipeline
            The fitted model with its preparation, which predicts from a raw table.

        Examples
        --------
        >>> result.confirm().model.predict_proba(X).shape
        (200, 2)
        """
        return self._confirmed.pipeline

    def add(
        self,
        models: Any = None,
        *,
        question: str | Sequence[str] | None = None,
        param: Mapping[str, Any] | str | Sequence[str] | None = None,
        variant: str | Sequence[str] | None = None,
    ) -> "Result":
        """
        Add models or questions to the comparison, and fit only what is new.

        Parameters
        ----------
        models : list or dict, optional
            The models to add, in any form that `compare` takes.
        question : str or list, optional
            A comparison to test by itself, such as "full vs lean". The earlier questions stay.
        param, variant : optional
            Fixed settings and variants of the new models, as in `compare`.

        Returns
        -------
        Result
            A new result on the same folds, which shares this one's record of the holdout.

        Raises
        ------
        InputError
            If this result is confirmed, a name is taken, or `param` or `variant` would change an earlier model.

        Examples
        --------
        >>> first = bakeoff.compare(X, y, models=["logreg"], trials=0, folds=3, repeats=1, jobs=1)
        >>> more = first.add({"calibrated": bakeoff.Model("logreg", calibrate=True)}, question="calibrated vs logreg")
        >>> more.comparisons.query("planned")[["a", "b"]].values.tolist()
        [['calibrated', 'logreg']]
        """
        adding.require_open(self._run)
        added = {} if models is None else models_as_objects(models) or named_models(models)
        if not added and not question:
            raise InputError("There is nothing to add.", 'Give models, or a question such as "full vs lean".')
        started = time.monotonic()
        request, plan = self._request_and_plan(adding.plan_of_loaded)
        values = {"question": question, "param": param or {}, "variant": variant}
        request, longer = adding.extend(replace(request, started=started), plan, self._run, added, values)
        longer = adding.with_fits_of(self._run, plan, longer)
        return Result(workflow.run(request, longer, after=self._run), (request, longer))

    def confirm(self, reopen: str | None = None, *, choose: str | None = None, reason: str | None = None) -> "Result":
        """
        Fit the chosen model on all the development rows, and score it once on the holdout.

        Parameters
        ----------
        reopen : str, optional
            Your reason for a second look, if these rows were opened for another decision. Later reports show it.
        choose : str, optional
            The name of a model to confirm in place of the rule's choice.
        reason : str, optional
            Why you overrule the rule, which `choose` needs. Later reports show it.

        Returns
        -------
        Result
            A result with the holdout's scores and the fitted `model`. Only `choose` changes the decision.

        Examples
        --------
        >>> confirmed = result.confirm()
        >>> confirmed.to_dict()["holdout"]["opened"]
        1
        """
        is_overruled = choose is not None or reason is not None
        require_confirmable(self._run.result, is_overruled=is_overruled)
        if self._run.run_result.confirmation is not None and not is_overruled:
            return self
        request, plan = self._request_and_plan()
        confirmed = workflow.confirm(replace(request, log=False), plan, self._run, reopen, choose, reason)
        return Result(confirmed, (request, plan))

    def predict(self, rows: Any, top: float | None = None, reasons: int = 0) -> pd.DataFrame:
        """
        Score new rows with the confirmed model.

        Parameters
        ----------
        rows : path, DataFrame or array
            A table with the model's columns.
        top : float, optional
            Call exactly this share of the rows positive.
        reasons : int, optional
            How many of the columns that moved each prediction most to name.

        Returns
        -------
        DataFrame
            What `bakeoff predict` writes. Its warnings are Python warnings here.

        Examples
        --------
        >>> list(result.confirm().predict(X, reasons=1).columns)
        ['row', 'prediction', 'probability', 'reason_1']
        """
        scored = score_new_rows(self._trained, rows, {}, top=top, reasons=reasons)
        about = self._trained.confirmation
        warn_of([*scored.notes, *([Note.warning("age", about.age)] if about and about.age else [])])
        return scored.frame

    def explain(self, rows: Any) -> pd.DataFrame:
        """
        Split each row's prediction into a contribution from each column.

        Parameters
        ----------
        rows : path, DataFrame or array
            A table with the model's columns.

        Returns
        -------
        DataFrame
            `base` and a column for each feature, which sum to the prediction for the positive class or, of more than
            two, the predicted one. `attrs["scale"]` is "value", "probability", "log_odds" or "log".

        Examples
        --------
        >>> list(result.confirm().explain(X).columns)
        ['base', 'x0', 'x1', 'x2', 'x3', 'x4']
        """
        scored = score_new_rows(self._trained, rows, {}, reasons=1)
        warn_of(scored.notes)
        assert scored.contributions is not None
        # A variant leaves out some of the features, which then contribute nothing.
        effects = scored.contributions.iloc[:, 1:].reindex(columns=self._run.run_result.data.features, fill_value=0.0)
        effects = effects.rename(columns={"base": "base_"})
        effects.insert(0, "base", scored.contributions.iloc[:, 0])
        return effects

    def refit(self, data: Any) -> Any:
        """
        Fit the confirmed model again, with its settings, on a newer table. This result stays as it is.

        Parameters
        ----------
        data : path or DataFrame
            All the rows to learn from, with the target and the run's other columns under their names.

        Returns
        -------
        Pipeline
            Like `model`, with any threshold and blend weights found again. The holdout's score is not its score.

        Examples
        --------
        >>> import pandas as pd
        >>> newer = pd.DataFrame(X).add_prefix("x").assign(target=y)
        >>> result.confirm().refit(newer).predict(X).shape
        (200,)
        """
        has_objects = self._made_by or self._packed or self._objects.models
        refitted = on_new_table(self._confirmed, data, {}, self._request_and_plan()[1] if has_objects else None)
        warn_of(refitted.notes)
        return refitted.pipeline

    def to_dict(self) -> dict[str, Any]:
        """
        Give everything that was found as plain data.

        Returns
        -------
        dict
            A copy of the content of result.json.

        Examples
        --------
        >>> result.to_dict()["data"]["rows"]
        200
        """
        return copy.deepcopy(self._run.record)

    def report(self) -> str:
        """
        Give the whole report as text, as `--details` prints it.

        Returns
        -------
        str
            Every section and note, where printing the result shows only the first screen.

        Examples
        --------
        >>> "Paired differences" in result.report()
        True
        """
        return render(self._run, "details")

    def __repr__(self) -> str:
        return render(self._run, "text")

    def _repr_html_(self) -> str:
        return as_fragment(compose(self._run))

    def __getstate__(self) -> dict[str, Any]:
        # `replace` leaves behind what the run has cached.
        return {"run": replace(self._run), "packed": self._packed or self._pack()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Result.__init__(self, state["run"])
        self._packed = state["packed"]

    def _pack(self) -> bytes | None:
        """Pickle what `confirm` needs, lambdas included. Return None if a model holds something that cannot be."""
        made_by = self._made_by
        if made_by is not None:
            request, plan = made_by
            # A connection cannot be copied, and cv= may have been a generator.
            objects = replace(request.objects, cv=list(plan.folds) if plan.own_folds else None)
            made_by = replace(request, client=None, objects=objects), plan
        try:
            return cloudpickle.dumps((made_by, self._objects))
        except (pickle.PicklingError, TypeError):
            return None

    def _request_and_plan(
        self, from_folder: Callable[[StoredRun, PythonObjects], tuple[Request, Plan]] = workflow.restore
    ) -> tuple[Request, Plan]:
        made_by, objects = pickle.loads(self._packed) if self._packed else (self._made_by, self._objects)
        if made_by is None and self.folder is None:
            cause = "This copy of the result lacks its models, since they could not be pickled."
            raise InputError(cause, "Call this on the original, and pickle what that returns.")
        return made_by or from_folder(self._run, objects)

    @property
    def _confirmed(self) -> ConfirmedModel:
        if self._run.keys.model:
            return ConfirmedModel(self._run, ())
        require_confirmable(self._run.result)
        if self._run.run_result.confirmation is not None:
            raise InputError("The decision is to keep the incumbent, of which only the scores are known.")
        raise InputError("There is no model until the decision is confirmed.", "Use result.confirm().model.")

    @cached_property
    def _trained(self) -> TrainedModel:
        return self._confirmed.trained(None if self.folder else self._request_and_plan()[1].dataset)

    @property
    def _compared(self) -> ComparisonResult:
        if isinstance(self._run.result, CheckResult):
            raise InputError("A check has no folds and chooses no model.", 'Use .holds, or .to_dict()["check"].')
        assert isinstance(self._run.result, ComparisonResult)
        return self._run.result


def warn_of(notes: Iterable[Note]) -> None:
    """Raise the warnings among the notes as Python's, at the line that called a public function."""
    for note in notes:
        if note.level == "warning":
            warnings.warn(note.message, stacklevel=3)

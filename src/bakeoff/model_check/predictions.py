"""What a check scores: each model's prediction, made ready for the metric, and the best that guessing can do."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bakeoff.data.dataset import Dataset
from bakeoff.errors import InputError
from bakeoff.metrics.losses import Loss
from bakeoff.metrics.metric import Scorer, labels_of
from bakeoff.metrics.prediction import Prediction
from bakeoff.model_check.rows import LabelledRows
from bakeoff.notes import Note, flag
from bakeoff.options import CLASSIFICATION
from bakeoff.plan.build import OUTPUT_IN_WORDS
from bakeoff.plan.incumbent import backwards_area, recorded_prediction
from bakeoff.runs.checks import CURRENT
from bakeoff.trained.asking import ask, is_numbered
from bakeoff.trained.model import TrainedModel


def prediction_of(
    model: TrainedModel, rows: LabelledRows, typed: pd.DataFrame | None, used: np.ndarray
) -> tuple[Prediction, list[Note]]:
    """Predict the rows at the positions `used`, and refuse a model whose classes seem to be other than assumed."""
    target, y = rows.target, rows.target.y[used]
    guessed: list[Note] = []
    if typed is None:
        usable = replace(target, usable=np.isin(np.arange(len(target.y)), used))
        column = rows.table.column(model.column or "", model.role)
        prediction = recorded_prediction(rows.table, column, usable, "column of scores").take(used)
    else:
        prediction, guessed = ask(model, typed.iloc[used], target.task, target.labels)
    # Scores that speak of the other class would make the worse of two models look the better.
    is_unsure = guessed or (typed is None and model.role == CURRENT)
    if is_unsure and target.task == "binary" and (area := backwards_area(y, prediction)) is not None:
        other, positive = target.class_names
        cause = f"{model.title} ranks the rows backwards for the class {positive!r} (ROC-AUC {area:.2f})."
        raise InputError(cause, f"If its high scores mean {other!r}, give {flag('positive', other)}.")
    if target.task == "multiclass" and is_numbered(model.classes) and not (guessed or model.is_served):
        numbers = pd.to_numeric(np.array(target.class_names), errors="coerce")
        actual, called = numbers[y], numbers[labels_of(prediction)]
        if actual.min() > 0 and np.mean(called + 1 == actual) > np.mean(called == actual):
            cause = f"{model.title} numbers its classes from 0, and they seem to stand for labels that start at 1."
            raise InputError(cause, "Write the labels as the model knows them, or include rows of every class.")
    return prediction, guessed


def ready_for(
    scorer: Scorer, model: TrainedModel, prediction: Prediction, positive: str | None
) -> tuple[Prediction, list[Note]]:
    """Refuse a prediction that the metric cannot score, and give it a threshold if the metric needs one."""
    if scorer.chooses_threshold:
        then = model.confirmation
        if then and then.threshold is not None and then.is_of(scorer.name, positive):
            return replace(prediction, thresholds={scorer.name: then.threshold}), []
        # A threshold that was chosen on these rows would flatter the model.
        calls = labels_of(prediction)
        message = (
            f"The {model.role} model has no threshold for {scorer.name} with {positive!r} as the positive class, so "
            "its own calls are scored: those of its predict, or a chance above 0.5. For others, give a column of them."
        )
        return Prediction("probability", calls, calls, {scorer.name: 0.5}), [Note.warning("own_calls", message)]
    if not scorer.accepts(prediction.output):
        needs, gives = OUTPUT_IN_WORDS[scorer.needs], OUTPUT_IN_WORDS[prediction.output]
        cause = f"{scorer.title} needs {needs}, and the {model.role} model ({model.source}) gives only {gives}."
        other = "roc_auc" if prediction.output == "ranking" else "accuracy"
        raise InputError(cause, f"Use a --metric that it can give, such as {other}.")
    return prediction, []


def best_guess(scorer: Scorer, rows: Dataset, exposure: str | None) -> Prediction | None:
    """
    Find the best answer, or rate, that is the same for every row, or None if the metric rates no such answer.

    One that scores perfectly, as calling every row positive does by recall, is no bar that a model could clear.
    """
    y, weights, count = rows.y, rows.weights, len(rows)
    if rows.task in CLASSIFICATION:
        totals = np.bincount(y, weights, len(rows.design.class_names))
        chances = np.tile(totals / totals.sum(), (count, 1))
        values, codes = (chances[:, 1], [0, 1]) if rows.task == "binary" else (chances, [int(totals.argmax())])
        guesses = [Prediction("probability", values, np.full(count, code), {scorer.name: 1 - code}) for code in codes]
    else:
        loss, size = Loss.of(scorer.name), rows.features[exposure].to_numpy() if exposure else np.ones(count)
        mean = np.average(y / size, weights=size**loss.degree * (1.0 if weights is None else weights))
        quantile = np.quantile(y / size, loss.number if loss.family == "quantile" else 0.5)
        guesses = [Prediction("value", middle * size) for middle in (mean, quantile)]
    sign, perfect = (1, scorer.bounds[1]) if scorer.higher_is_better else (-1, scorer.bounds[0])
    scored = [(scorer.score(y, guess, weights), guess) for guess in guesses]
    rated = [(sign * value, guess) for value, guess in scored if np.isfinite(value) and not np.isclose(value, perfect)]
    return max(rated, key=lambda pair: pair[0])[1] if rated else None

"""scikit-learn's multi-layer perceptron, with one hidden layer."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from bakeoff.models.builtin.recipe import (
    Blueprint,
    Recipe,
    StandardisedTarget,
    ValidationSplit,
    best_round,
    validation_loss,
)
from bakeoff.models.candidate import Params
from bakeoff.models.space import Range
from bakeoff.options import Task
from bakeoff.preprocessing.preparation import TrainingShape

PATIENCE = 15
LEAST_GAIN = 1e-4


class Mlp(Recipe):
    classifier = "sklearn.neural_network.MLPClassifier"
    regressor = "sklearn.neural_network.MLPRegressor"
    simplicity = "neural"
    cost = 100.0
    defaults: ClassVar = {"hidden_layer_sizes": 100, "alpha": 0.1, "learning_rate_init": 3e-3}
    reference: ClassVar = {"hidden_layer_sizes": 100, "alpha": 1e-4, "learning_rate_init": 1e-3}
    space: ClassVar = {
        "hidden_layer_sizes": Range(16, 256, log=True),
        "alpha": Range(1e-5, 3.0, log=True),
        "learning_rate_init": Range(5e-4, 2e-2, log=True),
    }
    needs: ClassVar = dict.fromkeys(("momentum", "nesterovs_momentum", "learning_rate", "power_t"), ("solver", "sgd"))
    # Its blueprint standardises every target.
    needs_ordinary_target = False
    rounds = "max_iter"
    most_rounds = 5_000

    def portfolio(self, task: Task, rows: int) -> list[dict[str, Any]]:
        return [
            {"hidden_layer_sizes": 32, "alpha": 1.0, "learning_rate_init": 0.01},
            {"alpha": 1e-4, "learning_rate_init": 1e-3},
            {"hidden_layer_sizes": 256, "alpha": 0.01},
        ]

    def blueprint(self, settings: Params, shape: TrainingShape, seed: int) -> Blueprint:
        network = super().blueprint(settings, shape, seed)
        return network.on_standardised_target() if shape.task == "regression" else network

    def stop_early(self, settings: dict[str, Any], split: ValidationSplit) -> tuple[np.ndarray, int]:
        """Train epoch by epoch, because the library's own early stopping can only validate on random rows."""
        train, valid, shape = split.train, split.valid, split.shape
        model = super().blueprint(settings, shape, split.seed).build()
        # With a plain number as its seed, every call would shuffle the rows in the same way.
        model.random_state = np.random.RandomState(model.random_state)
        transform = StandardisedTarget() if shape.classes else StandardisedTarget.fit(train.y)
        target = train.y if shape.classes else transform.apply(train.y)
        first = {"classes": np.arange(shape.classes)} if shape.classes else {}
        best: dict[float, np.ndarray] = {}

        def losses() -> Iterator[float]:
            for _ in range(self.most_rounds):
                model.partial_fit(train.X, target, sample_weight=train.weights, **first)
                values = transform.undo(self.values(model, valid.X, shape.task))
                loss = validation_loss(values, valid) / transform.scale**2
                if loss < min(best, default=np.inf) - LEAST_GAIN:
                    best.clear()
                    same = split.X_wanted is valid.X
                    best[loss] = values if same else transform.undo(self.values(model, split.X_wanted, shape.task))
                yield loss

        epochs = best_round(losses(), PATIENCE, LEAST_GAIN)
        return best.popitem()[1], epochs

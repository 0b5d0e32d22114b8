"""What --param may fix on a built-in: any setting of its library, unless bakeoff sets it or it would do nothing."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from bakeoff.errors import InputError, nearest
from bakeoff.models.builtin.candidate import BuiltinCandidate, class_weights
from bakeoff.models.builtin.recipe import CLASS_WEIGHT, MONOTONE, Recipe, by_feature
from bakeoff.models.candidate import Params
from bakeoff.notes import Note, flag
from bakeoff.options import Task
from bakeoff.quiet import quietly

# Stopping must follow the design's folds, and only the preparation knows which columns are categories.
RESERVED = re.compile(
    r"early_stopping.*|od_.*|use_best_model|validation_.*|(eval_)?metric|callbacks|warm_start|n_jobs|verbose|silent"
    r"|logging_level|cat(egorical)?_features?|enable_categorical|feature_(types|names)|num_class|force_col_wise"
)
# These name columns by their place.
BY_PLACE = re.compile(r"interaction_(cst|constraints)|feature_(contri|weights)|.*(by|per_float|penalty)_feature.*")


def read_fixed(model: str, recipe: Recipe, given: Params, task: Task) -> dict[str, Any]:
    """Give the settings under the names that a fit takes, or refuse one that the model does not have."""
    names = {key: key for key in recipe.own_settings(task)}
    if not given.keys() <= names.keys():
        with quietly():
            of_library = recipe.library_settings(task)
        names |= {key: name for key, name in of_library.items() if key not in ("kwargs", CLASS_WEIGHT)}
    fixed = {}
    for key, value in given.items():
        if key not in names:
            raise InputError(
                f"Model {model!r} has no setting {key!r}.", nearest(key, names.values()) if names else "It has none."
            )
        if names[key] in recipe.plumbing or RESERVED.fullmatch(names[key]):
            cause = (
                f"{model}.{key} is set by bakeoff, so that every model is stopped, timed and given its columns alike."
            )
            raise InputError(cause, "Leave it out, or give an estimator of your own as NAME=file.py:Name.")
        if names[key] in fixed:
            raise InputError(f"Model {model!r} is given {names[key]!r} under two of its names.", "Keep one of them.")
        fixed[names[key]] = value
    return fixed


def setting_notes(candidate: BuiltinCandidate, task: Task, class_names: Sequence[str]) -> list[Note]:
    """Warn of each fixed setting that does nothing for this task, or that may not mean what it seems to."""
    name, fixed = candidate.name, candidate.fixed
    _check_class_weight(name, fixed.get(CLASS_WEIGHT), class_names)
    notes = [
        Note.warning("param_unused", f"--param {name}.{key} does nothing in this run: it needs {needed}.")
        for key, needed in candidate.recipe.idle_settings(task, fixed).items()
        if key in fixed
    ]
    order = "a booster's categories" if candidate.preparation.gives_codes else "the numbers"
    said = f"counts the prepared columns, among which {order} come first, and not the table's."
    return notes + [
        Note.warning("param_by_place", f"--param {name}.{key} {said}") for key in fixed if BY_PLACE.fullmatch(key)
    ]


def require_effect(candidate: BuiltinCandidate, kinds: Mapping[str, str]) -> None:
    """Refuse a setting that lacks the one which it needs, and directions that do not fit these features."""
    name, fixed = candidate.name, candidate.fixed
    for key, (other, *values) in candidate.recipe.needs.items():
        if key in fixed and {**candidate.objective, **fixed}.get(other) not in values:
            cause = f"--param {name}.{key} does nothing unless {other} is {' or '.join(values)}."
            raise InputError(cause, f"Add {flag('param', f'{name}.{other}={values[0]}')}, or leave it out.")
    features = candidate.feature_names(kinds)
    numbers = [feature for feature in features if kinds[feature] == "number"]
    for key in fixed.keys() & MONOTONE:
        if candidate.preparation.derives:
            raise InputError(f"{name}.{key} would not bind the columns that are derived.", "Do without one of the two.")
        given = fixed[key]
        remedy = (
            f"Give 1 or -1 by name, as in {flag('param', f'{name}.{key}={{age=1}}')}, or a list in the table's order."
        )
        if not (isinstance(given, Mapping) or (isinstance(given, list | tuple) and len(given) == len(features))):
            raise InputError(f"{name}.{key} is {given!r}, and the model's features number {len(features)}.", remedy)
        for feature, direction in by_feature(given, features).items():
            if feature not in features:
                raise InputError(f"{name}.{key} names {feature!r}, which is not a feature.", nearest(feature, features))
            if direction not in ((-1, 0, 1) if feature in numbers else (0,)):
                raise InputError(f"{name}.{key} cannot be {direction!r} for the {kinds[feature]} {feature!r}.", remedy)


def _check_class_weight(name: str, setting: object, class_names: Sequence[str]) -> None:
    if setting is None or setting == "balanced":
        return
    if not isinstance(setting, Mapping) or not all(isinstance(w, int | float) and w >= 0 for w in setting.values()):
        raise InputError(
            f"{name}.class_weight cannot be {setting!r}.",
            f"Write balanced, or weights by class: {flag('param', name + '.class_weight={yes=5}')}.",
        )
    if class_names:
        class_weights(setting, class_names)

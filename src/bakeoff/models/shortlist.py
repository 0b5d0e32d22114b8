"""Turn the models that the user asked for into candidates, refusing any that cannot run before the first fit."""

import importlib.util
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from bakeoff.errors import InputError, nearest
from bakeoff.hashing import digest, is_plain
from bakeoff.metrics.losses import Loss
from bakeoff.models.blend import Blend, can_be_member
from bakeoff.models.builtin.candidate import BuiltinCandidate
from bakeoff.models.builtin.catalogue import RECIPES
from bakeoff.models.builtin.fixed_settings import read_fixed, setting_notes
from bakeoff.models.builtin.recipe import Recipe
from bakeoff.models.candidate import Candidate, Learner, Params
from bakeoff.models.custom.candidate import custom_candidate
from bakeoff.models.custom.refs import FORMS, LoadedRef, load_ref
from bakeoff.models.demands import with_demands
from bakeoff.models.model import BLEND, KERNEL, Model, variant_fields
from bakeoff.models.variant import Variant, read_variants
from bakeoff.notes import Note, flag, listed
from bakeoff.options import UNSUPERVISED, Options, Task
from bakeoff.version import core_versions, installed_version

DUMMY = "dummy"
BUILT_IN = (*RECIPES, BLEND)
# They gain much on a table with much to learn, and elsewhere only cost time. The first gains more for each second.
ON_TRIAL = (KERNEL, "lightgbm_derived")


def shortlist(
    options: Options,
    objects: Mapping[str, object] | None,
    task: Task,
    *,
    weighted: bool,
    never_negative: bool = False,
    class_names: Sequence[str] = (),
    columns: Collection[str] = (),
) -> tuple[tuple[Candidate, ...], list[Note]]:
    entries, notes = _entries(options, objects, task)
    never_negative = never_negative and task == "regression"
    fixed = _settings_by_model(options.param, list(entries))
    asked = read_variants(options.variant, list(entries))
    candidates: list[Candidate] = []
    for name, given in entries.items():
        value, ref, declared = _unwrapped(given)
        candidate: Candidate
        if isinstance(value, str) and value == BLEND:
            candidate = _blend(name, fixed[name], task, is_optional=objects is None and not options.models)
        elif isinstance(value, str):
            candidate = _builtin(name, value, fixed[name], task, weighted)
            notes += setting_notes(candidate, task, class_names)
        else:
            candidate = custom_candidate(name, value, fixed[name], task, options.prepare, ref)
        # Key by key, --variant overrides what a REF declares, and a Model from Python overrides a saved --variant.
        variant = Variant(**(asked[name] | declared if isinstance(given, Model) else declared | asked[name]))
        _check_variant(candidate, variant, task)
        candidate = candidate.varied(variant.in_spelling_of(columns))
        if isinstance(candidate, Learner):
            candidate = with_demands(candidate, options, never_negative=never_negative)
        candidates.append(candidate)
    candidates = [_with_members(one, candidates, options) if isinstance(one, Blend) else one for one in candidates]
    # A saved plan spells out the default list, so the list is known by what it holds.
    usual = _default_entries(task, options.model_copy(update={"explainable": False}))[0]
    if usual.items() <= {one.name: one.source for one in candidates}.items():
        candidates = [replace(one, is_on_trial=True) if _may_leave(one, options) else one for one in candidates]
    if all(candidate.is_dummy for candidate in candidates):
        raise InputError("There is no model to compare: dummy is only there for scale.", "Name some with --models.")
    if (weighted or options.exposure) and (
        unweighted := [repr(one.name) for one in candidates if not one.takes_weights]
    ):
        effect = "fitted without them, but scored with them" if weighted else "a brief exposure counts as a long one"
        message = f"{listed(unweighted)} cannot take weights: {effect}."
        notes.append(Note.warning("unweighted_model", f"{message} Give fit a sample_weight argument to mend that."))
    if options.prepare and all(isinstance(candidate, BuiltinCandidate | Blend) for candidate in candidates):
        notes.append(Note.info("prepare_unused", "--prepare applies to your own models only, and there are none."))
    return tuple(candidates), notes


def regressor_among(options: Options, objects: Mapping[str, object] | None) -> str | None:
    """Name a model that was asked for and can only predict a number, if there is one."""
    for name, given in (dict(map(_read_entry, options.models)) if objects is None else objects).items():
        value = _unwrapped(given)[0]
        if isinstance(value, str) and value in RECIPES and not RECIPES[value].classifier:
            return name
        # Any object may be a model, and only one built on scikit-learn's declares what it is for.
        with suppress(AttributeError, TypeError):
            if value.__sklearn_tags__().estimator_type == "regressor":
                return name
    return None


def _may_leave(candidate: Candidate, options: Options) -> bool:
    """Tell whether this is one of the default list's costlier models, and no option speaks of it."""
    is_named = any(candidate.name in text for text in (*options.question, options.incumbent or ""))
    return candidate.name in ON_TRIAL and candidate.variant.is_plain and not (candidate.fixed or is_named)


def _blend(name: str, fixed: Params, task: Task, *, is_optional: bool) -> Blend:
    _require_target(BLEND, task)
    if fixed:
        raise InputError(f"Model {name!r} has no setting {next(iter(fixed))!r}.", "A blend has none: set a member's.")
    return Blend.named(name, task, is_optional=is_optional)


def _with_members(blend: Blend, candidates: Sequence[Candidate], options: Options) -> Blend:
    if options.incumbent and entry_name(options.incumbent) == blend.name:
        cause = f"{blend.name!r} is a blend of this run's models, and cannot be the incumbent."
        raise InputError(cause, "Give your own ensemble as a REF, or its predictions with --incumbent-column.")
    return replace(blend, members=tuple(one.name for one in candidates if can_be_member(one)))


def _unwrapped(value: Any) -> tuple[Any, tuple[str, LoadedRef] | None, dict[str, Any]]:
    """Find the built-in name or the object inside a REF or a variant, with that REF and the variant's fields."""
    if isinstance(value, str) and ":" in value:
        loaded = load_ref(value)
        if not isinstance(loaded.value, Model):
            return loaded.value, (value, loaded), {}
        inner, ref, fields = _unwrapped(loaded.value)
        return inner, ref or (value, loaded), fields
    if not isinstance(value, Model):
        return value, None, {}
    if not isinstance(value.build, str | Model):
        return value, None, variant_fields(value)
    inner, ref, fields = _unwrapped(value.build)
    own = variant_fields(value)
    if "drop" in own:
        own["drop"] += fields.get("drop", ())
    return inner, ref, fields | own


def _check_variant(candidate: Candidate, variant: Variant, task: Task) -> None:
    name = candidate.name
    if variant.is_plain:
        return
    if candidate.is_dummy:
        raise InputError("dummy is only there for scale, and has no variants.", "Name another model.")
    if isinstance(candidate, Blend):
        raise InputError(f"Model {name!r} is a blend, which has no variants.", "Make variants of its members instead.")
    if task in UNSUPERVISED:
        cause = f"Model {name!r} is a variant, but the {task} task scores every model on the same columns."
        raise InputError(cause, "Choose the columns of the whole run with --drop.")
    if variant.target and task != "regression":
        raise InputError(f"Model {name!r} takes the log of a {task} target.", "Only a number has a log: leave it out.")
    if variant.derive and candidate.preparation.is_raw:
        cause = f"Model {name!r} gets the table raw, so no columns can be derived for it."
        raise InputError(cause, "Give it --prepare numeric, or derive the columns in its own Pipeline.")
    if variant.calibrate and candidate.output in ("value", "label"):
        cause = f"Model {name!r} cannot be calibrated: it gives neither probabilities nor a ranking."
        raise InputError(cause, "Calibrate a classifier that has predict_proba or decision_function.")


def _entries(options: Options, objects: Mapping[str, object] | None, task: Task) -> tuple[dict[str, Any], list[Note]]:
    """Give each model's name, with its built-in name, REF or object."""
    notes: list[Note] = []
    entries: dict[str, Any] = {}
    if objects is not None:
        entries = {str(name): value for name, value in objects.items()}
    elif options.models:
        for name, value in map(_read_entry, options.models):
            if name in entries:
                raise InputError(f"Two models are named {name!r}.", f"Give each its own name: second={value}.")
            entries[name] = value
    elif task in UNSUPERVISED:
        raise InputError(
            f"There is no built-in model for the {task} task.",
            "Name yours with --models, such as --models mine=my.py:Model,library=sklearn.decomposition:PCA.",
        )
    else:
        entries, notes = _default_entries(task, options)
    sources = [value for value in entries.values() if isinstance(value, str)]
    if options.explainable and task not in UNSUPERVISED and "ebm" not in sources:
        entries.setdefault("ebm", "ebm")
    if options.incumbent == DUMMY:
        raise InputError("dummy is only there for scale, and cannot be the incumbent.", "Leave --incumbent out.")
    if options.incumbent and options.incumbent not in entries:
        name, value = _read_entry(options.incumbent)
        if ":" not in value and value not in BUILT_IN:
            raise InputError(f"The incumbent {value!r} is not a model.", nearest(value, [*entries, *RECIPES]))
        if entries.setdefault(name, value) != value:
            raise InputError(f"Two models are named {name!r}.", f"Give the incumbent its own name: current={value}.")
    if task not in UNSUPERVISED:
        if not isinstance(given := entries.pop(DUMMY, DUMMY), str) or given != DUMMY:
            raise InputError("The name 'dummy' belongs to the no-skill row.", "Give your model another name.")
        entries[DUMMY] = DUMMY
    return entries, notes


def entry_name(entry: str) -> str:
    """Give the name under which an entry of --models or --incumbent appears in the report."""
    return _read_entry(entry)[0]


def _read_entry(entry: str) -> tuple[str, str]:
    name, equals, value = (part.strip() for part in entry.partition("="))
    if equals and not (name and value):
        raise InputError(f"{entry!r} does not name a model.", "Write a built-in name, or NAME=path/to/file.py:Name.")
    return (name, value) if equals else (name.rpartition(":")[2], name)


def _default_entries(task: Task, options: Options) -> tuple[dict[str, str], list[Note]]:
    is_deviance = Loss.of(options.metric).power > 0
    names = ["glm" if is_deviance else _linear_model(task), "gam", "lightgbm", "rf"]
    notes = []
    if failure := _unavailable("lightgbm", RECIPES["lightgbm"]):
        names[names.index("lightgbm")] = "hgb"
        notes.append(Note.warning("model_replaced", f"hgb takes the place of lightgbm. {' '.join(failure)}"))
    # A blend is not explainable, so under that constraint it could never be chosen.
    if not options.explainable:
        able = (name for name in ON_TRIAL if name != KERNEL or not (is_deviance or options.monotone))
        names += [*(name for name in able if not _unavailable(name, RECIPES[name])), BLEND]
    return {name: name for name in names}, notes


def _linear_model(task: Task) -> str:
    return "ridge" if task == "regression" else "logreg"


def _settings_by_model(param: Params, names: list[str]) -> dict[str, dict[str, Any]]:
    fixed: dict[str, dict[str, Any]] = {name: {} for name in names}
    for setting, value in param.items():
        # A model's name may hold a dot.
        owner = max((name for name in names if setting.startswith(f"{name}.")), key=len, default=None)
        if owner is None:
            wanted = setting.partition(".")[0]
            raise InputError(f"--param {setting} is for {wanted!r}, which is not in this run.", nearest(wanted, names))
        fixed[owner][setting.removeprefix(f"{owner}.")] = value
    return fixed


def _builtin(name: str, source: str, fixed: dict[str, Any], task: Task, weighted: bool) -> BuiltinCandidate:
    recipe = _recipe_for(source, task)
    fixed = read_fixed(name, recipe, fixed, task)
    library = recipe.library
    versions = core_versions() | {library.distributions[0]: installed_version(*library.distributions) or "unknown"}
    space = {key: values for key, values in recipe.space_for(task, fixed, weighted).items() if key not in fixed}
    note, preparation = recipe.tuning_note(fixed), recipe.preparation_for(fixed)
    return BuiltinCandidate(
        name=name,
        source=source,
        fixed=fixed,
        space=space or None,
        simplicity=recipe.simplicity,
        explainable=recipe.simplicity in ("linear", "additive"),
        takes_weights=True,
        takes_seed=recipe.is_random,
        output="value" if task == "regression" else "probability",
        preparation=preparation,
        fingerprint=digest(source, sorted(fixed.items()), task, recipe.defaults, preparation.name, space, versions)
        if is_plain(fixed)
        else None,
        versions=versions,
        cost=recipe.cost,
        is_dummy=source == DUMMY,
        tuning_note=note and f"{name}: {note}",
        recipe=recipe,
        loss=recipe.loss,
    )


def _recipe_for(source: str, task: Task) -> Recipe:
    if source not in RECIPES:
        looks_like_code = PurePath(source).suffix or re.search(r"[/\\]", source)
        remedy = FORMS if looks_like_code else f"{nearest(source, BUILT_IN)} For your own, write NAME=file.py:Class."
        raise InputError(f"There is no model {source!r}.", remedy)
    recipe = RECIPES[source]
    _require_target(source, task)
    if not recipe.estimator_path(task):
        raise InputError(
            f"{source} cannot fit a {task} target.",
            f"Use {flag('models', _linear_model(task))}, or set --task if the target was guessed wrongly.",
        )
    if failure := _unavailable(source, recipe):
        raise InputError(*failure)
    return recipe


def _require_target(source: str, task: Task) -> None:
    if task in UNSUPERVISED:
        raise InputError(f"{source} needs a target, and the {task} task has none.", f"Name your own models. {FORMS}")


def _unavailable(source: str, recipe: Recipe) -> tuple[str, str] | None:
    library = recipe.library
    if importlib.util.find_spec(library.module) is None:
        return f"{source} needs {library.distributions[0]}, which is not installed.", f"Run: {library.install}"
    return recipe.load_failure()

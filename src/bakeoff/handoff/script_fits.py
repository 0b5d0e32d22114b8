"""Each fit of a run as source, written from the very objects that the engine builds."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bakeoff.data.dataset import Dataset
from bakeoff.errors import InputError
from bakeoff.fitting.training import settings_from
from bakeoff.handoff.source import Code, SourceWriter
from bakeoff.hashing import jsonable
from bakeoff.models.blend import with_weight
from bakeoff.models.builtin.candidate import weighting
from bakeoff.models.builtin.catalogue import RECIPES
from bakeoff.models.builtin.recipe import SIGNS
from bakeoff.models.custom.building import (
    SEEDS,
    THREADS,
    WRITES_FILES,
    groups_keyword,
    recoded_class_weights,
    settings_of,
    weight_keyword,
)
from bakeoff.models.custom.candidate import CustomCandidate
from bakeoff.models.custom.refs import LoadedRef
from bakeoff.models.steps import Weighting, from_records
from bakeoff.models.variant import Variant, model_of, read_variants
from bakeoff.options import CLASSIFICATION
from bakeoff.preprocessing.preparation import TrainingShape, with_columns
from bakeoff.preprocessing.transformers import build_transformer
from bakeoff.preprocessing.treatments import PREPARATIONS, ColumnTreatments, Preparation, choose_treatments
from bakeoff.quiet import quietly
from bakeoff.runs.descriptions import RunModelSummary
from bakeoff.runs.migrations import stored_steps
from bakeoff.runs.outcome import FitFacts
from bakeoff.runs.stored_plan import StoredPlan
from bakeoff.splits.folds import Fold


@dataclass(frozen=True, eq=False)
class FitWriter:
    stored_plan: StoredPlan
    dataset: Dataset
    writer: SourceWriter
    # Each distinct preparation with the name of its function. Folds differ only where their columns do.
    preparations: dict[Code, str] = field(default_factory=dict)
    # The user's own objects, by the name of the function that imports each.
    loaders: dict[str, Code] = field(default_factory=dict)
    _treatments: dict[tuple[Preparation, tuple[str, ...], int, int], ColumnTreatments] = field(default_factory=dict)

    def fits_of(self, model: RunModelSummary) -> list[Code]:
        """Write a Fit for each of the model's folds, or raise InputError if a script cannot rebuild it."""
        name = model.name
        self.stored_plan.require_rebuildable(name)
        own = self._own_candidate(name) if model.fitted and model.source not in RECIPES else None
        variant = self._variant(name)
        fits = []
        for round, fold, facts in self._folds_of(name):
            how: dict[str, Any] = {}
            if model.fitted:
                steps = from_records(stored_steps(facts.steps, variant))
                reserved = {column for step in steps for column in step.reads}
                columns = tuple(one for one in variant.columns_among(self.dataset.kinds) if one not in reserved)
                prepare = self._preparation(PREPARATIONS[str(model.preparation)], columns, fold, facts)
                how = {"seed": facts.seed, "prepare": prepare}
                how |= self._own(*own, fold, facts) if own else self._builtin(model, columns, fold, facts)
                how["steps"] = [*how.get("steps", ()), *steps]
            fits.append(self._fit(name, round, fold, how | {"thresholds": facts.thresholds}))
        return fits

    def fits_of_blend(self, name: str, in_script: Collection[str]) -> list[Code]:
        """Write a Fit for each of a blend's folds, or raise InputError if it needs a model that the script lacks."""
        fits = []
        for round, fold, facts in self._folds_of(name):
            weights = with_weight(facts.params)
            if missing := [member for member in weights if member not in in_script]:
                raise InputError(f"It needs its member {missing[0]!r}, which is left out.")
            members = {(member, facts.member_rounds[member]): weight for member, weight in weights.items()}
            how = {"members": members, "steps": list(from_records(facts.steps)), "thresholds": facts.thresholds}
            fits.append(self._fit(name, round, fold, how))
        return fits

    def loader(self, ref: str, loaded: LoadedRef) -> Code:
        """Write an expression for the object that a REF names."""
        if not loaded.files:
            return self.writer.call(self.writer.name("pkgutil.resolve_name"), ref)
        modules, roots = list(loaded.code.sources), list(loaded.code.roots)
        name = f"own_{len(self.loaders) + 1}"
        self.loaders[name] = self.writer.call(
            "load", str(loaded.files[0]), ref.rpartition(":")[2].strip(), modules, roots
        )
        return Code(f"{name}()")

    def _folds_of(self, name: str) -> Iterator[tuple[int, Fold, FitFacts]]:
        """Yield the round, the fold and the stored facts of each of a model's fits."""
        run = self.stored_plan.run
        for round, keys_by_model in sorted(run.keys.jobs.items()):
            for fold, key in zip(run.folds.folds, keys_by_model.get(name, ()), strict=False):
                yield int(round), fold, run.store.facts(key)

    def _fit(self, name: str, round: int, fold: Fold, how: Mapping[str, Any]) -> Code:
        given = {key: value for key, value in how.items() if value not in (None, {}, [])}
        return self.writer.call("Fit", name, round=round, repeat=fold.repeat, fold=fold.number, **given)

    def _variant(self, name: str) -> Variant:
        texts = [text for text in self.stored_plan.options.variant if model_of(text) == name]
        return Variant(**read_variants(texts, [name])[name])

    def _training_rows(self, columns: tuple[str, ...], fold: Fold) -> Dataset:
        return with_columns(self.dataset, columns).take(fold.train)

    def _treatment(self, preparation: Preparation, columns: tuple[str, ...], fold: Fold) -> ColumnTreatments:
        if (key := (preparation, columns, fold.repeat, fold.number)) not in self._treatments:
            self._treatments[key] = choose_treatments(preparation, self._training_rows(columns, fold))
        return self._treatments[key]

    def _preparation(self, preparation: Preparation, columns: tuple[str, ...], fold: Fold, facts: FitFacts) -> Code:
        treatments = self._treatment(preparation, columns, fold)
        transformer = build_transformer(preparation, treatments, self._training_rows(columns, fold), facts.seed)
        # With the seed and the groups' folds as names, one function serves every fold.
        for key, value in transformer.get_params().items():
            if key.endswith("__random_state") and value is not None:
                transformer.set_params(**{key: Code("seed")})
            elif key.endswith(("__groups", "__times")) and value is not None:
                transformer.set_params(**{key: Code(f"np.asarray({key.rpartition('__')[2].upper()})[train]")})
            elif key.endswith("__cv") and isinstance(value, list):
                transformer.set_params(**{key: Code(f"group_folds(train, {len(value)}, seed)")})
            elif key.endswith("__cv"):
                value.random_state = Code("seed")
        name = f"{preparation}_{len(self.preparations) + 1}"
        return Code(self.preparations.setdefault(self.writer.value(transformer), name))

    def _builtin(self, model: RunModelSummary, columns: tuple[str, ...], fold: Fold, facts: FitFacts) -> dict[str, Any]:
        recipe, dataset = RECIPES[str(model.source)], self.dataset
        fixed = self.stored_plan.options.fixed_for(model.name)
        # JSON has no infinity, which --param can give.
        settings = {key: fixed.get(key, value) for key, value in facts.params.items()}
        preparation, design = PREPARATIONS[str(model.preparation)], dataset.design
        shape = TrainingShape(
            dataset.task,
            rows=len(fold.train),
            columns=facts.width,
            categories=self._treatment(preparation, columns, fold).code_columns(preparation),
            classes=len(np.unique(dataset.y[fold.train])) if dataset.task in CLASSIFICATION else 0,
            independent=design.groups is None and design.times is None,
            places=self._treatment(preparation, columns, fold).places(preparation, columns),
            signs=facts.signs,
        )
        weights = weighting(settings, dataset.y[fold.train], dataset.weights_of(fold.train), design.class_names)
        return {
            "build": self.writer.value(recipe.blueprint(settings, shape, facts.seed)).after("lambda: "),
            "keywords": recipe.fit_keywords(shape),
            "signs": list(facts.signs) if recipe.monotone == SIGNS else None,
            "steps": [] if weights == Weighting() else [weights],
        }

    def _own_candidate(self, name: str) -> tuple[CustomCandidate, Code]:
        candidate = self.stored_plan.plan_of([name]).candidate(name)
        assert isinstance(candidate, CustomCandidate)
        return candidate, self.loader(self.stored_plan.ref(name), self.stored_plan.load(name))

    def _own(self, candidate: CustomCandidate, loader: Code, fold: Fold, facts: FitFacts) -> dict[str, Any]:
        space, seed = candidate.space or {}, facts.seed
        params = settings_from(facts.params, candidate) | candidate.fixed
        with quietly(), candidate.local_code.importable():
            estimator, arguments = candidate.builder.build(params, seed), candidate.builder.called_with(params, seed)
            unseeded = settings_of(candidate.builder.build(arguments))
        settings = {key: value for key, value in params.items() if key not in arguments} | {
            key: value
            for key, value in settings_of(estimator).items()
            if key.rpartition("__")[2] in (*SEEDS, *THREADS, WRITES_FILES)
            and value in (seed, 1, False)
            and value != unseeded.get(key)
        }
        design = self.dataset.design
        if design.class_names:
            seen = np.unique(self.dataset.y[fold.train]).tolist()
            settings |= recoded_class_weights(estimator, design.class_names, seen)

        def written(key: str, value: Any) -> Code:
            choices = space.get(key, ())
            if jsonable(value) == repr(value):
                # Neither JSON nor source can hold it, but the model's own search space does.
                for place, choice in enumerate(() if hasattr(choices, "rvs") else choices):
                    if repr(choice) == repr(value):
                        return Code(f"{loader}.space[{key!r}][{place}]")
            try:
                return self.writer.value(value)
            except TypeError:
                raise InputError(f"Its setting {key!r} cannot be written as Python source.") from None

        parts = ({key: written(key, value) for key, value in part.items()} for part in (arguments, settings))
        is_weighted = self.dataset.weights is not None or self.stored_plan.options.exposure
        keyword = weight_keyword(estimator) if is_weighted else "sample_weight"
        return {
            "build": self.writer.call("build_own", loader, *parts).after("lambda: "),
            "weights_as": None if keyword == "sample_weight" else keyword or "",
            "groups_as": None if design.groups is None else groups_keyword(estimator),
        }

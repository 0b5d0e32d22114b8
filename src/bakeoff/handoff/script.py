"""A standalone script that refits every model on the saved folds, and prints the fold scores."""

import re
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from bakeoff.errors import InputError
from bakeoff.handoff.script_fits import FitWriter
from bakeoff.handoff.source import Code, SourceWriter
from bakeoff.metrics.catalogue import scorer_for
from bakeoff.metrics.custom import OWN_METRIC, as_metric, is_sklearn_scorer
from bakeoff.metrics.metric import ScriptFormula
from bakeoff.metrics.prediction import Output, Prediction
from bakeoff.models.blend import average
from bakeoff.models.builtin.recipe import fit_within
from bakeoff.models.custom.refs import load_ref
from bakeoff.models.custom.unsupervised import score_rows
from bakeoff.models.model import BLEND
from bakeoff.models.outputs import from_class_columns, richest_output
from bakeoff.models.served_methods import ask
from bakeoff.models.steps import after_fit, before_fit, columns_for
from bakeoff.notes import Note, shell_word
from bakeoff.options import CLASSIFICATION, UNSUPERVISED
from bakeoff.plan import saved
from bakeoff.plan.incumbent import columns_beside, recorded_prediction
from bakeoff.plan.metric_choice import is_ref
from bakeoff.request import read_folds
from bakeoff.runs.folder import open_store
from bakeoff.runs.stored_plan import StoredPlan
from bakeoff.runs.stored_run import StoredRun

QUOTED = r"""'(\\.|[^'\\])*'|"(\\.|[^"\\])*\""""


def write_script(folder: Path) -> tuple[str, list[Note]]:
    """Write the script, and give a warning for each model or metric that it has to leave out."""
    run = StoredRun.latest(open_store(folder))
    stored_plan = StoredPlan.of(run)
    remedy = f"Write them again with: bakeoff report {shell_word(folder)}"
    if read_folds(folder / saved.FOLDS_FILE, remedy).digest != run.folds.digest:
        raise InputError(f"{folder} has newer folds than its latest result.", stored_plan.rerun)
    dataset = stored_plan.rows.dataset
    writer = SourceWriter()
    fitter = FitWriter(stored_plan, dataset, writer)
    fits: list[Code] = []
    left_out: dict[str, str] = {}
    result = run.run_result
    scored = {score.model for score in result.scores}
    in_script: set[str] = set()
    # A blend averages answers that the script has already got, so it comes last.
    for model in sorted(result.models, key=lambda model: model.source == BLEND):
        if model.name not in scored:
            continue
        try:
            fits += fitter.fits_of_blend(model.name, in_script) if model.source == BLEND else fitter.fits_of(model)
            in_script.add(model.name)
        except InputError as error:
            left_out[f"the model {model.name!r}"] = " ".join(str(error).splitlines())
    formulas = _metric_formulas(stored_plan, fitter, left_out)
    metrics = {
        name: writer.value((needs, Code(f"lambda y, said, w: {formula.expression}")))
        for name, (needs, formula) in formulas.items()
    }
    notes = [Note.warning("not_in_script", f"The script leaves out {what}. {why}") for what, why in left_out.items()]
    if not fits or not metrics:
        reasons = "\n".join(note.message for note in notes) or "No model finished every fold."
        raise InputError("A script would have no score to reproduce.", reasons)
    code = re.sub(QUOTED, "", " ".join(map(str, (*fitter.preparations, *metrics.values(), *fits))))
    for definition in _shared_code(dataset.task, code):
        writer.copy(definition)
    for path in ("collections.abc.Callable", "dataclasses.dataclass", "dataclasses.field", "dataclasses.replace"):
        writer.name(path)
    versions = {name: one for name, one in result.environment.versions.items() if name != "bakeoff"}
    constants = {"MADE_WITH": versions, **_about_the_table(stored_plan)}
    constants["FOLDS_OF_A_FIT"] = len(run.folds) if result.design.is_one_split else 1
    if "group_folds(" in code or "groups_as=" in code or "(GROUPS)" in code:
        constants["GROUPS"] = _groups(stored_plan)
    if dataset.design.times is not None and "(TIMES)" in code:
        # Only their order matters.
        constants["TIMES"] = np.unique(dataset.design.times, return_inverse=True)[1].tolist()

    def source(value: Any, depth: int = 0, margin: int = 0) -> str:
        return writer.value(value).laid_out(depth, margin)

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bakeoff.handoff", "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    template = environment.get_template("script.jinja")
    text = template.render(
        folder=repr(str(folder.absolute())),
        constants={name: source(value, margin=len(name) + 3) for name, value in constants.items()},
        left_out=source([note.message for note in notes], margin=11),
        preparations={name: source(one, 1, 7) for one, name in fitter.preparations.items()},
        loaders={name: source(one, 1, 7) for name, one in fitter.loaders.items()},
        metrics=Code("{", tuple(one.after(f"{name!r}: ") for name, one in metrics.items()), "}").laid_out(margin=120),
        metric_helpers=sorted({helper.strip() for _, formula in formulas.values() for helper in formula.helpers}),
        fits=Code("[", tuple(fits), "]").laid_out(margin=120),
        imports=writer.import_lines(),
        task=dataset.task,
        classes=dataset.task in CLASSIFICATION,
        unsupervised=dataset.task in UNSUPERVISED,
        copies=writer.copies.values(),
        uses=lambda name: f"{name}(" in code or f"{name}=" in code,
    )
    return text, notes


def _shared_code(task: str, fits: str) -> list[Any]:
    """List what script.jinja calls of the very code that made the run."""
    needed: list[Any] = [Prediction, score_rows] if task in UNSUPERVISED else [Prediction, ask]
    if task in CLASSIFICATION:
        needed += [richest_output, from_class_columns]
    if "steps=" in fits:
        needed += [columns_for, before_fit, after_fit]
    if "signs=" in fits:
        needed += [fit_within]
    return [*needed, average] if "members=" in fits else needed


def _about_the_table(stored_plan: StoredPlan) -> dict[str, Any]:
    """Collect the constants from which the script gets the features, the target and the weights that the run had."""
    table, target, options = stored_plan.rows.table, stored_plan.rows.target, stored_plan.options

    def meanings(column: str | None, numbers: np.ndarray) -> dict[Any, Any]:
        pairs = pd.DataFrame({"cell": table.frame[column], "number": numbers})[target.usable]
        pairs = pairs.drop_duplicates("cell").sort_values("number")
        return dict(zip(pairs["cell"].tolist(), pairs["number"].tolist(), strict=True))

    data: dict[str, Any] = {
        "FEATURES": list(stored_plan.rows.dataset.kinds),
        "TARGET": target.name,
        "WEIGHT": options.weight,
    }
    if target.task in CLASSIFICATION:
        data["CLASSES"] = meanings(target.name, target.y)
    if column := options.incumbent_column:
        recorded = recorded_prediction(table, column, target)
        data |= {"INCUMBENT": column, "INCUMBENT_GIVES": recorded.output}
        if recorded.output == "label":
            data["INCUMBENT_CLASSES"] = meanings(column, recorded.values)
        elif recorded.values.ndim == 2:
            data["INCUMBENT"] = columns_beside(table, column, *target.class_names)
    return data


def _groups(stored_plan: StoredPlan) -> Code | list[int]:
    """Number each row's group in the order that the run did, since GroupKFold goes by that order."""
    names, groups, rows = (
        list(stored_plan.options.group),
        stored_plan.rows.dataset.design.groups,
        stored_plan.run.rows["development"],
    )
    assert groups is not None
    if names:
        numbered = stored_plan.rows.table.frame.groupby(names, sort=False, dropna=False).ngroup().to_numpy()
        ours, theirs = (np.unique(codes[rows], return_inverse=True)[1] for codes in (groups, numbered))
        if np.array_equal(ours, theirs):
            return Code(f"TABLE.groupby({names!r}, sort=False, dropna=False).ngroup()")
    return groups.tolist()


def _metric_formulas(
    stored_plan: StoredPlan, fitter: FitWriter, left_out: dict[str, str]
) -> dict[str, tuple[Output, ScriptFormula]]:
    """Find what each metric needs of a model, and the formula that computes it."""
    options, dataset = stored_plan.options, stored_plan.rows.dataset
    formulas = {}
    for spelling, metric in zip(
        (str(options.metric), *options.secondary), stored_plan.run.run_result.metrics, strict=True
    ):
        if spelling in stored_plan.python_objects:
            left_out[f"the metric {metric.name!r}"] = "It was a Python object."
        elif is_ref(spelling) and is_sklearn_scorer(as_metric((loaded := load_ref(spelling)).value).function):
            left_out[f"the metric {metric.name!r}"] = "It is a scikit-learn scorer."
        elif is_ref(spelling):
            expression = f"own_metric({fitter.loader(spelling, loaded)}, y, said, w)"
            formulas[metric.name] = loaded.value.needs, ScriptFormula(expression, (OWN_METRIC,))
        else:
            scorer = scorer_for(metric.name, dataset.task, dataset.design.class_names)
            assert scorer.script is not None
            formulas[metric.name] = scorer.needs, scorer.script
    return formulas

"""What `bakeoff plan` shows: how the file was read, and what a run would do with it."""

from collections import Counter
from collections.abc import Iterator

from bakeoff.notes import counted, figure, listed, shell_word
from bakeoff.plan.saved import PLAN_FILE
from bakeoff.report.blocks import LabelledValues, Report, Section, TableBlock, TableRow
from bakeoff.report.sections import overview
from bakeoff.report.sections.budget import search_in_words
from bakeoff.report.sections.provenance import source_in_words
from bakeoff.report.view import PlanView
from bakeoff.runs.results import PlanResult
from bakeoff.runs.stored_run import StoredRun

CLASSES_NAMED = 12


def plan_report(result: PlanResult, run: StoredRun) -> Report:
    view = PlanView(result)
    data, evaluation = list(_data(view)), list(_evaluation(view))
    kinds = [f"{count:,} {kind}" for kind, count in Counter(result.data.features.values()).most_common()]
    sections = [
        Section("Columns", [_columns(view)]),
        Section("Periods", [_periods(view)] if view.has_periods else []),
        overview.remarks(view),
    ]
    return Report(
        overview.title("Plan", view),
        overview.design_line(view),
        sections,
        answer=[LabelledValues([*data, ("Features", ", ".join(kinds)), *evaluation]), *overview.setup(view)],
        warnings=overview.warnings(view),
        notes=overview.further_notes(view),
        onward=[("Next", f"bakeoff run {shell_word(run.folder / PLAN_FILE)}")] if run.folder else [],
    )


def _data(view: PlanView) -> Iterator[tuple[str, str]]:
    data, plan = view.result.data, view.plan
    yield "Read", source_in_words(view)
    yield "Rows", f"{data.rows:,} read, {data.rows_used:,} used"
    positive = f", positive class {plan.positive!r}" if plan.positive is not None else ""
    yield "Task", f"{plan.task}{positive}"
    if classes := [f"{label} {count:,}" for label, count in zip(data.labels, data.class_counts, strict=False)]:
        yield "Classes", f"{listed(classes, CLASSES_NAMED)} (development rows)"


def _columns(view: PlanView) -> TableBlock:
    data, target = view.result.data, view.plan.target
    rows = [TableRow([target, "target"])] if target else []
    rows += [TableRow([name, kind]) for name, kind in data.features.items()]
    rows += [TableRow([name, f"left out: {reason}"]) for name, reason in data.left_out.items()]
    return TableBlock(["column", "kind"], rows, words=(0, 1))


def _evaluation(view: PlanView) -> Iterator[tuple[str, str]]:
    plan, design = view.plan, view.design
    sealed = f"{counted(design.sealed_rows, 'row')} sealed" if design.sealed_rows else "none"
    yield "Holdout", f"{sealed}; {design.development_rows:,} rows for development"
    groups = f"; {counted(design.groups, 'group')}" if design.groups else ""
    sizes = f"train on {_span(view, 'train')} rows, test on {_span(view, 'test')}"
    yield "Split" if design.is_one_split else "Folds", f"{overview.folds_in_words(view)}: {sizes}{groups}"
    others = [metric.title for metric in view.result.metrics[1:]]
    yield "Metric", f"{view.title} ({view.direction})" + (f"; also {listed(others)}" if others else "")
    yield "Margin", "2% of the leader's score" if plan.margin is None else figure(plan.margin)
    yield "Models", ", ".join(plan.models)
    if limits := overview.constraints(view):
        yield "Constraints", listed(limits)
    yield "Round 1", counted(design.fits_in_round_1, "fit")
    each = f"{counted(design.fits_for_each_finalist, 'fit')} for each finalist"
    yield (
        "Round 2",
        f"{each}: inside {view.terms.training}, {search_in_words(view)}" if plan.trials else "none (--trials 0)",
    )


def _span(view: PlanView, side: str) -> str:
    sizes = [getattr(fold, side) for fold in view.design.folds]
    return f"{min(sizes):,}" + (f" to {max(sizes):,}" if max(sizes) > min(sizes) else "")


def _periods(view: PlanView) -> TableBlock:
    rows = [TableRow([str(fold.period), f"{fold.train:,}", f"{fold.test:,}"]) for fold in view.design.folds]
    return TableBlock(["test period", "training rows", "test rows"], rows)

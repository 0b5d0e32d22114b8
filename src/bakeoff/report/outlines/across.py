"""The report on models over many data sets, from a benchmark or from another tool's scores."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from bakeoff.notes import counted, listed
from bakeoff.report.blocks import Block, LabelledValues, Paragraph, Plot, Report, Section, TableBlock, TableRow
from bakeoff.report.numbers import MISSING, NumberFormat, p_value, true_minus
from bakeoff.report.page import PAGE_FILE
from bakeoff.report.plots.chart import Axis, Chart, Figure, Series
from bakeoff.report.plots.ranks import RankDiagram
from bakeoff.report.sections import overview
from bakeoff.report.sections.pairs import OPPOSITE, verdict_in_words
from bakeoff.report.sections.provenance import software
from bakeoff.report.view import ResultView
from bakeoff.runs.across import PairAcross
from bakeoff.runs.results import AcrossResult
from bakeoff.runs.stored_run import StoredRun
from bakeoff.stats.across import MOST_EXACT_DATASETS

FAILED = "failed"


def across_report(result: AcrossResult, run: StoredRun) -> Report:
    view, failed = ResultView(result), [Paragraph(text, "warning", "Warning:") for text in _failures(result)]
    sections = [
        Section("Ranks", _ranks(result)),
        Section("Pairs", [*_pairs(result), *_matrix(result)]),
        Section("Scores", _scores(result)),
        Section("Time", [Plot(partial(_against_time, result))]),
        overview.remarks(view),
        Section("Methods", [_methods(result)], folded=True),
        Section("Provenance", [*_runs(result), LabelledValues([software(result.environment)])], folded=True),
    ]
    design = [counted(len(result.across.models), "model"), metrics_in_words(result)]
    if result.fitted:
        design.append(_tuning_in_words(result))
    onward = "Files", "--out DIR writes the page, the table as LaTeX and the diagram as SVG"
    if result.plan.out is not None:
        onward = "Report", f"{Path(result.plan.out) / PAGE_FILE} (also table.tex and ranks.svg)"
    return Report(
        f"{'Benchmark' if result.fitted else 'Scores'}: {counted(len(result.tables), 'data set')}",
        "; ".join(design),
        sections,
        answer=[_answer(result), Plot(partial(_diagram, result))],
        warnings=[*failed, *overview.warnings(view)],
        digest=_ranks(result),
        notes=overview.further_notes(view),
        onward=[onward],
    )


def _diagram(result: AcrossResult) -> Figure:
    caption = (
        "The best models are on the left. A bar joins the models at its dots, among which the pairwise tests find no "
        "difference. That does not show that they are equal."
    )
    return Figure("Critical-difference diagram", caption, [RankDiagram.of(result.across)])


def _against_time(result: AcrossResult) -> Figure | None:
    """Plot mean rank against time, over the data sets on which every model that was ever timed has a time."""
    timed = [one for one in result.across.models if any(table.scores[one.name].fit_seconds for table in result.tables)]
    tables = [table for table in result.tables if all(table.scores[one.name].fit_seconds for one in timed)]
    if not timed or not tables:
        return None
    series = []
    for style, model in enumerate(timed):
        seconds = geometric_mean(table.scores[model.name].fit_seconds or 0 for table in tables)
        series.append(Series([(seconds, model.mean_rank)], "marks", style, model.name))
    ranks = Axis("mean rank (lower is better)", limits=(1, len(result.across.models)))
    caption = (
        "The best place is the bottom left. The time is that of one fit, without the search for its settings, as a "
        f"geometric mean over the {counted(len(tables), 'data set')} on which all these models ran."
    )
    return Figure("Score against time", caption, [Chart("", Axis("seconds to fit", "log"), ranks, series)])


def _runs(result: AcrossResult) -> list[TableBlock]:
    rows = [
        TableRow([table.name, f"{run.rows:,}", f"{run.sealed_rows:,}", run.folds, run.folder or "none"])
        for table in result.tables
        if (run := table.run)
    ]
    return [TableBlock(["data set", "rows", "sealed", "folds", "run folder"], rows, words=(0, 3, 4))] if rows else []


def _answer(result: AcrossResult) -> Paragraph:
    """Say which models were shown to be better than which, or how many data sets that would take."""
    across = result.across
    leader, count = across.models[0], len(across.datasets)
    ranked = listed(model.name for model in across.models if model.mean_rank == leader.mean_rank)
    by_rank = f"The best mean rank is {leader.mean_rank:.2f}, for {ranked}."
    if count < across.datasets_needed:
        text = (
            f"With {len(across.models)} models it takes at least {across.datasets_needed} data sets, even if one wins "
            f"on all of them, and this comparison has {count}. {by_rank}"
        )
        return Paragraph(text, "verdict unmet", "Too few data sets for any verdict.")
    beaten = {model.name: _beaten_by(model.name, result) for model in across.models}
    findings = [f"{name} is better than {listed(others)}." for name, others in beaten.items() if others]
    if not findings:
        text = f"That does not show that they are equal. {by_rank}"
        return Paragraph(text, "verdict unmet", "No model is detectably better than another.")
    if sum(map(len, beaten.values())) < len(across.pairs):
        findings.append("No other pair differs detectably.")
    return Paragraph(" ".join([*findings[1:], by_rank]), "verdict", findings[0])


def _beaten_by(name: str, result: AcrossResult) -> list[str]:
    pairs = result.across.pairs
    won = [pair.b for pair in pairs if (pair.a, pair.verdict) == (name, "better")]
    return won + [pair.a for pair in pairs if (pair.b, pair.verdict) == (name, "worse")]


def _failures(result: AcrossResult) -> Iterator[str]:
    for model in result.across.models:
        tables: dict[str, list[str]] = {}
        for table in result.tables:
            if failure := table.scores[model.name].failure:
                tables.setdefault(failure, []).append(table.name)
        for failure, names in tables.items():
            yield f"{model.name!r} failed on {listed(map(repr, names))}, and ranks last there. {failure}"


def metrics_in_words(result: AcrossResult) -> str:
    return listed(f"{one.title} ({one.direction})" for one in result.metrics)


def score_cells(result: AcrossResult, position: int) -> list[tuple[str, bool]]:
    """Write each model's score on one data set, and tell whether it is the best there."""
    table, models = result.tables[position], result.across.models
    alike = result.tables if result.across.scale == "metric" else [table]
    digits = NumberFormat.for_scores(one.mean for other in alike for one in other.scores.values() if one.mean)
    best = min(model.ranks[position] for model in models)
    return [
        (FAILED, False) if mean is None else (digits.plain(mean), model.ranks[position] == best)
        for model, mean in ((model, table.scores[model.name].mean) for model in models)
    ]


def _scores(result: AcrossResult) -> list[Block]:
    models, rows = result.across.models, []
    for at, table in enumerate(result.tables):
        cells = zip(score_cells(result, at), models, strict=True)
        ranked = [f"{text} ({model.ranks[at]:g})" for (text, _), model in cells]
        rows.append(TableRow([table.name, table.metric.title, *ranked]))
    header = ["data set", "metric", *(model.name for model in models)]
    reading = Paragraph("Each cell has the mean score, and its rank in that data set.", "aside")
    return [TableBlock(header, rows, words=(0, 1)), reading]


def _ranks(result: AcrossResult) -> list[Block]:
    across, rows = result.across, []
    for model in across.models:
        failed = sum(table.scores[model.name].mean is None for table in result.tables)
        rows.append(TableRow([model.name, f"{model.mean_rank:.3f}", _gap(model.behind_best, result), str(failed)]))
    test = (
        f"Friedman's test that all rank alike: χ² {across.friedman.statistic:.2f}, p {p_value(across.friedman.p)}. "
        "Mean ranks depend on which other models are in the pool, so the verdicts come from the pairs."
    )
    return [TableBlock(["model", "mean rank", "median gap to the best", FAILED], rows), Paragraph(test, "aside")]


def _pairs(result: AcrossResult) -> list[Block]:
    rows = []
    for pair in result.across.pairs:
        ends = [_gap(end, result, "+") for end in (pair.low, pair.high)]
        cells = [
            f"{pair.a} vs {pair.b}",
            verdict_in_words(pair.verdict),
            f"{pair.wins}/{pair.ties}/{pair.losses}",
            _gap(pair.gap, result, "+"),
            MISSING if pair.low is None else f"[{', '.join(ends)}]",
            p_value(pair.p),
            p_value(pair.adjusted_p),
        ]
        rows.append(TableRow(cells))
    header = ["pair", "verdict", "W/T/L", "gap", "interval", "p", "Holm p"]
    reading = (
        f"W/T/L counts the first model's wins, ties and losses. A positive gap favours it, and is given "
        f"{_unit(result)}. The {100 * (1 - result.plan.alpha):g}% interval is for that pair alone; the verdict allows "
        "for all the pairs."
    )
    if any(_failures(result)):
        reading += " A failure counts as the largest loss in the test, and is left out of the gap."
    return [TableBlock(header, rows, words=(0, 1)), Paragraph(reading, "aside")]


def _matrix(result: AcrossResult) -> list[Block]:
    cells: dict[tuple[str, str], str] = {}
    for pair in result.across.pairs:
        cells[pair.a, pair.b], cells[pair.b, pair.a] = _from_both_sides(pair)
    names = [model.name for model in result.across.models]
    rows = [TableRow([row, *(cells.get((row, column), "·") for column in names)]) for row in names]
    reading = "Each cell has the row's wins, ties and losses against the column, and the verdict where there is one."
    return [TableBlock(["model", *names], rows), Paragraph(reading, "aside")]


def _from_both_sides(pair: PairAcross) -> tuple[str, str]:
    forward, backward = f"{pair.wins}/{pair.ties}/{pair.losses}", f"{pair.losses}/{pair.ties}/{pair.wins}"
    if pair.verdict not in OPPOSITE:
        return forward, backward
    return f"{pair.verdict} {forward}", f"{OPPOSITE[pair.verdict]} {backward}"


def _methods(result: AcrossResult) -> Paragraph:
    across = result.across
    is_exact = len(across.datasets) <= MOST_EXACT_DATASETS
    sentences = [
        f"We compared {listed(model.name for model in across.models)} on {counted(len(across.datasets), 'data set')}, "
        f"by {metrics_in_words(result)}.",
        *_protocol(result),
        "As Demšar (2006) and Benavoli, Corani and Mangili (2016) advise, each pair was compared by the two-sided "
        "Wilcoxon (1945) signed-rank test over data sets "
        f"({'exact' if is_exact else 'normal approximation with continuity correction'}; zero differences left out, "
        f"tied ranks averaged), with Holm's (1979) correction for {counted(len(across.pairs), 'pair')} at α = "
        f"{result.plan.alpha:g}.",
        f"Each difference was taken {_unit(result)}, and their typical size is the Hodges–Lehmann (1963) estimate.",
        f"Friedman's (1937) test, corrected for ties, gave χ²({len(across.models) - 1}) = "
        f"{across.friedman.statistic:.2f} (p {p_value(across.friedman.p)}).",
    ]
    if any(_failures(result)):
        sentences.append("A model that failed on a data set was ranked last there.")
    return Paragraph(" ".join(sentences), "quote")


def _tuning_in_words(result: AcrossResult) -> str:
    trials = sorted({max(score.trials or 0 for score in table.scores.values()) for table in result.tables})
    if trials == [0]:
        return "no model was tuned"
    budget = counted(trials[0], "trial") if len(trials) == 1 else f"{trials[0]} to {trials[-1]} trials"
    scored = [(name, one) for table in result.tables for name, one in table.scores.items() if one.mean is not None]
    never = sorted({name for name, _ in scored} - {name for name, one in scored if one.trials})
    return f"every model{f' but {listed(never)}' if never else ''} was tuned with {budget} inside each training fold"


def _protocol(result: AcrossResult) -> list[str]:
    if not result.fitted:
        return ["Where a data set had several scores for a model, their mean was used."]
    designs = dict.fromkeys(table.run.folds for table in result.tables if table.run)
    return [f"On each data set all models had the same folds ({'; '.join(designs)}), and {_tuning_in_words(result)}."]


def _unit(result: AcrossResult) -> str:
    if result.across.scale == "metric":
        return f"in units of {result.metric.title}"
    return "as a share of the larger of the two losses, a loss being the distance from a perfect score"


def _gap(value: float | None, result: AcrossResult, sign: str = "") -> str:
    if value is None:
        return MISSING
    if result.across.scale == "relative_loss":
        return true_minus(f"{value:{sign}z.1%}")
    means = (one.mean for table in result.tables for one in table.scores.values() if one.mean)
    return NumberFormat(NumberFormat.for_scores(means).decimals + 1).plain(value, sign)

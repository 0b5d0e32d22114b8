import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from bs4 import BeautifulSoup
from sklearn.calibration import calibration_curve

from bakeoff import Result
from bakeoff.metrics.prediction import Prediction
from bakeoff.report.blocks import Plot, Report, Section, TableBlock, TableRow
from bakeoff.report.formats import render
from bakeoff.report.page import as_page
from bakeoff.report.plots import of_predictions
from bakeoff.report.plots.chart import Axis, Chart, Figure, IntervalChart, IntervalRow, Series
from bakeoff.report.plots.svg import AxisScale
from bakeoff.report.sections.scores import over_time
from bakeoff.report.view import BakeoffView


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("there is no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def test_in_chromium_the_page_is_quiet_fits_a_phone_and_shows_markup_as_text(browser, every_run, markup, tmp_path):
    page, complaints, requests = browser.new_page(viewport={"width": 390, "height": 800}), [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda said: complaints.append(str(said)))
    page.on("request", lambda request: requests.append(request.url))
    files = [tmp_path / f"{number}.html" for number in range(len(every_run))]
    for file, run in zip(files, every_run, strict=True):
        file.write_text(render(run, "html"), encoding="utf-8")
        page.goto(file.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert page.locator("img, b, i, script").count() == 0
        if run.record["importance"]:
            assert markup in page.locator("td").all_inner_texts()
            assert markup in page.locator(".estimate .label").all_inner_texts()
    assert complaints == []
    assert requests == [file.as_uri() for file in files]


def test_each_kind_of_run_has_its_plots_with_captions(binary, noise, timed, parities):
    common = {"What the score costs"}
    expected = [
        (binary, {"How the predictions behave", "What more trials bought", "The columns that matter most"}),
        (noise, {"How the predictions behave"}),
        (timed, {"Over time", "Residuals"}),
        (parities["shrunk"], {"Residuals"}),
    ]
    for run, own in expected:
        figures = BeautifulSoup(render(run, "html"), "html.parser").find_all("figure")
        curves = {f"The curves of {model}"} if (model := run.result.decision.model) else set()
        assert {figure.h3.text for figure in figures[1:]} == common | curves | own
        assert all(figure.svg and figure.figcaption.text for figure in figures)
    assert "limit 5 MB" in render(binary, "html")


def test_the_operating_point_is_marked_where_the_metric_reads_it(binary):
    curves = of_predictions.predictions(binary, BakeoffView(binary.result)).charts[0]
    recalls = [series.points[0][0] for series in curves.series if series.shape == "marks"]
    assert len(recalls) == 2
    assert all(0.8 <= recall < 0.9 for recall in recalls)


def test_calibration_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    said = random.random(1000)
    y = (random.random(1000) < said**2).astype(int)
    points = of_predictions.calibration_points(
        of_predictions.PooledPredictions(y, Prediction("probability", said), np.ones(1000), None)
    )
    found, claimed = calibration_curve(y, said, n_bins=10, strategy="quantile")
    assert np.allclose(points, np.column_stack([claimed, found]))


def test_many_rows_are_thinned(timed, monkeypatch):
    monkeypatch.setattr(of_predictions, "MOST_DOTS", 20)
    charts = of_predictions.predictions(timed, BakeoffView(timed.result)).charts
    assert [len(chart.series[0].points) for chart in charts] == [20, 20]


def test_thinning_keeps_the_worst_miss(timed, monkeypatch):
    monkeypatch.setattr(of_predictions, "MOST_ROWS", 9)
    monkeypatch.setattr(of_predictions, "MOST_DOTS", 2)
    chart = of_predictions.predictions(timed, BakeoffView(timed.result)).charts[0]
    rows = Result(timed).predictions.query("model == @chart.title")
    assert max(abs(miss) for _, miss in chart.series[0].points) == (rows.actual - rows.prediction).abs().max()


def test_over_time_goes_on_into_the_holdout_and_a_low_holdout_is_not_said_to_agree(timed):
    held, view = timed.result.holdout, BakeoffView(timed.result)
    [chart] = over_time(view).charts
    assert chart.x.names[-1] == f"{held.periods[-1].period} (holdout)"
    assert chart.series[0].points[-1][1] == held.periods[-1].values["ridge"]
    low = replace(held.scores[0], value=view.values("ridge", 1).max() + 1)
    said = render(timed.updated(holdout=replace(held, scores=(low, *held.scores[1:]))), "text")
    assert "worse than in every earlier period" in said and "agrees" not in said


def test_years_have_no_separator():
    assert "1900" in dict(AxisScale.of(Axis(""), [1880, 2010]).ticks(side_by_side=False)).values()


def test_the_fine_print_is_folded_on_screen_and_whole_on_paper(browser, binary):
    page = browser.new_page()
    page.set_content(render(binary, "html"))
    assert "Hash of the folds" not in page.inner_text("main")
    page.emulate_media(media="print")
    assert "Hash of the folds" in page.inner_text("main")


def test_the_notebook_view_styles_only_itself(binary):
    fragment = Result(binary)._repr_html_()
    rules = re.sub(r"/\*.*?\*/|@media[^{]*\{", "", BeautifulSoup(fragment, "html.parser").style.text)
    selectors = [one.strip() for found in re.findall(r"([^{}]+)\{", rules) for one in found.split(",")]
    assert selectors
    assert all(selector.startswith(".bakeoff") for selector in selectors)
    assert "<body" not in fragment


@pytest.mark.parametrize("values", [[0.0], [0.5, 0.5], [-3e-12, 5e-12], [1e9, 1e9 + 3], [-40.0, 2e6]])
def test_an_axis_holds_its_values_and_has_distinct_ticks(values):
    scale = AxisScale.of(Axis(""), values)
    labels = [label for _, label in scale.ticks(side_by_side=False)]
    assert all(0 < scale.across(value) < 100 for value in values)
    assert 2 <= len(set(labels)) == len(labels)


def page_of(*blocks):
    return as_page(Report("title", "design", [Section("Section", blocks)]))


def test_a_wide_table_keeps_its_names_on_a_phone_and_its_columns_on_paper(browser):
    cells = ["model", *(f"0.{number:03} ± 0.010" for number in range(20))]
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.set_content(page_of(TableBlock(cells, [TableRow(cells, ["a note"])])))
    page.evaluate("document.querySelector('.scroll').scrollLeft = 500")
    assert page.locator("td").first.bounding_box()["x"] >= 0
    page.set_viewport_size({"width": 680, "height": 800})
    page.emulate_media(media="print")
    assert set(page.locator("td:visible").all_inner_texts()) == {*cells, "a note"}
    assert page.evaluate("document.documentElement.scrollWidth") <= 680


def test_a_verdict_is_in_sight_on_a_phone(browser):
    cells = ["lightgbm − logreg", "+0.0050", "[−0.0010, +0.0091]", "0.019", "no detectable difference"]
    page = browser.new_page(viewport={"width": 390, "height": 800})
    header = ["pair", "difference", "95% interval", "p", "verdict"]
    page.set_content(page_of(TableBlock(header, [TableRow(cells)], words=(0, 4))))
    assert page.locator("td").all_text_contents() == cells
    assert page.locator(".scroll").evaluate("table => table.scrollWidth <= table.clientWidth")


def test_every_part_of_a_split_table_names_its_rows():
    cells = ["repeat", "fold", "0.8123", "0.8456", "0.8789"]
    assert TableBlock(cells, [TableRow(cells)], words=(0, 1)).column_groups(30) == [[0, 1, 2, 3], [0, 1, 4]]


@pytest.mark.parametrize(("scheme", "paper"), [("light", "rgb(255, 255, 255)"), ("dark", "rgb(20, 24, 31)")])
def test_ten_series_have_their_own_colours_and_whole_labels_on_a_phone(browser, scheme, paper):
    names = [f"a_long_name_that_differs_only_at_its_very_end_{number}" for number in range(10)]
    periods = [f"2024-01-{day:02} to 2024-02-{day:02}" for day in range(1, 11)]
    lines = [Series([(0, at), (9, at)], "line", at, name) for at, name in enumerate(names)]
    charts = [
        Chart("", Axis("", names=periods), Axis(""), lines),
        IntervalChart("", Axis(""), [IntervalRow(name, 1, 0, 2, 0, "(fragile)") for name in names]),
    ]
    page = browser.new_page(viewport={"width": 390, "height": 800}, color_scheme=scheme)
    page.set_content(page_of(Plot(lambda: Figure("title", "caption", charts))))
    assert (
        len(set(page.eval_on_selector_all(".legend path", "all => all.map(one => getComputedStyle(one).stroke)"))) == 10
    )
    assert page.locator(".names span").all_inner_texts() == periods
    assert page.locator(".estimate").all_inner_texts() == [f"{name} (fragile)" for name in names]
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.evaluate("getComputedStyle(document.querySelector('.bakeoff')).backgroundColor") == paper


def test_the_contents_lead_to_every_section(every_run):
    for run in every_run:
        page = BeautifulSoup(render(run, "html"), "html.parser")
        assert [page.select_one(link["href"]).h2 for link in page.nav.find_all("a")] == page.find_all("h2")


def test_the_chosen_model_has_the_solid_line(binary):
    view = BakeoffView(binary.result)
    for name in ("=SUM(1)", "<b>x</b>"):
        chosen = replace(view.result, decision=replace(view.decision, model=name))
        assert BakeoffView(chosen).style(name) == 0


def test_the_probabilities_of_a_rare_outcome_are_spread_out():
    scale = AxisScale.of(Axis("", "probability", (0, 0.3)), [])
    assert scale.across(0.02) - scale.across(0.002) > 15
    assert len(scale.ticks(side_by_side=True)) >= 4

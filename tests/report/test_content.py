import copy
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bakeoff
from bakeoff.cli import main
from bakeoff.report.formats import render, score_table
from bakeoff.report.numbers import NumberFormat
from bakeoff.report.sections.checklist import checklist
from bakeoff.report.suite import render_suite, suite_table
from bakeoff.report.view import BakeoffView
from bakeoff.runs.results import read_result


def edited(run, change):
    record = copy.deepcopy(run.record)
    change(record)
    return replace(run, result=read_result(record))


def unmet(run):
    return {check.claim for check in checklist(BakeoffView(run.result)).blocks[0].items if check.mark == "no"}


def in_order(text, *phrases):
    places = [text.index(phrase) for phrase in phrases]
    return places == sorted(places)


def test_the_report_follows_the_order_of_the_protocol(binary):
    headings = ["## Scores", "## Paired differences", "## Holdout", "## Budget", "## Each fold", "## Provenance"]
    assert in_order(render(binary, "md"), "# Bake-off: y", "Warning:", "Decision (", *headings)


def test_that_nothing_beats_dummy_is_said_before_anything_else(noise, binary):
    assert render(noise, "details").startswith("Nothing beats dummy")
    assert render(noise, "md").startswith("**Nothing beats dummy")
    assert in_order(render(noise, "html"), "Nothing beats dummy", "<h1>", "Warning:")
    assert "Nothing beats" not in render(binary, "details")


def test_each_mean_is_printed_with_its_spread_under_its_own_round(binary):
    tuned, defaults = render(binary, "details").split("Round 1, default settings:", 1)
    scores = pd.DataFrame(binary.record["scores"])
    scores["value"] = [metrics["precision@recall=0.8"] for metrics in scores.metrics]
    decimals = BakeoffView(binary.result).digits().decimals
    for (model, round), values in scores.groupby(["model", "round"]).value:
        cell = f"{values.mean():.{decimals}f} ± {values.std():.{decimals}f}"
        assert re.search(rf"^{re.escape(model)} +{cell}", tuned if round == 2 else defaults, re.M)


def test_a_failed_model_stays_in_the_table_with_its_reason(binary):
    assert re.search(r"^broken +failed\n +No verdict\..*'C' parameter", render(binary, "details"), re.M)


def test_a_metric_that_one_fold_lacks_is_not_averaged(noise):
    run = edited(noise, lambda record: record["scores"][0]["metrics"].update(roc_auc=None))
    assert re.search(r"^logreg +\S+ ± \S+ +n/a", render(run, "details"), re.M)


def test_an_inconclusive_pair_gives_the_gap_that_could_be_missed(binary):
    run = edited(binary, lambda record: record["comparisons"][-1].update(verdict="inconclusive", detectable_gap=0.123))
    text = render(run, "details")
    assert "no detectable difference\n    Gaps under 0.12 could be missed." in text
    assert "inconclusive" not in text
    assert all(words in text for words in ("approximate", "Wilcoxon p", "unadjusted p", "won ", "repeats "))


def test_a_fragile_verdict_gets_one_line(noise):
    def doubt(record):
        record["comparisons"][0].update(verdict="better", fragile=True, cross_check="disagrees")

    assert render(edited(noise, doubt), "details").count("This verdict is fragile") == 1
    assert " (fragile)</span>" in render(edited(noise, doubt), "html")
    assert "Verdicts cross-checked" in unmet(edited(noise, doubt))


def test_the_checklist_shows_what_was_opted_out_of(binary, noise):
    assert unmet(binary) == set()
    assert unmet(noise) >= {"Convergence", "A test that allows for shared rows", "Holdout opened at most once"}


@pytest.mark.parametrize(
    ("claim", "change"),
    [
        ("Identical folds", lambda record: record["scores"][0].update(fold=7)),
        ("Equal budget", lambda record: record["models"][0]["tuning"].update(fits=1)),
        ("Holdout opened at most once", lambda record: record["holdout"].update(opened=2)),
        ("One plan", lambda record: record.update(plans_tried=3)),
        (
            "No sign of a leak",
            lambda record: record["notes"].append({"level": "warning", "code": "leak", "message": ""}),
        ),
    ],
)
def test_the_checklist_is_derived_from_the_run(binary, claim, change):
    assert unmet(edited(binary, change)) == {claim}


def test_the_methods_paragraph_is_true_of_its_own_run(binary, noise, timed):
    tuned, plain, forward = (re.search(r"^> (.*)", render(run, "md"), re.M)[1] for run in (binary, noise, timed))
    assert all(
        words in tuned for words in ("stratified 3-fold", "2 trials over", "fixed portfolio", "Nadeau", "opened once")
    )
    assert all(words in plain for words in ("without tuning", "plain paired t-test", "No rows were held out"))
    assert "Nadeau" not in plain
    assert "pseudo-random draw of rows, stratified by class" in tuned
    assert "the latest rows by day" in forward
    assert "agree with cross-validation if" in tuned
    assert "3 rolling-origin folds along day" in forward


def test_time_folds_and_their_holdout_are_shown_by_period(timed):
    text = render(timed, "details")
    folds, held = timed.record["design"]["folds"], timed.record["holdout"]["periods"]
    assert len(held) > 1
    assert in_order(
        text, *(f"\n{one['period']}  " for one in held), "By period", *(f"\n{one['period']}  " for one in folds)
    )


def test_the_holdout_says_what_its_threshold_did(binary):
    assert f"recall {binary.record['holdout']['operating_point']['recall']:.1%}" in render(binary, "details")


def test_parity_gives_folds_then_means_then_a_difference_that_can_be_read(parities):
    text = render(parities["close"], "details")
    assert in_order(text, "Parity holds", "alpha=1.0001", "Each fold", "Scores", "Paired differences")
    printed = re.search(r"^mine − baseline +(\S+)", text, re.M)[1].replace("−", "-")
    assert float(printed) == pytest.approx(parities["close"].record["comparisons"][0]["difference"], rel=0.2)


def test_a_suite_fits_a_terminal_and_advises_only_where_parity_fails(parities, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    text = render_suite(parities, "details")
    assert max(map(len, text.splitlines())) <= 100
    assert "holds for 1 of 2 pairs" in text
    assert in_order(text, "alpha=1.0001", "alpha=500.0", "\nadvice")
    table = suite_table({name: run.result for name, run in parities.items()})
    assert list(table.verdict) == ["parity holds", "the two differ"]
    assert np.allclose(table.mine - table.baseline, table.difference)
    assert list(json.loads(render_suite(parities, "json"))) == ["close", "shrunk"]


def test_a_plan_shows_how_the_file_was_read_and_what_is_left_out(tmp_path, capsys):
    lines = [f"K{row:04};{row * 37 % 11};{'' if row < 2 else 'ab'[row % 3 > 0]}" for row in range(90)]
    (tmp_path / "t.csv").write_text("\n".join(["id;größe;y", *lines]), encoding="cp1252")
    assert main(["plan", str(tmp_path / "t.csv"), "--target", "y", "--out", str(tmp_path / "run"), "--details"]) == 0
    text = capsys.readouterr().out
    expected = (
        "1252",
        "semicolon",
        r"größe +number",
        r"id +left out: ",
        r"Left out: .* 2 rows",
        "105 fits",
        "bakeoff run",
    )
    assert [pattern for pattern in expected if not re.search(pattern, text)] == []


def test_bare_scores_are_shown_in_every_format():
    result = bakeoff.compare_scores({"a": [0.8, 0.82, 0.81], "b": [0.6, 0.63, 0.6]}, True, folds=3)
    assert "0.810 ± 0.010" in repr(result)
    assert "0.810 ± 0.010" in result._repr_html_()


def test_the_table_of_scores_has_the_primary_metric_first_and_the_costs_last(binary):
    columns = list(score_table(binary.result))
    assert columns[:5] == ["model", "round", "repeat", "fold", "precision@recall=0.8"]
    assert columns[-3:] == ["fit_seconds", "ms_per_1k_rows", "model_bytes"]


@pytest.mark.parametrize(
    ("low", "high", "shown"),
    [
        (-0.05, 0.082, "[−0.050, +0.082]"),
        (0.0002, 0.05, "[+0.0002, +0.0500]"),
        (-0.004, 0.01004, "[−0.00400, +0.01004]"),
        (-3e-12, 5e-12, "[−3.00e-12, +5.00e-12]"),
    ],
)
def test_an_interval_keeps_the_digits_that_its_verdict_rests_on(low, high, shown):
    assert NumberFormat(3).for_interval(low, high, margin=0.01).interval(low, high) == shown


def test_a_small_table_is_not_credited_with_inner_folds_or_certainty_that_it_lacks(binary):
    frame = pd.DataFrame({"x": np.random.default_rng(0).random(30), "y": [0, 1] * 15})
    frame["x"] += 3 * frame["y"]
    result = bakeoff.compare(
        frame, "y", models=["logreg"], keep="x", folds=3, repeats=1, trials=2, inner_folds=20, jobs=1
    )
    report = result.confirm()._repr_html_()
    assert "over the same inner folds, up to 20 as the rows allowed" in report
    assert "An interval of no width is not certainty: logreg" in report
    assert "over the same 3 inner folds" in render(binary, "md")
    assert "no width" not in render(binary, "md")


def test_a_difference_that_rounds_to_zero_keeps_its_sign():
    assert [NumberFormat(3).signed(value) for value in (-1e-5, 1e-5, -0.0)] == ["−0.000", "+0.000", "0.000"]


def test_shuffling_a_column_makes_a_score_fall_and_an_error_rise(binary):
    assert "fall in " in render(binary, "html")
    error = edited(binary, lambda record: record["metrics"][0].update(title="RMSE", higher_is_better=False))
    assert "rise in RMSE when the column is shuffled" in render(error, "html")

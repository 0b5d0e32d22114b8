import json
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import bakeoff
from bakeoff import InputError, cli
from bakeoff.report.latex import escaped
from bakeoff.report.plots.ranks import RankDiagram
from tests.support import note_codes

# AUC in thousandths, from Demšar, "Statistical comparisons of classifiers over multiple data sets", JMLR 7, Table 6.
TABLE_6 = {
    "C4.5": [763, 599, 954, 628, 882, 936, 661, 583, 775, 1000, 940, 619, 972, 957],
    "C4.5+m": [768, 591, 971, 661, 888, 931, 668, 583, 838, 1000, 962, 666, 981, 978],
    # The paper ranks unrounded scores, by which the last but one of these is just ahead of its neighbour below.
    "C4.5+cf": [771, 590, 968, 654, 886, 916, 609, 563, 866, 1000, 965, 614, 975.1, 946],
    "C4.5+m+cf": [798, 569, 967, 657, 898, 931, 685, 625, 875, 1000, 962, 669, 975, 970],
}
HOSTILE = [r"\input{x}%$&#_^~", "<b>a</b>&amp;]]>", '[1]*--"`|', "=é中α😀\x1b"]


def demsar():
    return (pd.DataFrame(TABLE_6) / 1000).assign(dataset=[f"set {letter}" for letter in "abcdefghijklmn"])


def ladder(count=10, names=("top", "middle", "bottom")):
    """Each model beats the next on every data set."""
    random = np.random.default_rng(0)
    scores = {name: 0.9 - 0.1 * place + random.uniform(0, 0.05, count) for place, name in enumerate(names)}
    return pd.DataFrame({"dataset": [f"d{number}" for number in range(count)], **scores})


def judged(table, **options):
    return bakeoff.compare_scores(table, **{"dataset": "dataset", "higher_is_better": True} | options)


def across(table, **options):
    return judged(table, **options).to_dict()["across"]


def pair_of(found, a, b):
    return next(pair for pair in found["pairs"] if (pair["a"], pair["b"]) == (a, b))


def test_the_command_gives_demsars_published_figures(tmp_path, capsys):
    demsar().to_csv(tmp_path / "auc.csv", index=False)
    assert cli.main(["scores", str(tmp_path / "auc.csv"), "--dataset=dataset", "--metric=auc", "--format=json"]) == 0
    found = json.loads(capsys.readouterr().out)["across"]
    ranks = {model["name"]: round(model["mean_rank"], 3) for model in found["models"]}
    assert ranks == {"C4.5": 3.143, "C4.5+m": 2.0, "C4.5+cf": 2.893, "C4.5+m+cf": 1.964}
    assert round(found["friedman"]["uncorrected_statistic"], 2) == 9.28
    pair = pair_of(found, "C4.5+m", "C4.5")
    assert (pair["wins"], pair["ties"], pair["losses"]) == (10, 2, 2)
    assert pair["p"] < 0.05


def test_long_and_wide_with_and_without_folds_agree():
    wide = demsar()
    folds = pd.concat(wide.assign(fold=fold, **(wide[list(TABLE_6)] + shift)) for fold, shift in enumerate((-1, 0, 1)))
    layouts = [
        wide.set_index("dataset"),
        wide.to_dict("list"),
        wide.melt("dataset", var_name="model"),
        folds,
        folds.melt(["dataset", "fold"], var_name="model"),
        folds.melt(["dataset", "fold"], var_name="model", value_name="auc").rename(columns={"fold": "position"}),
    ]
    expected = judged(wide).comparisons
    for layout in layouts:
        pd.testing.assert_frame_equal(judged(layout).comparisons, expected)
    losses = wide.assign(**(1 - wide[list(TABLE_6)]))
    pd.testing.assert_frame_equal(judged(losses, higher_is_better=False).comparisons, expected)


def test_too_few_data_sets_get_no_verdict_and_the_number_that_it_takes():
    assert {pair["verdict"] for pair in across(ladder(7))["pairs"]} == {"better"}
    few = judged(ladder(6))
    assert set(few.comparisons["verdict"]) == {"inconclusive"}
    assert "at least 7 data sets" in repr(few)
    with pytest.raises(InputError, match="chooses no model"):
        _ = few.decision


def test_a_failure_is_shown_and_ranks_last():
    table = ladder()
    table.loc[3, "top"] = np.nan
    result = judged(table)
    found = result.to_dict()["across"]
    assert len(found["datasets"]) == 10
    assert found["models"][0]["mean_rank"] == pytest.approx(1.2)
    # Its one loss has the largest of the ten ranks, and 43 of the 1,024 sets of ranks sum to 10 or less.
    assert pair_of(found, "top", "bottom")["p"] == pytest.approx(2 * 43 / 1024)
    assert "'top' failed on 'd3'" in repr(result)


def test_errors_in_the_targets_units_and_mixed_metrics_go_by_relative_loss():
    rows = [
        (name, model, metric, score)
        for name, metric, scores in (("a", "rmse", (750, 1000)), ("b", "rmse", (3, 4)), ("c", "accuracy", (85, 80)))
        for model, score in zip(("good", "poor"), scores, strict=True)
    ]
    table = pd.DataFrame(rows, columns=["dataset", "model", "metric", "score"])
    for part in (table, table.head(4)):
        found = across(part, higher_is_better=None)
        assert found["scale"] == "relative_loss"
        assert pair_of(found, "good", "poor")["gap"] == pytest.approx(0.25)
    with pytest.raises(InputError, match=r"No score .* is left for 'c'"):
        judged(table, metric="rmse")


def test_unpaired_folds_are_refused_and_doubtful_rows_draw_warnings():
    long = pd.concat(ladder().melt("dataset", var_name="model").assign(fold=fold) for fold in (1, 2))
    with pytest.raises(InputError, match=r"In 'd0'.*not from the same folds"):
        judged(long.iloc[1:])
    with pytest.raises(InputError, match="Did you mean 'dataset'"):
        judged(long, dataset="datset")
    result = judged(ladder().replace({"d8": "d0", "d9": "Average rank"}))
    assert {"scores_repeated", "scores_summaries"} <= note_codes(result)


@pytest.mark.parametrize("column", ["dataset", "Data set", "task_id", "where"])
def test_data_sets_are_never_taken_for_folds(column):
    wide = demsar().head(7).rename(columns={"dataset": column})
    for table, options in ((wide, {}), (wide, {"drop": column}), (wide.melt(column, var_name="model"), {})):
        with pytest.raises(InputError, match=f"--dataset '?{column}"):
            bakeoff.compare_scores(table, higher_is_better=True, **options)


def test_a_column_that_only_describes_the_folds_is_no_obstacle():
    long = ladder(5).melt("dataset", var_name="model").rename(columns={"dataset": "fold"})
    assert bakeoff.compare_scores(long.assign(dataset="iris", task_id=range(15)), True).decision.model == "top"
    sites = demsar().head(5).rename(columns={"dataset": "site"})
    assert "scores_datasets" in note_codes(bakeoff.compare_scores(sites, True, drop="site", folds=5))


def test_an_undecided_pair_is_joined_although_a_model_between_them_differs_from_one():
    across = judged(ladder(12, "abc"))._run.result.across
    outer = {across.models[0].name, across.models[2].name}
    pairs = [replace(pair, verdict="inconclusive" if {pair.a, pair.b} == outer else "better") for pair in across.pairs]
    assert RankDiagram.of(replace(across, pairs=pairs)).bars == [(0, 2)]


def test_bars_join_only_models_that_no_test_tells_apart():
    table = ladder(12, "abd")
    table["c"] = table["b"] + np.resize([0.001, -0.002], 12)
    diagram = RankDiagram.of(judged(table)._run.result.across)
    assert [{diagram.models[at][0] for at in bar} for bar in diagram.bars] == [{"b", "c"}]


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    table = ladder(4, HOSTILE).assign(dataset=HOSTILE)
    return judged(table, metric="50%_{", out=tmp_path_factory.mktemp("hostile")).folder


def test_names_stay_text_in_the_page_the_diagram_and_the_latex(hostile):
    page = BeautifulSoup((hostile / "report.html").read_text("utf-8"), "html.parser")
    assert page.find("b") is None
    assert f"{HOSTILE[1]} (2.00)" in [text.text for text in page.select("figure svg text")]
    assert f"{HOSTILE[1]} (2.00)" in list(ElementTree.parse(hostile / "ranks.svg").getroot().itertext())
    assert list(map(escaped, HOSTILE)) == [
        r"\textbackslash{}input\{x\}\%\$\&\#\_\textasciicircum{}\textasciitilde{}",
        r"\textless{}b\textgreater{}a\textless{}/b\textgreater{}\&amp;{]}{]}\textgreater{}",
        r"{[}1{]}{*}{-}{-}\texttt{\char34}\texttt{\char18}\textbar{}",
        r"=\'{e}(U+4E2D)$\alpha$(U+1F600)\textbackslash{}x1b",
    ]
    latex = (hostile / "table.tex").read_text("utf-8")
    assert [latex.count(escaped(name)) for name in (*HOSTILE, "50%_{")] == [2, 2, 2, 2, 1]


@pytest.mark.skipif(shutil.which("pdflatex") is None, reason="there is no pdflatex on PATH")
def test_the_latex_compiles(hostile, tmp_path):
    shutil.copy(hostile / "table.tex", tmp_path)
    (tmp_path / "paper.tex").write_text(r"\documentclass{article}\begin{document}\input{table}\end{document}")
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout


def test_out_replaces_its_own_files_and_nobody_elses(tmp_path):
    for _ in range(2):
        judged(ladder(), out=tmp_path / "own")
    (tmp_path / "table.tex").write_text("mine")
    with pytest.raises(InputError, match="did not write"):
        judged(ladder(), out=tmp_path)
    assert (tmp_path / "table.tex").read_text() == "mine"

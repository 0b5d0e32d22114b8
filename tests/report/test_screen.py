"""The first screen fits its words, and hides no warning."""

from dataclasses import replace

import pytest
from bs4 import BeautifulSoup

from bakeoff import Result
from bakeoff.cli import main
from bakeoff.notes import Note
from bakeoff.report.formats import render


def with_notes(run, notes):
    return replace(run, result=replace(run.result, notes=tuple(notes)))


def test_every_run_fits_one_screen_that_names_every_model(every_run):
    for run in every_run:
        screen = render(run, "text")
        assert len(screen.split()) <= 330 < len(render(run, "details").split())
        assert all(f"\n{model.name} " in screen for model in run.result.models)


def test_the_final_score_is_in_the_first_lines_beside_guessing_and_in_the_targets_unit(timed):
    scores, [held, *_] = Result(timed).scores.groupby("model"), timed.result.holdout.scores
    how_good = render(timed, "text").splitlines()[4]
    assert f"RMSE is {held.value:,.0f} [" in how_good
    assert f"against {scores.rmse.mean()['dummy']:,.0f} for guessing" in how_good
    assert f"misses y by {scores.mae.mean()[held.model]:,.0f} on average" in how_good


def test_the_page_opens_with_a_short_answer_and_then_a_picture(every_run):
    for run in every_run:
        page = BeautifulSoup(render(run, "html"), "html.parser").main
        before, _, _ = page.get_text(" ").partition(page.figure.h3.text)
        assert len(before.split()) <= 200 and page.figure.h3.text.startswith("Each model against")


def test_the_answer_points_to_the_kind_of_line_that_follows(timed):
    question, warning = Note.info("strong_column", "'a' is strong."), Note.warning("blank", "'b' is blank.")
    assert 'Read the "Check" line below first.' in render(with_notes(timed, [question]), "text")
    assert "Read the warning below first." in render(with_notes(timed, [question, warning]), "text")
    assert "below first" not in render(with_notes(timed, []), "text")


def test_notes_of_one_kind_become_one_line(timed):
    blanks = [Note.warning("blank", f"'c{at}' is blank in {at} rows. --drop c{at} leaves it out.") for at in range(27)]
    run = with_notes(timed, [*blanks, Note.warning("blank", "'d' is blank only in the holdout.")])
    screen = render(run, "text")
    assert screen.count("Warning:") == 2 and "Likewise for 'c1', 'c2'" in screen and "and 20 more." in screen
    assert all(note.message in render(run, "details") for note in blanks)


@pytest.mark.parametrize(("count", "fits"), [(12, True), (60, False)])
def test_a_crowded_screen_shortens_its_warnings_and_hides_none(timed, count, fits):
    firsts = [f"'St. X' has flaw {'x' * at}." for at in range(1, count)]
    screen = render(with_notes(timed, [Note.warning("w", f"{one} More {'words ' * 40}") for one in firsts]), "text")
    assert all(f"Warning: {first}" in screen for first in firsts)
    assert (len(screen.split()) <= 330) == fits


def test_a_check_that_is_shortened_still_asks_its_question(timed):
    check = Note.info("strong_column", f"'a' scores 0.9 alone. Is it known in time? If not, {'words ' * 300}")
    screen = render(with_notes(timed, [check]), "text")
    assert "Check: 'a' scores 0.9 alone. Is it known in time?\n" in screen


def test_after_a_run_along_time_the_command_offered_is_refit(timed):
    assert "To refit: bakeoff refit " in (screen := render(timed, "text")) and "bakeoff predict" not in screen


def test_details_prints_the_whole_report_and_leaves_other_formats_alone(timed, capsys):
    def printed(*flags):
        assert main(["report", str(timed.folder), *flags]) == 0
        return capsys.readouterr().out.rstrip()

    assert printed() == str(Result(timed))
    assert printed("--details") == Result(timed).report()
    assert printed("--details", "--format", "md") == printed("--format", "md")

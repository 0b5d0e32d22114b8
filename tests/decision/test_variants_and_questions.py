from dataclasses import replace

import pytest

from bakeoff.decision.constraints import Constraints, finalists
from bakeoff.decision.questions import answer_in_words
from bakeoff.decision.rule import decide
from bakeoff.models.variant import ModelParts
from benchmarks.questions import shares_called_better
from tests.decision.judging import bare, entry

FULL = ModelParts("boost", ("Age", "Income", "Assets"))
LEAN = ModelParts("boost", ("Age",))
LOGGED = replace(FULL, steps=("a log target",))
CALIBRATED = replace(FULL, steps=("calibration",))
FOREST = replace(FULL, base="forest")


@pytest.mark.parametrize("simplicity", ["trees", None])
def test_columns_and_steps_that_add_nothing_are_dropped(simplicity):
    parts = {"calibrated": (0.804, CALIBRATED), "full": (0.802, FULL), "lean": (0.8, LEAN)}
    decision = decide(bare(*(entry(name, mean, 0, simplicity, parts=of) for name, (mean, of) in parts.items())))
    assert decision.model == "lean" and "lean drops Income, Assets and calibration, which add" in decision.reason


def test_columns_stay_if_they_help_or_belong_to_the_incumbent_or_to_another_model():
    lean = entry("lean", 0.8, 0.001, parts=LEAN)
    for rival in (
        entry("rival", 0.85, parts=FULL),
        entry("rival", 0.801, parts=FULL, incumbent=True),
        entry("rival", 0.801, parts=FOREST),
    ):
        assert decide(bare(rival, lean)).model == "rival"


def test_variants_share_one_place_among_the_finalists():
    parts = {"full": FULL, "logged": LOGGED, "forest": FOREST, "other": replace(FULL, base="other"), "lean": LEAN}
    standings = bare(*(entry(name, 0.9 - place / 50, parts=of) for place, (name, of) in enumerate(parts.items())))
    assert finalists(standings, Constraints(), 2) == ["full", "logged", "forest", "lean"]


# The standard error is 0.0037, and t on 14 degrees of freedom is 2.145: each interval reaches 0.008 either way.
@pytest.mark.parametrize(
    ("a", "b", "gap", "higher_is_better", "said"),
    [
        (FULL, LEAN, 0.012, True, "Income and Assets add 0.012 score (0.004 to 0.020)."),
        (LEAN, FULL, -0.012, True, "Income and Assets add 0.012 score (0.004 to 0.020)."),
        (LEAN, FULL, 0.012, True, "Income and Assets cost 0.012 score (0.004 to 0.020)."),
        (FULL, LOGGED, 0.012, False, "A log target cuts score by 0.012 (0.004 to 0.020)."),
        (CALIBRATED, FULL, 0.012, False, "Calibration raises score by 0.012 (0.004 to 0.020)."),
        (LEAN, FULL, -0.005, True, "may help, and would do no harm that matters: score changes by +0.005 (−0.003 to"),
        (LEAN, FULL, 0.005, True, "Assets bring no gain that matters, and may do harm: score changes by −0.005"),
        (LEAN, FULL, -0.005, False, "Assets bring no gain that matters"),
        (CALIBRATED, FULL, 0.001, True, "Calibration makes no difference that matters"),
        (FOREST, LEAN, 0.012, False, "a is worse than b by 0.012 score (0.004 to 0.020)."),
        (LOGGED, CALIBRATED, 0.005, True, "a may be better than b, and is no worse by more than the margin"),
        (LOGGED, CALIBRATED, 0.005, False, "b may be better than a"),
    ],
)
def test_an_answer_is_in_the_users_terms(a, b, gap, higher_is_better, said):
    sides = entry("a", 0.8 + gap, 0.0037, parts=a), entry("b", 0.8, parts=b)
    standings = bare(*sides, higher_is_better=higher_is_better)
    pair = standings.compare("a", "b")
    assert said in answer_in_words(pair, standings) and "fragile" not in answer_in_words(pair, standings)
    assert "fragile" in answer_in_words(replace(pair, cross_check="disagrees"), standings)


@pytest.mark.parametrize(
    ("other", "said"), [(FULL, "may or may not help"), (FOREST, "Either of a and b may be the better")]
)
def test_an_answer_is_open_only_when_the_interval_passes_the_margin_on_both_sides(other, said):
    standings = bare(entry("a", 0.801, 0.01, parts=LEAN), entry("b", 0.8, parts=other))
    assert said in answer_in_words(standings.compare("a", "b"), standings)


def test_in_simulation_a_planned_question_is_the_stronger_test_and_not_fooled_by_useless_columns():
    useless, weak = (shares_called_better("regression", name, 20) for name in ("useless columns", "weak columns"))
    assert useless["planned", 8] <= 0.05 and weak["planned", 8] > weak["all pairs", 8]

import json
from dataclasses import replace

import numpy as np
import pytest

from bakeoff.decision.constraints import Constraints, finalists
from bakeoff.decision.resampling import Resampling
from bakeoff.decision.rule import decide, decide_for
from bakeoff.decision.standings import ImportedMetric, Standings
from bakeoff.fitting.model_result import ModelResult
from bakeoff.metrics.catalogue import scorer_for
from bakeoff.runs.evidence import Decision, Overruled
from bakeoff.runs.results import as_plain, reader_of
from bakeoff.splits.design import Design
from bakeoff.splits.folds import Fold
from bakeoff.splits.outer import draw_folds
from tests.decision.judging import RULES, bare, entry, predicted

FOREST = entry("forest", 0.85)


def line(mean, se, **facts):
    return entry("line", mean, se, "linear", **facts)


def test_a_clear_winner_is_settled():
    decision = decide(bare(FOREST, line(0.75, 0.01), dummy=entry("dummy", 0.5)))
    assert (decision.model, decision.settled, decision.within_noise) == ("forest", True, ("forest",))
    assert (decision.closest_rival, decision.gives_up, decision.beats_dummy) == ("line", None, True)
    assert "shown to be better than line" in decision.reason


@pytest.mark.parametrize("sign", [1, -1])
def test_the_simplest_within_noise_is_provisional_and_says_what_is_at_stake(sign):
    standings = bare(FOREST, line(0.85 - sign * 0.015, 0.02), higher_is_better=sign > 0)
    decision = decide(standings, table_rows=400)
    assert (decision.model, decision.leader, decision.settled) == ("line", "forest", False)
    assert (decision.gives_up, decision.gives_up_to) == (pytest.approx(0.015 + 1.761310 * 0.02), "forest")
    assert "forest leads by 0.015 score" in decision.reason
    assert "as much as 0.05 score to forest" in decision.reason
    assert reader_of(Decision).validate_python(json.loads(json.dumps(as_plain(decision), allow_nan=False))) == decision


def test_a_simple_model_shown_to_be_inside_the_margin_is_settled():
    decision = decide(bare(FOREST, line(0.845, 0.001)))
    assert (decision.model, decision.leader, decision.settled) == ("line", "forest", True)
    assert "no more than the margin of 0.01" in decision.reason


def test_noise_is_one_standard_error_or_the_whole_interval():
    models = FOREST, line(0.835, 0.01)
    assert (decide(bare(*models)).model, decide(bare(*models, within="interval")).model) == ("forest", "line")


@pytest.mark.parametrize(("within", "bound"), [("se", 0.02), ("interval", 0.04)])
def test_however_wide_the_noise_simplicity_costs_no_more_than_the_bound(within, bound):
    def chosen(behind):
        return decide(bare(FOREST, line(0.85 - behind, 0.5), within=within)).model

    assert (chosen(bound - 0.001), chosen(bound + 0.001)) == ("line", "forest")


def test_an_unsteady_model_does_not_pass_a_better_one_that_is_ruled_out():
    steady = entry("steady", 0.838, 0.001, "linear")
    assert decide(bare(FOREST, steady, line(0.835, 0.05))).within_noise == ("forest",)


def house_prices(blown_fold):
    """RMSEs on 5 folds × 3, where the log model trails by 3,000 except in one fold of each repeat."""
    random = np.random.default_rng(0)
    trees = 24_000 + 1_500 * random.normal(size=15)
    logged = trees + 3_000 + 1_000 * random.normal(size=15)
    logged[::5] += blown_fold
    return bare(
        ModelResult("trees", trees, "trees"),
        ModelResult("logged", logged, "linear"),
        higher_is_better=False,
        margin=480,
    )


def test_a_model_gains_neither_the_choice_nor_any_chance_by_blowing_up():
    steady, wild = house_prices(0), house_prices(50_000)
    pair = wild.compare("logged", "trees")
    assert pair.difference < 1.2 * pair.se and pair.verdict == "inconclusive"
    decision = decide(wild)
    assert (decision.within_noise, decision.settled) == (("trees",), True)

    def chance_if_chosen(standings):
        return decide_for("logged", Overruled("trees", "why"), decide(standings), [standings]).chance

    assert max(chance_if_chosen(steady), chance_if_chosen(wild)) < 0.01


@pytest.mark.parametrize(
    ("mean", "se", "chosen"), [(0.835, 0.02, "old"), (0.81, 0.02, "old"), (0.80, 0.02, "line"), (0.8405, 0.003, "old")]
)
def test_the_incumbent_stays_until_it_is_shown_to_be_beaten_by_more_than_the_margin(mean, se, chosen):
    models = line(0.85, 0), entry("old", mean, se, None, incumbent=True)
    decision = decide(bare(*models))
    assert decision.model == chosen and chosen in decision.within_noise
    assert decide(bare(*models, within="none")).model == "line"


def test_a_beaten_incumbent_gives_way_only_to_a_model_that_scores_better():
    old = entry("old", 0.838, 0.001, incumbent=True)
    assert decide(bare(FOREST, old, line(0.835, 0.05))).model == "forest"


def test_a_rival_that_was_cut_leaves_the_decision_provisional_whoever_chooses():
    standings = bare(FOREST, line(0.75, 0.01))
    decision = decide(standings, cut=["net"])
    assert (decision.settled, decision.chance) == (False, None) and "The time ran out for net" in decision.reason
    assert decide_for("line", Overruled("forest", "why"), decision, [standings]).cut == ("net",)


def test_an_unknown_class_within_noise_makes_the_choice_go_by_score():
    decision = decide(bare(FOREST, line(0.845, 0.02), entry("mine", 0.845, 0.02, None)))
    assert decision.model == "forest"
    assert "simplicity of mine is unknown" in decision.reason
    assert decide(bare(FOREST, line(0.845, 0.02), entry("mine", 0.6, 0.02, None))).model == "line"


@pytest.mark.parametrize(
    ("latency", "size", "chosen", "said"),
    [
        (5, 1000, "other", "predicts faster (5 ms for 1,000 rows against 10)"),
        (6, 1000, "forest", "none of the 2 models within noise is simpler"),
        ([1] * 14 + [11], 1000, "forest", "forest leads"),
        (19, 500, "other", "smaller (500 B against 1 kB)"),
        (20, 500, "forest", "is the fastest"),
        (10, 501, "forest", "forest leads"),
    ],
)
def test_inside_a_class_only_a_clear_saving_displaces_the_best_score(latency, size, chosen, said):
    best = entry("forest", 0.85, ms_per_1k_rows=10, model_bytes=1000)
    decision = decide(bare(best, entry("other", 0.845, 0.02, ms_per_1k_rows=latency, model_bytes=size)))
    assert decision.model == chosen
    assert said in decision.reason
    assert "forest leads" in decision.reason


def test_the_reason_claims_only_what_is_true_of_the_choice():
    def reason(latency, loss):
        forest = entry("forest", 0.85, ms_per_1k_rows=10, calibration_loss=0.2)
        return decide(bare(forest, line(0.845, 0.02, ms_per_1k_rows=latency, calibration_loss=loss))).reason

    assert "the simplest, fastest and best calibrated of" in reason(1, 0.1)
    assert "the simplest of" in reason(9, 0.3)


def test_a_model_dropped_after_round_one_is_still_a_rival():
    def after_tuning(dropped):
        first = bare(FOREST, line(0.80, 0.001), dropped)
        return decide(first.next_round([entry("forest", 0.95), line(0.80, 0.001)]), earlier=first)

    assert after_tuning(entry("net", 0.79, 0.001, "neural")).settled
    decision = after_tuning(entry("net", 0.79, 0.05, "neural"))
    assert (decision.settled, decision.gives_up_to, decision.closest_rival) == (False, "net", "line")
    assert "net, which was not tuned" in decision.reason


def test_a_useless_model_is_never_settled_and_the_reason_says_so_first():
    decision = decide(bare(entry("forest", 0.505, 0.01), line(0.505, 0.01), dummy=entry("dummy", 0.5)))
    assert (decision.model, decision.settled, decision.beats_dummy) == ("line", False, False)
    assert decision.reason.startswith("No model is detectably better than dummy")


def test_skill_in_a_model_that_cannot_be_chosen_does_not_count():
    standings = bare(FOREST, line(0.505, 0.01), dummy=entry("dummy", 0.5))
    decision = decide(standings, Constraints(explainable=True))
    assert (decision.model, decision.settled, decision.beats_dummy) == ("line", False, False)


def test_one_candidate_and_none():
    alone = decide(bare(FOREST, dummy=entry("dummy", 0.5)))
    assert (alone.model, alone.settled, alone.closest_rival) == ("forest", True, None)
    nobody = decide(bare(margin=None))
    assert (nobody.model, nobody.leader, nobody.settled) == (None, None, False)


def test_a_clear_winner_loses_to_a_size_limit():
    standings = bare(entry("forest", 0.85, model_bytes=12e6), line(0.75, 0.01, model_bytes=2000))
    decision = decide(standings, Constraints(max_bytes=5_000_000))
    assert (decision.model, decision.leader, decision.closest_rival) == ("line", "line", None)
    assert "forest scores better on average, but takes up 12 MB (--max-size is 5 MB)" in decision.reason


def test_when_nothing_qualifies_the_nearest_miss_is_named():
    slow = entry("forest", 0.85, ms_per_1k_rows=30, fit_seconds=1)
    decision = decide(bare(slow, line(0.7, 0.01, ms_per_1k_rows=1, fit_seconds=3)), Constraints(10, None, 2))
    assert (decision.model, decision.leader, decision.nearest_miss) == (None, "forest", "line")
    assert "line, which takes 3 s to fit (--max-fit-seconds is 2)" in decision.reason


def test_what_was_never_measured_meets_no_limit_unless_it_is_in_production():
    limit = Constraints(max_latency=10)
    assert (limit.allow(FOREST), limit.allow(replace(FOREST, incumbent=True))) == (False, True)


def test_finalists_are_the_top_the_simplest_in_reach_and_the_incumbent():
    top = [FOREST, entry("boost", 0.84, 0.001), entry("net", 0.83, 0.001, "neural", explainable=True)]
    old = entry("old", 0.6, 0.001, incumbent=True)
    assert finalists(bare(*top, line(0.82, 0.02), old), Constraints(), 2) == ["forest", "boost", "line", "old"]
    assert finalists(bare(*top, line(0.82, 0.002)), Constraints(), 2) == ["forest", "boost"]
    assert finalists(bare(*top, line(0.7, 0.002)), Constraints(explainable=True), 1) == ["net"]
    assert finalists(bare(*top), Constraints(max_latency=1), 2) == []


def over_time(early_error, late_error):
    """Six spans of 100 rows. `steady` is off by 1 throughout, and `other` changes for the last two."""
    times, random = np.arange(600.0), np.random.default_rng(0)
    design, scorer = Design(times=times), scorer_for("mae", "regression")
    resampling = Resampling.of(draw_folds(design, np.arange(600), 5, 1, 0).folds, np.zeros(600), design=design)
    scale = np.where(times < resampling.folds[-2].test.min(), early_error, late_error)
    errors = {"steady": random.normal(size=600), "other": scale * random.normal(size=600)}
    entries = [predicted(name, values, scorer, resampling) for name, values in errors.items()]
    return decide(Standings(entries, scorer, resampling, RULES))


def test_a_leader_on_average_loses_the_decision_because_it_fades():
    decision = over_time(0.3, 1.6)
    assert (decision.model, decision.settled, decision.rows_to_settle) == ("steady", False, None)
    assert "other scores better on average, but fades" in decision.reason
    assert list(decision.set_aside) == ["other"]


def test_a_late_lead_inside_the_noise_is_not_fading():
    decision = over_time(0.3, 1.1)
    assert (decision.model, decision.set_aside) == ("other", {})


def test_fading_applies_each_folds_own_threshold():
    y, design = np.tile([0, 1], 300), Design(times=np.arange(600.0))
    scorer = scorer_for("cost@fp=1,fn=1", "binary")
    resampling = Resampling.of(draw_folds(design, np.arange(600), 5, 1, 0).folds, y, design=design)
    # Both are always right at their own cuts, but the scores of one move up in the last fold, and its cut with them.
    rising = 0.2 * y + 0.6 * (np.arange(600) >= resampling.folds[-1].test.min())

    def set_aside(cuts):
        steady = predicted("steady", 0.2 * y, scorer, resampling, thresholds=[0.1] * 5)
        entries = [steady, predicted("rising", rising, scorer, resampling, thresholds=cuts)]
        return list(decide(Standings(entries, scorer, resampling, RULES)).set_aside)

    assert (set_aside([0.1] * 4 + [0.7]), set_aside([0.1] * 5)) == ([], ["rising"])


def test_a_win_that_the_cross_check_does_not_confirm_is_provisional():
    # Five rows carry the whole gap, and every fold tests one of them.
    rows = np.arange(100)
    parts = [np.where(rows < 5, rows, (rows + repeat * (rows // 5)) % 5) for repeat in range(3)]
    folds = [Fold(rows[part != k], rows[part == k], repeat, k) for repeat, part in enumerate(parts) for k in range(5)]
    resampling, scorer = Resampling.of(folds, np.zeros(100)), scorer_for("mae", "regression")

    def against_perfect(errors):
        entries = [predicted("a", np.zeros(100), scorer, resampling), predicted("b", errors, scorer, resampling)]
        standings = Standings(entries, scorer, resampling, replace(RULES, margin=0.0, alpha=0.005))
        pair, decision = standings.compare("a", "b"), decide(standings)
        return pair.verdict, pair.cross_check, decision.settled, decision.fragile, "is fragile" in decision.reason

    assert against_perfect(20.0 * (rows < 5)) == ("better", "disagrees", False, ("b",), True)
    assert against_perfect(np.ones(100)) == ("better", "agrees", True, (), False)


def test_a_lead_over_dummy_that_three_repeats_would_show_needs_only_those():
    def skill(lead):
        model = ModelResult("line", 0.5 + lead + 0.05 * np.array([-1, 1, 0, -1, 1]))
        dummy = ModelResult("dummy", np.full(5, 0.5))
        return decide(Standings([model], ImportedMetric(True), Resampling.bare(5), RULES, dummy)).grounds.skill

    assert [skill(lead) for lead in (0.03, 0.08, 0.1)] == ["none", "too_few_folds", "shown"]


def test_a_model_that_beats_a_drifting_dummy_in_every_period_is_not_called_useless():
    model, dummy = ModelResult("line", [0.6, 0.9, 0.7, 0.6, 0.6]), ModelResult("dummy", [0.7, 6.2, 3.6, 1.1, 3.2])
    periods = replace(Resampling.bare(5, 1, 0.46), forward=True)
    decision = decide(Standings([model], ImportedMetric(False), periods, RULES, dummy))
    assert (decision.beats_dummy, decision.settled, decision.grounds.skill) == (False, False, "too_few_folds")

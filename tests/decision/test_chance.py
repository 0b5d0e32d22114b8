"""The stated chance against SciPy and a simulation, and what follows from it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import bakeoff
from bakeoff.decision.resampling import Resampling
from bakeoff.decision.rule import decide
from bakeoff.decision.standings import Standings
from bakeoff.fitting.model_result import ModelResult
from bakeoff.metrics.means import MAE
from bakeoff.runs.wording import chance_in_words
from bakeoff.splits.design import Design
from bakeoff.splits.outer import draw_folds
from tests.decision.judging import RULES, bare, entry, predicted

FOREST = entry("forest", 0.85)


@pytest.mark.parametrize("sign", [1, -1])
def test_against_one_rival_it_is_the_correlated_t_posterior(sign):
    decision = decide(bare(FOREST, entry("line", 0.85 - sign * 0.004, 0.02, "linear"), higher_is_better=sign > 0))
    assert decision.chance == pytest.approx(stats.t.cdf((0.01 - 0.004) / 0.02, 14))


def test_against_several_it_is_their_joint_posterior_in_whatever_order():
    scores = 0.8 + 0.02 * np.random.default_rng(1).normal(size=(4, 15))
    models = [ModelResult(f"m{at}", row, "trees") for at, row in enumerate(scores)]
    decision = decide(bare(*models))
    chosen = int(decision.model[1])
    behind = np.delete(scores, chosen, axis=0) - scores[chosen]
    posterior = stats.multivariate_t(behind.mean(axis=1), np.cov(behind) * (1 / 15 + 1 / 4), df=14, seed=0)
    assert 0.3 < decision.chance == pytest.approx(posterior.cdf(np.full(3, 0.01)), abs=0.01)
    assert decide(bare(*models[::-1])).chance == decision.chance


def test_settled_is_one_sided_and_what_is_at_stake_is_the_margin_that_would_settle_it():
    models = FOREST, entry("line", 0.85, 0.0052, "linear")
    standings = bare(*models)
    assert standings.compare("forest", "line").high > 0.01 and decide(standings).settled
    at_stake = decide(bare(*models, margin=0.001)).gives_up
    assert [decide(bare(*models, margin=at_stake * factor)).settled for factor in (0.99, 1.01)] == [False, True]


def test_the_luckiest_of_many_worse_models_is_seldom_settled():
    random, wrong = np.random.default_rng(0), 0
    for _ in range(100):
        # The mean has the very error that the corrected test assumes. The best model has none, and leads by 0.01.
        noise = 0.01 * (random.normal(size=(4, 15)) + 0.5 * random.normal(size=(4, 1)))
        rivals = [ModelResult(f"m{at}", 0.84 + row, "linear") for at, row in enumerate(noise)]
        decision = decide(bare(FOREST, *rivals))
        wrong += decision.settled and decision.model != "forest"
    assert wrong / 100 < 0.07


@pytest.mark.parametrize("behind", [0.0, 0.006, 0.025])
def test_a_wider_margin_never_asks_for_more_rows_and_none_asks_by_the_hundred_thousand(behind):
    models = FOREST, entry("line", 0.85 - behind, 0.02, "linear")
    found = [decide(bare(*models, margin=margin), table_rows=800) for margin in np.arange(0.001, 0.05, 0.002)]
    ranges = np.array([one.rows_to_settle for one in found if one.rows_to_settle])
    assert len(ranges) > 5 and ranges.max() < 100_000
    assert (np.diff(ranges, axis=0) <= 0).all()


def test_no_chance_reads_as_certain_or_as_more_than_it_is():
    shown = [chance_in_words(chance) for chance in (0, 0.009, 0.29, 0.9499, 0.95, 0.9999, 1)]
    assert shown == ["under 1%", "under 1%", "29%", "94%", "95%", "over 99%", "over 99%"]


def judged(lead, repeats=3, **options):
    wobble = 0.03 * np.concatenate([np.roll([-1, 1, 0, -1, 1], turn) for turn in range(repeats)])
    scores = {"logreg": np.full(len(wobble), 0.8), "rf": 0.8 + lead + wobble}
    return bakeoff.compare_scores({name: list(values) for name, values in scores.items()}, True, folds=5, **options)


@pytest.mark.parametrize(
    ("lead", "options", "step"),
    [
        (0.2, {}, "Use the random forest (rf)."),
        (0.005, {"repeats": 1}, "Score the models on 3 repeats"),
        (0.012, {}, "Use logistic regression (logreg) if you can spare up to 0.04"),
        (0.001, {"within": "none"}, "Use the random forest (rf), since no other model is a better bet"),
    ],
)
def test_bare_scores_get_a_chance_and_the_cheapest_next_step(lead, options, step):
    result = judged(lead, **options)
    assert result.decision.next_step.startswith(step)
    assert f"The chance is {chance_in_words(result.decision.chance)} that" in repr(result)


def from_rows(margin, shift):
    """A line that errs `shift` more than a forest on average, with the row-by-row noise that a cross-check needs."""
    random, y = np.random.default_rng(0), np.zeros(300)
    folds = draw_folds(Design(size=300), np.arange(300), 5, 3, 0).folds
    resampling, errors = Resampling.of(folds, y), 5 + random.normal(size=(2, 300))
    errors += np.array([[5], [5 + shift]]) - errors.mean(axis=1, keepdims=True)
    models = predicted("forest", errors[0], MAE, resampling), predicted("line", errors[1], MAE, resampling, "linear")
    standings = Standings(models, MAE, resampling, replace(RULES, margin=margin))
    return decide(standings), standings.compare("line", "forest")


def test_a_lead_that_is_mostly_noise_is_discounted_but_never_into_a_settled_decision():
    decision, pair = from_rows(margin=0.031, shift=0.06)
    # The discount goes by the bound of two margins, which is less than the standard error.
    lead = 0.06 * 0.06**2 / (0.06**2 + 0.062**2)
    assert decision.model == "line" and lead < 0.031 and pair.se > 0.062
    assert decision.chance == pytest.approx(stats.t.cdf((0.031 - lead) / pair.se, 14), abs=1e-3)

    found = [from_rows(margin, shift=0.06)[0] for margin in np.arange(0.04, 0.4, 0.02)]
    assert (np.diff([one.chance for one in found]) >= 0).all()
    first_settled = next(margin for margin, one in zip(np.arange(0.04, 0.4, 0.02), found, strict=True) if one.settled)
    assert first_settled >= 0.06 + stats.t.ppf(0.95, 14) * pair.se

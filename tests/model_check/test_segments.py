"""The paired difference in each segment of a check, and the next step."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bakeoff


@pytest.fixture(scope="module")
def rows():
    """The candidate is a little better everywhere but in shop a, and shop z has too few rows to tell."""
    random, shop = np.random.default_rng(0), np.repeat(list("abcdefgz"), [60, *[300] * 6, 8])
    y, noise = random.normal(size=(2, len(shop)))
    return pd.DataFrame({"y": y, "shop": shop, "old": y + noise, "new": y + np.where(shop == "a", 2, 0.9) * noise})


def test_a_pass_names_the_segment_that_is_worse_and_advises_to_look_there(rows):
    result = bakeoff.check(rows, "y", "column:old", "column:new", metric="mae", by="shop")
    check, screen = result.to_dict()["check"], str(result)
    segments = pd.DataFrame(check["segments"]).set_index("level")
    assert segments.outcome.to_dict() == {"a": "worse", **dict.fromkeys("bcdefg", "better"), "z": "not_shown"}
    gaps = ((rows.new - rows.y).abs() - (rows.old - rows.y).abs())[rows.shop == "b"]
    corrected = stats.t.interval(1 - 0.05 / 8, len(gaps) - 1, gaps.mean(), stats.sem(gaps))
    assert segments.difference["b"] == pytest.approx(gaps.mean())
    assert segments.high["b"] - segments.low["b"] == pytest.approx(np.ptp(corrected), rel=0.15)
    assert result.holds and "clearly worse where shop is a." in screen
    assert check["next_step"].startswith("Find out why") and check["next_step"] in screen
    assert check["guessing"] == pytest.approx((rows.y - rows.y.median()).abs().mean())
    assert f"{datetime.now(UTC):%B %Y}" in screen.splitlines()[0] and "column:new" in screen


@pytest.mark.parametrize(
    ("models", "step"),
    [(["old", "new"], "Replace the"), (["new", "old"], "Keep the current model, and"), (["old"], "Check the model on")],
)
def test_the_next_step_follows_the_outcome(rows, models, step):
    result = bakeoff.check(rows[60:200], "y", *(f"column:{name}" for name in models), metric="mae")
    assert result.to_dict()["check"]["next_step"].startswith(step)

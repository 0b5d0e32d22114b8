"""The example suite as it is shipped, and the same pairs with a mistake planted in each."""

import runpy
import shutil
import tomllib
from pathlib import Path

import pytest
import tomli_w

from bakeoff.benchmarking.suite_file import run_parity_suite

EXAMPLES = Path(__file__).parents[2] / "examples" / "from_scratch"
SUITE = tomllib.loads((EXAMPLES / "suite.toml").read_text(encoding="utf-8"))
PAIRS = {pair["name"]: pair for pair in SUITE["pair"]}
PLANTED = {
    "Linear, normal equations": "NoIntercept",
    "Linear, gradient descent": "DescentWithNoIntercept",
    "Softmax": "PenaltyNotDividedByRows",
    "PCA": "NoCentring",
    "k-means, 10 starts": "CentresNeverUpdated",
    "Mixture, 5 starts": "MixingWeightsIgnored",
    "MLP, shared start": "SigmoidsDerivative",
}


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    """Run one pair. They share a folder, so the baseline is fitted once."""
    folder = shutil.copytree(EXAMPLES, tmp_path_factory.mktemp("suite") / "from_scratch")
    shutil.copy(Path(__file__).with_name("planted.py"), folder)

    def run(pair):
        (folder / "one.toml").write_text(tomli_w.dumps(SUITE | {"pair": [pair]}), encoding="utf-8")
        [finished] = run_parity_suite(
            folder / "one.toml", {"timing_runs": 1, "jobs": 1, "out": folder / "runs"}
        ).values()
        return finished.record

    return run


@pytest.mark.parametrize("name", PAIRS)
def test_parity_holds_and_at_the_same_margin_a_planted_bug_is_found(check, name):
    right = check(PAIRS[name])
    assert right["parity"]["holds"], right["parity"]["summary"]
    assert [model["converged"] for model in right["models"]] == [True, True]

    # The interval must find the bug, even where the convergence gate would have stopped it first.
    bug = {"mine": f"planted.py:{PLANTED[name]}", "margin": right["parity"]["margin"], "allow_unconverged": True}
    wrong = check(PAIRS[name] | bug)
    assert (wrong["parity"]["outcome"], wrong["comparisons"][0]["verdict"]) == ("differs", "worse")


def test_every_margin_is_the_default():
    assert not any("margin" in table for table in (SUITE, *PAIRS.values()))


def test_the_gradients_are_right_and_a_wrong_derivative_is_not(monkeypatch, capsys):
    monkeypatch.syspath_prepend(EXAMPLES)
    script = runpy.run_path(str(EXAMPLES / "check_gradients.py"), run_name="__main__")
    assert capsys.readouterr().out.count("is right") == 3

    monkeypatch.setattr(script["MLP"], "slope", lambda self, hidden: hidden * (1 - hidden))
    with pytest.raises(AssertionError, match=r"wrong for 24 of 39 parameters. The worst is point\[[01]\]"):
        script["main"]()

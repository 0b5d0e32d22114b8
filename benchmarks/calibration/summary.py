"""The measured rates as Markdown: an overview, then every setting."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bakeoff.metrics.metric import Scorer
from benchmarks.calibration.ladders import Forecasts
from benchmarks.calibration.measures import CHECKS, Measure, Rate, Setting
from benchmarks.calibration.replay import SHIPPED
from benchmarks.calibration.replicate import RULES, scorers_of
from benchmarks.calibration.settings import FIRST_SCENARIOS, SCENARIOS, Scenario
from benchmarks.calibration.store import load

ERRORS: dict[str, Measure] = {
    'False "better": plain t': "false_better_plain",
    'False "better": Wilcoxon': "false_better_wilcoxon",
    'False "better": rowwise': "false_better_rowwise",
    'False "better": corrected': "false_better",
    'False "better": corrected, not fragile': ("false_better", SHIPPED),
    "False parity: corrected": "false_parity",
    "False parity: not fragile": ("false_parity", SHIPPED),
    'False "settled"': ("false_settled", SHIPPED),
    'False "settled", one simple model': "false_settled_one_simple",
}
POWER: dict[str, Measure] = {
    "Power: plain t": "power_plain",
    "Power: Wilcoxon": "power_wilcoxon",
    "Power: corrected": "power",
    "Power: corrected, not fragile": ("power", SHIPPED),
    "True findings that pass the cross-check": ("kept", SHIPPED),
    "Settled, at a margin of twice the gap": "rightly_settled",
}
COVERAGE: dict[str, Measure] = {
    "Coverage: the folds' interval": "coverage",
    "Coverage: holdout score": "holdout_score_coverage",
    "Coverage: holdout difference": "holdout_gap_coverage",
}
ALARMS: dict[str, Measure] = {
    "Holdout said to disagree": "holdout_false_alarm",
    "An equal model fades": "false_fading",
    "Noise beats dummy": "false_skill",
    "Noise beats dummy, not fragile": ("false_skill", SHIPPED),
}
CLAIMS = ("false_better", "false_parity", "false_settled")


@dataclass(frozen=True)
class Measured:
    name: str
    rates: dict[Measure, Rate]
    # The true gap to the worse model, in the metric's units and in standard deviations of its estimate.
    gap: float | None
    gap_in_sd: float | None
    # The rule for the pull of training rows was chosen on every other scenario.
    fitted_on: bool

    @property
    def cross_checked(self) -> bool:
        return self.rates["cross_checked"].mean > 0.5


def every_setting() -> list[tuple[Scenario, Scorer]]:
    return [(scenario, scorer) for scenario in SCENARIOS for scorer in scorers_of(scenario)]


def measure(folder: Path, scenario: Scenario, scorer: Scorer) -> Measured | None:
    if not (records := [each[scorer.name] for each in load(folder, scenario)]):
        return None
    setting = Setting(scenario, scorer, records)
    gap = abs(setting.true_difference) if setting.worse else None
    in_sd = gap and gap / setting.differences[:, 0].std()
    # The two shrunk scenarios showed the need for the rule, so neither is a test of it.
    fitted_on = scenario in FIRST_SCENARIOS[::2] or scenario.name.startswith("shrunk")
    return Measured(f"{scenario.name}: {scorer.title}", setting.rates(), gap, in_sd, fitted_on)


def overview(found: Sequence[Measured]) -> str:
    def row(title: str, key: Measure, among: Iterable[Measured], worst_is_high: bool) -> list[str]:
        having = sorted((one for one in among if key in one.rates), key=lambda one: one.rates[key].mean)
        if not having:
            return [title, "0", "", "", ""]
        worst = having[-1 if worst_is_high else 0]
        return [title, str(len(having)), _median(having, key), _percent(worst.rates[key]), worst.name]

    rows = [row(title, key, (one for one in found if one.cross_checked), True) for title, key in ERRORS.items()]
    for title, key in ERRORS.items():
        if key in ("false_better", "false_parity", ("false_settled", SHIPPED)):
            rows.append(row(f"{title}, no cross-check", key, (one for one in found if not one.cross_checked), True))
    rows += [row(title, key, found, False) for title, key in (POWER | COVERAGE).items()]
    rows += [row(title, key, found, True) for title, key in ALARMS.items()]
    return _table(["Measure, %", "Settings", "Median", "Worst", "Worst setting"], rows)


def results(found: Sequence[Measured], checked: Sequence[Forecasts]) -> str:
    counts = ([one.name, f"{one.rates['false_better'].count:,}", *_cells(one, ERRORS)] for one in found)
    sections = {
        "Overview": overview(found),
        "False claims": _table(["Setting", "Replicates", *ERRORS], counts),
        "Power, and what the choice gives up": _table(
            ["Setting", "True gap", "In sd", *POWER, "Given up: the rule", "Given up: best mean"], _power_rows(found)
        ),
        "Coverage and alarms": _table(
            ["Setting", "Has a cross-check", *COVERAGE, *ALARMS],
            ([one.name, *_cells(one, {"": "cross_checked"} | COVERAGE | ALARMS)] for one in found),
        ),
        "Variants of the cross-check": _table(
            [
                "Weight of F",
                "Pull",
                "Settings",
                "Worst false claim",
                "Over the limit",
                "Median kept",
                "Kept, gap ≥ 2 sd",
            ],
            _variant_rows([one for one in found if one.cross_checked and "false_better_rowwise" in one.rates]),
        ),
        "Rows that would settle it": _table(
            [
                "Setting",
                "Provisional",
                "With a range",
                "Beyond the ladder",
                "Settled at its low end",
                "At its high end",
            ],
            map(_forecast_row, checked),
        ),
    }
    opening = (
        "# Measured error rates\n\nWritten by `python -m benchmarks.calibration`; "
        "[docs/evidence.md](../../docs/evidence.md#error-rates) explains the method. Rates are per cent, "
        '± one Monte Carlo standard error. "Over the limit" counts settings more than two of those above 5%.\n'
    )
    return "\n".join([opening, *(f"## {title}\n\n{table}\n" for title, table in sections.items())])


def _power_rows(found: Iterable[Measured]) -> Iterator[list[str]]:
    for one in found:
        if one.gap:
            costs = (one.rates[key] for key in ("given_up", "given_up_by_best_mean"))
            given_up = [f"{one.gap * cost.mean:.5f} ± {one.gap * cost.error:.5f}" for cost in costs]
            yield [one.name, f"{one.gap:.4f}", f"{one.gap_in_sd:.1f}", *_cells(one, POWER), *given_up]


def _variant_rows(found: Sequence[Measured]) -> Iterator[list[str]]:
    halves = {"all": (True, False), "fitted on": (True,), "held out": (False,)}
    for check in CHECKS:
        for half, wanted in halves.items():
            among = [one for one in found if one.fitted_on in wanted]
            claims = [[one.rates[key, check] for key in CLAIMS if (key, check) in one.rates] for one in among]
            if not claims:
                continue
            yield [
                f"{check.weight}{' (shipped)' if check == SHIPPED else ''}",
                "yes" if check.with_pull else "no",
                f"{half}, {len(among)}",
                _percent(max((rate for rates in claims for rate in rates), key=lambda rate: rate.mean)),
                str(sum(any(map(_over_the_limit, rates)) for rates in claims)),
                _median(among, ("kept", check)),
                _median([one for one in among if (one.gap_in_sd or 0) >= 2], ("kept", check)),
            ]


def _over_the_limit(rate: Rate) -> bool:
    return rate.mean > RULES.alpha + 2 * np.sqrt(RULES.alpha * (1 - RULES.alpha) / rate.count)


def _forecast_row(one: Forecasts) -> list[str]:
    counts = (one.provisional, one.with_a_range, one.beyond_the_ladder)
    return [one.setting, *map(str, counts), f"{100 * one.settled_at_low:.0f}", f"{100 * one.settled_at_high:.0f}"]


def _median(among: Iterable[Measured], key: Measure) -> str:
    means = [one.rates[key].mean for one in among if key in one.rates]
    return f"{100 * np.median(means):.1f}" if means else ""


def _cells(one: Measured, columns: dict[str, Measure]) -> list[str]:
    return [_percent(one.rates[key]) if key in one.rates else "" for key in columns.values()]


def _percent(rate: Rate) -> str:
    return f"{100 * rate.mean:.1f} ± {100 * rate.error:.1f}"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows))

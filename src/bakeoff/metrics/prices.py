"""Metrics that put a price on each kind of right and wrong call."""

from dataclasses import astuple, dataclass

import numpy as np

from bakeoff.metrics.forms import MetricSettings, join_name, percent
from bakeoff.metrics.means import MeanScorer
from bakeoff.metrics.metric import Scorer, ScriptFormula, numbers_of
from bakeoff.metrics.operating import NOBODY, cuts_and_curve, threshold_at
from bakeoff.metrics.prediction import Output, Prediction
from bakeoff.metrics.top_share import PRECISION_AT_TOP, TopCounts, TopShareScorer


@dataclass(frozen=True)
class Prices:
    """What a true positive, a false positive, a false negative and a true negative each gain. A loss is negative."""

    tp: float
    fp: float
    fn: float
    tn: float

    def gain_from_calling(self, positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
        """Say how much more is gained by calling these rows positive than by leaving them."""
        return (self.tp - self.fn) * positives + (self.fp - self.tn) * negatives

    def __call__(self, top: TopCounts) -> np.ndarray:
        """Give the mean gain for each row when the top share is called."""
        calling_nobody = self.fn * top.positives + self.tn * (top.rows - top.positives)
        return (calling_nobody + self.gain_from_calling(top.found, top.called - top.found)) / top.rows


@dataclass(frozen=True)
class RowAmounts:
    """Gives what each row gains, or what it costs, at the threshold that its prediction carries for `metric`."""

    metric: str
    prices: Prices
    as_cost: bool = False

    def __call__(self, y: np.ndarray, prediction: Prediction) -> np.ndarray:
        called, prices = numbers_of(prediction) >= prediction.thresholds[self.metric], self.prices
        gains = np.where(y == 1, np.where(called, prices.tp, prices.fn), np.where(called, prices.fp, prices.tn))
        # Subtracting, unlike negating, never gives -0.0.
        return 0.0 - gains if self.as_cost else gains


@dataclass(frozen=True, kw_only=True)
class PricedScorer(MeanScorer):
    """The mean amount for each row, at the threshold that paid best on the inner folds."""

    terms: RowAmounts
    needs: Output = "ranking"
    counts_rows: bool = True
    is_row_mean: bool = True
    is_amount_per_row: bool = True
    chooses_threshold: bool = True

    def choose_threshold(self, y: np.ndarray, prediction: Prediction, weights: np.ndarray | None = None) -> float:
        cuts, curve = cuts_and_curve(y, prediction, weights)
        gains = self.terms.prices.gain_from_calling(curve.true_positives, curve.false_positives)
        return threshold_at(int(gains.argmax()) if gains.max() > 0 else NOBODY, cuts, prediction.output)


COST = """
def cost(y, flagged, w, false_positive, false_negative):
    return np.average(np.where(y == 1, false_negative * ~flagged, false_positive * flagged), weights=w)
"""


def cost(settings: MetricSettings) -> Scorer:
    fp, fn = settings.number("fp"), settings.number("fn")
    if min(fp, fn) <= 0:
        raise settings.refusal(
            "both costs must be above 0: a free mistake needs no model",
            "Give what a false positive and a false negative each cost, as in cost@fp=1,fn=5.",
        )
    name = join_name("cost", fp=fp, fn=fn)
    return PricedScorer(
        name=name,
        explanation=f"This is the average cost for each row, when a false alarm costs {fp:,.10g} "
        f"and a missed positive costs {fn:,.10g}: lower is better.",
        higher_is_better=False,
        bounds=(0.0, max(fp, fn)),
        terms=RowAmounts(name, Prices(tp=0.0, fp=-fp, fn=-fn, tn=0.0), as_cost=True),
        script=ScriptFormula(f"cost(y, said.values >= said.thresholds[{name!r}], w, {fp}, {fn})", (COST,)),
    )


PROFIT = """
def profit(y, called, w, tp, fp, fn, tn):
    return np.average(np.where(y == 1, np.where(called, tp, fn), np.where(called, fp, tn)), weights=w)
"""
PROFIT_AT_TOP = """
def profit_at_top(y, values, w, share, tp, fp, fn, tn):
    found, positives = share * precision_at_top(y, values, w, share), np.average(y, weights=w)
    false_alarms = share - found
    return tp * found + fp * false_alarms + fn * (positives - found) + tn * (1 - positives - false_alarms)
"""
HOW_TO_PRICE = "Give what each outcome gains, with a loss as a negative number, as in profit@tp=180,fp=-20."


def profit(settings: MetricSettings) -> Scorer:
    prices = Prices(*map(settings.number, ("tp", "fp", "fn", "tn")))
    if "top" in settings.values:
        return _profit_at_top(settings, prices)
    if prices.tp <= prices.fn or prices.tn <= prices.fp:
        cause = "tp must be above fn, and fp below tn: otherwise the best call needs no model"
        raise settings.refusal(cause, HOW_TO_PRICE)
    name = _profit_name(prices)
    return PricedScorer(
        name=name,
        explanation="Profit is the average gain for each row at your prices, "
        "when the rows that are worth it are acted on: higher is better.",
        bounds=(min(astuple(prices)), max(astuple(prices))),
        terms=RowAmounts(name, prices),
        script=ScriptFormula(
            f"profit(y, said.values >= said.thresholds[{name!r}], w, {_arguments(prices)})", (PROFIT,)
        ),
    )


def _profit_at_top(settings: MetricSettings, prices: Prices) -> Scorer:
    share = settings.share("top")
    if prices.tp - prices.fn <= prices.fp - prices.tn:
        raise settings.refusal("calling a positive row must gain more than calling a negative one", HOW_TO_PRICE)
    return TopShareScorer(
        name=_profit_name(prices, top=share),
        explanation="Profit is the average gain for each row at your prices, "
        f"when the {percent(share)} with the highest scores are acted on: higher is better.",
        bounds=(min(astuple(prices)), max(astuple(prices))),
        is_amount_per_row=True,
        share=share,
        formula=prices,
        script=ScriptFormula(
            f"profit_at_top(y, said.values, w, {share}, {_arguments(prices)})", (PRECISION_AT_TOP, PROFIT_AT_TOP)
        ),
    )


def _profit_name(prices: Prices, **more: float) -> str:
    optional = {key: price for key, price in (("fn", prices.fn), ("tn", prices.tn)) if price}
    return join_name("profit", tp=prices.tp, fp=prices.fp, **optional, **more)


def _arguments(prices: Prices) -> str:
    return f"tp={prices.tp}, fp={prices.fp}, fn={prices.fn}, tn={prices.tn}"


def prices_of(metric: Scorer | None) -> Prices | None:
    """Give the prices of a profit or a cost metric, and None for any other."""
    if isinstance(metric, PricedScorer):
        return metric.terms.prices
    if isinstance(metric, TopShareScorer) and isinstance(metric.formula, Prices):
        return metric.formula
    return None

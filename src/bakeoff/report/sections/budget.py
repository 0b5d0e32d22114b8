"""What tuning each finalist got, and what it gained."""

from functools import partial

from bakeoff.models.builtin.catalogue import RECIPES
from bakeoff.notes import counted, figure, listed
from bakeoff.report.blocks import Block, Bullets, Paragraph, Plot, Section, TableBlock, TableRow
from bakeoff.report.plots.chart import Axis, Chart, Figure, Series
from bakeoff.report.view import BakeoffView, PlanView, RunView
from bakeoff.runs.descriptions import Round

SEARCHES = {"random": "random search", "tpe": "TPE search"}


def budget(view: RunView) -> Section:
    if not view.tuned:
        why = Paragraph(f"Nobody was tuned: {why_untuned(view)}.{about_own_settings(view)}")
        return Section("Budget", [why, *_whose_settings(view)], folded=True)
    rows, digits = [], view.digits()
    for name in (name for name in view.entrants(Round.TUNED) if name in view.tuned):
        model, tuning = view.models[name], view.tuned[name]
        spent = [f"{model.trials:,}", f"{tuning.fits:,}", figure(tuning.seconds, 2)]
        scores = [digits.with_spread(view.values(name, round)) for round in (Round.DEFAULTS, Round.TUNED)]
        notes = [f"{counted(tuning.failed_trials, 'trial')} failed in all."] if tuning.failed_trials else []
        rows.append(TableRow([name, *spent, *scores], notes))
    header = ["finalist", "trials", "fits", "seconds", f"default {view.title}", f"tuned {view.title}"]
    search = f"Inside {view.terms.training}, each finalist had {search_in_words(view)}. {trials_in_words(view)}"
    rules = [own for name in view.tuned if (own := view.tuned[name].rule)]
    blocks: list[Block] = [TableBlock(header, rows), Paragraph(search, "aside"), *_whose_settings(view)]
    blocks += [Bullets(rules)] if rules else []
    return Section("Budget", [*blocks, Plot(partial(_by_trial, view))], folded=True)


def _by_trial(view: RunView) -> Figure:
    series = []
    for name in view.tuned:
        best = view.tuned[name].best_by_trial
        points = [(trial, score) for trial, score in enumerate(best, 1) if score is not None]
        series.append(Series(points, "line and marks" if len(points) < 13 else "line", view.style(name), name))
    caption = (
        "The best score so far on the first inner fold, averaged over the searches; trial 1 is the defaults. A line "
        "that is still improving at the end could use more trials. These scores chose the settings, so they flatter."
    )
    return Figure("What more trials bought", caption, [Chart("", Axis("trials", "count"), view.score_axis, series)])


def about_own_settings(view: RunView) -> str:
    """Say, after a space, which built-in models found a setting for themselves in each fold; or say nothing."""

    def found_its_own(name: str) -> bool:
        recipe = RECIPES.get(view.models[name].source or "")
        fits = (score.params or {} for score in view.result.folds_of(name, Round.DEFAULTS))
        return recipe is not None and len({str(fit.get(recipe.found_setting or "")) for fit in fits}) > 1

    names = list(filter(found_its_own, view.models))
    how = f"a penalty or a number of trees was chosen inside {view.terms.training}"
    return f" For {listed(names)}, {how}." if names else ""


def _whose_settings(view: RunView) -> list[Block]:
    sources = {model.source for model in view.result.models}
    if not isinstance(view, BakeoffView) or not sources & (RECIPES.keys() - {"dummy"}):
        return []
    whose = "In round 1 the built-in models have bakeoff's settings, not their libraries' defaults."
    return [Paragraph(f"{whose} result.json lists the settings of every fit.", "aside")]


def search_in_words(view: PlanView) -> str:
    plan = view.plan
    race = "every trial on every inner fold" if plan.no_race else "keeping the best third after each"
    inner = counted(plan.inner_folds, "inner fold")
    spent = [tuning.fits for tuning in view.tuned.values()] if isinstance(view, RunView) else []
    if spent and max(spent) < view.design.fits_for_each_finalist:
        inner = f"inner folds, up to {plan.inner_folds} as the rows allowed"
    return f"{counted(plan.trials, 'trial')} over the same {inner} ({race})"


def trials_in_words(view: RunView) -> str:
    """Say where the trials' settings came from."""
    search = SEARCHES[view.plan.search]
    if any(view.models[name].source in RECIPES for name in view.tuned):
        return (
            f"A model's defaults came first, then a built-in's fixed portfolio, and then {search} in any trials left."
        )
    return f"A model's defaults came first, and then {search}."


def why_untuned(view: RunView) -> str:
    if view.notes("tuning_unfinished"):
        return "the run has not finished round 2"
    if view.notes("time_limit_untuned"):
        return "the time limit left no room for it"
    if not view.plan.trials and "trials" in view.design.guessed:
        return "on a table of this size a search costs more than it gains, though --trials asks for one"
    if not view.plan.trials:
        return "every model ran at its default settings" + (" (--trials 0)" if isinstance(view, BakeoffView) else "")
    if view.notes("no_search_space"):
        return "a finalist has no search space, and tuning only the others would not be fair"
    return "every finalist failed in tuning" if len(view.rounds) > 1 else "no model that could be tuned qualified"

"""A paragraph that can be pasted into a paper or a pull request. Each sentence is said only when it is true."""

from bakeoff.notes import counted, figure, listed
from bakeoff.report.blocks import Paragraph, Section
from bakeoff.report.sections.budget import about_own_settings, search_in_words, trials_in_words
from bakeoff.report.sections.holdout import times_in_words
from bakeoff.report.sections.overview import constraints, folds_in_words, group_key, rows_left_out
from bakeoff.report.sections.pairs import TESTS, cross_check_in_words
from bakeoff.report.view import ParityView, RunView
from bakeoff.runs.descriptions import Round
from bakeoff.runs.wording import chance_in_words, model_in_words


def methods(view: RunView) -> Section:
    closing = [_parity_rule(view)] if isinstance(view, ParityView) else [_choice(view), _holdout(view)]
    plans = view.result.plans_tried
    tried = f"In all, {plans} plans were tried on this table." if plans > 1 else ""
    sentences = [_scope(view), _folds(view), _tuning(view), _left_out(view), _test(view), *closing, tried]
    return Section("Methods", [Paragraph(" ".join(filter(None, sentences)), "quote")], folded=True)


def _scope(view: RunView) -> str:
    names = [model_in_words(view.result, name) for name in view.models if not view.is_dummy(name)]
    version = view.result.environment.versions["bakeoff"]
    features = counted(len(view.result.data.features), "feature")
    size = f"{counted(view.design.development_rows, 'row')} and {features}"
    weighted = f", weighted by {view.plan.weight}" if view.plan.weight else ""
    verb = "compared" if len(names) > 1 else "scored"
    left_out = f" We left out {listed(rows)}." if (rows := rows_left_out(view)) else ""
    return f"We {verb} {listed(names)} by {view.title}{weighted} on {size}, with bakeoff {version}.{left_out}"


def _folds(view: RunView) -> str:
    plan, split = view.plan, view.design.split
    if view.design.is_one_split:
        scheme = f"{folds_in_words(view)} of {view.design.folds[0].test:,} rows or so (seed {plan.seed})"
    elif split == "time":
        gap = f", with a gap of {plan.gap}" if plan.gap else ""
        scheme = f"{plan.folds} rolling-origin folds along {plan.time}{gap}"
    elif split == "given":
        scheme = f"{counted(len(view.design.folds), 'fold')} that we supplied"
    else:
        kind = "stratified " if split == "stratified" else ""
        grouped = f" grouped by {group_key(view)}" if split == "group" else ""
        repeats = f", repeated {view.repeats} times" if view.repeats > 1 else ""
        scheme = f"{kind}{plan.folds}-fold cross-validation{grouped}{repeats} (seed {plan.seed})"
    recorded = [name for name, model in view.models.items() if not model.fitted]
    but = f" The predictions of {listed(recorded)} were recorded beforehand, not refitted." if recorded else ""
    if view.design.is_large and (left := [name for name, model in view.models.items() if model.status == "left_early"]):
        but += f" We first fitted every model on growing samples of training rows, which ruled out {listed(left)}."
    return f"All models met the same splits: {scheme}. Preparation was fitted on training rows only.{but}"


def _tuning(view: RunView) -> str:
    if not view.tuned:
        return f"The models ran at their default settings, without tuning.{about_own_settings(view)}"
    verb = "were each" if len(view.tuned) > 1 else "was"
    said = f"After a round at default settings, {listed(view.tuned)} {verb} tuned inside {view.terms.training}"
    untuned = [name for name in view.scored(Round.TUNED) if name not in view.tuned and not view.is_blend(name)]
    deployed = f" The incumbent, {listed(untuned)}, was kept as deployed." if untuned else ""
    unused = " No tuned model qualified, so the defaults decided." if view.notes("round_2_unusable") else ""
    return f"{said}, by {search_in_words(view)}. {trials_in_words(view)}{deployed}{unused}"


def _left_out(view: RunView) -> str:
    troubled = {name: model.round for name, model in view.models.items() if model.status not in ("ok", "left_early")}
    excused = [name for name, round in troubled.items() if view.is_judged(name, round)]
    out = [name for name in troubled if name not in excused]
    said = [f"No verdict was given on {listed(out)}, which failed, timed out or did not converge."] if out else []
    return " ".join(said + ([f"We judged {listed(excused)} despite a lack of convergence."] if excused else []))


def _test(view: RunView) -> str:
    if not (pairs := view.result.comparisons):
        return ""
    source = " (Nadeau and Bengio, 2003)" if view.plan.test == "corrected" else ""
    models = len(view.judged(Round.DEFAULTS))
    adjusted = f", adjusted for {models} models by Bonferroni's correction" if models > 2 else ""
    if planned := [f"{pair.a} against {pair.b}" for pair in pairs if pair.planned]:
        adjusted += f" (planned beforehand, and adjusted only for the number of such questions: {'; '.join(planned)})"
    checked = ""
    if all(pair.cross_check for pair in pairs):
        checked = ", and were cross-checked by a row-wise variance estimate"
    return (
        f"Paired differences have approximate {view.level} intervals from the {TESTS[view.plan.test]}{source}"
        f"{adjusted}{checked}."
    )


def _parity_rule(view: ParityView) -> str:
    outcomes = {
        "holds": "it did",
        "differs": "it did not, and the two differ",
        "not_shown": "it did not, though no difference was detected",
        "no_verdict": "no interval could be given",
    }
    margin, outcome = figure(view.margin), outcomes[view.result.parity.outcome]
    said = f"Parity required the whole interval to lie within ±{margin}; {outcome}."
    if view.pair and view.pair.fragile:
        return f"{said} That verdict failed its cross-check: {cross_check_in_words(view, view.pair)}."
    return said


def _choice(view: RunView) -> str:
    decision = view.decision
    if (name := decision.model) is None:
        return f"There was no model{_meeting_constraints(view) or ' with a result'}, so none was chosen."
    score = view.digits().with_spread(view.values(name, decision.round))
    chosen = f"{name} ({view.title} {score}, mean ± sd over {view.terms.fold}s)"
    if overruled := decision.overruled:
        how = (
            f"{_rule(view)}, which gave {overruled.rule_chose or 'no model'}. We overruled that and chose {chosen}, "
            f'with the reason "{overruled.reason}"'
        )
    else:
        how = f"{_rule(view)}, and chose {chosen}"
    sentences = [f"{how}; the decision is {'settled' if decision.settled else 'provisional'}."]
    if decision.chance is not None:
        sentences.append(
            f"By the correlated t posterior, the chance that it gives up no more than {figure(view.margin)} to any "
            f"rival is {chance_in_words(decision.chance)}."
        )
    if decision.beats_dummy is False:
        sentences.append("It was not detectably better than a model that ignores the features.")
    return " ".join(sentences)


def _rule(view: RunView) -> str:
    decision, among = view.decision, _meeting_constraints(view)
    faded = [model for model, cause in decision.set_aside_for.items() if cause == "fading"]
    whys = [f"{listed(faded)} for falling behind in the latest periods"] if faded else []
    if not among:
        # A deviance bars some models, though the user has set no constraint.
        whys += [f"{model}, which {why}" for model, why in decision.set_aside.items() if model not in faded]
    aside = f", after setting aside {listed(whys)}" if whys else ""
    if view.plan.within == "none":
        return f"Among the models{among}{aside}, we preferred the best mean score"
    noise = "one standard error" if view.plan.within == "se" else "the interval"
    kept = any(model.role == "incumbent" for model in view.models.values())
    order = "the simplest, but kept the incumbent unless a model was shown to beat it" if kept else "the simplest"
    if decision.grounds:
        noise += f" (up to {figure(decision.grounds.bound)})"
    if any(view.models[close].simplicity is None for close in decision.within_noise):
        order += " (going by score where simplicity was unknown)"
    return f"Among the models{among} within {noise} or {figure(view.margin)} of the leader{aside}, we preferred {order}"


def _meeting_constraints(view: RunView) -> str:
    limits = constraints(view)
    return f" that met the constraints ({'; '.join(limits)})" if limits else ""


def _holdout(view: RunView) -> str:
    held, digits = view.result.holdout, view.digits()
    if not held.rows:
        return "No rows were held out."
    rows = counted(held.rows, "further row")
    if not held.scores:
        earlier = f", and opened {times_in_words(held.opened)}" if held.opened else ""
        return (
            f"A holdout of {rows} was set aside{earlier}; it has not been scored for this decision. {_how_drawn(view)}"
        )
    score = held.scores[0]
    interval = digits.interval(score.low, score.high, sign="")
    return (
        f"On a holdout of {rows}, opened {times_in_words(held.opened)}, it scored {digits.plain(score.value)} "
        f"({view.level} bootstrap interval {interval}). {_how_drawn(view)} {_agreement(view)}"
    )


def _how_drawn(view: RunView) -> str:
    plan = view.plan
    # A holdout that was given as a DataFrame has no file, but its rows are more than the table has.
    if plan.holdout_file or view.design.development_rows + view.design.sealed_rows > view.result.data.rows_used:
        return "The holdout was a separate table that we supplied."
    if view.is_timed:
        gap = f", after a gap of {plan.gap}" if plan.gap else ""
        return f"The holdout was the latest rows by {plan.time}{gap}."
    units = "rows" if view.design.groups is None else f"whole groups of {group_key(view)}"
    strata = ", stratified by class," if view.result.data.labels else ""
    return f"The holdout was a pseudo-random draw of {units}{strata} that no seed changes, made before any fit."


def _agreement(view: RunView) -> str:
    confirmation = view.result.confirmation
    if confirmation is None or confirmation.agrees is None:
        return f"It was too small to be compared with {view.terms.method}."
    return (
        f"We took it to agree with {view.terms.method} if the choice's score, and its gap to each rival scored there, "
        f"differed from the mean over the {view.terms.fold}s by at most {figure(view.margin)} or by an amount whose "
        f"{view.level} interval, allowing for the noise of both, included zero, and no rival was clearly ahead "
        f"there; it {'did' if confirmation.agrees else 'did not'}."
    )

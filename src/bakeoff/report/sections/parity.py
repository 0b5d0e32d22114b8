"""What a parity check says beside its scores: the verdict, the two sides, and what would help."""

from collections.abc import Iterator

from bakeoff.report.blocks import Bullets, Facts, Paragraph, Section
from bakeoff.report.sections.opening import questions
from bakeoff.report.sections.provenance import code_in_words, settings_in_words
from bakeoff.report.sections.scores import timing_in_words
from bakeoff.report.view import View

CONVERGED = {True: "converged", False: "did not converge", None: "convergence unknown"}
INPUTS = {"numeric": "standardised", "unscaled": "unscaled", "raw": "raw"}


def verdict(view: View) -> Section:
    lead, colon, rest = view.record["parity"]["summary"].partition(": ")
    return Section(
        "",
        [
            Paragraph(rest, "verdict" if view.record["parity"]["holds"] else "verdict unmet", lead + colon.strip()),
            *questions(view),
        ],
    )


def sides(view: View) -> Section:
    return Section("The two sides", [Facts(list(_sides(view)))])


def advice(view: View) -> Section:
    parity = view.record["parity"]
    return Section("What would help", [Bullets(parity["advice"])] if parity["advice"] else [])


def convergence_in_words(view: View, name: str) -> str:
    model = view.models[name]
    return (
        model["status"].replace("_", " ")
        if model["status"] in ("failed", "timed_out")
        else CONVERGED[model["converged"]]
    )


def _sides(view: View) -> Iterator[tuple[str, str]]:
    code = view.record["environment"]["code"]
    for name, model in view.models.items():
        columns = f"{INPUTS[model['preparation']]} columns; " if model["preparation"] in INPUTS else ""
        yield name, f"{settings_in_words(view, name)}; {columns}{convergence_in_words(view, name)}"
    yield from ((f"code of {name}", code_in_words(about)) for name, about in code.items())
    yield "timings", timing_in_words(view)

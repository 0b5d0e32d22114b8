"""The whole report as HTML: a page of its own, or a fragment for a notebook."""

from functools import cache
from typing import TYPE_CHECKING, Any

from bakeoff.notes import printable
from bakeoff.report.blocks import Report
from bakeoff.report.plots.svg import ChartLayout, interval_scale

if TYPE_CHECKING:
    from jinja2 import Environment

PAGE_FILE = "report.html"
# What fits across A4 or Letter in a printed table.
CHARACTERS_ON_PAPER = 104


def as_page(report: Report) -> str:
    return _templates().get_template("page.html").render(report=report, in_notebook=False)


def as_fragment(report: Report) -> str:
    """Write the report for a notebook, with all the evidence folded. Its styles apply only inside .bakeoff."""
    return _templates().get_template("report.html").render(report=report, in_notebook=True)


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("bakeoff.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_shown,
        auto_reload=False,
        # Each template is compiled for one use.
        optimized=False,
    )
    environment.globals |= {"kind_of": _kind_of, "layout_of": ChartLayout.of, "interval_scale": interval_scale}
    environment.globals["characters_on_paper"] = CHARACTERS_ON_PAPER
    return environment


def _kind_of(value: object) -> str:
    return type(value).__name__


def _shown(value: Any) -> Any:
    # Markup, which the templates themselves make, is a subclass of str.
    return printable(value) if type(value) is str else value

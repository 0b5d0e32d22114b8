"""The whole report as HTML."""

from html import escape

from bakeoff.report.blocks import Report
from bakeoff.report.markdown import as_markdown


def as_page(report: Report) -> str:
    return f"<pre>{escape(as_markdown(report))}</pre>"


as_fragment = as_page

"""A result in a notebook: what was found, with the whole report folded beneath it."""

from dataclasses import replace

from bakeoff.report.blocks import Report, Section
from bakeoff.report.page import as_fragment


def as_notebook_output(report: Report) -> str:
    """Show the verdicts and the first table, as the terminal words them, and fold the rest."""
    first = []
    for section in report.sections:
        if section.blocks:
            first.append(Section(section.title, section.blocks))
            if section.title:
                break
    short = as_fragment(replace(report, sections=first))
    summary = '<summary style="cursor: pointer; font-weight: 700">The whole report</summary>'
    return f"{short}\n<details>{summary}\n{as_fragment(report)}\n</details>"

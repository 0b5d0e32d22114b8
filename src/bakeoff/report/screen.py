"""The first screen: the answer, every warning and a digest of the evidence, in a fixed number of words."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from bakeoff.notes import counted, listed
from bakeoff.report.blocks import Block, Bullets, Paragraph, Report, Section
from bakeoff.report.terminal import as_text

MOST_WORDS = 330
MOST_NOTES = 3
MOST_NAMED = 6
QUOTED = re.compile(r"""(?<!\w)(?:'[^']*'|"[^"]*")(?!\w)""")
PARTICULARS = re.compile(rf"{QUOTED.pattern}|--[\w-]+ [^\s,;]+|\d[\d,.]*(?: \w+)?")
FIRST_SENTENCE = re.compile(rf"(?:{QUOTED.pattern}|.)+?[.?](?= |$)")


def first_screen(report: Report) -> str:
    """Write the fullest screen that fits. Where the warnings alone are too many, it grows, and hides none."""
    for screen in _ever_shorter(report):
        if len((text := as_text(screen)).split()) <= MOST_WORDS:
            break
    return text


def _ever_shorter(report: Report) -> Iterator[Report]:
    """Give up the notes, then the asides, then all but the first sentence of each warning, and then the gists."""
    blocks = [*report.warnings, *(block for section in report.sections for block in section.blocks)]
    warnings = [block for block in blocks if isinstance(block, Paragraph) and block.tone == "warning"]
    texts = {lead: [one.text for one in warnings if one.lead == lead] for lead in ("Warning:", "Check:")}
    said = [(lead, *kind) for lead, messages in texts.items() for kind in _by_kind(messages)]
    notes = [f"{text}{others}" for text, others in _by_kind(report.notes)]
    gists = [section.gist for section in report.sections if section.gist]
    answer, digest, shown = list(report.answer), list(report.digest), notes[:MOST_NOTES]

    def screen() -> Report:
        rest = f", and {counted(unseen, 'more note')}" if (unseen := len(notes) - len(shown)) else ""
        parts: list[Sequence[Block]] = [
            [Paragraph(text + others, "warning", lead) for lead, text, others in said],
            digest,
            [Bullets([*gists, *shown])],
        ]
        onward = [("More", f"--details (in Python, result.report()) gives the evidence{rest}"), *report.onward]
        sections = [Section("", part) for part in parts]
        return replace(report, answer=answer, warnings=(), sections=sections, onward=onward)

    yield screen()
    while shown:
        shown.pop()
        yield screen()
    for part in (answer, digest):
        for aside in [block for block in part if isinstance(block, Paragraph) and block.tone == "aside"]:
            part.remove(aside)
            yield screen()
    for place in sorted(range(len(said)), key=lambda place: -len(said[place][1])):
        lead, text, others = said[place]
        said[place] = lead, first[0] if (first := FIRST_SENTENCE.match(text)) else text, others
        yield screen()
    while gists:
        gists.pop()
        yield screen()


def _by_kind(messages: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Group messages that differ only in names and numbers. Give the first of each kind, and words for the others."""
    kinds: dict[str, list[str]] = {}
    for message in dict.fromkeys(messages):
        # Without a name in quotes, nothing would tell the reader what the others are about.
        kinds.setdefault(PARTICULARS.sub("", message) if QUOTED.search(message) else message, []).append(message)
    for first, *others in kinds.values():
        named = QUOTED.findall(first)
        names = [next((name for name in QUOTED.findall(other) if name not in named), "") for other in others]
        names = list(dict.fromkeys(filter(None, names)))[:MOST_NAMED]
        more = [f"{len(others) - len(names):,} more"] if len(others) > len(names) else []
        yield first, f" Likewise for {listed([*names, *more])}." if others else ""

"""A report as plain text: the whole of it, or a first screen of a fixed number of words that hides no warning."""

import re
import shutil
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from rich.cells import cell_len

from bakeoff.notes import counted, listed, printable
from bakeoff.report.blocks import (
    GUTTER,
    USUAL_WIDTH,
    Block,
    Bullets,
    Checklist,
    LabelledValues,
    Paragraph,
    Report,
    Section,
    TableBlock,
)

MOST_WORDS = 330
MOST_NOTES = 3
MOST_NAMED = 6
QUOTED = re.compile(r"""(?<!\w)(?:'[^']*'|"[^"]*")(?!\w)""")
PARTICULARS = re.compile(rf"{QUOTED.pattern}|--[\w-]+ [^\s,;]+|\d[\d,.]*(?: \w+)?")
# With any question that follows it, since that is what a check is for.
FIRST_SENTENCE = re.compile(rf"(?:{QUOTED.pattern}|.)+?[.?](?= |$)(?: [^.?]+\?)?")


def as_text(report: Report) -> str:
    """Write the whole report. Nothing is ever cut short: what is too wide goes on further down."""
    # Redirected, a paragraph stays on one line, where it can be searched for.
    width = min(shutil.get_terminal_size((0, 0)).columns, USUAL_WIDTH)
    parts = [_wrap(report.alarm, width)] if report.alarm else []
    parts.append(_wrap(report.title, width) + _wrap(report.design, width))
    for section in report.in_words():
        parts.append([*filter(None, [printable(section.title)]), *_stacked(section, width)])
    parts.append([printable(f"{label}: {text}") for label, text in report.onward])
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def _stacked(section: Section, width: int) -> Iterator[str]:
    for position, block in enumerate(section.blocks):
        is_aside = isinstance(block, Paragraph) and block.tone == "aside"
        if position and ((section.title and not is_aside) or isinstance(section.blocks[position - 1], LabelledValues)):
            yield ""
        yield from _lines(block, width)


def _lines(block: Block, width: int) -> list[str]:
    match block:
        case Paragraph():
            return _wrap(f"{block.lead} {block.text}".strip(), width)
        case Bullets():
            return [line for item in block.items for line in _wrap(item, width, "- ")]
        case Checklist():
            return _lines(LabelledValues([(one.claim, f"{one.mark}. {one.evidence}") for one in block.items]), width)
        case LabelledValues():
            labels = [f"{printable(label)}: " for label, _ in block.items]
            room = max(map(cell_len, labels))
            pairs = zip(labels, block.items, strict=True)
            return [line for label, (_, text) in pairs for line in _wrap(text, width, _pad(label, room))]
        case TableBlock():
            return list(_table(block, width))
    raise TypeError(f"The terminal does not show a {type(block).__name__}.")


def _wrap(text: str, width: int, lead: str = "") -> list[str]:
    if not width:
        return [lead + printable(text)]
    indents = {"initial_indent": lead, "subsequent_indent": " " * cell_len(lead)}
    return textwrap.wrap(printable(text), width, break_long_words=False, break_on_hyphens=False, **indents)  # type: ignore[arg-type]


def _table(table: TableBlock, width: int) -> Iterator[str]:
    header, *body = (
        [printable(cell) for cell in cells] for cells in (table.header, *(row.cells for row in table.rows))
    )
    widths = table.column_widths
    for number, columns in enumerate(table.column_groups(width or USUAL_WIDTH)):

        def line(cells: Sequence[str], columns: Sequence[int] = columns) -> str:
            return GUTTER.join(_pad(cells[at], widths[at], right=at not in table.words) for at in columns).rstrip()

        yield from ["", line(header)] if number else [line(header)]
        for position, (row, cells) in enumerate(zip(table.rows, body, strict=True)):
            if table.starts_group(position):
                yield f"{printable(row.group)}:"
            yield line(cells)
            for note in () if number else row.notes:
                yield from _wrap(note, width, "    ")


def _pad(text: str, width: int, *, right: bool = False) -> str:
    spaces = " " * (width - cell_len(text))
    return spaces + text if right else text + spaces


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

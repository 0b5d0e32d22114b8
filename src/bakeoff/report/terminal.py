"""A report as plain text. Nothing is ever cut short: what is too wide goes on further down."""

import shutil
import textwrap
from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from bakeoff.notes import printable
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


def as_text(report: Report) -> str:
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

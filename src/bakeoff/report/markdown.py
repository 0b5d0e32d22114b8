"""The whole report as Markdown, without the plots."""

import re
from collections.abc import Iterable, Iterator

from bakeoff.notes import printable
from bakeoff.report.blocks import Block, Bullets, Checklist, LabelledValues, Paragraph, Report, TableBlock

# Only what could take effect, so that the source stays readable: pr_auc and [−0.1, +0.2] are left alone.
MARKUP = re.compile(
    r"""[\\`*|~$\#]            # code, emphasis, table cells, mathematics, headings
      | (?<![^\W_])_ | _(?![^\W_])   # an underscore that is not inside a word
      | (?<=\])[(\[:]         # what turns brackets into a link
      | :(?=//) | (?<=www)\.  # bare addresses
    """,
    re.VERBOSE,
)
# At the start of a line, what would begin a list, a quotation or a rule.
OPENING = re.compile(r"^(\d+(?=[.)](?:\s|$))|(?=[-+=>\[]))")


def as_markdown(report: Report) -> str:
    parts = [f"**{escaped(report.alarm)}**"] if report.alarm else []
    parts += [f"# {escaped(report.title)}", _line(report.design)]
    for section in report.in_words():
        parts += [section.title and f"## {escaped(section.title)}", *map(_block, section.blocks)]
    return "\n\n".join(filter(None, parts))


def escaped(text: str) -> str:
    text = printable(text).strip().replace("&", "&amp;").replace("<", "&lt;")
    return MARKUP.sub(r"\\\g<0>", text)


def _line(text: str) -> str:
    return OPENING.sub(r"\1\\", escaped(text))


def _block(block: Block) -> str:
    match block:
        case Paragraph():
            text = f"**{escaped(block.lead)}** {escaped(block.text)}" if block.lead else _line(block.text)
            return f"> {text}" if block.tone == "quote" else text
        case Bullets():
            return "\n".join(f"- {_line(item)}" for item in block.items)
        case LabelledValues():
            return "\n".join(f"- **{escaped(label)}:** {escaped(text)}" for label, text in block.items)
        case Checklist():
            rows = (_row(map(escaped, (check.claim, check.mark, check.evidence))) for check in block.items)
            return "\n".join([_row(["check", "met", "evidence"]), _row([":--"] * 3), *rows])
        case TableBlock():
            return "\n".join(_table(block))
    raise TypeError(f"Markdown does not show a {type(block).__name__}.")


def _table(table: TableBlock) -> Iterator[str]:
    noted = any(row.notes for row in table.rows)
    header = [*table.header, "notes"] if noted else table.header
    yield _row(map(escaped, header))
    yield _row(":--" if at in (*table.words, len(table.header)) else "--:" for at in range(len(header)))
    for position, row in enumerate(table.rows):
        if table.starts_group(position):
            yield _row([f"*{escaped(row.group)}*", *[""] * (len(header) - 1)])
        name, *cells = map(escaped, [*row.cells, " ".join(row.notes)] if noted else row.cells)
        yield _row([f"**{name}**" if row.chosen else name, *cells])


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"

"""The content of a report as data. Every string is plain text: each format escapes it in its own way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

from rich.cells import cell_len

from bakeoff.notes import printable
from bakeoff.report.plots.chart import Figure

USUAL_WIDTH = 100
GUTTER = "  "

Tone = Literal["plain", "aside", "warning", "verdict", "verdict unmet", "quote"]
Mark = Literal["yes", "no", "n/a"]


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Tone = "plain"
    # Stands out before the text: "Warning:".
    lead: str = ""


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class LabelledValues:
    """A list of labels, each with its value."""

    items: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class ChecklistItem:
    """A claim about the run, whether it is met, and the evidence."""

    claim: str
    mark: Mark
    evidence: str


@dataclass(frozen=True)
class Checklist:
    items: Sequence[ChecklistItem]


@dataclass(frozen=True)
class TableRow:
    cells: Sequence[str]
    notes: Sequence[str] = ()
    # A heading that this row shares with its neighbours.
    group: str = ""
    chosen: bool = False


@dataclass(frozen=True)
class TableBlock:
    header: Sequence[str]
    rows: Sequence[TableRow]
    # The columns that hold words. The others hold figures, and are set flush right.
    words: Sequence[int] = (0,)

    @property
    def width(self) -> int:
        """The width of the table in characters, when it is printed as plain text."""
        return sum(self.column_widths) + len(GUTTER) * (len(self.header) - 1)

    @property
    def column_widths(self) -> list[int]:
        columns = zip(self.header, *(row.cells for row in self.rows), strict=True)
        return [max(cell_len(printable(cell)) for cell in column) for column in columns]

    def column_groups(self, room: int) -> list[list[int]]:
        """Split the columns into groups of at most `room` characters, each led by those that name the row."""
        naming = list(takewhile(self.words.__contains__, range(len(self.header)))) or [0]
        widths, groups = self.column_widths, [list(naming)]
        for column in range(len(naming), len(widths)):
            needed = sum(widths[at] + len(GUTTER) for at in groups[-1]) + widths[column]
            # A column of words, such as a verdict, stays beside the figures that it speaks of.
            if needed > room and groups[-1] != naming and column not in self.words:
                groups.append(list(naming))
            groups[-1].append(column)
        return groups

    def starts_group(self, position: int) -> bool:
        group = self.rows[position].group
        return bool(group) and (position == 0 or group != self.rows[position - 1].group)


@dataclass(frozen=True)
class Plot:
    """A figure that is drawn only by a format that shows it, since some figures have to read predictions."""

    # Returns None where there is nothing to draw.
    draw: Callable[[], Figure | None]


Block = Paragraph | Bullets | LabelledValues | Checklist | TableBlock | Plot


@dataclass(frozen=True)
class Section:
    """A titled part of the evidence."""

    title: str
    blocks: Sequence[Block] = ()
    # Fine print, which the page shows on a click or on paper.
    folded: bool = False
    # A sentence that stands for the section on the first screen.
    gist: str = ""


@dataclass(frozen=True)
class Report:
    """The answer and the warnings open every format. The whole report goes on with the sections."""

    title: str
    design: str
    sections: Sequence[Section]
    answer: Sequence[Block] = ()
    warnings: Sequence[Paragraph] = ()
    # Said before anything else.
    alarm: str = ""
    # What the first screen shows in place of the sections: one table, and as many of the notes as fit.
    digest: Sequence[Block] = ()
    notes: Sequence[str] = ()
    # Where the files are and what to type next, which only the terminal needs.
    onward: Sequence[tuple[str, str]] = ()

    def in_words(self) -> list[Section]:
        """List every part in order, for a format that draws no plots."""
        parts = [Section("", self.answer), Section("", self.warnings), *self.sections]
        parts = [Section(one.title, [block for block in one.blocks if not isinstance(block, Plot)]) for one in parts]
        return [one for one in parts if one.blocks]

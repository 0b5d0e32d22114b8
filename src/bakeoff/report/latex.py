"""The scores over data sets as a LaTeX table that needs no package."""

import unicodedata
from collections.abc import Iterable

from bakeoff.notes import printable
from bakeoff.report.outlines.across import metrics_in_words, score_cells
from bakeoff.runs.results import AcrossResult

SYMBOLS = {
    **{char: f"\\{char}" for char in "#$%&_{}"},
    # After the \\ that ends a row, a bracket or a star would be read as its argument. A hyphen would join the next.
    **{char: f"{{{char}}}" for char in "[]*-'"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\texttt{\char18}",
    "−": "$-$",
    "×": r"$\times$",
    "±": r"$\pm$",
    "\u00a0": "~",
    **{char: char for char in "ßæÆœŒøØłŁı–—‘’“”"},
}
# Grave, acute, circumflex, tilde, macron, breve, dot, diaeresis, ring, double acute, caron and cedilla.
ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)
GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau phi chi psi omega"
SYMBOLS |= {char: f"$\\{name}$" for char, name in zip("αβγδεζηθικλμνξπρστφχψω", GREEK.split(), strict=True)}


def latex_table(result: AcrossResult) -> str:
    """Write a table with a row for each data set, its best score in bold, and the mean ranks beneath."""
    models, has_metrics = result.across.models, len(result.metrics) > 1
    header = ["Data set", "Metric"] if has_metrics else ["Data set"]
    rows = []
    for at, table in enumerate(result.tables):
        names = [table.name, table.metric.title] if has_metrics else [table.name]
        scores = (
            rf"\textbf{{{escaped(text)}}}" if is_best else escaped(text) for text, is_best in score_cells(result, at)
        )
        rows.append(_row([*map(escaped, names), *scores]))
    caption = f"Mean scores: {metrics_in_words(result)}. The best of each row is in bold."
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{escaped(caption)}}}",
        rf"\begin{{tabular}}{{{'l' * len(header)}{'r' * len(models)}}}",
        r"\hline",
        _row([*header, *(escaped(model.name) for model in models)]),
        r"\hline",
        *rows,
        r"\hline",
        _row(["Mean rank", *[""] * (len(header) - 1), *(f"{model.mean_rank:.2f}" for model in models)]),
        r"\hline",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def escaped(text: str) -> str:
    """Write text so that LaTeX prints it, and obeys none of it. A letter that pdfLaTeX lacks is given by its code."""
    return "".join(map(_character, unicodedata.normalize("NFC", printable(text))))


def _character(char: str) -> str:
    if char in SYMBOLS or char.isascii():
        return SYMBOLS.get(char, char)
    letter, *marks = list(unicodedata.normalize("NFD", char))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in ACCENTS:
        return f"\\{ACCENTS[marks[0]]}{{{letter}}}"
    return f"(U+{ord(char):04X})"


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"

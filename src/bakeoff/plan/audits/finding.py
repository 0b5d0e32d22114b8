"""What an audit found, and the remedies with which a plan takes the cautious reading of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from bakeoff.data.read import with_missing_codes
from bakeoff.notes import AUDIT_OVERRULED, Note, counted, flag, listed
from bakeoff.options import Options
from bakeoff.plan.audits.draft import Draft


class Remedy(Protocol):
    """A change to the draft after which the audit no longer finds the same trouble."""

    def apply(self, draft: Draft, finding: "Finding") -> Draft: ...

    def in_words(self, other_reading: str) -> str:
        """Say what was done, and what the flag `other_reading` does instead."""


@dataclass(frozen=True)
class Stop:
    """No guess is safe, so the run stops with the finding's advice."""


@dataclass(frozen=True, eq=False)
class Finding:
    """Trouble that would flatter the scores. Where it has no remedy, or the user overrules that, it is a warning."""

    code: str
    evidence: str
    # What users can do about it themselves.
    advice: str
    remedy: Remedy | Stop | None
    # The columns that the guess is about. Keeping one of them cancels it.
    columns: tuple[str, ...] = ()

    @property
    def warning(self) -> Note:
        return Note.warning(self.code, f"{self.evidence} {self.advice}")

    def other_reading(self, options: Options) -> str:
        """Spell the narrowest flags that overrule the finding."""
        # To keep a column that has another part, such as the weights, would make it a feature.
        parts = (*options.drop, options.weight, options.exposure, options.incumbent_column)
        if self.columns and not any(name in parts for name in self.columns):
            return flags("keep", self.columns)
        return flag("ignore", self.code)

    def remedied(self, options: Options) -> Note:
        """Say in one line what was found, what was done, and which flag takes the other reading."""
        assert self.remedy is not None and not isinstance(self.remedy, Stop)
        return Note.warning(self.code, f"{self.evidence} {self.remedy.in_words(self.other_reading(options))}")


def overruled_by(code: str, options: Options, columns: Sequence[str] = ()) -> str | None:
    """Give the flag with which the user overruled an audit's guess about these columns, or None if it may act."""
    if kept := [name for name in columns if name in options.keep]:
        return flags("keep", kept)
    # "leak" stands for leak_by_value and its kin too.
    if ignored := [name for name in options.ignore if name in (code, code.partition("_by_")[0])]:
        return flag("ignore", ignored[0])
    return "--as-is" if options.as_is else None


def overruled_note(code: str, by: str, columns: Sequence[str] = ()) -> Note:
    about = f" about {listed(map(repr, columns))}" if columns else ""
    return Note.warning(AUDIT_OVERRULED, f"{by} overruled the audit {code!r}{about}, so the scores may be too good.")


def flags(option: str, values: Sequence[str]) -> str:
    return " ".join(flag(option, value) for value in values)


@dataclass(frozen=True)
class LeaveOut:
    columns: tuple[str, ...]

    def apply(self, draft: Draft, finding: Finding) -> Draft:
        return replace(draft, leaks={**draft.leaks, **dict.fromkeys(self.columns, "gives the target away")})

    def in_words(self, other_reading: str) -> str:
        verb, pronoun = ("is", "it") if len(self.columns) == 1 else ("are", "them")
        return (
            f"So {listed(map(repr, self.columns))} {verb} left out; if known when the prediction is made, "
            f"{other_reading} brings {pronoun} back."
        )


@dataclass(frozen=True)
class KeepTogether:
    """Put the rows of one entity, or without `columns` the copies of one row, on one side of every split."""

    columns: tuple[str, ...] = ()
    are_measurements: bool = False

    def apply(self, draft: Draft, finding: Finding) -> Draft:
        guess = {"group": self.columns} if self.columns else {"group_duplicates": True}
        draft = replace(draft, options=draft.options.model_copy(update=guess), guessed=(*draft.guessed, *guess))
        return replace(draft, measured_keys=self.columns) if self.are_measurements else draft

    def in_words(self, other_reading: str) -> str:
        if not self.columns:
            return f"So copies stay within one fold, as with --group-duplicates; {other_reading} splits by row."
        return (
            f"So each stays within one fold, as with {flags('group', self.columns)}; if the model will meet the same "
            f"ones again, {other_reading} splits by row."
        )


@dataclass(frozen=True)
class ReadAsBlank:
    column: str
    codes: tuple[str, ...]

    def apply(self, draft: Draft, finding: Finding) -> Draft:
        # The note goes with the table, since the run's copy no longer shows the codes.
        codes, note = {self.column: self.codes}, finding.remedied(draft.options)
        table, more = draft.sources.table, draft.sources.holdout_table
        notes = (*(one for one in table.column_notes.get(self.column, ()) if one.code != finding.code), note)
        table = with_missing_codes(table, codes)
        table = replace(
            table,
            notes=(*table.notes_about(table.kinds.keys() - {self.column}), *notes),
            column_notes={**table.column_notes, self.column: notes},
        )
        if more is not None and self.column in more.kinds:
            more = with_missing_codes(more, codes)
        missing = (*draft.options.missing, *(f"{self.column}={code}" for code in self.codes))
        sources = replace(draft.sources, table=table, holdout_table=more)
        return replace(draft, sources=sources, options=draft.options.model_copy(update={"missing": missing}))

    def in_words(self, other_reading: str) -> str:
        return f"So it is read as blank in this column; {other_reading} reads it as a number."


@dataclass(frozen=True, eq=False)
class Withhold:
    """Neither train on these rows of the table, nor score them."""

    rows: np.ndarray

    def apply(self, draft: Draft, finding: Finding) -> Draft:
        return replace(draft, withheld=np.union1d(draft.withheld, self.rows))

    def in_words(self, other_reading: str) -> str:
        return f"So no model learns from {counted(len(self.rows), 'row')} of the table; {other_reading} uses them."

"""What an audit found, and the remedies with which a plan takes the cautious reading of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from bakeoff.notes import AUDIT_OVERRULED, Note, flag, listed
from bakeoff.options import Options
from bakeoff.plan.audits.draft import Draft


@dataclass(frozen=True)
class Remedy:
    """A change to the draft after which the audit no longer finds the same trouble."""

    apply: Callable[[Draft], Draft]
    # The words before and after the flag that takes the other reading.
    done: str
    otherwise: str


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


def leave_out(columns: Sequence[str]) -> Remedy:
    leaks = dict.fromkeys(columns, "gives the target away")
    verb, pronoun = ("is", "it") if len(columns) == 1 else ("are", "them")
    done = f"{listed(map(repr, columns))} {verb} left out as a leak; if known when the prediction is made,"
    return Remedy(lambda draft: replace(draft, leaks={**draft.leaks, **leaks}), done, f"brings {pronoun} back")
